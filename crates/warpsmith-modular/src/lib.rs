//! Arithmetic modulo any odd number of up to 256 bits, one element at a time, in your kernels or on the host.
//!
//! ```
//! use warpsmith_modular::{Element, Modulus};
//! use warpsmith_simt::{SliceMut, emulator, kernel, module, thread};
//!
//! module!("PTX from warpsmith-build goes here");
//!
//! kernel! {
//!     /// Replaces each x by x³ + x.
//!     pub fn cubic(modulus: Modulus, items: SliceMut<Element>) [max_threads = 256] {
//!         thread::for_each_index(items.len(), |index| {
//!             let x = modulus.to_montgomery(items.load(index));
//!             let y = modulus.add(modulus.multiply(modulus.square(x), x), x);
//!             items.store(index, modulus.from_montgomery(y));
//!         });
//!     }
//! }
//!
//! # fn main() -> Result<(), emulator::Fault> {
//! let (modulus, mut items) = (Modulus::new(101.into()).unwrap(), [2.into(), 10.into()]);
//! let shape = emulator::Shape { blocks: 1, threads: 32, shared_bytes: 0 };
//! emulator::run(cubic(modulus, SliceMut::of(&mut items)), shape, 7)?;
//! assert_eq!(items, [10.into(), Element::ZERO]);
//! # Ok(()) }
//! ```
//!
//! The time that an operation takes may depend on its operands, so this is not for secrets.

#![no_std]

mod element;
mod inverse;
mod modulus;
mod montgomery;

pub use element::Element;
pub use modulus::{HostModulus, Modulus};
