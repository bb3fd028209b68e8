//! How often each value of a sample occurs.

pub(crate) struct Histogram(pub [usize; 256]);

impl Histogram {
    pub fn of<'a>(samples: impl IntoIterator<Item = &'a u8>) -> Self {
        let mut counts = [0; 256];
        samples.into_iter().for_each(|&sample| counts[usize::from(sample)] += 1);
        Self(counts)
    }

    /// Of enough of the samples to stand for all. The step is odd, so that it does not keep to a few columns.
    pub fn of_some(samples: &[u8]) -> Self {
        Self::of(samples.iter().step_by(samples.len() >> 17 | 1))
    }

    pub fn total(&self) -> usize {
        self.0.iter().sum()
    }

    /// The least value that more than this share of the samples do not exceed.
    pub fn quantile(&self, share: f64) -> u8 {
        let (wanted, mut seen) = (share * self.total() as f64, 0);
        let reached = self.0.iter().position(|count| {
            seen += count;
            seen as f64 > wanted
        });
        reached.unwrap_or(255) as u8
    }

    /// The [`split`](Self::split) of only some values, if they spread over more than so many levels.
    pub fn split_within(&self, values: std::ops::RangeInclusive<u8>, levels: u8) -> Option<u8> {
        let part = Self(std::array::from_fn(|value| if values.contains(&(value as u8)) { self.0[value] } else { 0 }));
        (part.quantile(0.995) - part.quantile(0.005) > levels).then(|| part.split().0)
    }

    /// The value that best parts the samples up to it from those above (Otsu 1979), and the share of their variance
    /// that this explains. That is near 1 for two tones.
    pub fn split(&self) -> (u8, f64) {
        let weighed = || (0..=255u8).map(f64::from).zip(self.0.map(|count| count as f64));
        let total = self.total() as f64;
        let mean = weighed().map(|(value, count)| value * count).sum::<f64>() / total;
        let spread: f64 = weighed().map(|(value, count)| (value - mean).powi(2) * count).sum();
        let (mut below, mut shortfall, mut best, mut ties) = (0.0, 0.0, 0.0, [0.0; 2]);
        for (value, count) in weighed() {
            (below, shortfall) = (below + count, shortfall + (mean - value) * count);
            let explained = shortfall * shortfall * total / (below * (total - below)) / spread;
            if below > 0.0 && below < total && explained >= best {
                ties = [if explained > best { value } else { ties[0] }, value];
                best = explained;
            }
        }
        (ties[0].midpoint(ties[1]) as u8, best)
    }
}
