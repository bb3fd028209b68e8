//! The bit-parallel filters. Bit j of an intermediate value speaks of the byte that starts at bit j of the unit.

use bytemuck::{Pod, Zeroable};
use warpsmith_types::sweep::{PAIRS, pair};

use super::Memory;

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

/// How many of a window's 192 bits must differ from the next cell's, for each kind of text.
const ASCII_FLIPS: u64 = 58;
const UTF8_FLIPS: u64 = 76;
const UTF16_FLIPS: u64 = 32;

/// What one unit may be part of. After [`leads`](Self::leads), where a whole window or pattern may be.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Marks {
    /// A byte for each byte of the unit: the table's entry for the pair that starts there.
    pub pairs: u64,
    /// For each half of the unit, for each of four views, for each of eight phases: its bytes are printable.
    pub ascii: u64,
    /// For each of eight views and eight phases: lead and continuation bytes fit together, and there are some.
    pub utf8: u64,
    /// For each of four views and sixteen phases: every other byte is below 16.
    pub utf16: u64,
    /// How many bits differ from the same bit of the next cell.
    pub flips: u64,
}

impl Marks {
    #[inline(always)]
    pub fn of(memory: &impl Memory, unit: u64, next: u64, cell_bits: u32) -> Self {
        let (changes, last) = (changes(unit, next), changes(slide(unit, next, 56), 0));
        let mut pairs = u64::from(memory.pair(last as usize % PAIRS)) << 56;
        for byte in 0..7 {
            pairs |= u64::from(memory.pair((changes >> (8 * byte)) as usize % PAIRS)) << (8 * byte);
        }
        Self { pairs, ..Self::of_text(unit, next, cell_bits) }
    }

    /// All but `pairs`, which are the only ones that take a table.
    #[inline(always)]
    pub fn of_text(unit: u64, next: u64, cell_bits: u32) -> Self {
        let bit = |index| slide(unit, next, index);
        let (b0, b1, b2, b3, b4, b5, b6, b7) = (unit, bit(1), bit(2), bit(3), bit(4), bit(5), bit(6), bit(7));

        // 0x20 to 0x7F, or 0x08 to 0x0F for tabs and line ends, from a byte's top five bits.
        let printable =
            |top: u64, second: u64, third: u64, fourth: u64, fifth: u64| !top & (second | third | (!fourth & fifth));
        let ascii = fold::<16>(
            fold::<8>(printable(b0, b1, b2, b3, b4), printable(b7, b6, b5, b4, b3)),
            fold::<8>(printable(!b0, !b1, !b2, !b3, !b4), printable(!b7, !b6, !b5, !b4, !b3)),
        );
        let utf16 = fold::<32>(
            fold::<16>(!(b0 | b1 | b2 | b3), !(b4 | b5 | b6 | b7)),
            fold::<16>(b0 & b1 & b2 & b3, b4 & b5 & b6 & b7),
        );
        let flips = (unit ^ bit(cell_bits)).count_ones().into();
        Self { pairs: 0, ascii, utf8: utf8_marks([b0, b1], [bit(8), bit(9)]), utf16, flips }
    }

    /// Keeps what the next two units bear out. Most of a photo is too smooth to be text, and drops out here.
    #[inline(always)]
    pub fn leads(self, second: Self, third: Self) -> Self {
        const KEYS: u64 = (pair::SHORT_LATE_KEY | pair::LONG_KEY | pair::SHORT_EARLY_KEY) as u64 * EACH_BYTE;
        let before = self.pairs >> pair::BEFORE | (pair::SHORT_EARLY_KEY as u64 * EACH_BYTE);
        let after = slide(self.pairs, second.pairs, 16) >> pair::AFTER | (pair::SHORT_LATE_KEY as u64 * EACH_BYTE);

        let flips = self.flips + second.flips + third.flips;
        let if_rough = |least: u64, marks: u64| if flips as i64 >= least as i64 { marks } else { 0 };
        let between = slide(self.ascii, second.ascii, 32) & slide(second.ascii, third.ascii, 32);
        Self {
            pairs: before & slide(self.pairs, second.pairs, 8) & after & KEYS,
            ascii: if_rough(ASCII_FLIPS, self.ascii & second.ascii & between),
            utf8: if_rough(UTF8_FLIPS, self.utf8 & second.utf8 & third.utf8),
            utf16: if_rough(UTF16_FLIPS, self.utf16 & second.utf16 & third.utf16),
            flips,
        }
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.pairs | self.ascii | self.utf8 | self.utf16 != 0
    }
}

/// Where a unit's bits differ from the next bit.
#[inline(always)]
pub fn changes(unit: u64, next: u64) -> u64 {
    unit ^ slide(unit, next, 1)
}

/// Only a byte's top two bits matter, so here a phase is where those start, whichever end of the byte they are.
///
/// The result's bytes are ordered by: whether a continuation reads `01` in the stream, inverted, backward.
#[inline(always)]
fn utf8_marks([a, b]: [u64; 2], [c, d]: [u64; 2]) -> u64 {
    // A lead comes before a continuation, and nothing else does but another continuation.
    let fits = |lead: u64, continuation: u64, next_continuation: u64| continuation | !(lead ^ next_continuation);
    let direction = |a: u64, b: u64, c: u64, d: u64| {
        let both = |lead| fold::<8>(fits(lead, a & !b, c & !d), fits(lead, !a & b, !c & d));
        fold::<16>(both(a & b), both(!a & !b))
    };
    let mut no_continuation = fold::<8>(!a | b, a | !b);
    no_continuation &= no_continuation.rotate_left(16);
    no_continuation &= no_continuation.rotate_left(32);
    fold::<32>(direction(a, b, c, d), direction(c, d, a, b)) & !no_continuation
}

/// The 64 bits that start `by` bits into `unit`, for 1 to 63.
#[inline(always)]
pub(super) fn slide(unit: u64, next: u64, by: u32) -> u64 {
    unit >> by | next << (64 - by)
}

/// Ands neighbouring fields of `WIDTH` bits. The results for `low` go to the even fields, those for `high` to the odd.
#[inline(always)]
fn fold<const WIDTH: u32>(low: u64, high: u64) -> u64 {
    let even = u64::MAX / ((1 << WIDTH) + 1);
    (low & low >> WIDTH & even) | (high & high << WIDTH & !even)
}
