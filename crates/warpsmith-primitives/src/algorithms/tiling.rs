//! Cutting an input into one tile for each block.

use warpsmith_algorithms::kernels::fewer_threads_if_large;
use warpsmith_runtime::{Launch, Stream, Workload};
use warpsmith_simt::{Argument, Compiled, Instance, Signals, warp};

use crate::Result;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub tiles: usize,
    pub warps: u32,
}

impl Tiling {
    /// Blocks of the tuned size, or smaller ones down to `least_warps` while that leaves multiprocessors idle.
    ///
    /// There is at least one, so that an empty input has a result too.
    pub fn new<T>(stream: &Stream, workload: Workload, len: usize, warp_items: usize, least_warps: u32) -> Self {
        Self::up_to(
            stream,
            fewer_threads_if_large::<T>(stream.device().tuning(workload).block_threads),
            len,
            warp_items,
            least_warps,
        )
    }

    /// The same, with blocks of `threads` in place of the tuned size.
    pub fn up_to(stream: &Stream, threads: u32, len: usize, warp_items: usize, least_warps: u32) -> Self {
        let (device, tuned) = (stream.device(), (threads / warp::SIZE).max(least_warps));
        let each = len.div_ceil(warp_items).div_ceil(device.info().multiprocessors as usize);
        let warps = each.clamp(least_warps as usize, tuned as usize);
        Self { tiles: len.div_ceil(warps * warp_items).max(1), warps: warps as u32 }
    }

    /// Exactly `tiles` blocks.
    pub fn exact(tiles: usize, threads: u32) -> Self {
        Self { tiles, warps: threads / warp::SIZE }
    }

    /// Runs a generic kernel whose blocks do not talk.
    pub fn run_apart<K: Argument + Copy, F: Compiled<K>>(self, stream: &Stream, function: F, kernel: K) -> Result<()> {
        Ok(stream.launch(self.launch(F::shared_bytes(self.warps)), Instance { kernel, function })?)
    }

    /// Runs a generic kernel whose blocks take `slots` each.
    pub fn run<'a, K: Argument + Copy, F: Compiled<K>>(
        self,
        stream: &'a Stream,
        slots: usize,
        function: F,
        kernel: impl FnOnce(Signals<'a>) -> K,
    ) -> Result<()> {
        let launch = self.launch(F::shared_bytes(self.warps));
        Ok(stream.launch_with_signals(launch, self.tiles * slots, |signals| Instance {
            kernel: kernel(signals),
            function,
        })?)
    }

    pub fn threads(self) -> u32 {
        self.warps * warp::SIZE
    }

    pub fn launch(self, shared_bytes: u32) -> Launch {
        Launch::exact(self.tiles, self.threads()).shared_bytes(shared_bytes)
    }
}

/// How many items ahead of its own a warp prefetches: enough to keep main memory busy, and a small part of the cache.
pub(super) fn prefetch_distance<T>(stream: &Stream) -> usize {
    const BYTES_PER_MULTIPROCESSOR: usize = 24 << 10;
    stream.device().info().multiprocessors as usize * BYTES_PER_MULTIPROCESSOR / size_of::<T>()
}
