//! The items that move in one 128-bit access.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::unrolled;

#[repr(C, align(16))]
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Pack<T>([u32; 4], PhantomData<T>);

// SAFETY: it is sixteen bytes of integers, with no padding.
unsafe impl<T> Zeroable for Pack<T> {}
// SAFETY: as above.
unsafe impl<T: Pod> Pod for Pack<T> {}

impl<T: Pod> Pack<T> {
    /// Generic code asks this first, so the rest must compile for any size.
    pub const FITS: bool = size_of::<Self>().is_multiple_of(size_of::<T>());
    pub const ITEMS: usize = if Self::FITS { size_of::<Self>() / size_of::<T>() } else { 1 };

    #[inline(always)]
    pub fn items(&self) -> &[T] {
        assert!(Self::FITS, "an item is 1, 2, 4, 8 or 16 bytes");
        // SAFETY: the pack is `ITEMS` items long and aligned to its size, and any bytes are a valid `Pod`.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().cast(), Self::ITEMS) }
    }

    #[inline(always)]
    pub fn items_mut(&mut self) -> &mut [T] {
        assert!(Self::FITS, "an item is 1, 2, 4, 8 or 16 bytes");
        // SAFETY: as in `items`.
        unsafe { core::slice::from_raw_parts_mut(self.0.as_mut_ptr().cast(), Self::ITEMS) }
    }

    /// Calls `step` with each place in a pack, as a constant.
    #[inline(always)]
    pub fn for_each_place(mut step: impl FnMut(usize)) {
        unrolled::<16>(|place| {
            if place < Self::ITEMS {
                step(place);
            }
        });
    }
}
