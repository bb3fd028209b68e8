//! The device's loads and stores of whole items.
//!
//! They name their memory, since a plain pointer would make every access a slower generic one.

use core::arch::asm;

use bytemuck::Pod;

/// The widest access that the item's alignment allows.
const fn piece_bytes<T>() -> usize {
    if align_of::<T>() < 16 { align_of::<T>() } else { 16 }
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
        /// `address` is that of an aligned item.
        #[inline(always)]
        pub unsafe fn $load<T: Pod>(address: $address) -> T {
            let mut value = T::zeroed();
            for piece in 0..size_of::<T>() / piece_bytes::<T>() {
                let offset = piece * piece_bytes::<T>();
                let (from, to) = (address + offset as $address, (&raw mut value).cast::<u8>().wrapping_add(offset));
                // SAFETY: the piece lies inside the item and is aligned to its size, on both sides.
                unsafe {
                    match piece_bytes::<T>() {
                        1 => *to = read!(concat!("ld", $space, ".u8 {}, [{}];"), $class from, reg32 a: u32)[0] as u8,
                        2 => *to.cast() = read!(concat!("ld", $space, ".u16 {}, [{}];"), $class from, reg32 a: u32)[0] as u16,
                        4 => *to.cast() = read!(concat!("ld", $space, ".u32 {}, [{}];"), $class from, reg32 a: u32),
                        8 => *to.cast() = read!(concat!("ld", $space, ".u64 {}, [{}];"), $class from, reg64 a: u64),
                        _ => *to.cast() = read!(
                            concat!("ld", $space, ".v4.u32 {{{}, {}, {}, {}}}, [{}];"),
                            $class from, reg32 a: u32, reg32 b: u32, reg32 c: u32, reg32 d: u32
                        ),
                    }
                }
            }
            value
        }

        /// # Safety
        /// `address` is that of an aligned item which may be written.
        #[inline(always)]
        pub unsafe fn $store<T: Pod>(address: $address, value: T) {
            for piece in 0..size_of::<T>() / piece_bytes::<T>() {
                let offset = piece * piece_bytes::<T>();
                let (from, to) = ((&raw const value).cast::<u8>().wrapping_add(offset), address + offset as $address);
                let words = from.cast::<u32>();
                // SAFETY: the piece lies inside the item and is aligned to its size, on both sides.
                unsafe {
                    match piece_bytes::<T>() {
                        1 => write!(concat!("st", $space, ".u8 [{}], {};"), $class to, reg32 u32::from(*from)),
                        2 => write!(concat!("st", $space, ".u16 [{}], {};"), $class to, reg32 u32::from(*from.cast::<u16>())),
                        4 => write!(concat!("st", $space, ".u32 [{}], {};"), $class to, reg32 *words),
                        8 => write!(concat!("st", $space, ".u64 [{}], {};"), $class to, reg64 *from.cast::<u64>()),
                        _ => write!(
                            concat!("st", $space, ".v4.u32 [{}], {{{}, {}, {}, {}}};"),
                            $class to, reg32 *words, reg32 *words.add(1), reg32 *words.add(2), reg32 *words.add(3)
                        ),
                    }
                }
            }
        }
    };
}

accesses!(load_global, store_global, ".global", reg64 u64);
accesses!(load_shared, store_shared, ".shared", reg32 u32);
