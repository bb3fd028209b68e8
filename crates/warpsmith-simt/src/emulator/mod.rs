//! Runs kernels on the host, and reports the mistakes that a GPU would turn into a hang or a wrong answer.
//!
//! Each thread is a coroutine that runs until it meets others (at a barrier, shuffle or vote) or touches an atomic.
//! A seed decides which thread goes next and in which order blocks start, so a failure can be replayed.

mod block;
pub(crate) mod current;
mod fault;
mod races;
mod scheduler;

pub use fault::{Fault, FaultKind};
pub(crate) use races::Access;

use crate::Call;

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block.
    pub threads: u32,
    /// Shared memory for each block.
    pub shared_bytes: u32,
}

/// Runs `call` to its end. Its views must point at host memory.
///
/// # Errors
/// The first mistake that a thread makes under this seed's order.
pub fn run(call: impl Call, shape: Shape, seed: u64) -> Result<(), Fault> {
    run_dyn(&call, shape, seed)
}

#[doc(hidden)]
pub fn run_dyn(call: &dyn Call, shape: Shape, seed: u64) -> Result<(), Fault> {
    scheduler::run(call, shape, seed)
}
