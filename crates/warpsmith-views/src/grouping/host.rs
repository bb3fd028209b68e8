//! A one-to-many map in the host's memory.

extern crate alloc;

use alloc::vec;
use alloc::vec::Vec;
use core::cell::Cell;
use core::num::Wrapping;
use core::ops::{Add, Range};

use super::BuildError;
use super::map::{self, Cells, Map, STATE_WORDS};

impl<T: Copy + Ord> Cells<T> for &[Cell<T>]
where
    Wrapping<T>: Add<Output = Wrapping<T>>,
{
    fn len(self) -> usize {
        <[_]>::len(self)
    }

    fn load(self, index: usize) -> T {
        self[index].get()
    }

    fn store(self, index: usize, value: T) {
        self[index].set(value);
    }

    fn add(self, index: usize, value: T) -> T {
        self[index].replace((Wrapping(self[index].get()) + Wrapping(value)).0)
    }

    fn raise(self, index: usize, value: T) {
        self[index].update(|old| old.max(value));
    }
}

/// Room inside a [`HostOneToMany`] itself, for `KEYS` keys and `CAPACITY` values.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct FixedStorage<const KEYS: usize, const CAPACITY: usize>([u32; KEYS], u32, [u32; CAPACITY]);

impl<const KEYS: usize, const CAPACITY: usize> AsRef<[u32]> for FixedStorage<KEYS, CAPACITY> {
    fn as_ref(&self) -> &[u32] {
        // SAFETY: the struct is `#[repr(C)]` and holds just this many `u32`s.
        unsafe { core::slice::from_raw_parts((&raw const *self).cast(), KEYS + 1 + CAPACITY) }
    }
}

impl<const KEYS: usize, const CAPACITY: usize> AsMut<[u32]> for FixedStorage<KEYS, CAPACITY> {
    fn as_mut(&mut self) -> &mut [u32] {
        // SAFETY: the struct is `#[repr(C)]` and holds just this many `u32`s.
        unsafe { core::slice::from_raw_parts_mut((&raw mut *self).cast(), KEYS + 1 + CAPACITY) }
    }
}

/// A one-to-many map on the host, which is filled and read as those on the device are.
///
/// ```
/// use warpsmith_views::{FixedStorage, HostOneToMany, BuildError};
///
/// let mut map = HostOneToMany::new(3, 4);
/// map.build([(2, 10), (0, 11), (2, 12)].into_iter())?;
/// assert_eq!(map.row(2), [10, 12]);
///
/// let mut small = HostOneToMany::<FixedStorage<3, 1>>::fixed();
/// assert_eq!(small.build([(2, 10), (0, 11)].into_iter()), Err(BuildError::Values { needed: 2, capacity: 1 }));
/// # Ok::<(), BuildError>(())
/// ```
#[derive(Clone, Debug)]
pub struct HostOneToMany<Storage = Vec<u32>> {
    /// The offsets, and then the contents.
    words: Storage,
    keys: usize,
    state: [u64; STATE_WORDS],
}

impl HostOneToMany {
    /// An empty map on the heap.
    pub fn new(keys: u32, capacity: u32) -> Self {
        Self::from_words(keys, vec![0; keys as usize + 1 + capacity as usize])
    }

    #[doc(hidden)]
    pub fn from_words(keys: u32, words: Vec<u32>) -> Self {
        Self { words, keys: keys as usize, state: [0; STATE_WORDS] }
    }
}

impl<const KEYS: usize, const CAPACITY: usize> HostOneToMany<FixedStorage<KEYS, CAPACITY>> {
    /// An empty map that allocates nothing.
    pub const fn fixed() -> Self {
        Self { words: FixedStorage([0; KEYS], 0, [0; CAPACITY]), keys: KEYS, state: [0; STATE_WORDS] }
    }
}

impl<Storage: AsRef<[u32]> + AsMut<[u32]>> HostOneToMany<Storage> {
    /// The number of keys.
    pub fn keys(&self) -> u32 {
        self.keys as u32
    }

    /// Replaces the contents with (key, value) pairs. Each row keeps the order of the pairs.
    ///
    /// # Errors
    /// As [`check`](Self::check).
    pub fn build(&mut self, pairs: impl DoubleEndedIterator<Item = (u32, u32)> + Clone) -> Result<(), BuildError> {
        self.clear();
        pairs.clone().for_each(|(key, _)| self.count(key));
        self.finalize();
        // A row fills from its end.
        pairs.rev().for_each(|(key, value)| self.fill(key, value));
        self.check()
    }

    /// Empties the map and forgets its errors.
    pub fn clear(&mut self) {
        self.words.as_mut()[..=self.keys].fill(0);
        self.state = [0; STATE_WORDS];
    }

    /// Announces one value of `key`.
    pub fn count(&mut self, key: u32) {
        self.map().count(key, 1);
    }

    /// Ends the counting.
    pub fn finalize(&mut self) {
        let mut end = 0u32;
        for offset in &mut self.words.as_mut()[..=self.keys] {
            end = end.saturating_add(*offset);
            *offset = end;
        }
    }

    /// Files `value` under `key`. Each key must be filled as often as it was counted.
    pub fn fill(&mut self, key: u32, value: u32) {
        self.map().fill(key, value);
    }

    /// Takes the next free key and room for `len` values. Returns `None` if the keys or the room have run out.
    pub fn push_row(&mut self, len: u32) -> Option<(u32, &mut [u32])> {
        let (key, span) = self.map().push_row(len)?;
        Some((key, &mut self.words.as_mut()[self.keys + 1..][span]))
    }

    /// Ends a bulk fill; the keys that were not taken get empty rows.
    pub fn close(&mut self) {
        self.map().close(0, 1);
    }

    /// Whether everything found a place.
    ///
    /// # Errors
    /// If something was left out since the map was last empty.
    pub fn check(&self) -> Result<(), BuildError> {
        BuildError::check(core::array::from_fn(|note| self.state[note]))
    }

    /// The values of `key`. There are none if the key is out of range, or if its row did not wholly fit.
    pub fn row(&self, key: u32) -> &[u32] {
        self.rows(key..key.saturating_add(1))
    }

    /// The values of neighbouring keys, row after row. There are none if the rows did not all fit.
    pub fn rows(&self, keys: Range<u32>) -> &[u32] {
        let (offsets, contents) = self.words.as_ref().split_at(self.keys + 1);
        &contents[map::span(keys, self.keys(), contents.len(), |key| offsets[key])]
    }

    #[doc(hidden)]
    pub fn words(&self) -> &[u32] {
        self.words.as_ref()
    }

    fn map(&mut self) -> Map<&[Cell<u32>], &[Cell<u64>]> {
        let (offsets, contents) = Cell::from_mut(self.words.as_mut()).as_slice_of_cells().split_at(self.keys + 1);
        Map { offsets, contents, state: Cell::from_mut(&mut self.state[..]).as_slice_of_cells() }
    }
}
