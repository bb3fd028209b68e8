//! Counts items into bins.

use bytemuck::Pod;
use warpsmith_collectives::block::Histogram;
use warpsmith_collectives::tile::{for_each_shared_out, take};
use warpsmith_simt::{Generic, Slice, SliceMut, argument, thread};

use super::shared_memory;
use crate::Function;

argument! {
    /// Adds each sample to `counts`, through `copies` copies in shared memory, or directly if that is 0.
    ///
    /// A block's counts stay below 2³², since no device has that many bytes for each of its multiprocessors.
    pub struct Count<'a, T> {
        pub samples: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub copies: u32,
        pub counts: SliceMut<'a, u64>,
    }
}

impl<T: Pod, F: Function<T, Output = Option<u32>>> Generic<F> for Count<'_, T> {
    const MAX_THREADS: u32 = 1024;
    const MIN_BLOCKS: u32 = 1;

    #[inline(always)]
    fn run(self, bin_of: F) {
        let (samples, bins) = (take(self.samples, self.limit), self.counts.len() as u32);
        if self.copies == 0 {
            return for_each_bin(samples, bin_of, bins, |bin| _ = self.counts.atomic_add(bin as usize, 1));
        }
        let histogram = Histogram::new(&mut shared_memory(), bins, self.copies);
        for_each_bin(samples, bin_of, bins, |bin| histogram.count(bin));
        histogram.finish(|bin, count| _ = self.counts.atomic_add(bin as usize, count.into()));
    }
}

#[inline(always)]
fn for_each_bin<T: Pod>(
    samples: Slice<T>,
    bin_of: impl Function<T, Output = Option<u32>>,
    bins: u32,
    count: impl Fn(u32),
) {
    for_each_shared_out(samples, thread::index_1d(), thread::num_threads_1d(), |sample| {
        if let Some(bin) = bin_of.call(sample).filter(|&bin| bin < bins) {
            count(bin);
        }
    });
}
