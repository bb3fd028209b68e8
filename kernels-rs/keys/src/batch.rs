//! A batch of keys on the device, and the list of those that pass a sieve.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, thread, unrolled, warp};

use crate::{THREADS, md5, openstego, steghide};

/// A key, padded as MD5 pads it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Block(pub [u32; 16]);

impl Block {
    /// A key of this length still fits one block behind OutGuess's longest prefix. Longer ones are the host's.
    pub const LONGEST: usize = 45;
    const BITS: usize = 14;

    /// # Panics
    /// If the key is longer than [`LONGEST`](Self::LONGEST).
    #[inline(always)]
    pub fn of(key: &[u8]) -> Self {
        assert!(key.len() <= Self::LONGEST);
        let mut bytes = [0; 64];
        bytes[..key.len()].copy_from_slice(key);
        bytes[key.len()] = 0x80;
        let mut words = bytemuck::cast::<_, [u32; 16]>(bytes).map(u32::from_le);
        words[Self::BITS] = 8 * key.len() as u32;
        Self(words)
    }

    #[inline(always)]
    pub fn key_bytes(&self) -> u32 {
        self.0[Self::BITS] / 8
    }

    /// The block of `prefix` and then this key. The prefix has `BYTES` bytes, which is no multiple of four.
    #[inline(always)]
    pub fn after<const BYTES: usize>(&self, prefix: [u32; 3]) -> Self {
        let (whole, bits) = (BYTES / 4, 8 * (BYTES % 4));
        let mut moved = [0; 16];
        unrolled::<14>(|index| {
            let own = |back: usize| if index >= back { self.0[index - back] } else { 0 };
            moved[index] = own(whole) << bits | own(whole + 1) >> (32 - bits);
            moved[index] |= if index < prefix.len() { prefix[index] } else { 0 };
        });
        moved[Self::BITS] = self.0[Self::BITS] + 8 * BYTES as u32;
        Self(moved)
    }
}

argument! {
    /// Every key that is one `own` block ORed with one `common` block. A mask's last places are the first kind and its
    /// other places the second. A list has only the first, and one empty block of the second.
    pub struct Keys<'a> {
        pub own: Slice<'a, Block>,
        pub common: Slice<'a, Block>,
        /// How many of `common` one thread goes through.
        pub run: u32,
    }
}

impl Keys<'_> {
    pub fn count(self) -> usize {
        self.own.len() * self.common.len()
    }

    pub fn threads(self) -> usize {
        self.own.len() * self.common.len().div_ceil(self.run as usize)
    }

    /// Gives `visit` this thread's keys, each with its number.
    #[inline(always)]
    pub(crate) fn for_each(self, mut visit: impl FnMut(u32, &Block)) {
        let (thread, width) = (thread::index_1d() as u32, (self.own.len() as u32).max(1));
        let (first, column) = (thread / width * self.run, thread % width);
        let own = self.own.load(column as usize);
        for row in first..(first + self.run).min(self.common.len() as u32) {
            // SAFETY: the row is below the length.
            let mut block = unsafe { self.common.load_unchecked(row as usize) };
            unrolled::<16>(|index| block.0[index] |= own.0[index]);
            // No key reaches these words, and knowing so saves MD5 their additions.
            (block.0[12], block.0[13], block.0[15]) = (0, 0, 0);
            visit(row * width + column, &block);
        }
    }
}

/// A key that may open a lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Survivor {
    pub key: u32,
    pub lock: u32,
}

impl Survivor {
    /// Stands for all locks, when the key is too long to be sieved.
    pub const EVERY_LOCK: u32 = u32::MAX;
}

argument! {
    /// All survivors are counted, so the host sees when the list was too short for them.
    pub struct Survivors<'a> {
        pub list: SliceMut<'a, Survivor>,
        pub count: SliceMut<'a, u64>,
    }
}

impl Survivors<'_> {
    #[inline(always)]
    pub(crate) fn push(self, key: u32, lock: u32) {
        let place = self.count.atomic_add(0, 1) as usize;
        if place < self.list.len() {
            self.list.store(place, Survivor { key, lock });
        }
    }
}

#[inline(always)]
pub fn ends_line(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

kernel! {
    /// Makes a block of each line of `text` that is not empty, in any order, and notes where it starts. All lines are
    /// counted, and as many are stored as there is room for. There is one thread for each byte.
    pub fn split_lines(
        text: Slice<u8>,
        blocks: SliceMut<Block>,
        starts: SliceMut<u32>,
        count: SliceMut<u32>,
        too_long: Survivors,
    ) [max_threads = THREADS] {
        let start = thread::index_1d();
        let byte = |at: usize| if at < text.len() { text.load(at) } else { b'\n' };
        let is_start = !ends_line(byte(start)) && ends_line(byte(start.wrapping_sub(1)));
        let starters = warp::ballot(is_start);
        let first = if warp::lane_id() == 0 { count.atomic_add(0, starters.count_ones()) } else { 0 };
        let slot = warp::shuffle_idx(first, 0) + (starters & warp::lanes_below()).count_ones();
        if !is_start || slot as usize >= blocks.len() {
            return;
        }
        let mut length = 1;
        while length <= Block::LONGEST && !ends_line(byte(start + length)) {
            length += 1;
        }
        if length > Block::LONGEST {
            too_long.push(slot, Survivor::EVERY_LOCK);
            length = 0;
        }
        let mut block = Block([0; 16]);
        unrolled::<12>(
            |word| {
                for at in 4 * word..(4 * word + 4).min(length + 1) {
                    block.0[word] |= u32::from(if at < length { text.load(start + at) } else { 0x80 }) << (at % 4 * 8);
                }
            },
        );
        block.0[Block::BITS] = 8 * length as u32;
        blocks.store(slot as usize, block);
        starts.store(slot as usize, start as u32);
    }
}

kernel! {
    /// Hashes each key once, for all files. A list that is empty is not wanted.
    pub fn seed(keys: Keys, for_steghide: SliceMut<u32>, for_openstego: SliceMut<u64>) [max_threads = THREADS] {
        keys.for_each(
            |key, block| {
                let digest = md5::digest(&block.0);
                if !for_steghide.is_empty() {
                    for_steghide.store(key as usize, steghide::seed_of(digest));
                }
                if !for_openstego.is_empty() {
                    for_openstego.store(key as usize, openstego::seed_of(digest));
                }
            },
        );
    }
}
