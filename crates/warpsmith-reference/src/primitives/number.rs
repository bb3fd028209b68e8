//! What the oracle needs to know of each key type.

use std::cmp::Ordering;
use std::fmt::Debug;

pub trait Number: Copy + PartialOrd + Debug {
    const ZERO: Self;
    /// The infinities, for floats.
    const BOTTOM: Self;
    const TOP: Self;

    /// Wraps, for integers.
    fn plus(self, other: Self) -> Self;

    /// An order in which every bit pattern has its own place.
    fn total_order(&self, other: &Self) -> Ordering;

    /// How many bit patterns come before this one in that order.
    fn rank(self) -> u64;

    /// Which of `bins` equal bins holds this, given that it is in `first..end`, or `first..=end` if `has_end`.
    fn bin(self, first: Self, end: Self, has_end: bool, bins: usize) -> usize;

    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            const ZERO: Self = 0;
            const BOTTOM: Self = Self::MIN;
            const TOP: Self = Self::MAX;

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }

            fn total_order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }

            fn rank(self) -> u64 {
                (i128::from(self) - i128::from(Self::MIN)) as u64
            }

            fn bin(self, first: Self, end: Self, has_end: bool, bins: usize) -> usize {
                let values = i128::from(end) - i128::from(first) + i128::from(has_end);
                ((i128::from(self) - i128::from(first)) * bins as i128 / values) as usize
            }
        }
    )+};
}

macro_rules! floats {
    ($($type:ty),+) => {$(
        impl Number for $type {
            const ZERO: Self = 0.0;
            const BOTTOM: Self = Self::NEG_INFINITY;
            const TOP: Self = Self::INFINITY;

            fn plus(self, other: Self) -> Self {
                self + other
            }

            fn total_order(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }

            fn rank(self) -> u64 {
                let negatives = 1 << (8 * size_of::<Self>() - 1);
                let magnitude = u64::from(self.abs().to_bits());
                if self.is_sign_negative() { negatives - 1 - magnitude } else { negatives + magnitude }
            }

            fn bin(self, first: Self, end: Self, _: bool, bins: usize) -> usize {
                let fraction = (f64::from(self) - f64::from(first)) / (f64::from(end) - f64::from(first));
                ((fraction * bins as f64) as usize).min(bins - 1)
            }
        }
    )+};
}

integers!(u8, u32, i32, u64, i64);
floats!(f32, f64);
