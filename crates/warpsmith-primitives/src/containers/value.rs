//! One value on the device.

use bytemuck::Pod;
use warpsmith_runtime::{Buffer, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::Result;

/// One value in device memory. Later kernels can use it without the host waiting for it.
///
/// ```
/// let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let mut step = warpsmith_primitives::Value::new(&stream, 0.5)?;
/// step.set(0.25)?;
/// assert_eq!(step.get()?, 0.25);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
#[derive(Debug)]
pub struct Value<T> {
    item: Buffer<T>,
}

impl<T: Pod> Value<T> {
    /// A copy of `value` on the stream's device.
    pub fn new(stream: &Stream, value: T) -> Result<Self> {
        Ok(Self { item: stream.upload(&[value])? })
    }

    /// A value that holds junk until a kernel writes it.
    pub(crate) fn unset(stream: &Stream) -> Result<Self> {
        Ok(Self { item: stream.alloc(1)? })
    }

    /// Replaces the value, after the work that is queued on it.
    pub fn set(&mut self, value: T) -> Result<()> {
        Ok(self.item.stream().clone().write(&[value], self.view_mut())?)
    }

    /// Waits for the work that writes the value, and returns it.
    pub fn get(&self) -> Result<T> {
        Ok(self.item.to_vec()?[0])
    }

    /// The value as a view of one item, for a kernel to read.
    pub fn view(&self) -> Slice<'_, T> {
        self.item.view()
    }

    /// The value as a view of one item, for a kernel to write.
    pub fn view_mut(&mut self) -> SliceMut<'_, T> {
        self.item.view_mut()
    }
}
