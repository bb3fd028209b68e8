//! A one-to-many map in the device's main memory.

use core::ops::Range;

use warpsmith_simt::{Caller, Slice, SliceMut, argument, thread};

use super::map::{self, Map};
use super::{BuildError, SharedOneToMany};

argument! {
    /// A finished one-to-many map, for a kernel to read.
    pub struct OneToManyView<'a> {
        offsets: Slice<'a, u32>,
        contents: Slice<'a, u32>,
    }
}

impl<'a> OneToManyView<'a> {
    #[doc(hidden)]
    pub fn new(offsets: Slice<'a, u32>, contents: Slice<'a, u32>) -> Self {
        Self { offsets, contents }
    }

    /// The number of keys.
    #[inline(always)]
    pub fn keys(self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    /// The values of `key`. There are none if the key is out of range, or if its row did not wholly fit.
    #[inline(always)]
    pub fn row(self, key: u32) -> Slice<'a, u32> {
        self.rows(key..key.saturating_add(1))
    }

    /// The values of neighbouring keys, row after row. There are none if the rows did not all fit.
    #[inline(always)]
    #[track_caller]
    pub fn rows(self, keys: Range<u32>) -> Slice<'a, u32> {
        let _caller = Caller::cite();
        self.contents.range(map::span(keys, self.keys(), self.contents.len(), |key| self.offsets.load(key)))
    }
}

argument! {
    /// A one-to-many map that kernels are filling. Any thread may call any method.
    ///
    /// A key or value that has no place is left out, and the host's `check` tells of it.
    pub struct OneToManyViewMut<'a> {
        offsets: SliceMut<'a, u32>,
        contents: SliceMut<'a, u32>,
        state: SliceMut<'a, u64>,
    }
}

impl<'a> OneToManyViewMut<'a> {
    /// The number of keys.
    #[inline(always)]
    pub fn keys(self) -> u32 {
        self.map().keys()
    }

    /// In the counting step: announces one value of `key`.
    #[inline(always)]
    pub fn count(self, key: u32) {
        self.map().count(key, 1);
    }

    /// In the counting step: announces all that a block has counted in shared memory, and passes on its errors.
    ///
    /// Every thread of the block must call this.
    #[inline(always)]
    #[track_caller]
    pub fn add_counts<const KEYS: usize, const CAPACITY: usize>(self, block: SharedOneToMany<KEYS, CAPACITY>) {
        let _caller = Caller::cite();
        if let Err(error) = block.check() {
            self.report(error);
        }
        let mut key = thread::index_in_block();
        while key < KEYS as u32 {
            let values = block.map.offsets.load(key as usize);
            if values != 0 {
                self.map().count(key, values);
            }
            key += thread::block_threads();
        }
    }

    /// In the filling step: files `value` under `key`. Each key must be filled as often as it was counted.
    #[inline(always)]
    pub fn fill(self, key: u32, value: u32) {
        self.map().fill(key, value);
    }

    /// In a bulk fill: takes the next free key and room for `len` values, which the caller then stores.
    ///
    /// Returns `None` if the keys or the room have run out.
    #[inline(always)]
    #[track_caller]
    pub fn push_row(self, len: u32) -> Option<(u32, SliceMut<'a, u32>)> {
        let _caller = Caller::cite();
        self.map().push_row(len).map(|(key, span)| (key, self.contents.range(span)))
    }

    /// Makes the host's `check` fail with `error`, such as one from a [`SharedOneToMany`].
    #[inline(always)]
    pub fn report(self, error: BuildError) {
        self.map().report(error);
    }

    #[inline(always)]
    fn map(self) -> Map<SliceMut<'a, u32>, SliceMut<'a, u64>> {
        Map { offsets: self.offsets, contents: self.contents, state: self.state }
    }
}

/// For the owning handle and its kernels.
#[doc(hidden)]
impl<'a> OneToManyViewMut<'a> {
    pub const STATE_WORDS: usize = map::STATE_WORDS;

    pub fn new(offsets: SliceMut<'a, u32>, contents: SliceMut<'a, u32>, state: SliceMut<'a, u64>) -> Self {
        Self { offsets, contents, state }
    }

    #[inline(always)]
    pub fn offsets(self) -> SliceMut<'a, u32> {
        self.offsets
    }

    #[inline(always)]
    pub fn contents(self) -> SliceMut<'a, u32> {
        self.contents
    }

    /// Writes the last offset, and reports if it passes the capacity.
    #[inline(always)]
    #[track_caller]
    pub fn set_total(self, values: u32) {
        let _caller = Caller::cite();
        self.offsets.store(self.keys() as usize, values);
        self.map().holds(values);
    }

    /// Ends a bulk fill. The whole grid calls this.
    #[inline(always)]
    pub fn close(self) {
        self.map().close(thread::index_1d(), thread::num_threads_1d());
    }
}
