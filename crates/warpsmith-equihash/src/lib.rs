//! Equihash, the proof of work of Zcash: a solver for the GPU and the CPU, and a verifier.
//!
//! ```
//! use warpsmith_equihash::{Params, Solver};
//! use warpsmith_runtime::Device;
//!
//! let device = Device::emulated(1); // or `Device::best()?`
//! let mut solver = Solver::on_device(Params::new(48, 5)?, &device)?;
//! let mut found = 0;
//! for result in solver.solve_each(b"block header", (0..8u32).map(u32::to_le_bytes)) {
//!     let (_nonce, outcome) = result?;
//!     found += outcome.solutions.len();
//! }
//! assert!(found > 0);
//! # Ok::<(), warpsmith_equihash::Error>(())
//! ```

mod compact_size;
mod cpu;
mod error;
mod gpu;
mod header;
mod params;
mod solution;
mod solver;
mod verify;

pub use error::{Error, Result};
pub use header::Header;
pub use params::Params;
pub use solution::Solution;
pub use solver::{Outcome, Solver};
pub use verify::Violation;
