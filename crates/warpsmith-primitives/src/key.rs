//! The types that the algorithms work on.

use std::fmt::Debug;

use bytemuck::Pod;
use warpsmith_algorithms::{AdjacentDifference, ByKey, Generate, Histogram, Reduce, Scan, SegmentedReduce, SortKey};
use warpsmith_kernels_histogram::Edges;
use warpsmith_kernels_numbers as numbers;
use warpsmith_simt::Slice;

/// `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
pub trait Key: Number + SortKey + Functions {}

/// An operator that is compiled for every algorithm.
pub trait Compiled<T: Pod>: Pod + Reduce<T> + SegmentedReduce<T> + Scan<T> + ByKey<T> {}

impl<T: Pod, O: Pod + Reduce<T> + SegmentedReduce<T> + Scan<T> + ByKey<T>> Compiled<T> for O {}

/// The functions that are compiled for each key, just as a user's own would be.
pub trait Functions: Pod {
    type Sum: Compiled<Self>;
    type Min: Compiled<Self>;
    type Max: Compiled<Self>;

    fn difference() -> impl AdjacentDifference<Self>;
    fn ramp(first: Self, step: Self) -> impl Generate<Self>;
    fn bins(edges: Slice<Self>) -> impl Histogram<Self>;
}

/// How a number's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// What the host needs to know of a key or a byte. Other crates cannot name it, so they cannot add types.
pub trait Number: Pod + PartialOrd + Debug + Send + Sync {
    const KIND: Kind;
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// The least and greatest values. For floats they are the infinities.
    const LEAST: Self;
    const GREATEST: Self;

    /// The bits, with zeros above.
    fn word(self) -> u64;

    /// The nearest greater and lesser values, if there are any.
    fn above(self) -> Option<Self>;
    fn below(self) -> Option<Self>;

    /// Exact for floats.
    fn to_f64(self) -> f64;
}

macro_rules! number {
    ($type:ty, $kind:ident, $unsigned:ty, $least:ident..=$greatest:ident, $above:expr, $below:expr) => {
        impl Number for $type {
            const KIND: Kind = Kind::$kind;
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;

            fn word(self) -> u64 {
                bytemuck::cast::<_, $unsigned>(self).into()
            }

            fn above(self) -> Option<Self> {
                (self < Self::GREATEST).then(|| $above(self))
            }

            fn below(self) -> Option<Self> {
                (self > Self::LEAST).then(|| $below(self))
            }

            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    };
}

number!(u8, Unsigned, u8, MIN..=MAX, |n| n + 1, |n| n - 1);
number!(u32, Unsigned, u32, MIN..=MAX, |n| n + 1, |n| n - 1);
number!(u64, Unsigned, u64, MIN..=MAX, |n| n + 1, |n| n - 1);
number!(i32, Signed, u32, MIN..=MAX, |n| n + 1, |n| n - 1);
number!(i64, Signed, u64, MIN..=MAX, |n| n + 1, |n| n - 1);
number!(f32, Float, u32, NEG_INFINITY..=INFINITY, Self::next_up, Self::next_down);
number!(f64, Float, u64, NEG_INFINITY..=INFINITY, Self::next_up, Self::next_down);

macro_rules! keys {
    ($($type:ty),+) => {$(
        impl Key for $type {}

        impl Functions for $type {
            type Sum = numbers::Sum;
            type Min = numbers::Min;
            type Max = numbers::Max;

            fn difference() -> impl AdjacentDifference<Self> {
                numbers::Difference
            }

            fn ramp(first: Self, step: Self) -> impl Generate<Self> {
                numbers::Ramp([first, step])
            }

            fn bins(edges: Slice<Self>) -> impl Histogram<Self> {
                Edges { edges }
            }
        }
    )+};
}

keys!(u32, i32, f32, u64, i64, f64);

/// Evaluates an expression with `$word` as the unsigned integer of the size of `$type`, which is 4 or 8 bytes.
macro_rules! with_word {
    ($type:ty, $word:ident => $body:expr) => {
        if size_of::<$type>() == size_of::<u32>() {
            type $word = u32;
            $body
        } else {
            type $word = u64;
            $body
        }
    };
}
pub(crate) use with_word;

/// Whether the items can be taken as `u32` or `u64`.
pub(crate) fn are_words<T: Pod>(items: Slice<T>) -> bool {
    matches!(size_of::<T>(), 4 | 8) && items.address().is_multiple_of(size_of::<T>() as u64)
}

/// Every bit of a `T`.
pub(crate) fn all_bits<T: Number>() -> u64 {
    u64::MAX >> (u64::BITS - T::BITS)
}

/// The bits to flip in a negative `T`, so that its bits are in order when read as a signed integer.
pub(crate) fn flipped_if_negative<T: Number>() -> u64 {
    if T::KIND == Kind::Float { all_bits::<T>() >> 1 } else { 0 }
}

/// The least and greatest values in `range`, if it holds any.
pub(crate) fn ends<T: Number>(range: &impl std::ops::RangeBounds<T>) -> Option<(T, T)> {
    use std::ops::Bound::{Excluded, Included, Unbounded};
    let end = |bound, step: fn(T) -> Option<T>, furthest| match bound {
        Included(&value) => Some(value),
        Excluded(&value) => step(value),
        Unbounded => Some(furthest),
    };
    let (first, last) = (end(range.start_bound(), T::above, T::LEAST)?, end(range.end_bound(), T::below, T::GREATEST)?);
    (first <= last).then_some((first, last))
}
