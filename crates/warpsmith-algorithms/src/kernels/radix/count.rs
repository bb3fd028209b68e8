//! Counts the digits for all passes in one read of the items.

use bytemuck::Pod;
use warpsmith_collectives::block::{Histogram, RadixRank};
use warpsmith_collectives::tile::{for_each_shared_out, take};
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::{Generic, Slice, SliceMut, argument, thread};

use super::Digit;
use crate::kernels::{WordOf, shared_memory, word_of};
use crate::{Function, SortKey};

const BITS: u32 = RadixRank::BITS as u32;

argument! {
    /// Adds the digits of `bits[0]..bits[1]` to `counts`, 256 for each pass.
    pub struct Count<'a, T> {
        pub items: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub ordering: Ordering<u64>,
        pub bits: [u32; 2],
        pub copies: u32,
        pub counts: SliceMut<'a, u64>,
        /// Gets a bit for each digit that all keys share.
        pub shared_digits: SliceMut<'a, u64>,
    }
}

impl<T: Pod, F: Function<T, Output: SortKey>> Generic<F> for Count<'_, T> {
    const MAX_THREADS: u32 = 1024;
    const MIN_BLOCKS: u32 = 1;

    #[inline(always)]
    fn run(self, key: F) {
        let Self { counts, bits: [start, end], .. } = self;
        let histogram = Histogram::new(&mut shared_memory(), counts.len() as u32, self.copies);
        let (items, passes) = (take(self.items, self.limit), counts.len() as u32 / RadixRank::DIGITS);
        for_each_shared_out(items, thread::index_1d(), thread::num_threads_1d(), |item| {
            // Bits past the end are masked off in `finish`, once for each bin.
            let word = word_of(key, self.ordering, item);
            for pass in 0..size_of::<WordOf<F, T>>() as u32 {
                if pass < passes {
                    histogram.count(
                        pass * RadixRank::DIGITS
                            + (word.bits_from(start + pass / 4 * 32) >> (pass % 4 * BITS)) % RadixRank::DIGITS,
                    );
                }
            }
        });
        histogram.finish(|bin, count| {
            let (pass, count) = (bin / RadixRank::DIGITS, u64::from(count));
            let digit = bin & Digit::new(start + pass * BITS, end).mask;
            if counts.atomic_add((pass * RadixRank::DIGITS + digit) as usize, count) + count == items.len() as u64 {
                self.shared_digits.atomic_or(0, 1 << pass);
            }
        });
    }
}
