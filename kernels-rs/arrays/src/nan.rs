//! What the array libraries make of NaN.

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, Operator, instances};
use warpsmith_simt::{Slice, argument};

/// Makes every NaN the one that `total_cmp` puts last.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Canonical {
    /// Unless this is 0, −0.0 becomes +0.0 too.
    pub merges_zeros: u32,
}

argument! {
    /// Gives neighbouring NaNs different bits, so that each is a run of its own.
    pub struct NanApart<'a, T> {
        /// They have been made [`Canonical`].
        pub keys: Slice<'a, T>,
    }
}

/// The least item, or NaN if there is any.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Least;

/// The greatest item, or NaN if there is any.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Greatest;

macro_rules! extreme {
    ($operator:ident, $float:ty, $identity:ident, $beats:tt) => {
        impl Operator<$float> for $operator {
            const IDENTITY: $float = <$float>::$identity;
            const COMMUTES: bool = true;

            #[inline(always)]
            fn combine(self, earlier: $float, later: $float) -> $float {
                if (later $beats earlier) | later.is_nan() { later } else { earlier }
            }
        }

        instances!($operator: Reduce<$float>, Scan<$float>, SegmentedReduce<$float>, ByKey<$float>);
    };
}

macro_rules! floats {
    ($($float:ty: $bits:ty),+) => {$(
        impl Function<$float> for Canonical {
            type Output = $float;

            #[inline(always)]
            fn call(self, item: $float) -> $float {
                // As bits, since a compiler may put any NaN in the place of another.
                let (bits, magnitude) = (item.to_bits(), item.to_bits() << 1 >> 1);
                <$float>::from_bits(match magnitude {
                    0 if self.merges_zeros != 0 => 0,
                    _ if magnitude > <$float>::INFINITY.to_bits() => <$float>::NAN.abs().to_bits(),
                    _ => bits,
                })
            }
        }

        impl Function<u64> for NanApart<'_, $float> {
            type Output = $float;

            #[inline(always)]
            fn call(self, index: u64) -> $float {
                let key = self.keys.load(index as usize);
                <$float>::from_bits(key.to_bits() | (<$bits>::from(key.is_nan()) & index as $bits))
            }
        }

        instances!(Canonical: Transform<$float, $float>, TopK<$float>);
        instances!(NanApart<'_, $float>: Generate<$float>);
        extreme!(Least, $float, INFINITY, <);
        extreme!(Greatest, $float, NEG_INFINITY, >);
    )+};
}

floats!(f32: u32, f64: u64);
