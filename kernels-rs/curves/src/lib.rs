//! The kernels of number-theoretic transforms, of multi-scalar multiplication, and of the rest of a Groth16 proof
//! and its keys.
//!
//! A multi-scalar multiplication is Pippenger's: [`digits`] sorts the points into buckets by their scalars' digits, and
//! [`buckets`] adds them up.

#![no_std]
#![doc(hidden)]
#![allow(missing_docs, reason = "it serves two crates, and what is not plain from a name is said")]

pub mod buckets;
mod coordinate;
pub mod digits;
mod montgomery;
pub mod multiples;
pub mod ntt;
mod point;
pub mod quotient;

pub use coordinate::Chunk;

warpsmith_simt::module!(include_str!("../kernels.ptx"));
