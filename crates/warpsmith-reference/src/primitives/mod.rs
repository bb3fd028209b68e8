//! The device-wide primitives, one item after another.

pub mod generic;
mod number;

use std::cmp::{max_by, min_by};
use std::ops::{Bound, Range};

pub use number::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fold {
    Sum,
    Min,
    Max,
}

impl Fold {
    pub fn start<T: Number>(self) -> T {
        match self {
            Self::Sum => T::ZERO,
            Self::Min => T::TOP,
            Self::Max => T::BOTTOM,
        }
    }

    pub fn step<T: Number>(self, so_far: T, item: T) -> T {
        match self {
            Self::Sum => so_far.plus(item),
            _ if item.is_nan() => so_far,
            Self::Min => min_by(so_far, item, T::total_order),
            Self::Max => max_by(so_far, item, T::total_order),
        }
    }
}

pub fn reduce<T: Number>(items: &[T], fold: Fold) -> T {
    items.iter().fold(fold.start(), |so_far, &item| fold.step(so_far, item))
}

pub fn inclusive_scan<T: Number>(items: &[T], fold: Fold) -> Vec<T> {
    let mut so_far = fold.start();
    let mut results = Vec::new();
    for &item in items {
        so_far = fold.step(so_far, item);
        results.push(so_far);
    }
    results
}

pub fn exclusive_scan<T: Number>(items: &[T], fold: Fold) -> Vec<T> {
    [fold.start()].into_iter().chain(inclusive_scan(items, fold)).take(items.len()).collect()
}

pub fn segmented_reduce<T: Number>(items: &[T], offsets: &[usize], fold: Fold) -> Vec<T> {
    offsets.windows(2).map(|ends| reduce(&items[ends[0]..ends[1]], fold)).collect()
}

/// The keys' indices in stably sorted order: by whole keys, or by some bits of their ranks.
pub fn sorted_indices<T: Number>(keys: &[T], descending: bool, bits: Option<Range<u32>>) -> Vec<usize> {
    let field = |key: T, bits: &Range<u32>| (u128::from(key.rank()) % (1 << bits.end)) >> bits.start;
    let mut indices: Vec<_> = (0..keys.len()).collect();
    indices.sort_by(|&left, &right| {
        let order = match &bits {
            Some(bits) => field(keys[left], bits).cmp(&field(keys[right], bits)),
            None => keys[left].total_order(&keys[right]),
        };
        if descending { order.reverse() } else { order }
    });
    indices
}

/// A side that is open stops at the type's least or greatest number, so NaN is never within.
pub fn is_within<T: Number>(item: T, (start, end): (Bound<T>, Bound<T>)) -> bool {
    let after_start = match start {
        Bound::Included(start) => item >= start,
        Bound::Excluded(start) => item > start,
        Bound::Unbounded => item >= T::BOTTOM,
    };
    let before_end = match end {
        Bound::Included(end) => item <= end,
        Bound::Excluded(end) => item < end,
        Bound::Unbounded => item <= T::TOP,
    };
    after_start && before_end
}

/// The items whose flags are set, and the others.
pub fn partition<T: Number>(items: &[T], flags: &[bool]) -> (Vec<T>, Vec<T>) {
    let side = |wanted| items.iter().zip(flags).filter(|&(_, &flag)| flag == wanted).map(|(&item, _)| item).collect();
    (side(true), side(false))
}

/// The value and the length of each run of items with the same bits.
pub fn runs<T: Number>(items: &[T]) -> (Vec<T>, Vec<u64>) {
    items.chunk_by(|left, right| left.total_order(right).is_eq()).map(|run| (run[0], run.len() as u64)).unzip()
}

/// Counts in equal bins over `first..end`, or `first..=end` if `has_end`.
pub fn histogram<T: Number>(samples: &[T], first: T, end: T, has_end: bool, bins: usize) -> Vec<u64> {
    let mut counts = vec![0; bins];
    for &sample in samples {
        if sample >= first && (sample < end || has_end && sample == end) {
            counts[sample.bin(first, end, has_end, bins)] += 1;
        }
    }
    counts
}
