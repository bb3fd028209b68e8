//! Runs kernels on the host, and reports the mistakes that a GPU would turn into a hang or a wrong answer.
//!
//! Each thread is a coroutine that runs until it meets others (at a barrier, shuffle or vote) or touches an atomic.
//! A seed decides which thread goes next and in which order blocks start, so a failure can be replayed.

mod block;
pub(crate) mod current;
mod fault;
#[doc(hidden)]
pub mod foreign;
mod main_memory;
mod races;
mod scheduler;
mod stack;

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

/// The size of a launch in up to three dimensions, as x, y and z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// Blocks in the grid.
    pub blocks: [u32; 3],
    /// Threads in a block.
    pub threads: [u32; 3],
    /// Shared memory for each block.
    pub shared_bytes: u32,
}

impl From<Shape> for Grid {
    fn from(Shape { blocks, threads, shared_bytes }: Shape) -> Self {
        Self { blocks: [blocks, 1, 1], threads: [threads, 1, 1], shared_bytes }
    }
}

/// Runs `call` to its end, in a [`Shape`] or a [`Grid`].
///
/// # Errors
/// The first mistake that a thread makes under this seed's order, or a view that is not of the host's memory.
pub fn run(call: impl Call, grid: impl Into<Grid>, seed: u64) -> Result<(), Fault> {
    run_dyn(&call, grid.into(), seed)
}

#[doc(hidden)]
pub fn run_dyn(call: &dyn Call, grid: Grid, seed: u64) -> Result<(), Fault> {
    scheduler::run(call, grid, seed)
}
