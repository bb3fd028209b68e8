//! The caller's arrays as slices. C lets them be misaligned and overlap, so those that a slice cannot cover are copied.

use std::borrow::Cow;
use std::ops::Range;
use std::{ptr, slice};

use bytemuck::Pod;

use crate::failure::{Failure, Result};

/// An argument that points to `len` items.
pub(crate) struct Array<T> {
    name: &'static str,
    start: *const T,
    len: usize,
}

impl<T: Pod> Array<T> {
    /// # Safety
    /// Unless it is null or `len` is more than memory could hold, `start` points to `len` items that no other thread
    /// changes while the array lives.
    pub unsafe fn new(name: &'static str, start: *const T, len: usize) -> Result<Self> {
        if start.is_null() && len > 0 {
            return Err(Failure::Null(name));
        }
        let bytes = len.checked_mul(size_of::<T>()).filter(|&bytes| isize::try_from(bytes).is_ok());
        bytes.and_then(|bytes| start.addr().checked_add(bytes)).ok_or(Failure::CountTooLarge(len))?;
        Ok(Self { name, start: if len == 0 { ptr::dangling() } else { start }, len })
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.len * size_of::<T>()
    }

    pub fn read(&self) -> Result<Cow<'_, [T]>> {
        if self.start.is_aligned() {
            // SAFETY: the items are aligned, and `new`'s caller vouches for them.
            return Ok(Cow::Borrowed(unsafe { slice::from_raw_parts(self.start, self.len) }));
        }
        let mut copy = self.scratch()?;
        // SAFETY: `new`'s caller vouches for the items, and the copy is a new array of their size.
        unsafe { ptr::copy_nonoverlapping(self.start.cast::<u8>(), copy.as_mut_ptr().cast(), self.addresses().len()) };
        Ok(Cow::Owned(copy))
    }

    /// Lets `fill` write the items. If they overlap one of `inputs`, they change only once it has succeeded.
    ///
    /// # Safety
    /// The items are writable and no other thread reads them. Of the caller's memory `fill` reads only `inputs`, and no
    /// slice of those outlives it.
    pub unsafe fn write(self, inputs: &[Range<usize>], fill: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
        let (start, own) = (self.start.cast_mut(), self.addresses());
        if start.is_aligned() && inputs.iter().all(|input| input.end <= own.start || own.end <= input.start) {
            // SAFETY: the items are aligned and writable, and nothing else refers to them.
            return fill(unsafe { slice::from_raw_parts_mut(start, self.len) });
        }
        let mut results = self.scratch()?;
        fill(&mut results)?;
        // SAFETY: the items are writable, no slice of them is left, and the results are another array of their size.
        unsafe { ptr::copy_nonoverlapping(results.as_ptr().cast::<u8>(), start.cast(), own.len()) };
        Ok(())
    }

    fn scratch(&self) -> Result<Vec<T>> {
        bytemuck::try_zeroed_vec(self.len)
            .map_err(|()| Failure::OutOfMemory { name: self.name, bytes: self.addresses().len() })
    }
}

/// Reads an argument that points to one item.
///
/// # Safety
/// As for [`Array::new`].
pub(crate) unsafe fn read_one<T: Pod>(name: &'static str, item: *const T) -> Result<T> {
    // SAFETY: the caller vouches for the item.
    Ok(unsafe { Array::new(name, item, 1) }?.read()?[0])
}
