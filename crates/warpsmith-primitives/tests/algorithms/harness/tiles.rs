//! The lengths at which each operation's work divides evenly, from its kernels' constants and the device's tuning.

use warpsmith_algorithms::kernels;
use warpsmith_collectives::block::RadixRank;
use warpsmith_runtime::{Device, Workload};

use super::WARP;

/// The smallest block of a scan or a select.
const LEAST_THREADS: usize = 4 * WARP;

/// Blocks grow with the input, until each multiprocessor has one of the tuned size.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub least_threads: usize,
    pub warp_items: usize,
    pub small_tile: usize,
    pub tile: usize,
}

impl Tiling {
    fn new(device: &Device, workload: Workload, warp_items: usize, least_threads: usize) -> Self {
        let threads = least_threads.max(device.tuning(workload).block_threads as usize);
        Self {
            least_threads,
            warp_items,
            small_tile: least_threads / WARP * warp_items,
            tile: threads / WARP * warp_items,
        }
    }

    /// For a kernel whose threads stride over the whole input.
    fn strided<T>(device: &Device, workload: Workload) -> Self {
        let threads = device.tuning(workload).block_threads as usize;
        let thread_bytes = device.tuning(workload).items_per_thread as usize * size_of::<u32>();
        Self::new(device, workload, WARP * thread_bytes / size_of::<T>(), threads)
    }
}

pub fn reduce<T>(device: &Device) -> Tiling {
    Tiling::strided::<T>(device, Workload::Reduce)
}

pub fn histogram<T>(device: &Device) -> Tiling {
    Tiling::strided::<T>(device, Workload::Histogram)
}

pub fn scan<T: bytemuck::Pod>(device: &Device) -> Tiling {
    Tiling::new(device, Workload::Scan, kernels::scan::warp_items::<T>(), LEAST_THREADS)
}

pub fn select<T: bytemuck::Pod>(device: &Device) -> Tiling {
    Tiling::new(device, Workload::Select, kernels::select::warp_items::<T>(), LEAST_THREADS)
}

pub fn sort<K>(device: &Device) -> Tiling {
    sort_with::<K, ()>(device)
}

pub fn sort_with_words<K>(device: &Device) -> Tiling {
    sort_with::<K, u32>(device)
}

pub fn sort_with<K, V>(device: &Device) -> Tiling {
    let warp_items = WARP * kernels::radix::items_per_thread::<K, V>(true);
    Tiling::new(device, Workload::Sort, warp_items, RadixRank::DIGITS as usize)
}
