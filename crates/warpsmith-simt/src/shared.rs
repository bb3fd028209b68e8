//! A block's shared memory.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;

use crate::bounds::{Memory, check_index, check_range};
#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};
use crate::{Slice, thread};

/// Hands out the shared memory that the launch asked for. Every thread takes the same arrays in the same order.
#[derive(Clone, Debug)]
pub struct SharedMemory {
    next: u32,
    is_checked: bool,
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
        Self { next, is_checked: true }
    }

    /// As [`start`](Self::start), but only the emulator checks the indices into its arrays.
    ///
    /// # Safety
    /// An index out of bounds reads or writes any of the block's shared memory, or ends the launch with no report. The
    /// caller rules that out, or makes no unchecked access to main memory that depends on what shared memory holds.
    #[inline(always)]
    pub unsafe fn start_unchecked() -> Self {
        Self { is_checked: cfg!(not(target_arch = "nvptx64")), ..Self::start() }
    }

    /// The bytes that [`take`](Self::take) uses for `len` items.
    pub const fn bytes<T>(len: usize) -> usize {
        (len * size_of::<T>()).next_multiple_of(Self::ALIGNMENT)
    }

    /// The next `len` items, holding junk.
    #[inline(always)]
    pub fn take<T: Pod>(&mut self, len: usize) -> Shared<T> {
        let array = Shared {
            start: self.next,
            len: len as u32,
            is_checked: self.is_checked,
            is_wide: false,
            item: PhantomData,
        };
        self.next += Self::bytes::<T>(len) as u32;
        array
    }
}

/// What a kernel can declare as its `shared` memory: an array, which it gets as a [`Shared`], or the room of a collective.
///
/// [`SharedMemory`] itself stands for the rest, which the launch asks for. It comes last.
pub trait InShared {
    /// What the kernel gets.
    type Handle;
    /// The most that [`take`](Self::take) takes.
    const BYTES: u32;

    /// Takes its room.
    fn take(memory: &mut SharedMemory) -> Self::Handle;
}

impl<T: Pod, const N: usize> InShared for [T; N] {
    type Handle = Shared<T>;
    const BYTES: u32 = SharedMemory::bytes::<T>(N) as u32;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Shared<T> {
        memory.take(N)
    }
}

impl InShared for SharedMemory {
    type Handle = Self;
    const BYTES: u32 = 0;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Self {
        memory.clone()
    }
}

/// An array in shared memory. A barrier must stand between a write and another thread's access to the same bytes.
#[derive(Clone, Copy, Debug)]
pub struct Shared<T> {
    start: u32,
    len: u32,
    /// These two are constants, once everything is inlined.
    is_checked: bool,
    #[cfg_attr(not(target_arch = "nvptx64"), expect(dead_code))]
    is_wide: bool,
    item: PhantomData<T>,
}

impl<T: Pod> Shared<T> {
    /// The same array, whose items move in the widest pieces that their size allows. It starts where `take` began it.
    #[doc(hidden)]
    #[inline(always)]
    pub fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    pub(crate) fn piece_bytes(self) -> usize {
        crate::access::piece_bytes(if self.is_wide { size_of::<T>() } else { align_of::<T>() })
    }

    /// So many items at an address that another array has been checked to hold.
    #[inline(always)]
    pub(crate) fn at(start: u32, len: u32) -> Self {
        Self { start, len, is_checked: true, is_wide: false, item: PhantomData }
    }

    /// Its address in the block's shared memory, which tells how it is aligned.
    #[inline(always)]
    pub fn start(self) -> u32 {
        self.start
    }

    #[inline(always)]
    pub(crate) fn checked(self) -> Self {
        Self { is_checked: true, ..self }
    }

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
        if self.is_checked {
            check_range(Memory::Shared, &range, self.len());
        }
        Self { start: self.start + range.start as u32 * size_of::<T>() as u32, len: range.len() as u32, ..self }
    }

    /// The same bytes as items of another type, whose alignment the array's start must have.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn cast<U: Pod>(self) -> Shared<U> {
        #[cfg(not(target_arch = "nvptx64"))]
        assert!((self.start as usize).is_multiple_of(align_of::<U>()), "shared array is not aligned for the cast");
        let len = self.len * size_of::<T>() as u32 / size_of::<U>() as u32;
        Shared { start: self.start, len, is_checked: self.is_checked, is_wide: false, item: PhantomData }
    }

    /// The item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load(self, index: usize) -> T {
        let address = self.address(index);
        twin! {
            // SAFETY: the index is checked, or the caller of `start_unchecked` vouches for it.
            device => unsafe { crate::access::load_shared(address, self.piece_bytes()) },
            host => current::with_shared(address, size_of::<T>(), Access::Read, |bytes| bytemuck::pod_read_unaligned(bytes)),
        }
    }

    /// Writes the item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, index: usize, value: T) {
        let address = self.address(index);
        twin! {
            // SAFETY: the index is checked, or the caller of `start_unchecked` vouches for it.
            device => unsafe { crate::access::store_shared(address, self.piece_bytes(), value) },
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
        let mut index = thread::index_in_block();
        while index < items.len() as u32 {
            // SAFETY: the index is below the length.
            unsafe { self.start_copy(index as usize, items, index as usize) };
            index += thread::block_threads();
        }
        Self::finish_copies();
    }

    /// Starts to copy one item, which takes no register if it has 4, 8 or 16 bytes and is aligned to its size. The item
    /// has arrived after [`finish_copies`](Self::finish_copies).
    ///
    /// # Safety
    /// `from` is below the length of `items`.
    #[doc(hidden)]
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub unsafe fn start_copy(self, to: usize, items: Slice<T>, from: usize) {
        // SAFETY: the caller vouches for one index, and `address` for the other.
        unsafe {
            #[cfg(target_arch = "nvptx64")]
            if size_of::<T>() == align_of::<T>() && matches!(size_of::<T>(), 4 | 8 | 16) {
                let (to, from) = (self.address(to), items.item_unchecked(from));
                macro_rules! copy {
                    ($level:literal, $bytes:literal, $kind:literal, $held:literal) => {
                        if crate::chip::COMPILED >= crate::Chip::Ampere {
                            asm!(concat!("cp.async.", $level, ".shared.global [{}], [{}], ", $bytes, "; // by chip"), in(reg32) to, in(reg64) from, options(nostack))
                        } else {
                            asm!(
                                concat!("{{ .reg .b32 h<4>; ld.global.", $kind, " ", $held, ", [{1}]; st.shared.", $kind, " [{0}], ", $held, "; }}"),
                                in(reg32) to, in(reg64) from, options(nostack)
                            )
                        }
                    };
                }
                return match size_of::<T>() {
                    4 => copy!("ca", 4, "b32", "h0"),
                    8 => copy!("ca", 8, "v2.b32", "{{h0, h1}}"),
                    _ => copy!("cg", 16, "v4.b32", "{{h0, h1, h2, h3}}"),
                };
            }
            self.store(to, items.load_unchecked(from));
        }
    }

    /// Waits for this thread's copies.
    #[doc(hidden)]
    #[inline(always)]
    pub fn finish_copies() {
        // SAFETY: it only waits.
        #[cfg(target_arch = "nvptx64")]
        unsafe {
            if crate::chip::COMPILED >= crate::Chip::Ampere {
                asm!("cp.async.wait_all; // by chip", options(nostack));
            } else {
                asm!("", options(nostack));
            }
        }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub(crate) fn address(self, index: usize) -> u32 {
        if self.is_checked {
            check_index(Memory::Shared, index, self.len());
        }
        self.start + index as u32 * size_of::<T>() as u32
    }
}
