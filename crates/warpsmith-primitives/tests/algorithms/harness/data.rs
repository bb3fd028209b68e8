//! Seeded inputs of each type.

use fastrand::Rng;
use warpsmith_primitives::Key;
use warpsmith_reference::primitives::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Uniform,
    AllEqual,
    Sorted,
    FewDistinct,
    /// NaN, −0.0 and the infinities; for integers, the ends of the type.
    Extremes,
}

impl Distribution {
    pub const ALL: [Self; 5] = [Self::Uniform, Self::AllEqual, Self::Sorted, Self::FewDistinct, Self::Extremes];

    pub fn draw<T: Item>(self, len: usize, rng: &mut Rng) -> Vec<T> {
        let few = [(); 3].map(|()| T::uniform(rng));
        let mut items: Vec<_> = (0..len)
            .map(|index| match self {
                Self::Uniform | Self::Sorted => T::uniform(rng),
                Self::AllEqual => few[0],
                Self::FewDistinct => few[rng.usize(..few.len())],
                // The worst come late, or a scan would have nothing but NaN to show.
                Self::Extremes if index < len / 2 => T::EXTREMES[rng.usize(..MILD_EXTREMES)],
                Self::Extremes => T::EXTREMES[rng.usize(..T::EXTREMES.len())],
            })
            .collect();
        if self == Self::Sorted {
            items.sort_unstable_by(T::total_order);
        }
        items
    }
}

/// How many of a type's extremes, from the first, leave a sum finite.
const MILD_EXTREMES: usize = 3;

/// One of the six key types.
pub trait Item: Key + Number {
    const EXTREMES: &[Self];
    /// A range whose bins, if their number is a power of two, have edges that need no rounding.
    const EXACT_RANGE: (Self, Self);

    fn uniform(rng: &mut Rng) -> Self;

    /// A stand-in that five million others can be added to, in any order, with no rounding.
    fn summable(self) -> Self {
        self
    }

    /// One NaN for all, since arithmetic may give any.
    fn with_plain_nan(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($type:ident),+) => {$(
        impl Item for $type {
            const EXTREMES: &[Self] = &[0, 1, !0, Self::MIN, Self::MIN + 1, Self::MAX / 2, Self::MAX - 1, Self::MAX];
            const EXACT_RANGE: (Self, Self) = (Self::MIN / 3 + 1, Self::MAX - 1);

            fn uniform(rng: &mut Rng) -> Self {
                rng.$type(..)
            }
        }
    )+};
}

const NUDGE: f32 = 1.0 / (1 << 20) as f32;

macro_rules! floats {
    ($($type:ident from $bits:ident),+) => {$(
        impl Item for $type {
            const EXTREMES: &[Self] = &[
                -0.0,
                0.0,
                Self::from_bits(1),
                Self::NAN,
                -Self::NAN,
                // The first and last of all in the total order, and a signalling NaN.
                Self::from_bits(!0),
                Self::from_bits(!0 >> 1),
                Self::from_bits(Self::INFINITY.to_bits() + 1),
                Self::INFINITY,
                Self::NEG_INFINITY,
                Self::MAX,
                Self::MIN,
            ];
            // Nudged so that no edge is at zero, which many samples are within rounding of.
            const EXACT_RANGE: (Self, Self) = (NUDGE as Self - 1.0, NUDGE as Self + 1.0);

            /// Half are uniform in their bits, and half in their values.
            fn uniform(rng: &mut Rng) -> Self {
                let any = Self::from_bits(rng.$bits(..));
                if rng.bool() && any.is_finite() { any } else { rng.$type() * 2.0 - 1.0 }
            }

            fn summable(self) -> Self {
                if self.is_finite() && self != 0.0 { (self.to_bits() % 7) as Self - 3.0 } else { self }
            }

            fn with_plain_nan(self) -> Self {
                if self.is_nan() { Self::NAN } else { self }
            }
        }
    )+};
}

integers!(u32, i32, u64, i64);
floats!(f32 from u32, f64 from u64);
