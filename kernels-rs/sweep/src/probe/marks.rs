//! The bit-parallel filters. Bit j of an intermediate value speaks of the byte that starts at bit j of the unit.

/// How many of a unit's bits differ from the same bit of the next cell.
#[inline(always)]
pub fn flips(unit: u64, next: u64, cell_bits: u32) -> u32 {
    (unit ^ slide(unit, next, cell_bits)).count_ones()
}

/// Each of the eight bits of the bytes, in the order in which they come.
#[inline(always)]
fn bits_of_bytes(unit: u64, next: u64) -> [u64; 8] {
    let bit = |index| slide(unit, next, index);
    [unit, bit(1), bit(2), bit(3), bit(4), bit(5), bit(6), bit(7)]
}

/// For each half of the unit, for each of four views, for each of eight phases: its bytes are printable.
#[inline(always)]
pub(super) fn ascii(unit: u64, next: u64) -> u64 {
    let [b0, b1, b2, b3, b4, b5, b6, b7] = bits_of_bytes(unit, next);
    // 0x20 to 0x7F, or 0x08 to 0x0F for tabs and line ends, from a byte's top five bits.
    let printable =
        |top: u64, second: u64, third: u64, fourth: u64, fifth: u64| !top & (second | third | (!fourth & fifth));
    fold::<16>(
        fold::<8>(printable(b0, b1, b2, b3, b4), printable(b7, b6, b5, b4, b3)),
        fold::<8>(printable(!b0, !b1, !b2, !b3, !b4), printable(!b7, !b6, !b5, !b4, !b3)),
    )
}

/// For each of four views and sixteen phases: every other byte is below 16.
#[inline(always)]
pub(super) fn utf16(unit: u64, next: u64) -> u64 {
    let [b0, b1, b2, b3, b4, b5, b6, b7] = bits_of_bytes(unit, next);
    fold::<32>(fold::<16>(!(b0 | b1 | b2 | b3), !(b4 | b5 | b6 | b7)), fold::<16>(b0 & b1 & b2 & b3, b4 & b5 & b6 & b7))
}

/// Where a unit's bits differ from the next bit.
#[inline(always)]
pub fn changes(unit: u64, next: u64) -> u64 {
    unit ^ slide(unit, next, 1)
}

/// For each of eight views and eight phases: lead and continuation bytes fit together, and there are some.
///
/// Only a byte's top two bits matter, so here a phase is where those start, whichever end of the byte they are.
///
/// The result's bytes are ordered by: whether a continuation reads `01` in the stream, inverted, backward.
#[inline(always)]
pub(super) fn utf8(unit: u64, next: u64) -> u64 {
    let [a, b, c, d] = [unit, slide(unit, next, 1), slide(unit, next, 8), slide(unit, next, 9)];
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
