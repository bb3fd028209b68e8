//! Items on the device whose number can change.

use std::ops::{Bound, Range, RangeBounds};

use bytemuck::Pod;
use warpsmith_runtime::{Buffer, Stream};
use warpsmith_simt::{Slice, SliceMut};

use super::fill;
use crate::{Error, Result, checks};

/// Items in device memory whose number can change. Kernels take its [`view`](Self::view) or a [`range`](Self::range).
///
/// Its own work is queued on the stream that made it. Any stream of the device may use its views.
///
/// ```
/// use warpsmith_primitives::{Vector, fill};
///
/// let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let mut items = Vector::from_slice(&stream, &[1, 2, 3])?;
/// items.resize(5, 9)?;
/// fill(&stream, items.range_mut(..2)?, 7)?;
/// assert_eq!(items.to_vec()?, [7, 7, 3, 9, 9]);
/// assert!(items.range(4..6).is_err());
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct Vector<T> {
    memory: Buffer<T>,
    len: usize,
}

impl<T: Pod> Vector<T> {
    /// `len` copies of `value`.
    pub fn filled(stream: &Stream, len: usize, value: T) -> Result<Self> {
        let mut vector = Self::from(stream.alloc(len)?);
        vector.fill(value)?;
        Ok(vector)
    }

    /// A copy of the host's items.
    pub fn from_slice(stream: &Stream, items: &[T]) -> Result<Self> {
        Ok(stream.upload(items)?.into())
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length that it can grow to without moving.
    pub fn capacity(&self) -> usize {
        self.memory.len()
    }

    /// Changes the length. The items that stay keep their contents, and new ones are `value`.
    ///
    /// Shrinking keeps the memory. Growing past the capacity moves the items to memory for exactly `len`.
    ///
    /// # Errors
    /// If there is too little memory. The vector is then as it was.
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        let stream = self.memory.stream().clone();
        if len > self.capacity() {
            let mut larger = stream.alloc(len)?;
            stream.copy(self.view(), larger.view_mut().range(0..self.len))?;
            self.memory = larger;
        }
        fill(&stream, self.memory.view_mut().range(self.len.min(len)..len), value)?;
        self.len = len;
        Ok(())
    }

    /// Sets every item to `value`.
    pub fn fill(&mut self, value: T) -> Result<()> {
        fill(&self.memory.stream().clone(), self.view_mut(), value)
    }

    /// Replaces the items with as many of the host's.
    pub fn write(&mut self, from: &[T]) -> Result<()> {
        checks::same_length("items", self.len, from.len())?;
        Ok(self.memory.stream().clone().write(from, self.view_mut())?)
    }

    /// Replaces the items with as many that are on the device.
    pub fn copy_from(&mut self, from: Slice<T>) -> Result<()> {
        checks::same_length("items", self.len, from.len())?;
        Ok(self.memory.stream().clone().copy(from, self.view_mut())?)
    }

    /// Waits for work on the items, and copies them over as many of the host's.
    pub fn read(&self, to: &mut [T]) -> Result<()> {
        checks::same_length("items", self.len, to.len())?;
        Ok(self.memory.stream().read(self.view(), to)?)
    }

    /// Waits for work on the items, and returns a copy.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        Ok(self.memory.stream().download(self.view())?)
    }

    /// The items, for a kernel or a copy to read.
    pub fn view(&self) -> Slice<'_, T> {
        self.memory.view().range(0..self.len)
    }

    /// The items, for a kernel or a copy to write.
    pub fn view_mut(&mut self) -> SliceMut<'_, T> {
        self.memory.view_mut().range(0..self.len)
    }

    /// Some of the items, to read.
    ///
    /// # Errors
    /// [`Error::BadRange`] if the range runs backwards or passes the end.
    pub fn range(&self, range: impl RangeBounds<usize>) -> Result<Slice<'_, T>> {
        Ok(self.view().range(self.check_range(range)?))
    }

    /// Some of the items, to write.
    ///
    /// # Errors
    /// [`Error::BadRange`] if the range runs backwards or passes the end.
    pub fn range_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SliceMut<'_, T>> {
        let range = self.check_range(range)?;
        Ok(self.view_mut().range(range))
    }

    fn check_range(&self, range: impl RangeBounds<usize>) -> Result<Range<usize>> {
        // No vector has `usize::MAX` items, so a bound that saturates is still refused.
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start <= end && end <= self.len {
            Ok(start..end)
        } else {
            Err(Error::BadRange { start, end, len: self.len })
        }
    }
}

/// Takes over the buffer's items, with no copy.
impl<T: Pod> From<Buffer<T>> for Vector<T> {
    fn from(memory: Buffer<T>) -> Self {
        Self { len: memory.len(), memory }
    }
}

impl<'a, T: Pod> From<&'a Vector<T>> for crate::Items<'a, T> {
    fn from(vector: &'a Vector<T>) -> Self {
        vector.view().into()
    }
}

impl<'a, T: Pod> From<&'a mut Vector<T>> for crate::ItemsMut<'a, T> {
    fn from(vector: &'a mut Vector<T>) -> Self {
        vector.view_mut().into()
    }
}
