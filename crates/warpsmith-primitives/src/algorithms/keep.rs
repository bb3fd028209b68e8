//! Which items a select or partition keeps.

use std::marker::PhantomData;
use std::ops::RangeBounds;

use warpsmith_kernels_select::Interval;
use warpsmith_simt::Slice;

use crate::Key;
use crate::key::{Kind, all_bits, ends, flipped_if_negative};

/// Which items to keep. For any other test, write flags in a kernel of your own.
#[derive(Clone, Copy, Debug)]
pub struct Keep<'a, T>(pub(super) Criterion<'a>, PhantomData<T>);

#[derive(Clone, Copy, Debug)]
pub(super) enum Criterion<'a> {
    Interval(Interval<u64>),
    Flags(Slice<'a, u8>),
}

impl<'a, T: Key> Keep<'a, T> {
    /// The items that `range` contains, as `<` compares them: the two zeros are equal, and NaN is in no range.
    pub fn within(range: impl RangeBounds<T>) -> Self {
        Self::interval(&range, false)
    }

    /// The items that [`within`](Self::within) leaves.
    pub fn outside(range: impl RangeBounds<T>) -> Self {
        Self::interval(&range, true)
    }

    /// The items whose flag is not zero. There is a flag for each item of the input's view.
    pub fn flagged(flags: Slice<'a, u8>) -> Self {
        Self(Criterion::Flags(flags), PhantomData)
    }

    fn interval(range: &impl RangeBounds<T>, outside: bool) -> Self {
        let if_negative = flipped_if_negative::<T>();
        let ordered = |value: T| value.word() ^ if value.word() >> (T::BITS - 1) == 1 { if_negative } else { 0 };
        let float_zero = |value: T| T::KIND == Kind::Float && value == T::zeroed();
        let interval = match ends(range) {
            Some((first, last)) => {
                // In order, −0.0 is the word below +0.0, which is all ones.
                let first = if float_zero(first) { all_bits::<T>() } else { ordered(first) };
                let last = if float_zero(last) { 0 } else { ordered(last) };
                Interval { if_negative, first, span: last.wrapping_sub(first), outside: outside.into() }
            }
            // An empty range is what lies outside all words.
            None => Interval { if_negative, first: 0, span: u64::MAX, outside: (!outside).into() },
        };
        Self(Criterion::Interval(interval), PhantomData)
    }
}
