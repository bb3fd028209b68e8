//! What can go wrong on the way to and from a device.

use warpsmith_simt::emulator::Fault;

/// A result whose error is the runtime's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure of the runtime. After any but [`Driver`](Self::Driver) and [`Trap`](Self::Trap) the device is still usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    #[error("no NVIDIA driver is installed")]
    NoDriver,

    #[error("the NVIDIA driver is for CUDA {major}.{minor}, and 12.0 or later is needed")]
    OldDriver { major: u32, minor: u32 },

    #[error("the NVIDIA driver finds no GPU")]
    NoDevice,

    #[error("there is no GPU {ordinal}; the driver finds {count}, numbered from 0")]
    NoSuchDevice { ordinal: usize, count: usize },

    #[error("{name} has compute capability {major}.{minor}, and 7.5 or later is needed")]
    OldDevice { name: String, major: u32, minor: u32 },

    /// `free` is what the budget leaves, if that is less than what the device has.
    #[error("out of device memory: {asked} bytes asked for, {free} free")]
    OutOfMemory { asked: u128, free: usize },

    #[error("the scratch arena is too small: {asked} bytes asked for, {free} free")]
    ScratchOverflow { asked: u128, free: usize },

    #[error("cannot copy {from} items to a place for {to}")]
    LengthMismatch { from: usize, to: usize },

    #[error("cannot copy between views that overlap in part")]
    Overlap,

    #[error("a buffer, stream or event belongs to another device")]
    OtherDevice,

    #[error("CUDA's per-thread stream is another queue on each thread, so a device cannot be built on it")]
    PerThreadStream,

    #[error("cannot launch `{kernel}` with {asked} {what}; the range is {least} to {most}")]
    LaunchShape { kernel: &'static str, what: &'static str, asked: usize, least: usize, most: usize },

    #[error(
        "the build did not compile `{kernel}`: a kernel stands in a module named `kernels`, and `gpu!` is used in the crate that has it"
    )]
    NotCompiled { kernel: &'static str },

    #[error("cannot launch `{kernel}` with {blocks} blocks in clusters of {cluster}")]
    PartialCluster { kernel: &'static str, blocks: usize, cluster: u32 },

    #[error("{items} items are no matrix of {columns} columns whose rows start at multiples of 16 bytes")]
    MatrixShape { items: usize, columns: usize },

    #[error("a graph can neither wait for the device nor use borrowed memory")]
    Capture,

    #[error("the driver refuses the PTX of `{kernel}`: {log}")]
    Ptx { kernel: &'static str, log: String },

    #[error("{call} failed: {message}")]
    Driver { call: &'static str, message: String },

    /// The emulator caught a kernel's mistake.
    #[error(transparent)]
    Fault(Box<Fault>),

    /// A kernel on a GPU failed a check. CUDA then refuses all further work in this process.
    #[error(transparent)]
    Trap(Box<Trap>),
}

/// The first check that failed on a GPU, with the thread that failed it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("kernel `{kernel}`, block {block:?}, thread {thread:?}: {kind}; the emulator names the line")]
#[non_exhaustive]
pub struct Trap {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The block's x, y and z in the grid.
    pub block: [u32; 3],
    /// The thread's x, y and z in the block.
    pub thread: [u32; 3],
    /// What went wrong.
    pub kind: TrapKind,
}

/// What went wrong on a GPU.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum TrapKind {
    #[error("index {index} is out of bounds of {len} items in {memory} memory")]
    OutOfBounds { memory: &'static str, index: u64, len: u64 },

    #[error("a range that ends at {end} runs backwards or out of {len} items in {memory} memory")]
    BadRange { memory: &'static str, end: u64, len: u64 },

    #[error("panicked")]
    Panic,
}
