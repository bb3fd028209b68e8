//! Number-theoretic transforms (NTT) and multi-scalar multiplication (MSM) for BN254 and BLS12-381.
//!
//! [`device`] works on a GPU's memory and [`cpu`] on slices, with the same results.
//!
//! ```
//! use warpsmith_curves::{Bn254, G1, Plain, Point, cpu, device};
//! use warpsmith_runtime::Device;
//!
//! # fn main() -> warpsmith_curves::Result<()> {
//! let stream = Device::best().unwrap_or_else(|_| Device::emulated(0)).stream();
//! let (points, scalars) = ([G1::<Bn254>::generator(); 2], [Plain::from(2), Plain::from(3)]);
//! let sum = device::msm(&stream, stream.upload(&points)?.view(), stream.upload(&scalars)?.view())?;
//! assert_eq!(sum, cpu::msm(&points[..1], &[Plain::from(5)])?);
//! # Ok(()) }
//! ```
//!
//! This code has not been audited, and the time that it takes depends on the scalars.

pub mod cpu;
mod curve;
pub mod device;
mod error;
mod halves;
mod point;
mod processor;
mod scalar;
mod secret;

pub use curve::{Bls12_381, Bn254, Curve};
pub use error::{Error, Result};
pub use point::{G1, G2, Point};
pub use processor::Processor;
pub use scalar::{Montgomery, Plain, Scalar};
#[doc(hidden)]
pub use secret::Wiped;
pub use warpsmith_modular::Element;

/// The most terms in a multi-scalar multiplication, and the most items in a transform.
pub const MAX_LEN: usize = 1 << 27;
