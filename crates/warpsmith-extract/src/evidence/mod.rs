//! How unlikely a suspect is by chance, in bits, and how unlikely it has to be. `docs/evidence.md` gives the model.

mod bar;
mod chance;
mod language;
mod letter_pairs;

pub(crate) use bar::{Bar, layout_cost};
pub(crate) use chance::{carrier_cost, repeated_bytes};
pub(crate) use language::{byte_costs, text_costs};

/// The entropy, in bits, of an event with this probability.
pub(crate) fn entropy(probability: f64) -> f64 {
    [probability, 1.0 - probability].iter().filter(|&&p| p > 0.0).map(|p| -p * p.log2()).sum()
}
