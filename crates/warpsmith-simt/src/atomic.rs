//! Atomic operations on global and shared memory.
//!
//! They are written in PTX because `core`'s atomics lose their ordering on this target (rust-lang/rust#136480).

#[cfg(target_arch = "nvptx64")]
use core::arch::asm;

use bytemuck::Pod;

#[cfg(not(target_arch = "nvptx64"))]
use crate::emulator::{Access, current};
use crate::{Shared, SliceMut};

/// A number that threads can add to, lower, raise and exchange atomically: `u32`, `i32`, `u64`, `i64`, `f32` or `f64`.
pub trait AtomicNumber: sealed::Number {}

/// An integer that has every atomic operation: `u32`, `i32`, `u64` or `i64`.
pub trait AtomicInteger: AtomicNumber + sealed::Integer {}

mod sealed {
    /// Where an item lies. The instruction is chosen when the operation is inlined.
    #[derive(Clone, Copy)]
    pub enum Place<T> {
        Global(*mut T),
        Shared(u32),
    }

    impl<T> Place<T> {
        #[inline(always)]
        pub fn cast<U>(self) -> Place<U> {
            match self {
                Self::Global(item) => Place::Global(item.cast()),
                Self::Shared(address) => Place::Shared(address),
            }
        }
    }

    pub trait Number: bytemuck::Pod {
        fn add(place: Place<Self>, value: Self) -> Self;
        fn min(place: Place<Self>, value: Self) -> Self;
        fn max(place: Place<Self>, value: Self) -> Self;
        fn exchange(place: Place<Self>, value: Self) -> Self;
    }

    pub trait Integer: Number {
        fn or(place: Place<Self>, value: Self) -> Self;
        fn and(place: Place<Self>, value: Self) -> Self;
        fn compare_and_swap(place: Place<Self>, expected: Self, value: Self) -> Self;
        fn load_acquire(item: *mut Self) -> Self;
        fn store_release(item: *mut Self, value: Self);
        fn load_relaxed(item: *mut Self) -> Self;
        fn store_relaxed(item: *mut Self, value: Self);
    }
}

use sealed::Place;

/// The host twin of every read-modify-write.
#[cfg(not(target_arch = "nvptx64"))]
#[track_caller]
fn update<T: Pod>(place: Place<T>, access: Access, change: impl FnOnce(T) -> T) -> T {
    current::give_way();
    let apply = |bytes: &mut [u8]| {
        let old: T = bytemuck::pod_read_unaligned(bytes);
        let new = change(old);
        let changed = bytes != bytemuck::bytes_of(&new);
        bytes.copy_from_slice(bytemuck::bytes_of(&new));
        (old, changed)
    };
    let (old, changed) = match place {
        Place::Global(item) => {
            // SAFETY: the index was checked, and the emulator runs one thread at a time.
            unsafe {
                current::touch_global(item, access, None);
                let mut value = item.read_unaligned();
                let outcome = apply(bytemuck::bytes_of_mut(&mut value));
                item.write_unaligned(value);
                outcome
            }
        }
        Place::Shared(address) => current::with_shared(address, size_of::<T>(), access, apply),
    };
    if changed {
        current::note_progress();
    }
    old
}

macro_rules! operation {
    ($name:ident($($operand:ident),+), $class:ident, $op:literal, $suffix:literal, $operands:literal, $change:expr) => {
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        fn $name(place: Place<Self>, $($operand: Self),+) -> Self {
            twin! {
                device => {
                    let old;
                    // SAFETY: the address is an item of a view, aligned as the instruction needs.
                    unsafe {
                        match place {
                            Place::Global(item) => asm!(
                                concat!("atom.relaxed.gpu.global.", $op, ".", $suffix, " {}, [{}], ", $operands, ";"),
                                out($class) old, in(reg64) item, $(in($class) $operand,)+ options(nostack),
                            ),
                            Place::Shared(address) => asm!(
                                concat!("atom.relaxed.cta.shared.", $op, ".", $suffix, " {}, [{}], ", $operands, ";"),
                                out($class) old, in(reg32) address, $(in($class) $operand,)+ options(nostack),
                            ),
                        }
                    }
                    old
                },
                host => update(place, Access::Atomic, $change),
            }
        }
    };
}

macro_rules! ordered {
    ($load:ident $load_op:literal, $store:ident $store_op:literal, $class:ident, $bits:literal, $orders:literal) => {
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        fn $load(item: *mut Self) -> Self {
            twin! {
                device => {
                    let value;
                    // SAFETY: the address is an item of a view.
                    unsafe {
                        asm!(
                            concat!($load_op, ".gpu.global.", $bits, " {}, [{}];"),
                            out($class) value, in(reg64) item, options(nostack),
                        );
                    }
                    value
                },
                host => {
                    let value = update(Place::Global(item), Access::AtomicRead, |old| old);
                    if $orders {
                        current::acquire();
                    }
                    value
                },
            }
        }

        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        fn $store(item: *mut Self, value: Self) {
            twin! {
                // SAFETY: the address is an item of a view.
                device => unsafe {
                    asm!(
                        concat!($store_op, ".gpu.global.", $bits, " [{}], {};"),
                        in(reg64) item, in($class) value, options(nostack),
                    );
                },
                host => {
                    if $orders {
                        current::release();
                    }
                    update(Place::Global(item), Access::Atomic, |_| value);
                },
            }
        }
    };
}

/// The bits of floats are in order as signed integers if they are positive, and backwards as unsigned ones if not.
macro_rules! extreme {
    ($name:ident, $opposite:ident, $signed:ty, $unsigned:ty) => {
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        fn $name(place: Place<Self>, value: Self) -> Self {
            use bytemuck::cast;
            match value {
                _ if value.is_nan() => cast(<$unsigned as sealed::Integer>::or(place.cast(), 0)),
                _ if value.is_sign_negative() => {
                    cast(<$unsigned as sealed::Number>::$opposite(place.cast(), cast(value)))
                }
                _ => cast(<$signed as sealed::Number>::$name(place.cast(), cast(value))),
            }
        }
    };
}

macro_rules! float {
    ($type:ty, $class:ident, $suffix:literal, $bits:literal, $signed:ty, $unsigned:ty) => {
        impl AtomicNumber for $type {}
        impl sealed::Number for $type {
            operation!(add(value), $class, "add", $suffix, "{}", |old| old + value);
            operation!(exchange(value), $class, "exch", $bits, "{}", |_| value);
            extreme!(min, max, $signed, $unsigned);
            extreme!(max, min, $signed, $unsigned);
        }
    };
}

macro_rules! integer {
    ($type:ty, $class:ident, add $add:literal, order $order:literal, bits $bits:literal) => {
        impl AtomicNumber for $type {}
        impl AtomicInteger for $type {}
        impl sealed::Number for $type {
            operation!(add(value), $class, "add", $add, "{}", |old| old.wrapping_add(value));
            operation!(min(value), $class, "min", $order, "{}", |old| Ord::min(old, value));
            operation!(max(value), $class, "max", $order, "{}", |old| Ord::max(old, value));
            operation!(exchange(value), $class, "exch", $bits, "{}", |_| value);
        }
        impl sealed::Integer for $type {
            operation!(or(value), $class, "or", $bits, "{}", |old| old | value);
            operation!(and(value), $class, "and", $bits, "{}", |old| old & value);
            operation!(compare_and_swap(expected, value), $class, "cas", $bits, "{}, {}", |old| {
                if old == expected { value } else { old }
            });
            ordered!(load_acquire "ld.acquire", store_release "st.release", $class, $bits, true);
            ordered!(load_relaxed "ld.relaxed", store_relaxed "st.relaxed", $class, $bits, false);
        }
    };
}

float!(f32, reg32, "f32", "b32", i32, u32);
float!(f64, reg64, "f64", "b64", i64, u64);
integer!(u32, reg32, add "u32", order "u32", bits "b32");
integer!(i32, reg32, add "s32", order "s32", bits "b32");
integer!(u64, reg64, add "u64", order "u64", bits "b64");
integer!(i64, reg64, add "u64", order "s64", bits "b64");

macro_rules! methods {
    ($view:ty, $place:ident, $locate:ident) => {
        /// Each of these returns the item's earlier value, and orders no other access.
        ///
        /// `atomic_min` and `atomic_max` skip a value that is NaN, and the item must not be one to start with.
        impl<T: Pod> $view {
            methods!(@ $place, $locate, "Adds `value` to the item.", atomic_add(value), AtomicNumber, Number::add);
            methods!(@ $place, $locate, "Lowers the item to `value`.", atomic_min(value), AtomicNumber, Number::min);
            methods!(@ $place, $locate, "Raises the item to `value`.", atomic_max(value), AtomicNumber, Number::max);
            methods!(@ $place, $locate, "Sets the bits of `value`.", atomic_or(value), AtomicInteger, Integer::or);
            methods!(@ $place, $locate, "Keeps the bits of `value`.", atomic_and(value), AtomicInteger, Integer::and);
            methods!(@ $place, $locate, "Writes `value`.", atomic_exchange(value), AtomicNumber, Number::exchange);
            methods!(
                @ $place, $locate, "Writes `value` if the item is `expected`.",
                compare_and_swap(expected, value), AtomicInteger, Integer::compare_and_swap
            );
        }
    };
    (@ $place:ident, $locate:ident, $doc:literal, $name:ident($($operand:ident),+), $bound:ident, $trait:ident::$op:ident) => {
        #[doc = $doc]
        #[inline(always)]
        #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
        pub fn $name(self, index: usize, $($operand: T),+) -> T
        where
            T: $bound,
        {
            <T as sealed::$trait>::$op(Place::$place(self.$locate(index)), $($operand),+)
        }
    };
}

methods!(SliceMut<'_, T>, Global, item);
methods!(Shared<T>, Shared, address);

impl<T: AtomicInteger> SliceMut<'_, T> {
    /// Reads an item that another block may be writing. What that block wrote before its release is then visible.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load_acquire(self, index: usize) -> T {
        T::load_acquire(self.item(index))
    }

    /// Writes an item that another block may be waiting for, after all of this thread's earlier writes.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store_release(self, index: usize, value: T) {
        T::store_release(self.item(index), value);
    }

    /// Reads an item that another block may be writing, and orders no other access.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn load_relaxed(self, index: usize) -> T {
        T::load_relaxed(self.item(index))
    }

    /// Writes an item that another block may be reading, and orders no other access.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "nvptx64"), track_caller)]
    pub fn store_relaxed(self, index: usize, value: T) {
        T::store_relaxed(self.item(index), value);
    }
}
