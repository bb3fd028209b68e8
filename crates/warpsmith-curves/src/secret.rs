//! Lists that hold secrets.

use std::ops::{Deref, DerefMut};

use bytemuck::Pod;

/// A list of fixed length that is overwritten when it is dropped.
pub struct Wiped<T: Pod>(Box<[T]>);

impl<T: Pod> Wiped<T> {
    /// `len` items of all zeros.
    pub fn zeros(len: usize) -> Self {
        Self(bytemuck::zeroed_slice_box(len))
    }
}

impl<T: Pod> Deref for Wiped<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Pod> DerefMut for Wiped<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T: Pod> Drop for Wiped<T> {
    fn drop(&mut self) {
        zeroize::zeroize_bytes(bytemuck::cast_slice_mut(&mut self.0));
    }
}
