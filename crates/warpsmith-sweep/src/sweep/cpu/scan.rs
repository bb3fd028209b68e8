//! Runs the probe's filters over a stretch of a stream, a block of units at a time.

use std::hint::black_box;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpsmith_kernels_sweep::probe::{self, Ascii, Filter, Signatures, Utf8, Utf16};
use warpsmith_types::sweep::{Hit, PAIRS};

use super::follow::{InCache, follow, follow_signatures};

/// A filter passes over a block that cannot hold what it looks for, and a word has a bit for each of a block's units.
const BLOCK_UNITS: usize = 64;
const SHORT_BLOCK_UNITS: usize = 16;
/// Loops take whole vectors of this many units.
const WIDTH: usize = 4;
const ROOM: usize = BLOCK_UNITS + 2 * WIDTH;

/// How many units past the last that is examined must exist.
pub(super) const OVERRUN_UNITS: usize = ROOM + 1;

/// What is known of each unit of a block, and of a few after it.
#[derive(Zeroable)]
#[repr(C, align(64))]
struct Block {
    own_flips: [u64; ROOM],
    /// With those of the next two units.
    flips: [u64; ROOM],
    changes: [u64; ROOM],
    marks: [u64; ROOM],
    leads: [u64; ROOM],
}

/// Memory that is kept from stream to stream.
pub(super) struct Scanner {
    block: Box<Block>,
    /// For each filter.
    leads: [Vec<u32>; 4],
    pairs: Vec<(u32, u16)>,
}

impl Default for Scanner {
    fn default() -> Self {
        Self { block: Box::new(Block::zeroed()), leads: Default::default(), pairs: Vec::new() }
    }
}

pub(super) fn scan(scanner: &mut Scanner, memory: &InCache, units: Range<usize>, hits: &mut Vec<Hit>) {
    let Scanner { block, leads, pairs } = scanner;
    find_leads(block, memory, units, leads);
    let [signatures, ascii, utf8, utf16] = leads;
    follow_signatures(memory, signatures, pairs, hits);
    follow::<Ascii>(memory, ascii, hits);
    follow::<Utf8>(memory, utf8, hits);
    follow::<Utf16>(memory, utf16, hits);
}

vectorised! {
    fn find_leads(block: &mut Block, memory: &InCache, units: Range<usize>, leads: &mut [Vec<u32>; 4]) {
        let mut start = units.start;
        while start < units.end {
            let bits = memory.units[start..].first_chunk().expect("the units run on past the end");
            let count = units.end - start;
            start += match count {
                ..=32 => Pass::<SHORT_BLOCK_UNITS> { memory, bits, start, count: count.min(SHORT_BLOCK_UNITS) }.run(block, leads),
                _ => Pass::<BLOCK_UNITS> { memory, bits, start, count: count.min(BLOCK_UNITS) }.run(block, leads),
            };
        }
    }
}

/// A word at any address.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Unaligned<W>(W);

/// The words that start `offset` bytes into some units.
///
/// The compiler is kept from seeing that two of these overlap, or it would shuffle one load instead of making another.
#[inline(always)]
fn from_byte<W: Pod, const WORDS: usize>(units: &[u64], offset: usize) -> &[Unaligned<W>; WORDS] {
    let words = bytemuck::cast_slice(&bytemuck::cast_slice::<_, u8>(units)[offset..][..WORDS * size_of::<W>()]);
    black_box(words.try_into().expect("it was cut to that length"))
}

#[inline(always)]
fn units_from(units: &[u64], offset: usize) -> &[Unaligned<u64>; BLOCK_UNITS + WIDTH] {
    from_byte(units, offset)
}

#[inline(always)]
fn halves_from(units: &[u64], offset: usize) -> &[Unaligned<u32>; 2 * BLOCK_UNITS] {
    from_byte(units, offset)
}

/// The work on one block: `count` units from `start` on. Loops of a constant length leave no rest to scalar code.
#[derive(Clone, Copy)]
struct Pass<'a, const UNITS: usize> {
    memory: &'a InCache<'a>,
    bits: &'a [u64; ROOM + 1],
    start: usize,
    count: usize,
}

impl<const UNITS: usize> Pass<'_, UNITS> {
    /// The units that the windows reach, in whole vectors.
    const REACHED: usize = UNITS + WIDTH;

    /// Returns how many units it has examined.
    #[inline(always)]
    fn run(self, block: &mut Block, [signatures, ascii, utf8, utf16]: &mut [Vec<u32>; 4]) -> usize {
        let cell_bits = self.memory.stream.rhythm.lags[1].clamp(1, 32);
        let most_flips = self.count_flips(block, cell_bits);
        // No signature counts in a flat area, and one may start in the unit before its key.
        if most_flips > 0 || probe::flips(self.memory.units[self.start - 1], self.bits[0], cell_bits) > 0 {
            self.find_keys(block, signatures);
        }
        if most_flips >= Ascii::LEAST_FLIPS && self.has_steady_bit(block) {
            self.examine::<Ascii>(block, ascii);
        }
        if most_flips >= Utf8::LEAST_FLIPS {
            self.examine::<Utf8>(block, utf8);
        }
        if most_flips >= Utf16::LEAST_FLIPS && self.has_blank_nibble(block) {
            self.examine::<Utf16>(block, utf16);
        }
        self.count
    }

    /// Returns the most that a window has.
    #[inline(always)]
    fn count_flips(self, Block { own_flips, flips, changes, .. }: &mut Block, cell_bits: u32) -> u32 {
        let next = units_from(self.bits, 8);
        for index in 0..Self::REACHED {
            own_flips[index] = probe::flips(self.bits[index], next[index].0, cell_bits).into();
            changes[index] = probe::changes(self.bits[index], next[index].0);
        }
        // Each count is the low half of its word, and halves are quicker to compare.
        let [first, second, third] = [halves_from(own_flips, 0), halves_from(own_flips, 8), halves_from(own_flips, 16)];
        let (flips, mut most) = (bytemuck::cast_slice_mut::<u64, u32>(flips), 0);
        for index in 0..2 * UNITS {
            flips[index] = first[index].0 + second[index].0 + third[index].0;
            most = most.max(flips[index]);
        }
        most
    }

    /// Every window of ASCII has a bit that is the same in these thirteen bytes and the next.
    #[inline(always)]
    fn has_steady_bit(self, Block { marks, .. }: &mut Block) -> bool {
        let next_byte = units_from(self.bits, 1);
        for index in 0..Self::REACHED {
            marks[index] = self.bits[index] ^ next_byte[index].0;
        }
        let ([a, b, c, d], mut in_all) =
            ([halves_from(marks, 2), halves_from(marks, 6), halves_from(marks, 10), halves_from(marks, 11)], u32::MAX);
        for half in 0..2 * UNITS {
            let unsteady = a[half].0 | b[half].0 | c[half].0 | d[half].0;
            let unsteady = unsteady | unsteady >> 16;
            in_all &= unsteady | unsteady >> 8;
        }
        in_all as u8 != u8::MAX
    }

    /// Every window of UTF-16 has four equal bits in a row, at one place in each of these ten pairs of bytes.
    #[inline(always)]
    fn has_blank_nibble(self, Block { changes, flips, .. }: &mut Block) -> bool {
        let ([a, b, c], mut in_all) =
            ([units_from(changes, 2), units_from(changes, 10), units_from(changes, 14)], u64::MAX);
        for index in 0..UNITS {
            let changed = a[index].0 | b[index].0 | c[index].0;
            let changed = changed | changed.rotate_left(32);
            let changed = changed | changed >> 16;
            let is_smooth = (flips[index] as i64) < Utf16::LEAST_FLIPS.into();
            in_all &= changed | changed >> 1 | changed >> 2 | u64::from(is_smooth).wrapping_neg();
        }
        in_all as u16 != u16::MAX
    }

    #[inline(always)]
    fn examine<F: Filter>(self, Block { flips, marks, leads, .. }: &mut Block, queue: &mut Vec<u32>) {
        let next = units_from(self.bits, 8);
        for index in 0..Self::REACHED {
            marks[index] = F::mark(self.memory, self.bits[index], next[index].0);
        }
        let [second, third] = [units_from(marks, 8), units_from(marks, 16)];
        self.queue(
            leads,
            queue,
            #[inline(always)]
            |index| {
                let is_rough = flips[index] as i64 >= F::LEAST_FLIPS.into();
                F::leads([marks[index], second[index].0, third[index].0]) & u64::from(is_rough).wrapping_neg()
            },
        );
    }

    #[inline(always)]
    fn find_keys(self, Block { changes, marks, leads, .. }: &mut Block, queue: &mut Vec<u32>) {
        look_up(&self.memory.rules.tables.pairs, &changes[..self.count + 2], marks);
        let [key, after] = [units_from(marks, 1), units_from(marks, 2)];
        self.queue(
            leads,
            queue,
            #[inline(always)]
            |index| Signatures::keys([marks[index], key[index].0, after[index].0]),
        );
    }

    #[inline(always)]
    fn queue(self, leads: &mut [u64; ROOM], queue: &mut Vec<u32>, leads_of: impl Fn(usize) -> u64) {
        /// Loading a bit is quicker than shifting one.
        static BITS: [u64; BLOCK_UNITS] = {
            let (mut bits, mut index) = ([0; BLOCK_UNITS], 0);
            while index < BLOCK_UNITS {
                bits[index] = 1 << index;
                index += 1;
            }
            bits
        };
        let mut with_leads = 0;
        for index in 0..UNITS {
            leads[index] = leads_of(index);
            with_leads |= BITS[index] & u64::from(leads[index] != 0).wrapping_neg();
        }
        for index in probe::set_bits(with_leads & u64::MAX >> (BLOCK_UNITS - self.count)) {
            let first = 64 * (self.start as u32 + index);
            probe::set_bits(leads[index as usize]).for_each(|bit| queue.push(first + bit));
        }
    }
}

/// Looking up one pair at a time is quicker than gathering.
#[inline(never)]
fn look_up(table: &[u8; PAIRS], changes: &[u64], marks: &mut [u64]) {
    let changes = bytemuck::cast_slice::<u64, u8>(changes).windows(9).step_by(8);
    for (marks, bytes) in bytemuck::cast_slice_mut::<u64, [u8; 8]>(marks).iter_mut().zip(changes) {
        for (index, mark) in marks.iter_mut().enumerate() {
            let entry = table[usize::from(bytemuck::pod_read_unaligned::<u16>(&bytes[index..index + 2])) % PAIRS];
            // SAFETY: this is a plain store. Being volatile keeps the compiler from assembling a vector, which is
            // slower.
            unsafe { std::ptr::write_volatile(mark, entry) };
        }
    }
}
