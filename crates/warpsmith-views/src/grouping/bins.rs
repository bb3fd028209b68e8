//! From samples to the keys of a one-to-many map.

use core::ops::{Range, RangeInclusive};

/// A number that can be binned: `u32`, `i32` or `f32`.
pub trait Binnable: sealed::Binnable {
    #[doc(hidden)]
    const TAG: u32;
}

mod sealed {
    pub trait Binnable: bytemuck::Pod + PartialOrd {
        /// Whether equal bins can be laid over `first..=last`.
        fn can_span(first: Self, last: Self) -> bool;
        /// The bin of a sample in `first..=last`, or `bins` at the very top. It never falls as the sample rises.
        fn bin(self, first: Self, last: Self, bins: u32) -> u32;
    }
}

macro_rules! integer {
    ($($type:ty = $tag:literal),+) => {$(
        impl Binnable for $type {
            const TAG: u32 = $tag;
        }

        impl sealed::Binnable for $type {
            #[inline(always)]
            fn can_span(first: Self, last: Self) -> bool {
                first <= last
            }

            #[inline(always)]
            fn bin(self, first: Self, last: Self, bins: u32) -> u32 {
                (u64::from(self.abs_diff(first)) * u64::from(bins) / (u64::from(last.abs_diff(first)) + 1)) as u32
            }
        }
    )+};
}

integer!(u32 = 0, i32 = 1);

impl Binnable for f32 {
    const TAG: u32 = 2;
}

impl sealed::Binnable for f32 {
    #[inline(always)]
    fn can_span(first: Self, last: Self) -> bool {
        first < last && (last - first).is_finite()
    }

    #[inline(always)]
    fn bin(self, first: Self, last: Self, bins: u32) -> u32 {
        ((f64::from(self) - f64::from(first)) * f64::from(bins) / (f64::from(last) - f64::from(first))) as u32
    }
}

/// Equal bins over a range, for each of several histograms. Each bin of each histogram is one key of a map.
///
/// No sample is lost: one outside the range goes to the nearer end's bin, and NaN to the first. It works with any map,
/// so it also makes a binned container in shared memory or on the host:
///
/// ```
/// use warpsmith_views::{Bins, HostOneToMany};
///
/// const DEPTH: Bins<f32> = Bins::new(0.0..=10.0, 5, 1);
/// let depths = [9.5, 0.5, 4.1, 3.0];
/// let mut map = HostOneToMany::new(DEPTH.keys(), 4);
/// map.build((0..4).map(|index| (DEPTH.key(0, depths[index as usize]), index)))?;
/// assert_eq!(map.rows(DEPTH.window(0, 2.5..=4.5)), [3, 2]);
/// # Ok::<(), warpsmith_views::BuildError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Bins<T> {
    first: T,
    last: T,
    each: u32,
    histograms: u32,
}

// SAFETY: the struct is `#[repr(C)]`, and holds only plain data.
#[cfg(not(target_arch = "nvptx64"))]
unsafe impl<T: bytemuck::Pod> warpsmith_simt::Argument for Bins<T> {
    fn spans(&self, _: &mut dyn FnMut(warpsmith_simt::Span)) {}
}

impl<T: Binnable> Bins<T> {
    /// `bins` bins over `range` in each of `histograms` histograms.
    #[inline(always)]
    pub const fn new(range: RangeInclusive<T>, bins: u32, histograms: u32) -> Self {
        Self { first: *range.start(), last: *range.end(), each: bins, histograms }
    }

    /// The number of histograms.
    #[inline(always)]
    pub const fn histograms(self) -> u32 {
        self.histograms
    }

    /// The keys that a map needs: bins times histograms.
    #[inline(always)]
    pub const fn keys(self) -> u32 {
        self.each.saturating_mul(self.histograms)
    }

    /// The bin that `sample` goes to, in any histogram.
    #[inline(always)]
    pub fn bin(self, sample: T) -> u32 {
        let top = self.each.saturating_sub(1);
        if sample > self.last {
            top
        } else if sample >= self.first {
            sample.bin(self.first, self.last, self.each).min(top)
        } else {
            0
        }
    }

    /// The key that `sample` is filed under in `histogram`. It is out of range if the histogram is.
    #[inline(always)]
    pub fn key(self, histogram: u32, sample: T) -> u32 {
        self.span(histogram, self.bin(sample)..self.each).start
    }

    /// The keys of the bins that `samples` touch. Those bins hold every sample in that range, and some just outside.
    #[inline(always)]
    pub fn window(self, histogram: u32, samples: RangeInclusive<T>) -> Range<u32> {
        let bins = if samples.is_empty() { 0..0 } else { self.bin(*samples.start())..self.bin(*samples.end()) + 1 };
        self.span(histogram, bins)
    }

    /// The keys of the bin of `sample`, and of up to `reach` bins on each side of it.
    #[inline(always)]
    pub fn around(self, histogram: u32, sample: T, reach: u32) -> Range<u32> {
        let bin = self.bin(sample);
        self.span(histogram, bin.saturating_sub(reach)..(bin + 1).saturating_add(reach))
    }

    /// The same bits, so that one kernel can take bins of any type.
    #[doc(hidden)]
    #[inline(always)]
    pub fn cast<U: Binnable>(self) -> Bins<U> {
        Bins::new(bytemuck::cast(self.first)..=bytemuck::cast(self.last), self.each, self.histograms)
    }

    /// Why these bins are of no use, if they are not.
    #[doc(hidden)]
    pub fn flaw(self) -> Option<&'static str> {
        match self.keys() {
            0 => Some("there are no bins or no histograms"),
            u32::MAX => Some("there are too many bins"),
            _ => (!T::can_span(self.first, self.last)).then_some("the range is empty or not finite"),
        }
    }

    /// The keys of `bins`, which never reach into the next histogram.
    #[inline(always)]
    pub(super) fn span(self, histogram: u32, bins: Range<u32>) -> Range<u32> {
        let key = |bin: u32| histogram.saturating_mul(self.each).saturating_add(bin.min(self.each));
        key(bins.start)..key(bins.end)
    }
}
