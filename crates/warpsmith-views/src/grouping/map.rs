//! The rules of the map, written once for main, shared and host memory.
//!
//! Counting adds to a key's offset. An inclusive scan turns the counts into the rows' ends, and filling counts each end
//! down to its row's start. Offsets may pass the capacity, so every use of one is checked against it.

use core::ops::Range;

use warpsmith_simt::{Caller, Shared, SliceMut};

use super::BuildError;

/// An array that many threads may update.
pub(super) trait Cells<T>: Copy {
    fn len(self) -> usize;
    fn load(self, index: usize) -> T;
    fn store(self, index: usize, value: T);
    /// Adds, wrapping, and returns the earlier value.
    fn add(self, index: usize, value: T) -> T;
    fn raise(self, index: usize, value: T);
}

macro_rules! cells {
    ($($view:ty: $item:ty),+) => {$(
        impl Cells<$item> for $view {
            #[inline(always)]
            fn len(self) -> usize {
                self.len()
            }

            #[inline(always)]
            fn load(self, index: usize) -> $item {
                self.load(index)
            }

            #[inline(always)]
            fn store(self, index: usize, value: $item) {
                self.store(index, value);
            }

            #[inline(always)]
            fn add(self, index: usize, value: $item) -> $item {
                self.atomic_add(index, value)
            }

            #[inline(always)]
            fn raise(self, index: usize, value: $item) {
                self.atomic_max(index, value);
            }
        }
    )+};
}

cells!(SliceMut<'_, u32>: u32, SliceMut<'_, u64>: u64, Shared<u32>: u32, Shared<u64>: u64);

/// The word of the state, after the notes, that holds the values pushed (high half) and the rows pushed (low half).
pub(super) const CURSOR: usize = BuildError::NOTES;
pub(super) const STATE_WORDS: usize = CURSOR + 1;

#[derive(Clone, Copy)]
pub(super) struct Map<Words, State> {
    pub offsets: Words,
    pub contents: Words,
    pub state: State,
}

impl<Words: Cells<u32>, State: Cells<u64>> Map<Words, State> {
    #[inline(always)]
    pub fn keys(self) -> u32 {
        self.offsets.len() as u32 - 1
    }

    #[inline(always)]
    pub fn capacity(self) -> u32 {
        self.contents.len() as u32
    }

    #[inline(always)]
    pub fn report(self, error: BuildError) {
        let (index, note) = error.note();
        self.state.raise(index, note);
    }

    #[inline(always)]
    #[track_caller]
    pub fn check(self) -> Result<(), BuildError> {
        let _caller = Caller::cite();
        BuildError::check([self.state.load(0), self.state.load(1), self.state.load(2)])
    }

    #[inline(always)]
    pub fn admits(self, key: u32) -> bool {
        if key >= self.keys() {
            self.report(BuildError::Key { key, keys: self.keys() });
        }
        key < self.keys()
    }

    #[inline(always)]
    pub fn holds(self, values: u32) -> bool {
        if values > self.capacity() {
            self.report(BuildError::Values { needed: values, capacity: self.capacity() });
        }
        values <= self.capacity()
    }

    #[inline(always)]
    pub fn count(self, key: u32, values: u32) {
        if self.admits(key) {
            self.offsets.add(key as usize, values);
        }
    }

    #[inline(always)]
    #[track_caller]
    pub fn fill(self, key: u32, value: u32) {
        let _caller = Caller::cite();
        if self.admits(key) {
            let end = self.offsets.add(key as usize, 1u32.wrapping_neg());
            let place = end.wrapping_sub(1);
            // The row that ends last gives the largest report, which is the size needed.
            if self.holds(place.saturating_add(1)) {
                self.contents.store(place as usize, value);
            }
        }
    }

    /// Takes the next row, and returns its key and where its values go.
    #[inline(always)]
    #[track_caller]
    pub fn push_row(self, len: u32) -> Option<(u32, Range<usize>)> {
        let _caller = Caller::cite();
        let (key, start) = halves(self.state.add(CURSOR, u64::from(len) << u32::BITS | 1));
        // The first row too many still marks where the last row ends.
        if key <= self.keys() {
            self.offsets.store(key as usize, start);
        }
        if key >= self.keys() {
            self.report(BuildError::Rows { needed: key.saturating_add(1), keys: self.keys() });
        }
        let end = start.saturating_add(len);
        (self.holds(end) && key < self.keys()).then_some((key, start as usize..end as usize))
    }

    /// Ends the last row pushed and leaves the others empty. This is the share of one of `threads` threads.
    #[inline(always)]
    #[track_caller]
    pub fn close(self, thread: usize, threads: usize) {
        let _caller = Caller::cite();
        let (rows, values) = halves(self.state.load(CURSOR));
        let mut key = rows as usize + thread;
        while key < self.offsets.len() {
            self.offsets.store(key, values);
            key += threads;
        }
    }
}

#[inline(always)]
fn halves(cursor: u64) -> (u32, u32) {
    (cursor as u32, (cursor >> u32::BITS) as u32)
}

/// Where the values of the `wanted` keys lie. Keys past the last have none, nor has a span that passes the capacity.
#[inline(always)]
pub(super) fn span(wanted: Range<u32>, keys: u32, capacity: usize, offset: impl Fn(usize) -> u32) -> Range<usize> {
    let start = offset(wanted.start.min(keys) as usize) as usize;
    let end = offset(wanted.end.min(keys) as usize) as usize;
    if start <= end && end <= capacity { start..end } else { 0..0 }
}
