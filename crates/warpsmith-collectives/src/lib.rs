//! The warp- and block-level parts that warpsmith's device-wide algorithms are made of, for your own kernels.
//!
//! ```
//! use warpsmith_collectives::{Sum, block};
//! use warpsmith_simt::{SharedMemory, SliceMut, emulator, kernel, module, thread};
//!
//! module!("PTX from warpsmith-build goes here");
//!
//! kernel! {
//!     /// Replaces each item by the sum of those before it in its block.
//!     pub fn sums_before(items: SliceMut<u32>) [max_threads = 1024] {
//!         let scan = block::Scan::new(&mut SharedMemory::start());
//!         let own = thread::index_1d();
//!         items.store(own, scan.exclusive(Sum, items.load(own)).before);
//!     }
//! }
//!
//! # fn main() -> Result<(), emulator::Fault> {
//! let mut items = [3, 1, 4, 1, 5];
//! let shape = emulator::Shape { blocks: 1, threads: 5, shared_bytes: block::Scan::<u32>::BYTES };
//! emulator::run(sums_before(SliceMut::of(&mut items)), shape, 7)?;
//! assert_eq!(items, [0, 3, 4, 8, 9]);
//! # Ok(()) }
//! ```
//!
//! Each part says which threads must call it. The size of a block is read at run time, so one kernel serves every
//! launch shape.

#![no_std]

pub mod block;
mod look_back;
mod operator;
pub mod tile;
pub mod warp;
#[doc(hidden)]
pub mod word;

pub use look_back::{LookBack, Postable};
pub use operator::{Max, Min, Operator, Sum};
