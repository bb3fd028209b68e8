//! Counts the digits for all passes in one read of the keys.

use core::ops::Range;

use warpsmith_collectives::block::{Histogram, RadixRank};
use warpsmith_collectives::tile::for_each_shared_out;
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, thread};

const BITS: u32 = RadixRank::BITS as u32;

#[inline(always)]
pub fn digits<K: Word>(keys: Slice<K>, ordering: Ordering<K>, bits: Range<u32>, copies: u32, counts: SliceMut<u64>) {
    let histogram = Histogram::new(&mut SharedMemory::start(), counts.len() as u32, copies);
    let passes = counts.len() as u32 / RadixRank::DIGITS;
    for_each_shared_out(
        keys,
        thread::index_1d(),
        thread::num_threads_1d(),
        #[inline(always)]
        |key| {
            // Bits past the end are masked off in `finish`, once for each bin.
            let key = ordering.encode(key);
            for pass in 0..size_of::<K>() as u32 {
                if pass < passes {
                    let digit = key.bits_from(bits.start + pass * BITS) % RadixRank::DIGITS;
                    histogram.count(pass * RadixRank::DIGITS + digit);
                }
            }
        },
    );
    histogram.finish(|bin, count| {
        let pass = bin / RadixRank::DIGITS;
        let digit = bin & crate::Digit::new(bits.start + pass * BITS, bits.end).mask;
        counts.atomic_add((pass * RadixRank::DIGITS + digit) as usize, count.into());
    });
}
