//! A block's shared memory.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};
use crate::{Slice, thread};

/// Hands out the shared memory that the launch asked for. Every thread takes the same arrays in the same order.
#[derive(Clone, Debug)]
pub struct SharedMemory {
    next: u32,
}

impl SharedMemory {
    /// Each array starts at a multiple of this many bytes.
    pub const ALIGNMENT: usize = 16;

    /// Starts at the first byte. A clone hands out the same bytes again, for a later phase of the kernel.
    #[inline(always)]
    pub fn start() -> Self {
        let next = twin! {
            device => {
                let address: u32;
                // SAFETY: this only takes the address of the array that `module!` declares.
                unsafe { asm!("mov.u32 {}, warpsmith_shared;", out(reg32) address, options(pure, nomem, nostack)) };
                address
            },
            host => 0,
        };
        Self { next }
    }

    /// The bytes that [`take`](Self::take) uses for `len` items.
    pub const fn bytes<T>(len: usize) -> usize {
        (len * size_of::<T>()).next_multiple_of(Self::ALIGNMENT)
    }

    /// The next `len` items, holding junk.
    #[inline(always)]
    pub fn take<T: Pod>(&mut self, len: usize) -> Shared<T> {
        let array = Shared { start: self.next, len: len as u32, item: PhantomData };
        self.next += Self::bytes::<T>(len) as u32;
        array
    }
}

/// An array in shared memory. A barrier must stand between a write and another thread's access to the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct Shared<T> {
    start: u32,
    len: u32,
    item: PhantomData<T>,
}

impl<T: Pod> Shared<T> {
    /// The number of items.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are no items.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The items in `range`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn range(self, range: Range<usize>) -> Self {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!(range.start <= range.end && range.end <= self.len(), "{range:?} is outside 0..{}", self.len);
        Self { start: self.start + range.start as u32 * size_of::<T>() as u32, len: range.len() as u32, ..self }
    }

    /// The same bytes as items of another type, whose alignment the array's start must have.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn cast<U: Pod>(self) -> Shared<U> {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!((self.start as usize).is_multiple_of(align_of::<U>()), "shared array is not aligned for the cast");
        Shared { start: self.start, len: self.len * size_of::<T>() as u32 / size_of::<U>() as u32, item: PhantomData }
    }

    /// The item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(self, index: usize) -> T {
        let address = self.address(index);
        twin! {
            // SAFETY: the emulator checks the index; on the device it is the kernel's duty.
            device => unsafe { crate::access::load_shared(address) },
            host => current::with_shared(address, size_of::<T>(), Access::Read, |bytes| bytemuck::pod_read_unaligned(bytes)),
        }
    }

    /// Writes the item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, index: usize, value: T) {
        let address = self.address(index);
        twin! {
            // SAFETY: the emulator checks the index; on the device it is the kernel's duty.
            device => unsafe { crate::access::store_shared(address, value) },
            host => current::with_shared(address, size_of::<T>(), Access::Write, |bytes| {
                bytes.copy_from_slice(bytemuck::bytes_of(&value));
            }),
        }
    }

    /// Copies this thread's share of `items` to the start of the array: every thread of the block calls it, and a
    /// barrier follows. An item is 16 bytes, and aligned to that. All are in flight at once, and take no registers.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn copy_from(self, items: Slice<T>) {
        const { assert!(size_of::<T>() == 16 && align_of::<T>() == 16) };
        let mut index = thread::thread_idx_x();
        while index < items.len() as u32 {
            twin! {
                // SAFETY: the emulator checks the index; on the device it is the kernel's duty.
                device => unsafe {
                    let (to, from) = (self.address(index as usize), items.item(index as usize));
                    asm!("cp.async.cg.shared.global [{}], [{}], 16;", in(reg32) to, in(reg64) from, options(nostack));
                },
                host => self.store(index as usize, items.load(index as usize)),
            };
            index += thread::block_dim_x();
        }
        // SAFETY: it only waits.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            asm!("cp.async.wait_all;", options(nostack));
        }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) fn address(self, index: usize) -> u32 {
        #[cfg(not(target_arch = "nvptx64"))]
        current::check_index("shared", index, self.len());
        self.start + index as u32 * size_of::<T>() as u32
    }
}
