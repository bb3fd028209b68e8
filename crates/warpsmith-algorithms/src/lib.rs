//! Compiles the algorithms of `warpsmith-primitives` for your own types and functions.
//!
//! Beside the host's code, [`gpu!`] is all that it takes. In a kernel crate, implement [`Operator`] or [`Function`] for a type of your own, and list what it is for with
//! [`instances!`]. The host then hands a value of that type to the algorithm.
//!
//! ```
//! use bytemuck::{Pod, Zeroable};
//! use warpsmith_algorithms::{Function, instances};
//!
//! warpsmith_simt::module!("PTX from warpsmith-build goes here");
//!
//! #[repr(C)]
//! #[derive(Clone, Copy, Pod, Zeroable)]
//! pub struct Within(pub f32);
//!
//! impl Function<[f32; 3]> for Within {
//!     type Output = bool;
//!     fn call(self, [x, y, z]: [f32; 3]) -> bool {
//!         x * x + y * y + z * z <= self.0 * self.0
//!     }
//! }
//!
//! instances!(Within: Select<[f32; 3]>);
//! # fn main() {}
//! ```
//!
//! An item is any `Pod` of 1 to 64 bytes. The function is a kernel's argument, so it may hold values and views.

#![no_std]

#[doc(hidden)]
pub mod closure;
mod function;
mod instances;
#[doc(hidden)]
pub mod kernels;

pub use function::{Function, SortKey};
#[cfg(not(target_arch = "nvptx64"))]
pub use instances::*;
pub use warpsmith_collectives::Operator;
#[doc(hidden)]
pub use warpsmith_simt as simt;
