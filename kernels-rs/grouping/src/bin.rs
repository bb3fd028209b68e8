//! From samples to the pairs that a binned container is built from.

use warpsmith_collectives::tile;
use warpsmith_simt::{Slice, SliceMut, argument, kernel, thread};
use warpsmith_views::{Binnable, Bins, BuildError, OneToManyViewMut};

argument! {
    /// Samples of any type, as bits, and room for a pair for each.
    pub struct Binning<'a> {
        pub samples: Slice<'a, u32>,
        /// The histogram of each sample, or empty if all are in the first.
        pub histograms: Slice<'a, u32>,
        /// How many of the samples count, or empty if all do.
        pub limit: Slice<'a, u64>,
        pub keys: SliceMut<'a, u32>,
        pub indices: SliceMut<'a, u32>,
        pub bins: Bins<u32>,
        /// The `TAG` of the samples' type.
        pub tag: u32,
    }
}

#[inline(always)]
fn bin<T: Binnable>(job: Binning, map: OneToManyViewMut) {
    let bins = job.bins.cast::<T>();
    thread::for_each_index(tile::take(job.samples, job.limit).len(), |index| {
        let histogram = if job.histograms.is_empty() { 0 } else { job.histograms.load(index) };
        if histogram >= bins.histograms() {
            map.report(BuildError::Key { key: histogram, keys: bins.histograms() });
        }
        job.keys.store(index, bins.key(histogram, bytemuck::cast(job.samples.load(index))));
        job.indices.store(index, index as u32);
    });
}

kernel! {
    /// Pairs each sample's key with its index, and reports histograms that are out of range.
    pub fn bin_samples(job: Binning, map: OneToManyViewMut) [max_threads = 1024] {
        match job.tag {
            tag if tag == f32::TAG => bin::<f32>(job, map),
            tag if tag == i32::TAG => bin::<i32>(job, map),
            _ => bin::<u32>(job, map),
        }
    }
}
