//! The combs that people's own loops come to.

use std::ops::RangeInclusive;

use super::Comb;

/// The fewest bits that a payload has.
const LEAST_BITS: u64 = 96;

/// A list of combs for one stream.
pub struct Combs {
    pub list: Vec<Comb>,
    stream_bits: u64,
}

impl Combs {
    pub fn within(stream_bits: u64) -> Self {
        Self { list: Vec::new(), stream_bits }
    }

    /// A payload's bytes may begin at any tooth that whole bytes reach from the first.
    fn add(&mut self, period: u32, teeth: u32, step: u32) {
        if (LEAST_BITS / u64::from(teeth)).max(1) * u64::from(period) <= self.stream_bits {
            let phases = (0..teeth).step_by(1 << teeth.trailing_zeros().min(3));
            self.list.extend(phases.map(|phase| Comb { period, teeth, step, phase }));
        }
    }

    /// Every bit in turn.
    #[must_use]
    pub fn plain(mut self) -> Self {
        self.add(1, 1, 1);
        self
    }

    /// Every nth cell of so many bits.
    #[must_use]
    pub fn strides(mut self, cell: u32, strides: RangeInclusive<u32>) -> Self {
        strides.for_each(|stride| self.add(cell * stride, cell, 1));
        self
    }

    /// Two or more cells of every n, for each n up to `most`.
    #[must_use]
    pub fn runs(mut self, cell: u32, most: u32) -> Self {
        (3..=most).for_each(|all| (2..all).for_each(|taken| self.add(cell * all, cell * taken, 1)));
        self
    }

    /// The next of so many channels in each pixel, or the one before.
    #[must_use]
    pub fn rotations(mut self, channels: u32) -> Self {
        for step in [channels + 1, channels - 1].into_iter().filter(|_| channels > 2) {
            self.list.extend((0..channels).map(|phase| Comb {
                period: channels * channels,
                teeth: channels,
                step,
                phase,
            }));
        }
        self
    }

    /// The one and the other of two bits of each sample in turn.
    #[must_use]
    pub fn alternations(mut self) -> Self {
        self.list.extend([0, 1].map(|phase| Comb { period: 4, teeth: 2, step: 1, phase }));
        self
    }

    /// The first `taken` bits of each pixel along both diagonals, for pixels of `cell` bits in rows of `width`.
    #[must_use]
    pub fn diagonals(mut self, cell: u32, taken: u32, width: u32) -> Self {
        [width + 1, width - 1].into_iter().filter(|&own| own > 1).for_each(|stride| self.add(cell * stride, taken, 1));
        self
    }

    /// The rows of rectangles of these widths.
    #[must_use]
    pub fn rectangles(mut self, cell: u32, width: u32, widths: impl Iterator<Item = u32>) -> Self {
        widths.filter(|&own| own < width).for_each(|own| self.add(cell * width, cell * own, 1));
        self
    }
}
