//! A binned container in the device's main memory.

use core::ops::RangeInclusive;

use warpsmith_simt::{Slice, argument};

use super::{Binnable, Bins, BuildError, OneToManyView, OneToManyViewMut, SharedOneToMany};

argument! {
    /// A finished binned container, for a kernel to read. A histogram or bin that is out of range holds nothing.
    pub struct BinnedView<'a, T> {
        bins: Bins<T>,
        map: OneToManyView<'a>,
    }
}

impl<'a, T: Binnable> BinnedView<'a, T> {
    #[doc(hidden)]
    pub fn new(bins: Bins<T>, map: OneToManyView<'a>) -> Self {
        Self { bins, map }
    }

    /// The values in one bin.
    #[inline(always)]
    pub fn bin(self, histogram: u32, bin: u32) -> Slice<'a, u32> {
        self.map.rows(self.bins.span(histogram, bin..bin.saturating_add(1)))
    }

    /// The values in the bins that `samples` touch: those of every sample in that range, and of some just outside.
    #[inline(always)]
    pub fn window(self, histogram: u32, samples: RangeInclusive<T>) -> Slice<'a, u32> {
        self.map.rows(self.bins.window(histogram, samples))
    }

    /// The values in the bin of `sample`, and in up to `reach` bins on each side of it.
    #[inline(always)]
    pub fn around(self, histogram: u32, sample: T, reach: u32) -> Slice<'a, u32> {
        self.map.rows(self.bins.around(histogram, sample, reach))
    }
}

argument! {
    /// A binned container that kernels are filling. A histogram that is out of range is reported as a key.
    pub struct BinnedViewMut<'a, T> {
        bins: Bins<T>,
        map: OneToManyViewMut<'a>,
    }
}

impl<'a, T: Binnable> BinnedViewMut<'a, T> {
    #[doc(hidden)]
    pub fn new(bins: Bins<T>, map: OneToManyViewMut<'a>) -> Self {
        Self { bins, map }
    }

    /// In the counting step: announces one value for the bin of `sample`.
    #[inline(always)]
    pub fn count(self, histogram: u32, sample: T) {
        if let Some(key) = self.key(histogram, sample) {
            self.map.count(key);
        }
    }

    /// In the counting step: announces all that a block has counted under [`Bins::key`].
    ///
    /// Every thread of the block must call this.
    #[inline(always)]
    pub fn add_counts<const KEYS: usize, const CAPACITY: usize>(self, block: SharedOneToMany<KEYS, CAPACITY>) {
        self.map.add_counts(block);
    }

    /// In the filling step: files `value` in the bin of `sample`. Each bin must be filled as often as it was counted.
    #[inline(always)]
    pub fn fill(self, histogram: u32, sample: T, value: u32) {
        if let Some(key) = self.key(histogram, sample) {
            self.map.fill(key, value);
        }
    }

    #[inline(always)]
    fn key(self, histogram: u32, sample: T) -> Option<u32> {
        if histogram >= self.bins.histograms() {
            self.map.report(BuildError::Key { key: histogram, keys: self.bins.histograms() });
        }
        (histogram < self.bins.histograms()).then(|| self.bins.key(histogram, sample))
    }
}
