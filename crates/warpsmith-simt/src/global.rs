//! Views of the device's main memory, which kernels take as arguments.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;

use crate::bounds::{Memory, check_index, check_range};
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};

/// Items that a kernel reads, and that nothing writes while it runs.
#[repr(C)]
#[derive(Debug)]
pub struct Slice<'a, T> {
    start: *const T,
    len: usize,
    borrow: PhantomData<&'a [T]>,
}

/// Items that a kernel reads and writes. Every thread holds a copy, so the kernel keeps its threads' writes apart.
#[repr(C)]
#[derive(Debug)]
pub struct SliceMut<'a, T> {
    start: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

macro_rules! view {
    ($view:ident) => {
        impl<T> Clone for $view<'_, T> {
            fn clone(&self) -> Self {
                *self
            }
        }

        impl<T> Copy for $view<'_, T> {}

        /// A view of no items.
        impl<T> Default for $view<'_, T> {
            fn default() -> Self {
                Self { start: core::ptr::dangling_mut(), len: 0, borrow: PhantomData }
            }
        }

        impl<'a, T: Pod> $view<'a, T> {
            /// A view of `len` items at a device address.
            ///
            /// # Safety
            /// - The items are aligned, and stay allocated for `'a` on the device that the view is used on.
            /// - No other view writes them during a launch that uses this one.
            pub unsafe fn from_raw(address: u64, len: usize) -> Self {
                Self { start: address as _, len, borrow: PhantomData }
            }

            /// The device address of the first item.
            #[inline(always)]
            pub fn address(self) -> u64 {
                self.start as u64
            }

            /// The number of items.
            #[inline(always)]
            pub fn len(self) -> usize {
                self.len
            }

            /// Whether there are no items.
            #[inline(always)]
            pub fn is_empty(self) -> bool {
                self.len == 0
            }

            /// The items in `range`.
            ///
            /// # Panics
            /// If the range does not lie inside the view.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn range(self, range: Range<usize>) -> Self {
                check_range(Memory::Global, &range, self.len);
                Self { start: self.start.wrapping_add(range.start), len: range.end - range.start, ..self }
            }

            /// The items after the first `count`, or none if there are no more.
            ///
            /// Constant indices into the result become offsets in the instructions, which saves registers.
            #[inline(always)]
            pub fn skip(self, count: usize) -> Self {
                Self { start: self.start.wrapping_add(count), len: self.len.saturating_sub(count), ..self }
            }

            /// Starts to bring the cache line of the item at `index` into the device's shared cache, and does not wait.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn prefetch(self, index: usize) {
                // SAFETY: a GPU ignores a prefetch of any address that it cannot reach.
                let _item = unsafe { self.item_unchecked(index) };
                // SAFETY: a prefetch changes no value.
                #[cfg(target_arch = "nvptx64")]
                unsafe {
                    core::arch::asm!("prefetch.global.L2 [{}];", in(reg64) _item, options(nostack));
                }
            }

            /// The item at `index`. Only kernels call this. An index out of bounds ends the launch with an error.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn load(self, index: usize) -> T {
                #[cfg(target_arch = "nvptx64")]
                check_index(Memory::Global, index, self.len);
                // SAFETY: each kind of device has now checked the index, or is about to.
                unsafe { self.load_unchecked(index) }
            }

            /// As [`load`](Self::load), but only the emulator checks the index.
            ///
            /// # Safety
            /// `index` is below the length.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub unsafe fn load_unchecked(self, index: usize) -> T {
                // SAFETY: the caller vouches for the index.
                unsafe {
                    let item = self.item_unchecked(index);
                    twin! {
                        device => crate::access::load_global(item as u64, crate::access::piece_bytes(align_of::<T>())),
                        host => {
                            current::touch_global(item, Access::Read, None);
                            item.read_unaligned()
                        },
                    }
                }
            }

            /// The same bytes as whole items of another type, whose alignment the first item must have.
            ///
            /// # Panics
            /// On the host, if it has not. A GPU refuses the first access instead.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub fn cast<U: Pod>(self) -> $view<'a, U> {
                #[cfg(not(target_arch = "nvptx64"))]
                assert!(self.is_empty() || self.start.cast::<U>().is_aligned(), "the view is not aligned for the cast");
                $view { start: self.start.cast(), len: self.len * size_of::<T>() / size_of::<U>(), borrow: PhantomData }
            }

            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            #[cfg_attr(target_arch = "nvptx64", allow(dead_code, reason = "there only atomics use it, on `SliceMut`"))]
            pub(crate) fn item(self, index: usize) -> *mut T {
                check_index(Memory::Global, index, self.len);
                self.start.wrapping_add(index) as *mut T
            }

            /// # Safety
            /// On a GPU, the result may be used only if `index` is below the length.
            #[inline(always)]
            #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
            pub(crate) unsafe fn item_unchecked(self, index: usize) -> *mut T {
                twin!(device => self.start.wrapping_add(index) as *mut T, host => self.item(index))
            }
        }
    };
}

view!(Slice);
view!(SliceMut);

#[cfg(not(target_arch = "nvptx64"))]
impl<'a, T: Pod> Slice<'a, T> {
    /// A view of host memory, for [`emulator::run`](crate::emulator::run).
    pub fn of(items: &'a [T]) -> Self {
        Self { start: items.as_ptr(), len: items.len(), borrow: PhantomData }
    }
}

impl<'a, T: Pod> SliceMut<'a, T> {
    /// A view of host memory, for [`emulator::run`](crate::emulator::run).
    #[cfg(not(target_arch = "nvptx64"))]
    pub fn of(items: &'a mut [T]) -> Self {
        Self { start: items.as_mut_ptr(), len: items.len(), borrow: PhantomData }
    }

    /// The same items, for reading only.
    #[inline(always)]
    pub fn read_only(self) -> Slice<'a, T> {
        Slice { start: self.start, len: self.len, borrow: PhantomData }
    }

    /// Writes the item at `index`. Only kernels call this. An index out of bounds ends the launch with an error.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, index: usize, value: T) {
        #[cfg(target_arch = "nvptx64")]
        check_index(Memory::Global, index, self.len);
        // SAFETY: each kind of device has now checked the index, or is about to.
        unsafe { self.store_unchecked(index, value) }
    }

    /// As [`store`](Self::store), but only the emulator checks the index.
    ///
    /// # Safety
    /// `index` is below the length.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn store_unchecked(self, index: usize, value: T) {
        // SAFETY: the caller vouches for the index.
        unsafe {
            let item = self.item_unchecked(index);
            twin! {
                device => crate::access::store_global(item as u64, crate::access::piece_bytes(align_of::<T>()), value),
                host => {
                    current::touch_global(item, Access::Write, Some(bytemuck::bytes_of(&value)));
                    item.write_unaligned(value);
                    current::note_progress();
                },
            }
        }
    }
}
