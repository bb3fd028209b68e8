//! The cases. Each file here has a namesake in benches/peers/, and a line in [`all`].
//!
//! A case makes its input and races both sides. It then takes the output that the peer left, runs ours once more, and
//! compares the two.

mod copy;
mod equihash;
mod field;
mod histogram;
mod one_to_many;
mod reduce;
mod scan;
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
/// The mark for the main primitives on large inputs.
const LEVEL: f64 = 1.0;

impl Case {
    /// A case at the four usual sizes, of which the larger two have a mark of their own.
    fn primitive(name: &'static str, large_mark: f64, run: fn(&Bench, &Size) -> Result<Outcome>) -> Self {
        let size =
            |(power, mark): (u32, f64)| Size { label: format!("2^{power}"), items: 1 << power, mark: Some(mark) };
        Self { name, sizes: [(16, NEAR), (20, NEAR), (24, large_mark), (28, large_mark)].map(size).into(), run }
    }
}

/// Floats so small that every sum of neighbours is exact, so both sides give the same bits however they group them.
fn summable_floats(bench: &Bench, len: usize) -> Result<Buffer<f32>> {
    // The sums of 2²⁸ of these stray by about 2¹⁹, and floats are exact to 2²⁴.
    bench.whole_floats(len, 63)
}
