//! The operations that are reduced and scanned with.

use bytemuck::Pod;

/// An associative operation on items. It need not be commutative.
pub trait Operator<T: Pod>: Copy {
    /// The item that changes no other.
    const IDENTITY: T;

    /// Whether grouping changes the result's last bits, as in float sums. Such items are always grouped the same way.
    const ROUNDS: bool = false;

    /// Whether the order of two items never matters. A reduction is then a little faster.
    const COMMUTES: bool = false;

    /// Combines two items.
    fn combine(self, earlier: T, later: T) -> T;
}

/// Addition. Integers wrap, and floats start from +0.0.
#[derive(Clone, Copy, Debug)]
pub struct Sum;

/// The least item. Among floats, NaN is skipped and −0.0 is less than +0.0.
#[derive(Clone, Copy, Debug)]
pub struct Min;

/// The greatest item. Among floats, NaN is skipped and +0.0 is greater than −0.0.
#[derive(Clone, Copy, Debug)]
pub struct Max;

macro_rules! operator {
    ($operator:ty, $type:ty, $identity:expr, rounds $rounds:literal, $combine:expr) => {
        impl Operator<$type> for $operator {
            const IDENTITY: $type = $identity;
            const ROUNDS: bool = $rounds;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn combine(self, earlier: $type, later: $type) -> $type {
                $combine(earlier, later)
            }
        }
    };
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        operator!(Sum, $type, 0, rounds false, <$type>::wrapping_add);
        operator!(Min, $type, <$type>::MAX, rounds false, Ord::min);
        operator!(Max, $type, <$type>::MIN, rounds false, Ord::max);
    )+};
}

/// PTX's `min` and `max` tell the zeros apart. The host's need not, so there equal items are merged bit by bit.
macro_rules! extreme {
    ($type:ty, $pick:ident, $merge:tt) => {
        |a: $type, b: $type| match () {
            () if cfg!(target_arch = "nvptx64") => a.$pick(b),
            () if a == b => <$type>::from_bits(a.to_bits() $merge b.to_bits()),
            () if a.is_nan() => b,
            () if b.is_nan() => a,
            () => a.$pick(b),
        }
    };
}

macro_rules! floats {
    ($($type:ty),+) => {$(
        operator!(Sum, $type, 0.0, rounds true, core::ops::Add::add);
        operator!(Min, $type, <$type>::INFINITY, rounds false, extreme!($type, min, |));
        operator!(Max, $type, <$type>::NEG_INFINITY, rounds false, extreme!($type, max, &));
    )+};
}

integers!(u32, i32, u64, i64);
floats!(f32, f64);
