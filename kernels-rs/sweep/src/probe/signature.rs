//! Finds signatures by the pairs of bytes that they cover.

use warpsmith_types::sweep::{PAIRS, Pattern, Rhythm, View, bucket_of, pair};

use super::marks::{changes, slide};
use super::{Filter, Memory, deflate};

const EACH_BYTE: u64 = 0x0101_0101_0101_0101;

pub struct Signatures;

impl Filter for Signatures {
    const LEAST_FLIPS: u32 = 0;

    /// A byte for each byte of the unit: the table's entry for the pair that starts there.
    #[inline(always)]
    fn mark(memory: &impl Memory, unit: u64, next: u64) -> u64 {
        let (changes, last) = (changes(unit, next), changes(slide(unit, next, 56), 0));
        let mut pairs = u64::from(memory.pair(last as usize % PAIRS)) << 56;
        for byte in 0..7 {
            pairs |= u64::from(memory.pair((changes >> (8 * byte)) as usize % PAIRS)) << (8 * byte);
        }
        pairs
    }

    #[inline(always)]
    fn leads([first, second, _]: [u64; 3]) -> u64 {
        Self::keys([first, slide(first, second, 8), slide(first, second, 16)])
    }

    #[inline(always)]
    fn check(memory: &impl Memory, rhythm: Rhythm, unit: u32, lead: u32, mut report: impl FnMut(u32, u8, View)) {
        let lead = 64 * unit + lead;
        let bucket = bucket_of(memory.bits(lead + 8) as u16);
        for index in memory.bucket_start(bucket)..memory.bucket_start(bucket + 1) {
            let pattern = memory.pattern(index);
            if Self::matches(memory, lead, &pattern) {
                Self::confirm(memory, rhythm, lead, &pattern)
                    .into_iter()
                    .for_each(|start| report(start, pattern.kind, pattern.view));
            }
        }
    }
}

/// The parts of the filter, for a back end that takes many leads through each in turn.
impl Signatures {
    /// One bit for each byte, whichever classes of pattern the next may be the key of. It takes the marks from that byte
    /// on, and from each of the next two.
    #[inline(always)]
    pub fn keys([before, key, after]: [u64; 3]) -> u64 {
        let before = before >> pair::BEFORE | (u64::from(pair::SHORT_EARLY_KEY) * EACH_BYTE);
        let after = after >> pair::AFTER | (u64::from(pair::SHORT_LATE_KEY) * EACH_BYTE);
        let classes = before & key & after;
        (classes | classes >> 1 | classes >> 2) & EACH_BYTE
    }

    #[inline(always)]
    pub fn matches(memory: &impl Memory, lead: u32, pattern: &Pattern) -> bool {
        let bits = memory.bits(low_end(lead, pattern));
        (memory.bits(lead + 8) as u16 == pattern.key) & (bits & pattern.mask == pattern.value)
    }

    /// Where a pattern that matches starts, if it is a hit.
    #[inline(always)]
    pub fn confirm(memory: &impl Memory, rhythm: Rhythm, lead: u32, pattern: &Pattern) -> Option<u32> {
        let low_end = low_end(lead, pattern);
        let start = low_end + 64 * u32::from(pattern.view.has(View::BACKWARD));
        // A flat area of just the wrong colour would match at every pixel.
        let is_flat = memory.bits(low_end) == memory.bits(low_end + rhythm.lags[1]);
        (!is_flat && (pattern.deflate == 0 || deflate::opens_well(|skip| memory.bytes(pattern.view, start, 2 + skip))))
            .then_some(start)
    }
}

#[inline(always)]
fn low_end(lead: u32, pattern: &Pattern) -> u32 {
    (lead + 8).wrapping_add_signed(-i32::from(pattern.lead))
}
