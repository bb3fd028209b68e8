//! The mistakes that the emulator reports.

use std::panic::Location;

pub(crate) type Site = &'static Location<'static>;

/// A kernel's mistake, with the thread that made it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel `{kernel}`, block {block}, thread {thread}: {kind} (emulator seed {seed})")]
#[non_exhaustive]
pub struct Fault {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The block's index in the grid, counting along x first.
    pub block: u32,
    /// The thread's index in the block, counting along x first.
    pub thread: u32,
    /// The seed that replays it.
    pub seed: u64,
    /// What went wrong.
    pub kind: FaultKind,
}

/// What went wrong. Each `site` is a line of the kernel's source.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the fields are")]
pub enum FaultKind {
    /// An index past the end of a view or a shared array.
    #[error("index {index} is out of bounds of {len} items in {memory} memory at {site}")]
    OutOfBounds { memory: &'static str, index: usize, len: usize, site: Site },

    /// A shared array that reaches past what the launch asked for.
    #[error("shared memory is used up to byte {used} at {site}, but the launch asked for {asked}")]
    SharedMemoryTooSmall { used: usize, asked: usize, site: Site },

    /// A barrier, shuffle or vote that one of its threads does not reach.
    #[error("does not reach the {operation} at {site}, where thread {waiting} waits; it {instead}")]
    Divergence { operation: &'static str, site: Site, waiting: u32, instead: String },

    /// Two threads touch the same shared byte, one of them writing, with no barrier between.
    #[error("shared-memory race on byte {byte} at {site}: thread {other} {other_did} it with no barrier between")]
    Race { byte: usize, site: Site, other: u32, other_did: &'static str },

    /// Every running thread waits for a change that none of them will make.
    #[error("deadlock: it waits for a value that no running thread changes")]
    Deadlock,

    /// The kernel's own code panicked, as on an overflow or a failed assertion.
    #[error("panicked: {message}")]
    Panic { message: String },

    /// Two threads touch the same byte of main memory, one of them writing, and nothing orders the two.
    #[error(
        "race in global memory at {site}: thread {other_thread} of block {other_block} {other_did} the same item, with no \
         barrier or fence between"
    )]
    GlobalRace { site: Site, other_block: u32, other_thread: u32, other_did: &'static str },

    /// A view of a GPU's memory, or signals that were kept from an earlier launch.
    #[error("a view is of a GPU's memory, or signals belong to an earlier launch")]
    NotHostMemory,

    /// A thread touches what a bulk copy brings, and has not waited for it.
    #[error("byte {byte} of shared memory has not arrived at {site}: wait at the barrier of its copy first")]
    NotArrived { byte: usize, site: Site },

    /// A thread or a copy writes what a bulk store or a product may still be reading.
    #[error("byte {byte} of shared memory is written at {site}, while a bulk store or a product may still read it")]
    StillRead { byte: usize, site: Site },

    /// A block ends, and none of its threads has waited for one of its bulk copies.
    #[error("the block ends while a bulk copy may still use its shared memory")]
    CopyPending,

    /// A thread reaches the shared memory of a block of its cluster that has ended.
    #[error("block {rank} of the cluster has ended, and its shared memory is used at {site}; end with `cluster::sync`")]
    BlockEnded { rank: u32, site: Site },

    /// A barrier in shared memory is used before `Barriers::init`.
    #[error("the barrier at {site} has not been set up with `init`")]
    BarrierNotSetUp { site: Site },

    /// A thread touches main memory before `grid::wait_for_earlier`.
    #[error("it touches main memory before it waits for earlier launches at {site}")]
    TooEarly { site: Site },
}
