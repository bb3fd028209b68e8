//! Runs kernels on the host, and reports the mistakes that a GPU would turn into a hang or a wrong answer.
//!
//! Each thread is a coroutine that runs until it meets others (at a barrier, shuffle or vote) or touches an atomic.
//! A seed decides which thread goes next and in which order blocks start, so a failure can be replayed.

mod block;
mod clocks;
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

use crate::{Call, Chip};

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

/// All that a driver is told of a launch.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Fitted {
    /// With the shared memory that the kernel declares.
    pub grid: Grid,
    pub cluster_blocks: u32,
}

/// Runs `call` to its end as on Ampere, in a [`Shape`] or a [`Grid`]. The shared memory that the kernel declares comes on top.
///
/// # Errors
/// The first mistake that a thread makes under this seed's order, or a view that is not of the host's memory.
pub fn run(call: impl Call, grid: impl Into<Grid>, seed: u64) -> Result<(), Fault> {
    let mut grid = grid.into();
    grid.shared_bytes += call.kernel().shared_bytes;
    run_dyn(&call, Fitted { grid, cluster_blocks: 1 }, Chip::Ampere, seed)
}

#[doc(hidden)]
pub fn run_dyn(call: &dyn Call, launch: Fitted, chip: Chip, seed: u64) -> Result<(), Fault> {
    scheduler::run(call, launch, chip, seed)
}
