//! OutGuess's sieve: a header whose seed is below 256 and whose length fits.
//!
//! Where the header lies, and what masks it, depends on the key alone. So that is worked out once for all files.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Shared, SharedMemory, Slice, kernel, thread, unrolled, warp};

use crate::batch::{Block, Keys, Survivors};
use crate::{THREADS, md5};

/// Where a generator keeps its 256 bytes.
pub trait Cells {
    fn get(&self, index: u32) -> u32;
    fn set(&mut self, index: u32, value: u32);

    #[inline(always)]
    fn reset(&mut self) {
        (0..256).for_each(|index| self.set(index, index));
    }
}

/// Words are quicker than bytes for a CPU to swap.
impl Cells for [u32; 256] {
    #[inline(always)]
    fn get(&self, index: u32) -> u32 {
        self[index as usize % 256]
    }

    #[inline(always)]
    fn set(&mut self, index: u32, value: u32) {
        self[index as usize % 256] = value;
    }
}

/// RC4, with indices that are never reset. Only their low bytes count.
#[derive(Clone)]
pub struct Generator<C> {
    cells: C,
    i: u32,
    j: u32,
}

impl<C: Cells> Generator<C> {
    #[inline(always)]
    pub fn new(mut cells: C, key: [u32; 4]) -> Self {
        cells.reset();
        let mut generator = Self { cells, i: 0, j: 0 };
        generator.stir(key);
        generator
    }

    /// The sum of the two bytes that were swapped.
    #[inline(always)]
    fn swap(&mut self, at: u32, extra: u32) -> u32 {
        let first = self.cells.get(at);
        self.j = self.j.wrapping_add(first).wrapping_add(extra);
        let second = self.cells.get(self.j);
        self.cells.set(at, second);
        self.cells.set(self.j, first);
        first + second
    }

    /// Mixes in 16 bytes, given as little-endian words.
    #[inline(always)]
    pub fn stir(&mut self, key: [u32; 4]) {
        for round in 0..16 {
            unrolled::<16>(|index| {
                _ = self.swap(self.i.wrapping_add(16 * round + index as u32), key[index / 4] >> (index % 4 * 8))
            });
        }
        self.i = self.i.wrapping_sub(1);
    }

    #[inline(always)]
    pub fn byte(&mut self) -> u32 {
        self.i = self.i.wrapping_add(1);
        let sum = self.swap(self.i, 0);
        self.cells.get(sum)
    }

    /// Four bytes, the first highest.
    #[inline(always)]
    pub fn word(&mut self) -> u32 {
        self.byte() << 24 | self.byte() << 16 | self.byte() << 8 | self.byte()
    }

    /// Sixteen bytes, as little-endian words.
    #[inline(always)]
    pub fn block(&mut self) -> [u32; 4] {
        let mut words = [0; 4];
        unrolled::<4>(|index| words[index] = self.word().swap_bytes());
        words
    }
}

pub const MASK_PREFIX: &[u8] = b"Encryption";
pub const WALK_PREFIX: &[u8] = b"Seeding";

const fn words(prefix: &[u8]) -> [u32; 3] {
    let (mut words, mut at) = ([0; 3], 0);
    while at < prefix.len() {
        words[at / 4] |= (prefix[at] as u32) << (at % 4 * 8);
        at += 1;
    }
    words
}

/// The bits of a word of the Golay code.
pub const CODE_BITS: u32 = 23;

/// The word of the Golay (23, 12) code that holds twelve bits.
pub const fn codeword(data: u32) -> u32 {
    let (mut rest, mut bit) = (data << 11, CODE_BITS);
    while bit > 11 {
        bit -= 1;
        rest ^= (rest >> bit & 1) * (0xC75 << (bit - 11));
    }
    data << 11 | rest
}

/// What the sieve reads: bits 8 to 31 of a plain header, and the last word of a corrected one, which is only padding.
const PLAIN: core::ops::Range<u32> = 8..32;
const PADDING: core::ops::Range<u32> = 3 * CODE_BITS..4 * CODE_BITS;
pub const PLACES: usize = (PLAIN.end - PLAIN.start + CODE_BITS) as usize;

/// A step is at most 32, so a header lies within this many words of samples.
pub const HEAD_WORDS: usize = PADDING.end as usize;

/// What the sieve needs of a carrier.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    pub bits: [u32; HEAD_WORDS],
    /// The longest payload that fits.
    pub longest: u32,
    pub lock: u32,
}

/// Gives `note` each place that the sieve reads, with its number among them, and returns the mask's start.
#[inline(always)]
pub fn locate(key: &Block, is_old: bool, cells: impl Cells, mut note: impl FnMut(usize, u32)) -> [u32; 4] {
    let first = if is_old { *key } else { key.after::<{ MASK_PREFIX.len() }>(const { words(MASK_PREFIX) }) };
    let mut generator = Generator::new(cells, md5::digest(&first.0));
    let mask = generator.block();
    if is_old {
        generator.stir(mask);
    } else {
        let second = key.after::<{ WALK_PREFIX.len() }>(const { words(WALK_PREFIX) });
        generator = Generator::new(generator.cells, md5::digest(&second.0));
    }
    let (mut place, mut noted) = (u32::MAX, 0);
    for bit in 0..PADDING.end {
        place = place.wrapping_add(1 + generator.word() % 32);
        if PLAIN.contains(&bit) || PADDING.contains(&bit) {
            note(noted, place);
            noted += 1;
        }
    }
    mask
}

/// `bit` gives the sample at each of the places that [`locate`] noted.
#[inline(always)]
pub fn may_be_header(mask: [u32; 4], longest: u32, bit: impl Fn(usize) -> u32) -> bool {
    let read = |first: usize, count: usize| (0..count).fold(0, |bits, index| bits | bit(first + index) << index);
    let is_plain = read(0, 8) == mask[0] >> 8 & 0xFF && (1..=longest).contains(&(read(8, 16) ^ mask[0] >> 16));
    let padding = read(24, CODE_BITS as usize) ^ mask[2] >> (PADDING.start - 64) & ((1 << CODE_BITS) - 1);
    is_plain || (padding ^ const { codeword(0x010) }).count_ones() <= 3
}

/// One lane's bytes among those of its warp. They all lie in one bank, so no two lanes ever meet.
struct Lane(Shared<u8>, u32);

impl Lane {
    #[inline(always)]
    fn address(&self, index: u32) -> usize {
        ((index & 0xFC) << 5 | index & 3 | self.1) as usize
    }
}

impl Cells for Lane {
    #[inline(always)]
    fn get(&self, index: u32) -> u32 {
        self.0.load(self.address(index)).into()
    }

    #[inline(always)]
    fn set(&mut self, index: u32, value: u32) {
        self.0.store(self.address(index), value as u8);
    }

    #[inline(always)]
    fn reset(&mut self) {
        for word in 0..64 {
            self.0.cast::<u32>().store(self.address(4 * word) / 4, 0x0302_0100 + 0x0404_0404 * word);
        }
    }
}

const CELLS: usize = 256 * THREADS as usize;
const NOTED: usize = PLACES * THREADS as usize;
pub const SHARED_BYTES: u32 = (SharedMemory::bytes::<u8>(CELLS) + SharedMemory::bytes::<u16>(NOTED)) as u32;

kernel! {
    /// `heads` are [`Head`]s, as words. They are all of version 0.13b if `is_old` is 1, and all of later ones if it is 0.
    pub fn sieve_outguess(keys: Keys, is_old: u32, heads: Slice<u32>, survivors: Survivors) [max_threads = THREADS] {
        // SAFETY: a cell's index is masked, and `locate` notes `PLACES` places, for at most `THREADS` threads.
        let mut shared = unsafe { SharedMemory::start_unchecked() };
        let (cells, noted) = (shared.take::<u8>(CELLS), shared.take::<u16>(NOTED));
        let slot = |number: usize| number * THREADS as usize + thread::thread_idx_x() as usize;
        keys.for_each(
            |key, block| {
                let lane = Lane(cells, warp::warp_id() << 13 | warp::lane_id() << 2);
                let mask = locate(block, is_old == 1, lane, |number, place| noted.store(slot(number), place as u16));
                for head in (0..heads.len()).step_by(size_of::<Head>() / 4) {
                    let head = heads.range(head..head + size_of::<Head>() / 4);
                    let bit = |number| {
                        let place = u32::from(noted.load(slot(number)));
                        // SAFETY: a header lies within the head's words.
                        unsafe { head.load_unchecked(place as usize / 32) }.wrapping_shr(place) & 1
                    };
                    if may_be_header(mask, head.load(HEAD_WORDS), bit) {
                        survivors.push(key, head.load(HEAD_WORDS + 1));
                    }
                }
            },
        );
    }
}
