//! The order of keys.

use std::ops::Range;

use warpsmith_collectives::word::Ordering;
use warpsmith_kernels_sort::Less;

use crate::key::{Kind, all_bits, flipped_if_negative};
use crate::{Error, Key, Result};

/// The order that keys are sorted in. Floats are ordered as by `total_cmp`: −NaN, −∞, …, −0.0, +0.0, …, ∞, NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    descending: bool,
    bits: Option<(u32, u32)>,
}

impl Order {
    /// The least key first.
    pub const ASCENDING: Self = Self { descending: false, bits: None };

    /// The greatest key first. Equal keys still keep their order.
    pub const DESCENDING: Self = Self { descending: true, bits: None };

    /// Compares only these bits, counted from the lowest. Each eight that are left out save a pass.
    ///
    /// A signed or float key is first mapped to the unsigned integer that has its place in the order.
    #[must_use]
    pub const fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some((bits.start, bits.end)), ..self }
    }

    pub(super) fn bits_of<K: Key>(self) -> Result<Range<u32>> {
        let (start, end) = self.bits.unwrap_or((0, K::BITS));
        if start <= end && end <= K::BITS {
            Ok(start..end)
        } else {
            Err(Error::BadBitRange { start, end, bits: K::BITS })
        }
    }

    pub(super) fn of<K: Key>(self) -> Ordering<u64> {
        let sign = if K::KIND == Kind::Unsigned { 0 } else { 1 << (K::BITS - 1) };
        Ordering {
            if_negative: flipped_if_negative::<K>(),
            always: sign ^ if self.descending { all_bits::<K>() } else { 0 },
        }
    }

    /// The comparison of keys that are taken as words.
    pub(super) fn less<K: Key>(self) -> Result<Less> {
        let bits = self.bits_of::<K>()?;
        Ok(Less {
            ordering: self.of::<K>(),
            mask: !u64::MAX.unbounded_shl(bits.end) & u64::MAX.unbounded_shl(bits.start),
        })
    }
}

/// Evaluates an expression with `$word` as the word for a key type, and `$less` as an order's comparison of those.
macro_rules! with_less {
    ($order:expr, $key:ty, $word:ident, $less:ident => $body:expr) => {{
        let $less = $order.less::<$key>()?;
        if <$key>::KIND == $crate::key::Kind::Float {
            $crate::key::with_word!($key, $word => $body)
        } else {
            let $less = warpsmith_kernels_sort::IntegerLess { flipped: $less.ordering.always, mask: $less.mask };
            $crate::key::with_word!($key, $word => $body)
        }
    }};
}

pub(super) use with_less;
