//! What symbols cost to describe if they only repeat themselves, which is the chance that writing is weighed against.

use rustc_hash::{FxBuildHasher, FxHashMap};

/// What bytes cost if they are no more than a few values, or a pattern.
pub fn repeated_bytes(bytes: &[u8]) -> f64 {
    repeats(bytes.iter().map(|&byte| (byte.into(), 8))).min(8.0 * bytes.len() as f64)
}

/// Learns how often a bit is set while it pays for each (the Krichevsky-Trofimov estimator).
#[derive(Clone, Copy, Default)]
pub struct Learner([u32; 2]);

impl Learner {
    #[inline]
    pub fn probability(&mut self, bit: bool) -> f64 {
        let probability = (f64::from(self.0[usize::from(bit)]) + 0.5) / (f64::from(self.0[0] + self.0[1]) + 1.0);
        self.0[usize::from(bit)] += 1;
        probability
    }
}

/// Adds up costs by multiplying probabilities, which saves a logarithm for each.
pub struct CostSum {
    bits: f64,
    probability: f64,
}

impl CostSum {
    #[allow(clippy::new_without_default)]
    #[inline]
    pub fn new() -> Self {
        Self { bits: 0.0, probability: 1.0 }
    }

    #[inline]
    pub fn pay(&mut self, probability: f64) {
        self.probability *= probability;
        if self.probability < 1e-200 {
            *self = Self { bits: self.total(), probability: 1.0 };
        }
    }

    #[inline]
    pub fn total(&self) -> f64 {
        self.bits - self.probability.log2()
    }
}

/// Few values occur, as in a drawing, or each follows what it followed last time, as in a pattern.
/// Takes each symbol with its width in bits.
pub fn repeats(symbols: impl Iterator<Item = (u64, u32)>) -> f64 {
    /// How readily each model expects a new value (the concentration of a Dirichlet process).
    const NOVELTY: [f64; 3] = [1.0, 4.0, 16.0];
    let mut sums = NOVELTY.map(|_| [CostSum::new(), CostSum::new()]);
    // For each value: how often it has come, and what came after it last.
    let mut seen = FxHashMap::<u64, (u32, Option<u64>)>::with_capacity_and_hasher(64, FxBuildHasher);
    let (mut last, mut follows) = (None, Learner::default());
    for (index, (symbol, width)) in symbols.enumerate() {
        let expected = last.and_then(|last| seen.get_mut(&last)?.1.replace(symbol));
        let as_expected = expected.map_or(1.0, |expected| follows.probability(expected == symbol));
        // This is 2 to the power of -width.
        let unseen = f64::from_bits(u64::from(1023u32.saturating_sub(width)) << 52);
        let count = &mut seen.entry(symbol).or_default().0;
        for ([alone, in_turn], novelty) in sums.iter_mut().zip(NOVELTY) {
            let probability = (f64::from(*count) + novelty * unseen) / (index as f64 + novelty);
            alone.pay(probability);
            in_turn.pay(as_expected * if expected == Some(symbol) { 1.0 } else { probability });
        }
        *count += 1;
        last = Some(symbol);
    }
    sums.iter().flatten().map(CostSum::total).fold(f64::INFINITY, f64::min)
}
