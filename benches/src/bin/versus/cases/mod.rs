//! The cases. Each file here has a namesake in benches/peers/, and a line in [`all`].
//!
//! A case makes its input and races both sides. It then takes the output that the peer left, runs ours once more, and
//! compares the two.

mod by_key;
mod copy;
mod equihash;
mod examples;
mod field;
mod histogram;
mod map;
mod one_to_many;
mod own_types;
mod reduce;
mod scan;
mod search;
mod select;
mod sort;

use anyhow::Result;
use warpsmith_runtime::Buffer;

use crate::bench::{Bench, Outcome};
pub use copy::copy_bandwidth;

pub fn all() -> Vec<Case> {
    let families = [
        copy::cases,
        reduce::cases,
        scan::cases,
        select::cases,
        histogram::cases,
        sort::cases,
        by_key::cases,
        search::cases,
        map::cases,
        own_types::cases,
        examples::cases,
        one_to_many::cases,
        field::cases,
        equihash::cases, // In the order of the table.
    ];
    families.iter().flat_map(|cases| cases()).collect()
}

pub struct Case {
    pub name: &'static str,
    pub sizes: Vec<Size>,
    pub run: fn(&Bench, &Size) -> Result<Outcome>,
}

#[derive(Clone)]
pub struct Size {
    pub label: String,
    /// What the rates count.
    pub items: usize,
    /// The least that our throughput over the peer's should be; `None` for a yardstick.
    pub mark: Option<f64>,
}

/// The mark for any primitive at any size.
const NEAR: f64 = 0.8;
/// The mark for any primitive on large inputs.
const LEVEL: f64 = 1.0;

impl Case {
    /// A case at the four usual sizes.
    fn primitive(name: &'static str, run: fn(&Bench, &Size) -> Result<Outcome>) -> Self {
        Self::at(name, &[(16, NEAR), (20, NEAR), (24, LEVEL), (28, LEVEL)], run)
    }

    /// A case at the two larger of those.
    fn large(name: &'static str, run: fn(&Bench, &Size) -> Result<Outcome>) -> Self {
        Self::at(name, &[(24, LEVEL), (28, LEVEL)], run)
    }

    /// `sizes` are powers of two, each with its mark.
    fn at(name: &'static str, sizes: &[(u32, f64)], run: fn(&Bench, &Size) -> Result<Outcome>) -> Self {
        let size =
            |&(power, mark): &(u32, f64)| Size { label: format!("2^{power}"), items: 1 << power, mark: Some(mark) };
        Self { name, sizes: sizes.iter().map(size).collect(), run }
    }
}

/// Floats so small that every sum of neighbours is exact, so both sides give the same bits however they group them.
fn summable_floats(bench: &Bench, len: usize) -> Result<Buffer<f32>> {
    // The sums of 2²⁸ of these stray by about 2¹⁹, and floats are exact to 2²⁴.
    bench.whole_floats(len, 63)
}
