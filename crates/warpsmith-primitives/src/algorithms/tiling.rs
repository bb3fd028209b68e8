//! Cutting an input into one tile for each block.

use warpsmith_runtime::{Launch, Stream, Workload};
use warpsmith_simt::warp;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    /// At least one, so that an empty input has a result too.
    pub tiles: usize,
    pub warps: u32,
}

impl Tiling {
    /// Blocks of the tuned size, or smaller ones down to `least_warps` while that leaves multiprocessors idle.
    pub fn new(stream: &Stream, workload: Workload, len: usize, warp_items: usize, least_warps: u32) -> Self {
        let device = stream.device();
        let tuned = (device.tuning(workload).block_threads / warp::SIZE).max(least_warps);
        let each = len.div_ceil(warp_items).div_ceil(device.info().multiprocessors as usize);
        let warps = each.clamp(least_warps as usize, tuned as usize);
        Self { tiles: len.div_ceil(warps * warp_items).max(1), warps: warps as u32 }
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
