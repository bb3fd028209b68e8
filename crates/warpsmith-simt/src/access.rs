//! The device's loads and stores of whole items.
//!
//! They name their memory, since a plain pointer would make every access a slower generic one.

use core::arch::asm;

use bytemuck::Pod;

use crate::optimiser::mostly_unrolled;

/// The widest access that an alignment allows.
pub const fn piece_bytes(alignment: usize) -> usize {
    1 << (alignment | 16).trailing_zeros()
}

/// The optimiser unrolls a short loop by itself, and sooner than it could thin out a long row of steps.
#[inline(always)]
fn for_each_piece<T>(piece_bytes: usize, step: impl FnMut(usize)) {
    let pieces = size_of::<T>() / piece_bytes;
    if const { size_of::<T>() > 16 * align_of::<T>() } {
        mostly_unrolled(pieces, step)
    } else {
        (0..pieces).for_each(step)
    }
}

/// # Safety
/// `to` has room for the piece.
#[inline(always)]
unsafe fn put<P>(to: *mut u8, piece: P) {
    // SAFETY: the caller's duty is the same.
    unsafe { to.cast::<P>().write_unaligned(piece) }
}

macro_rules! read {
    ($instruction:expr, $address_class:ident $address:expr, $($class:ident $value:ident: $type:ty),+) => {{
        $(let $value: $type;)+
        asm!($instruction, $(out($class) $value,)+ in($address_class) $address, options(pure, readonly, nostack));
        [$($value),+]
    }};
}

macro_rules! write {
    ($instruction:expr, $address_class:ident $address:expr, $($class:ident $value:expr),+) => {
        asm!($instruction, in($address_class) $address, $(in($class) $value,)+ options(nostack))
    };
}

macro_rules! accesses {
    ($load:ident, $store:ident, $space:literal, $class:ident $address:ty) => {
        /// # Safety
        /// `address` is a multiple of `piece_bytes`, which divides the size, and is that of an item.
        #[inline(always)]
        pub unsafe fn $load<T: Pod>(address: $address, piece_bytes: usize) -> T {
            let mut value = T::zeroed();
            for_each_piece::<T>(piece_bytes, |piece| {
                let offset = piece * piece_bytes;
                let (from, to) = (address + offset as $address, (&raw mut value).cast::<u8>().wrapping_add(offset));
                // SAFETY: the piece lies inside the item and its address is aligned to its size.
                unsafe {
                    match piece_bytes {
                        1 => *to = read!(concat!("ld", $space, ".u8 {}, [{}];"), $class from, reg32 a: u32)[0] as u8,
                        2 => put(to, read!(concat!("ld", $space, ".u16 {}, [{}];"), $class from, reg32 a: u32)[0] as u16),
                        4 => put(to, read!(concat!("ld", $space, ".u32 {}, [{}];"), $class from, reg32 a: u32)),
                        8 => put(to, read!(concat!("ld", $space, ".u64 {}, [{}];"), $class from, reg64 a: u64)),
                        _ => put(to, read!(
                            concat!("ld", $space, ".v4.u32 {{{}, {}, {}, {}}}, [{}];"),
                            $class from, reg32 a: u32, reg32 b: u32, reg32 c: u32, reg32 d: u32
                        )),
                    }
                }
            });
            value
        }

        /// # Safety
        /// `address` is a multiple of `piece_bytes`, which divides the size, and is that of an item which may be written.
        #[inline(always)]
        pub unsafe fn $store<T: Pod>(address: $address, piece_bytes: usize, value: T) {
            for_each_piece::<T>(piece_bytes, |piece| {
                let offset = piece * piece_bytes;
                let (from, to) = ((&raw const value).cast::<u8>().wrapping_add(offset), address + offset as $address);
                // SAFETY: the piece lies inside the item and its address is aligned to its size.
                unsafe {
                    let word = |index| from.cast::<u32>().add(index).read_unaligned();
                    match piece_bytes {
                        1 => write!(concat!("st", $space, ".u8 [{}], {};"), $class to, reg32 u32::from(*from)),
                        2 => write!(concat!("st", $space, ".u16 [{}], {};"), $class to, reg32 u32::from(from.cast::<u16>().read_unaligned())),
                        4 => write!(concat!("st", $space, ".u32 [{}], {};"), $class to, reg32 word(0)),
                        8 => write!(concat!("st", $space, ".u64 [{}], {};"), $class to, reg64 from.cast::<u64>().read_unaligned()),
                        _ => write!(
                            concat!("st", $space, ".v4.u32 [{}], {{{}, {}, {}, {}}};"),
                            $class to, reg32 word(0), reg32 word(1), reg32 word(2), reg32 word(3)
                        ),
                    }
                }
            });
        }
    };
}

accesses!(load_global, store_global, ".global", reg64 u64);
accesses!(load_shared, store_shared, ".shared", reg32 u32);
accesses!(load_cluster, store_cluster, ".shared::cluster", reg32 u32);
