//! Checks witnesses against rank-1 constraint systems in circom's formats.
//!
//! A [`Circuit`] is read once, and a [`Checker`] then takes any number of witnesses, on the CPU or on a device, with the
//! same results. A [`Generator`] makes a witness from an input.
//!
//! ```no_run
//! use warpsmith_r1cs::{Checker, Circuit, Names, Witness};
//! use warpsmith_runtime::Device;
//!
//! # fn main() -> warpsmith_r1cs::Result<()> {
//! let circuit = Circuit::open("circuit.r1cs")?;
//! let checker = Checker::on_device(&circuit, &Device::best()?.stream())?; // or `Checker::on_cpu(&circuit)`
//! let verdict = checker.check(&Witness::open("witness.wtns")?)?;
//!
//! let names = Names::read(std::fs::File::open("circuit.sym")?, &circuit)?;
//! for index in verdict.violated() {
//!     let [a, _b, _c] = circuit.constraint(index);
//!     let signals: Vec<_> = a.terms().map(|(wire, _coefficient)| names.get(wire)).collect();
//!     println!("constraint {index} fails, and its A has {signals:?}");
//! }
//! # Ok(()) }
//! ```

mod check;
mod circuit;
mod cpu;
mod error;
mod generator;
mod gpu;
mod names;
mod prime;
mod read;
mod witness;

pub use check::{Checker, Verdict};
pub use circuit::{Circuit, Combination, Header};
pub use error::{Error, Result};
pub use generator::{Assertion, Compiled, Generated, Generator, Inputs};
pub use names::Names;
pub use prime::{Decimal, Prime};
pub use warpsmith_modular::Element;
pub use witness::Witness;

/// What `warpsmith-groth16` reads its files with.
#[doc(hidden)]
pub mod internals {
    pub use crate::read::sections::{Kind, Section, Sections};
    pub use crate::read::text;
}
