//! The thin layer that differs between a GPU and the emulator.

mod cuda;
pub(crate) mod cuda_query;
mod emulator;
pub(crate) mod ptx;
mod report;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use cuda::Cuda;
pub(crate) use cuda_query::{call, failure_of};
use cudarc::driver::CudaStream;
pub(crate) use emulator::Emulator;
use warpsmith_simt::emulator::Fitted;
use warpsmith_simt::{Call, Kernel};

use crate::Result;
use crate::graph::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StreamId(pub usize);

impl StreamId {
    pub fn bit(self) -> u32 {
        1 << self.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EventId(usize);

#[derive(Clone, Copy)]
pub(crate) struct GraphId(usize);

/// Host memory that the device can reach.
#[derive(Clone, Copy)]
pub(crate) struct Pinned(pub *mut u8);

// SAFETY: it is plain memory with no tie to a thread; the staging that owns it is behind a lock.
unsafe impl Send for Pinned {}

/// Memory and events that a driver has handed out are released when it is dropped.
///
/// The unsafe methods need every address range that they are given to lie inside a live allocation of this driver.
pub(crate) trait Driver: Send + Sync {
    /// `None` when the device has too little memory left.
    fn alloc(&self, bytes: usize) -> Result<Option<u64>>;
    unsafe fn free(&self, address: u64) -> Result<()>;
    fn free_bytes(&self) -> Result<usize>;
    fn alloc_pinned(&self, bytes: usize) -> Result<Pinned>;

    /// Says that an allocation has a new owner, who may count on nothing in it.
    fn mark_fresh(&self, _address: u64) {}

    unsafe fn copy_to_device(&self, stream: StreamId, from: Pinned, to: u64, bytes: usize) -> Result<()>;
    unsafe fn copy_to_host(&self, stream: StreamId, from: u64, to: Pinned, bytes: usize) -> Result<()>;
    unsafe fn copy(&self, stream: StreamId, from: u64, to: u64, bytes: usize) -> Result<()>;
    unsafe fn zero(&self, stream: StreamId, address: u64, bytes: usize) -> Result<()>;

    fn preload(&self, _kernels: &[Kernel]) -> Result<()> {
        Ok(())
    }
    fn blocks_per_multiprocessor(&self, kernel: Kernel, threads: u32, shared_bytes: u32) -> Result<u32>;
    unsafe fn launch(&self, stream: StreamId, launch: Fitted, call: &dyn Call) -> Result<()>;
    fn synchronize(&self, stream: StreamId) -> Result<()>;

    /// Gives nothing if the nodes are to be run one by one.
    unsafe fn compile_graph(&self, _nodes: &[Node]) -> Result<Option<GraphId>> {
        Ok(None)
    }
    unsafe fn launch_graph(&self, _stream: StreamId, _graph: GraphId) -> Result<()> {
        Ok(())
    }
    fn free_graph(&self, _graph: GraphId) {}

    /// The copy engine's map of a matrix of 16-bit items, or zeros if the code that runs needs none. Sizes have columns first.
    fn map_tensor(&self, _address: u64, _size: [u64; 2], _panel: [u32; 2]) -> Result<[u64; 16]> {
        Ok([0; 16])
    }

    /// The stream as cudarc knows it, if the device is a GPU.
    fn cudarc_stream(&self, _stream: StreamId) -> Option<&Arc<CudaStream>> {
        None
    }

    /// Applies to the events that are made from now on.
    fn sleep_while_waiting(&self) {}

    /// An event that has not been recorded counts as reached.
    fn new_event(&self) -> Result<EventId>;
    fn free_event(&self, event: EventId);
    fn record(&self, stream: StreamId, event: EventId) -> Result<()>;
    fn wait(&self, stream: StreamId, event: EventId) -> Result<()>;
    fn synchronize_event(&self, event: EventId) -> Result<()>;
    fn elapsed(&self, start: EventId, end: EventId) -> Result<Duration>;

    /// Makes `later` wait for what is queued on `earlier` now.
    fn order(&self, earlier: StreamId, later: StreamId) -> Result<()> {
        let event = self.new_event()?;
        let outcome = self.record(earlier, event).and_then(|()| self.wait(later, event));
        self.free_event(event);
        outcome
    }
}
