//! Sort, scan, reduce, select and their relatives on the GPU, and containers that your own kernels can use.
//!
//! ```
//! use warpsmith_primitives::{Items, Op, Order, reduce, sort, unique};
//! use warpsmith_runtime::Device;
//!
//! let stream = Device::emulated(1).stream(); // or `Device::best()?`
//! let mut keys = stream.upload(&[3u32, 1, 4, 1, 5, 3])?;
//! let mut distinct = stream.alloc(keys.len())?;
//!
//! sort(&stream, &mut keys, Order::ASCENDING)?;
//! let count = unique(&stream, &keys, distinct.view_mut())?;
//! let sum = reduce(&stream, Items::from(&distinct).take(&count), Op::Sum)?;
//! assert_eq!(sum.get()?, 13); // Only here does the host wait.
//! # Ok::<(), warpsmith_primitives::Error>(())
//! ```
//!
//! The algorithms queue their work and return, and take their scratch space from the device's pool. Those whose
//! names end in `_with`, `_by` or `_if` take a function of your own, such as a closure in [`gpu!`]. The parts
//! that they are made of are in `warpsmith-collectives`.

mod algorithms;
mod checks;
mod containers;
mod error;
mod grouping;
mod items;
mod key;
#[cfg(doctest)]
mod refused;

pub use algorithms::*;
pub use containers::*;
pub use error::{Error, Result};
pub use grouping::*;
pub use items::{Items, ItemsMut};
pub use key::Key;
pub use warpsmith_algorithms::gpu;
