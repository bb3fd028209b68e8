//! Which of a row of equal bins a sample falls in, with no division.

use core::ops::{Range, RangeInclusive};

use bytemuck::{Pod, Zeroable};

/// A sample that lies `d` above the first of the range's `n` values goes to bin ⌊d · bins / n⌋.
///
/// bins / n is held as a whole part and a fraction that is rounded up. With twice the sample's bits, the fraction errs
/// by less than 1 / n even after multiplying, which is too little to reach the next bin.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct IntegerBins {
    first: u64,
    last_distance: u64,
    whole: u64,
    /// The fraction's low and high 64 bits; and its high bits alone, again rounded up.
    fraction: [u64; 2],
    short_fraction: u64,
}

impl IntegerBins {
    /// `first` is the bits of the range's first value.
    pub fn new(first: u64, last_distance: u64, bins: u32) -> Self {
        let (values, bins) = (u128::from(last_distance) + 1, u128::from(bins));
        let scaled = (bins % values) << 64;
        let low = ((scaled % values) << 64).div_ceil(values);
        Self {
            first,
            last_distance,
            whole: (bins / values) as u64,
            fraction: [low as u64, (scaled / values) as u64],
            short_fraction: scaled.div_ceil(values) as u64,
        }
    }

    #[inline(always)]
    pub(crate) fn of_u32(self, sample: u32) -> Option<u32> {
        let distance = sample.wrapping_sub(self.first as u32);
        let times = |half: u64| u64::from(distance) * u64::from(half as u32);
        let part = (times(self.short_fraction >> 32) + (times(self.short_fraction) >> 32)) >> 32;
        (distance <= self.last_distance as u32).then(|| distance * self.whole as u32 + part as u32)
    }

    #[inline(always)]
    pub(crate) fn of_u64(self, sample: u64) -> Option<u32> {
        let distance = sample.wrapping_sub(self.first);
        let times = |half: u64| u128::from(distance) * u128::from(half);
        let part = (times(self.fraction[1]) + (times(self.fraction[0]) >> 64)) >> 64;
        (distance <= self.last_distance).then(|| distance as u32 * self.whole as u32 + part as u32)
    }
}

/// A sample from `first` to `last` goes to bin ⌊(sample − origin) · scale⌋, or to the last bin.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct FloatBins {
    first: f64,
    last: f64,
    origin: f64,
    scale: f64,
    last_bin: u64,
}

impl FloatBins {
    /// Bins between the outer `edges`, for the samples that are `counted`. `None` if an `f64` cannot hold their width.
    pub fn new(edges: Range<f64>, counted: RangeInclusive<f64>, bins: u32) -> Option<Self> {
        let ((first, last), width) = (counted.into_inner(), edges.end - edges.start);
        // Rounded up, so that a sample on an edge is never put in the bin below.
        let scale = (f64::from(bins) / width).next_up();
        let bins = Self { first, last, origin: edges.start, scale, last_bin: u64::from(bins) - 1 };
        (width.is_finite() && scale.is_finite()).then_some(bins)
    }

    #[inline(always)]
    pub(crate) fn of(self, sample: impl Into<f64>) -> Option<u32> {
        let sample = sample.into();
        let bin = (((sample - self.origin) * self.scale) as u32).min(self.last_bin as u32);
        (self.first <= sample && sample <= self.last).then_some(bin)
    }
}
