//! Equal bins that round as the array libraries do, so that an item on an edge lands where they put it.

use bytemuck::{Pod, Zeroable};
use warpsmith_algorithms::{Function, instances};
use warpsmith_simt::{Slice, argument, opaque};

/// How an item's bin is worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BinRule {
    /// By comparing it with the edges that `linspace` gives, as NumPy does.
    Edges,
    /// The same with edges that a fused multiply-add has rounded once, as CuPy's are.
    FusedEdges,
    /// As (item − low) · bins / (high − low), as PyTorch does.
    Quotient,
}

/// The last bin holds its upper edge too. An `f32` is compared as one, and any other item as an `f64`.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct EqualBins {
    low: f64,
    high: f64,
    step: f64,
    per_step: f64,
    per_width: f64,
    bins: u32,
    /// A [`BinRule`].
    rule: u32,
}

impl EqualBins {
    /// `None` unless the ends are in order and an `f64` holds the width of a bin.
    pub fn new(low: f64, high: f64, bins: u32, rule: BinRule) -> Option<Self> {
        let (step, rule) = ((high - low) / f64::from(bins), rule as u32);
        (step.is_normal() && step > 0.0).then_some(Self {
            low,
            high,
            step,
            per_step: 1.0 / step,
            per_width: 1.0 / (high - low),
            bins,
            rule,
        })
    }

    #[inline(always)]
    fn edge(self, bin: u32) -> f64 {
        let (fused, plain) = (f64::from(bin).mul_add(self.step, self.low), f64::from(bin) * self.step + self.low);
        if self.rule == BinRule::FusedEdges as u32 { fused } else { plain }
    }
}

macro_rules! items {
    ($real:ty: $($item:ty),+) => {$(
        impl Function<$item> for EqualBins {
            type Output = Option<u32>;

            #[inline(always)]
            #[allow(clippy::unnecessary_cast, reason = "each is needed for some type of item")]
            fn call(self, item: $item) -> Option<u32> {
                let (item, low, high, last) = (item as $real, self.low as $real, self.high as $real, self.bins - 1);
                let bin = if self.rule == BinRule::Quotient as u32 {
                    // Markstein's step rounds as a division does, which would need more registers than Turing has.
                    let (scaled, per_width) = ((item - low) * self.bins as $real, self.per_width as $real);
                    let rough = scaled * per_width;
                    rough.mul_add(low - high, scaled).mul_add(per_width, rough) as u32
                } else {
                    let edge = |bin: u32| self.edge(bin) as $real;
                    let near = (((item as f64 - self.low) * self.per_step) as u32).min(last);
                    if item < edge(near) { near.saturating_sub(1) } else { near + u32::from(item >= edge(near + 1)) }
                };
                (low <= item && item <= high).then_some(bin.min(last))
            }
        }

        instances!(EqualBins: Histogram<$item>);
    )+};
}

items!(f32: f32);
items!(f64: u32, i32, u64, i64, f64);

argument! {
    /// Gives each bin's count from those of the values of a byte, which a far quicker kernel finds.
    pub struct BinsOfBytes<'a> {
        /// The bins.
        pub bins: EqualBins,
        /// How often each value occurs.
        pub counts: Slice<'a, u64>,
    }
}

impl Function<u64> for BinsOfBytes<'_> {
    type Output = u64;

    #[inline(always)]
    fn call(self, bin: u64) -> u64 {
        let (mut value, mut total) = (0, 0);
        while value < self.counts.len() as u32 {
            total += self.counts.load(value as usize) * u64::from(self.bins.call(value) == Some(bin as u32));
            // Hidden, or the loop is unrolled and spills.
            value = opaque(value + 1);
        }
        total
    }
}

instances!(BinsOfBytes<'_>: Generate<u64>);
