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
        // In order, −0.0 is the word below +0.0, which is all ones.
        let within = ends(range).map(|(first, last)| {
            let first = if float_zero(first) { all_bits::<T>() } else { ordered(first) };
            let last = if float_zero(last) { 0 } else { ordered(last) };
            (first, last.wrapping_sub(first) & all_bits::<T>())
        });
        // Words go round, so those outside an interval are an interval too.
        let kept = match within {
            _ if !outside => within,
            None => Some((0, all_bits::<T>())),
            Some((_, span)) if span == all_bits::<T>() => None,
            Some((first, span)) => Some((first.wrapping_add(span + 1), all_bits::<T>() - span - 1)),
        };
        let (first, span) = kept.unwrap_or_default();
        let interval = Interval { if_negative, first, span, empty: kept.is_none().into() };
        Self(Criterion::Interval(interval), PhantomData)
    }
}
