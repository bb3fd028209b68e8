//! Short-lived arrays cut from one allocation.

use bytemuck::Pod;
use warpsmith_simt::SliceMut;

use super::{ALIGNMENT, bytes_of};
use crate::{Buffer, Error, Result};

/// Device memory that is handed out like a stack, at no cost.
#[derive(Debug)]
pub struct Arena {
    memory: Buffer<u8>,
}

impl Arena {
    pub(crate) fn new(memory: Buffer<u8>) -> Self {
        Self { memory }
    }

    /// The arena space that `len` items take.
    pub const fn bytes<T>(len: usize) -> usize {
        len.saturating_mul(size_of::<T>()).saturating_add(ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT
    }

    /// Opens the outermost frame.
    pub fn frame(&mut self) -> Scratch<'_> {
        Scratch { free: self.memory.view_mut() }
    }
}

/// A frame of an [`Arena`]. Its arrays are released when it ends, and the compiler keeps frames in stack order.
#[derive(Debug)]
pub struct Scratch<'a> {
    free: SliceMut<'a, u8>,
}

impl<'a> Scratch<'a> {
    /// An array of `len` items that hold junk, aligned to 256 bytes.
    ///
    /// # Errors
    /// If the arena has too little left.
    pub fn take<T: Pod>(&mut self, len: usize) -> Result<SliceMut<'a, T>> {
        let (asked, free) = (bytes_of::<T>(len), self.free.len());
        if asked > free as u128 {
            return Err(Error::ScratchOverflow { asked, free });
        }
        // SAFETY: the items are the start of the free bytes, which are aligned and leave the frame just below.
        let array = unsafe { SliceMut::from_raw(self.free.address(), len) };
        self.free = self.free.range(Arena::bytes::<T>(len).min(free)..free);
        Ok(array)
    }

    /// Opens a frame inside this one, which cannot be used again until that one's arrays are done with.
    pub fn frame(&mut self) -> Scratch<'_> {
        Scratch { free: self.free }
    }
}
