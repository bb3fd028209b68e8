//! Compares a lead with the patterns that share its key.

use warpsmith_types::sweep::{View, bucket_of};

use super::{Memory, deflate, set_bits};

#[inline(always)]
pub(super) fn follow(
    memory: &impl Memory,
    cell_bits: u32,
    unit: u32,
    leads: u64,
    report: &mut impl FnMut(u32, u8, View),
) {
    // One bit for each byte, whichever classes of pattern it may be the key of.
    for bit in set_bits((leads | leads >> 1 | leads >> 2) & 0x0101_0101_0101_0101) {
        let key_position = 64 * unit + bit + 8;
        let key = memory.bits(key_position) as u16;
        for index in memory.bucket_start(bucket_of(key))..memory.bucket_start(bucket_of(key) + 1) {
            let pattern = memory.pattern(index);
            let low_end = key_position.wrapping_add_signed(-i32::from(pattern.lead));
            if pattern.key != key || memory.bits(low_end) & pattern.mask != pattern.value {
                continue;
            }
            // A flat area of just the wrong colour would match at every pixel.
            if memory.bits(low_end) == memory.bits(low_end + cell_bits) {
                continue;
            }
            let start = if pattern.view.has(View::BACKWARD) { low_end + 64 } else { low_end };
            if pattern.deflate == 0 || deflate::opens_well(|skip| memory.bytes(pattern.view, start, 2 + skip)) {
                report(start, pattern.kind, pattern.view);
            }
        }
    }
}
