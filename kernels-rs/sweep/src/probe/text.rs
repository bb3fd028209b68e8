//! Weighs a window that looks like text against the carrier's own smoothness.
//!
//! High bits of a photo are printable more often than not. A window is a hit only if it is cheaper to describe as text
//! than as "the same as the last pixel, with some bits flipped".

use warpsmith_types::sweep::{ByteCosts, COST_PER_BIT, ROUGHNESS_BITS, Rhythm, View, kind};

use super::marks::{self, slide};
use super::{Filter, Memory};

/// How much cheaper than the carrier a window must be as text. Where bytes line up with samples, textured areas come
/// close to letters far more often than chance would, but seldom with a space among them.
const ASCII_MARGIN: u32 = 18 * COST_PER_BIT;
const ALIGNED_ASCII_MARGIN: u32 = 28 * COST_PER_BIT;
const UTF16_MARGIN: u32 = 48 * COST_PER_BIT;

/// No window is taken to cost less than this as text, so a smoother one needs no further look.
const LEAST_COST: u32 = 64 * COST_PER_BIT;

/// UTF-8 outside ASCII is rare enough by chance that it only has to be this cheap.
const MOST_UTF8_COST: u32 = 124 * COST_PER_BIT;

/// What sixteen bytes of base64, or of a flag that is no words, cost.
const TOKEN_COST: u32 = 98 * COST_PER_BIT;

/// Bytes that must differ, in their low six bits, for a window to be more than a pattern: in any, in one of ASCII that
/// lines up with samples, and in the 48 bytes over which base64 shows in a rough area.
const VARIETY: u32 = 7;
const ALIGNED_VARIETY: u32 = 9;
const BASE64_VARIETY: u32 = 27;

/// What a letter of UTF-16 costs in an alphabet other than Latin, and as an accented Latin one.
const FOREIGN_LETTER_COST: u32 = 6 * COST_PER_BIT;
const ACCENTED_LETTER_COST: u32 = 16 * COST_PER_BIT;

pub struct Ascii;

impl Filter for Ascii {
    const LEAST_FLIPS: u32 = 58;

    #[inline(always)]
    fn mark(_: &impl Memory, unit: u64, next: u64) -> u64 {
        marks::ascii(unit, next)
    }

    #[inline(always)]
    fn leads([first, second, third]: [u64; 3]) -> u64 {
        first & second & slide(first, second, 32) & slide(second, third, 32)
    }

    #[inline(always)]
    fn check(memory: &impl Memory, rhythm: Rhythm, unit: u32, lead: u32, mut report: impl FnMut(u32, u8, View)) {
        let (view, start) = (View((lead / 8 % 4) as u8), 64 * unit + lead / 32 * 32 + lead % 8);
        if is_ascii_text(memory, rhythm, unit, view, start) {
            report(start, kind::ASCII, view);
        }
    }
}

pub struct Utf8;

impl Filter for Utf8 {
    const LEAST_FLIPS: u32 = 76;

    #[inline(always)]
    fn mark(_: &impl Memory, unit: u64, next: u64) -> u64 {
        marks::utf8(unit, next)
    }

    #[inline(always)]
    fn leads([first, second, third]: [u64; 3]) -> u64 {
        first & second & third
    }

    #[inline(always)]
    fn check(memory: &impl Memory, _: Rhythm, unit: u32, lead: u32, mut report: impl FnMut(u32, u8, View)) {
        // The bytes are tallied in the stream's own order, whichever way they are meant to be read.
        let order = (lead / 8) as u8;
        let view = View(order & View::INVERTED | (order ^ order >> 1) & View::MSB);
        let start = 64 * unit + lead % 8 - if view.has(View::MSB) { 6 } else { 0 };
        let (costs, seen) = tally(memory, view, start, 3);
        if u32::from(costs.prose) <= MOST_UTF8_COST && costs.balance.abs_diff(24) <= 3 && seen.count_ones() >= VARIETY {
            let backward = order & View::BACKWARD != 0;
            report(start, kind::UTF8, if backward { View(view.0 ^ View::BACKWARD ^ View::MSB) } else { view });
        }
    }
}

pub struct Utf16;

impl Filter for Utf16 {
    const LEAST_FLIPS: u32 = 32;

    #[inline(always)]
    fn mark(_: &impl Memory, unit: u64, next: u64) -> u64 {
        marks::utf16(unit, next)
    }

    #[inline(always)]
    fn leads([first, second, third]: [u64; 3]) -> u64 {
        first & second & third
    }

    #[inline(always)]
    fn check(memory: &impl Memory, rhythm: Rhythm, unit: u32, lead: u32, mut report: impl FnMut(u32, u8, View)) {
        let (view, start) = (View((lead / 16) as u8), 64 * unit + lead % 16);
        let as_carrier = carrier_cost(memory, rhythm, unit);
        if as_carrier >= LEAST_COST + UTF16_MARGIN
            && utf16_cost(memory, view, start).is_some_and(|as_text| as_text + UTF16_MARGIN <= as_carrier)
        {
            report(start, kind::UTF16, view);
        }
    }
}

/// What three units cost when each bit is predicted by the same bit of the next cell, or of the next sample.
#[inline(always)]
fn carrier_cost(memory: &impl Memory, rhythm: Rhythm, unit: u32) -> u32 {
    let units = [memory.unit(unit), memory.unit(unit + 1), memory.unit(unit + 2), memory.unit(unit + 3)];
    let [sample, cell] = rhythm.lags;
    let by_cell = flip_cost(memory, units, rhythm.columns, cell);
    if sample == cell || by_cell < LEAST_COST + UTF16_MARGIN {
        return by_cell;
    }
    by_cell.min(flip_cost(memory, units, rhythm.columns, sample))
}

#[inline(always)]
fn flip_cost(memory: &impl Memory, [a, b, c, d]: [u64; 4], columns: u32, lag: u32) -> u32 {
    let mut column: u64 = match columns {
        1 => u64::MAX,
        2 => 0x5555_5555_5555_5555,
        4 => 0x1111_1111_1111_1111,
        8 => 0x0101_0101_0101_0101,
        _ => 0x0001_0001_0001_0001,
    };
    let (a, b, c) = (a ^ slide(a, b, lag), b ^ slide(b, c, lag), c ^ slide(c, d, lag));
    let mut entropy = 0;
    for _ in 0..columns {
        let flips = (a & column).count_ones() + (b & column).count_ones() + (c & column).count_ones();
        entropy += u32::from(memory.entropy(flips * columns));
        column <<= 1;
    }
    (entropy * (ROUGHNESS_BITS as u32 * COST_PER_BIT / 256)) >> columns.trailing_zeros()
}

#[inline(always)]
fn is_ascii_text(memory: &impl Memory, rhythm: Rhythm, unit: u32, view: View, start: u32) -> bool {
    // Most leads would lose even against pure noise, and need no look at the carrier.
    let costs: ByteCosts = bytemuck::cast(memory.window_costs(view, start));
    let as_text = u32::from(costs.prose.min(costs.capitals).min(costs.hex));
    if (as_text + ASCII_MARGIN > 128 * COST_PER_BIT) & (costs.not_token > 0) {
        return false;
    }
    let ((_, seen), is_aligned) = (tally(memory, view, start, 2), rhythm.columns >= 4);
    if seen.count_ones() < if is_aligned { ALIGNED_VARIETY } else { VARIETY } {
        return false;
    }
    let margin = if is_aligned && seen >> b' ' & 1 == 0 { ALIGNED_ASCII_MARGIN } else { ASCII_MARGIN };
    // An ASCII window is two of the three units long.
    let budget = (2 * carrier_cost(memory, rhythm, unit) / 3).saturating_sub(margin);
    if budget < LEAST_COST || as_text <= budget {
        return budget >= LEAST_COST;
    }
    // Base64 is hardly cheaper than a rough area of whole bytes, so there it takes more of it to tell.
    if costs.not_token > 0 || TOKEN_COST <= budget {
        return costs.not_token == 0;
    }
    let (costs, seen) = tally(memory, view, start, 6);
    costs.not_token == 0 && seen.count_ones() >= BASE64_VARIETY
}

/// The summed costs of the bytes in `units` units, and the set of their low six bits.
#[inline(always)]
fn tally(memory: &impl Memory, view: View, start: u32, units: u32) -> (ByteCosts, u64) {
    let (mut costs, mut seen) = (0u64, 0u64);
    for unit in 0..units {
        let bytes = memory.bytes(view, start, 8 * unit);
        for index in 0..8 {
            let byte = (bytes >> (8 * index)) as u8;
            // Only the top field can overflow, and only in the longest tally, which does not use it.
            costs = costs.wrapping_add(memory.costs(byte));
            seen |= 1 << (byte % 64);
        }
    }
    (bytemuck::cast(costs), seen)
}

/// The cost of twelve letters whose high bytes start at `start`, if those are zero or name one alphabet.
#[inline(always)]
fn utf16_cost(memory: &impl Memory, view: View, start: u32) -> Option<u32> {
    let (mut alphabets, mut seen, mut cost) = (0u32, 0u64, 0);
    for letter in 0..12 {
        let [high, low, ..] = memory.bytes(view, start, 2 * letter).to_le_bytes();
        let costs: ByteCosts = bytemuck::cast(memory.costs(low));
        cost += match (high, low) {
            (0, ..0x80) => costs.prose.min(costs.capitals).into(),
            (..3 | 15, _) => ACCENTED_LETTER_COST,
            _ => FOREIGN_LETTER_COST,
        };
        alphabets |= 1 << (high % 16);
        seen |= 1 << (low % 64);
    }
    ((alphabets >> 1).count_ones() <= 1 && seen.count_ones() >= VARIETY).then_some(cost)
}
