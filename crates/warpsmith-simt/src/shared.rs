//! A block's shared memory.
//!
//! It is reached through `ld.shared` and `st.shared`, since a plain pointer would make every access a slower generic
//! one.

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;
use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};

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
        let mut value = T::zeroed();
        twin! {
            device => for piece in 0..size_of::<T>() / Self::PIECE {
                let offset = piece * Self::PIECE;
                // SAFETY: the piece lies inside `value` and is aligned to its size, on both sides.
                unsafe { Self::load_piece(address + offset as u32, (&raw mut value).cast::<u8>().add(offset)) }
            },
            host => current::with_shared(address, size_of::<T>(), Access::Read, |bytes| {
                bytemuck::bytes_of_mut(&mut value).copy_from_slice(bytes);
            }),
        };
        value
    }

    /// Writes the item at `index`.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store(self, index: usize, value: T) {
        let address = self.address(index);
        twin! {
            device => for piece in 0..size_of::<T>() / Self::PIECE {
                let offset = piece * Self::PIECE;
                // SAFETY: the piece lies inside `value` and is aligned to its size, on both sides.
                unsafe { Self::store_piece(address + offset as u32, (&raw const value).cast::<u8>().add(offset)) }
            },
            host => current::with_shared(address, size_of::<T>(), Access::Write, |bytes| {
                bytes.copy_from_slice(bytemuck::bytes_of(&value));
            }),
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

#[cfg(target_arch = "nvptx64")]
impl<T: Pod> Shared<T> {
    /// The widest access that the item's alignment allows.
    const PIECE: usize = if align_of::<T>() < 16 { align_of::<T>() } else { 16 };

    /// # Safety
    /// `to` has room for a piece and is aligned to one.
    #[inline(always)]
    unsafe fn load_piece(from: u32, to: *mut u8) {
        macro_rules! load {
            ($text:literal, $($class:ident $value:ident: $type:ty),+) => {{
                $(let $value: $type;)+
                asm!($text, $(out($class) $value,)+ in(reg32) from, options(pure, readonly, nostack));
                [$($value),+]
            }};
        }
        // SAFETY: the caller vouches for `to`, and the kernel for the shared address.
        unsafe {
            match Self::PIECE {
                1 => to.write(load!("ld.shared.u8 {}, [{}];", reg32 a: u32)[0] as u8),
                2 => to.cast::<u16>().write(load!("ld.shared.u16 {}, [{}];", reg32 a: u32)[0] as u16),
                4 => to.cast::<[u32; 1]>().write(load!("ld.shared.u32 {}, [{}];", reg32 a: u32)),
                8 => to.cast::<[u64; 1]>().write(load!("ld.shared.u64 {}, [{}];", reg64 a: u64)),
                _ => to.cast::<[u32; 4]>().write(load!(
                    "ld.shared.v4.u32 {{{}, {}, {}, {}}}, [{}];",
                    reg32 a: u32, reg32 b: u32, reg32 c: u32, reg32 d: u32
                )),
            }
        }
    }

    /// # Safety
    /// `from` holds a piece and is aligned to one.
    #[inline(always)]
    unsafe fn store_piece(to: u32, from: *const u8) {
        macro_rules! store {
            ($text:literal, $($class:ident: $value:expr),+) => {
                asm!($text, in(reg32) to, $(in($class) $value,)+ options(nostack))
            };
        }
        let words = from.cast::<u32>();
        // SAFETY: the caller vouches for `from`, and the kernel for the shared address.
        unsafe {
            match Self::PIECE {
                1 => store!("st.shared.u8 [{}], {};", reg32: u32::from(*from)),
                2 => store!("st.shared.u16 [{}], {};", reg32: u32::from(*from.cast::<u16>())),
                4 => store!("st.shared.u32 [{}], {};", reg32: *words),
                8 => store!("st.shared.u64 [{}], {};", reg64: *from.cast::<u64>()),
                _ => store!(
                    "st.shared.v4.u32 [{}], {{{}, {}, {}, {}}};",
                    reg32: *words,
                    reg32: *words.add(1),
                    reg32: *words.add(2),
                    reg32: *words.add(3)
                ),
            }
        }
    }
}
