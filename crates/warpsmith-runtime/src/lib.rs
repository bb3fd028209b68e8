//! The host's side of GPU computing: devices, streams, memory and typed launches.
//!
//! Everything here works alike on a CUDA device and on [`Device::emulated`], so a program's real host code can be
//! tested with no GPU.
//!
//! ```
//! use warpsmith_runtime::{Device, Launch, Workload};
//! use warpsmith_simt::{SliceMut, kernel, module, thread};
//!
//! module!("PTX from warpsmith-build goes here");
//!
//! kernel! {
//!     fn square(items: SliceMut<u32>) [max_threads = 1024] {
//!         thread::for_each_index(items.len(), |index| items.store(index, items.load(index).pow(2)));
//!     }
//! }
//!
//! # fn main() -> warpsmith_runtime::Result<()> {
//! let device = Device::emulated(1); // or `Device::best()?`
//! let stream = device.stream();
//! let mut items = stream.upload(&[1, 2, 3])?;
//! let threads = device.tuning(Workload::Streaming).block_threads;
//! stream.launch(Launch::resident(items.len(), threads), square(items.view_mut()))?;
//! assert_eq!(items.to_vec()?, [1, 4, 9]);
//! # Ok(()) }
//! ```

mod cudarc_buffer;
mod device;
mod driver;
mod error;
mod graph;
mod info;
mod interop;
mod launch;
mod memory;
mod signals;
mod stream;
mod tiles;
mod tuning;

/// The version of cudarc whose buffers and streams [`Stream`] exchanges.
pub use cudarc;
pub use cudarc_buffer::{CudarcBuffer, CudarcBufferMut};
pub use device::Device;
#[doc(hidden)]
pub use driver::ptx::ptx_for;
pub use error::{Error, Result, Trap, TrapKind};
pub use graph::Graph;
pub use info::DeviceInfo;
pub use launch::Launch;
pub use memory::{Arena, Buffer, MemoryStats, Scratch};
pub use stream::{Event, Stream};
pub use tiles::Tiles;
pub use tuning::{Family, Tuning, Workload};
pub use warpsmith_simt::Chip;

#[cfg(test)]
warpsmith_simt::module!("the unit tests' kernels run only on the emulator");
