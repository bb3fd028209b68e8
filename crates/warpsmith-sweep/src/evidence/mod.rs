//! How unlikely a candidate is by chance, in bits, and how unlikely it has to be. `docs/commands/evidence.md` gives the model.

mod chance;
mod threshold;

pub use chance::{Lines, carrier_cost, cost_unless_below};
pub use threshold::{COMMON_LAYOUT, Threshold, layout_cost};

/// The entropy, in bits, of an event with this probability.
pub fn entropy(probability: f64) -> f64 {
    [probability, 1.0 - probability].iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
}
