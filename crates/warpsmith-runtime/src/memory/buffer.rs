//! Typed device memory that is freed on drop.

use std::marker::PhantomData;

use bytemuck::Pod;
use warpsmith_simt::{Slice, SliceMut};

use super::bytes_of;
use crate::{Result, Stream};

/// Items in device memory. It may be dropped while queued work still uses it.
#[derive(Debug)]
pub struct Buffer<T> {
    stream: Stream,
    address: u64,
    len: usize,
    item: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn new(stream: &Stream, len: usize) -> Result<Self> {
        let device = stream.device();
        let address = device.0.pool.lock().take(device.driver(), stream.id, bytes_of::<T>(len))?;
        Ok(Self { stream: stream.clone(), address, len, item: PhantomData })
    }

    pub(crate) fn shortened(mut self, len: usize) -> Self {
        self.len = self.len.min(len);
        self
    }

    /// The stream that made it, on which [`to_vec`](Self::to_vec) copies.
    pub fn stream(&self) -> &Stream {
        &self.stream
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The items, for a kernel or a copy to read.
    pub fn view(&self) -> Slice<'_, T> {
        // SAFETY: the buffer owns the items, and the borrow keeps it alive and unwritten.
        unsafe { Slice::from_raw(self.address, self.len) }
    }

    /// The items, for a kernel or a copy to write.
    pub fn view_mut(&mut self) -> SliceMut<'_, T> {
        // SAFETY: the buffer owns the items, and the borrow keeps it alive and unshared.
        unsafe { SliceMut::from_raw(self.address, self.len) }
    }

    /// Waits for work on the buffer, and returns a copy of its items.
    ///
    /// # Errors
    /// If that work failed.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.stream.download(self.view())
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        self.stream.device().0.pool.lock().give_back(self.address);
    }
}
