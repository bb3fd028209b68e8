//! Counting into bins in shared memory.

use warpsmith_simt::{Caller, Shared, SharedMemory, thread, warp};

/// A block's counts, each below 2³².
///
/// Each bin has several copies side by side, and a lane always uses the same one. With 32 copies every lane has a
/// memory bank to itself, so counting takes the same time whatever the data.
#[derive(Clone, Copy, Debug)]
pub struct Histogram {
    counters: Shared<u32>,
    bins: u32,
    copies: u32,
}

impl Histogram {
    /// The shared memory that it takes.
    pub const fn bytes(bins: u32, copies: u32) -> u32 {
        SharedMemory::bytes::<u32>((bins * copies) as usize) as u32
    }

    /// The most copies of `bins` bins that fit in `bytes` and are of use, if any fit.
    pub fn copies_within(bins: usize, bytes: usize) -> Option<u32> {
        let counters = bytes / SharedMemory::ALIGNMENT * SharedMemory::ALIGNMENT / size_of::<u32>();
        Some(1 << counters.checked_div(bins)?.min(warp::SIZE as usize).checked_ilog2()?)
    }

    /// An empty histogram. `copies` is a power of two up to 32. Every thread must call this; it is a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn new(memory: &mut SharedMemory, bins: u32, copies: u32) -> Self {
        let _caller = Caller::cite();
        let counters = memory.take((bins * copies) as usize);
        let mut index = thread::index_in_block();
        while index < bins * copies {
            counters.store(index as usize, 0);
            index += thread::block_threads();
        }
        thread::sync_threads();
        Self { counters, bins, copies }
    }

    /// Counts one item.
    #[inline(always)]
    #[track_caller]
    pub fn count(self, bin: u32) {
        let _caller = Caller::cite();
        self.counters.atomic_add((bin * self.copies + (warp::lane_id() & (self.copies - 1))) as usize, 1);
    }

    /// Shows each bin that is not empty, with its count, to one thread. Every thread must call this; it is a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn finish(self, mut visit: impl FnMut(u32, u32)) {
        let _caller = Caller::cite();
        thread::sync_threads();
        let mut bin = thread::index_in_block();
        while bin < self.bins {
            // Neighbours start at different copies, which keeps them in different banks.
            let copy =
                |step: u32| self.counters.load((bin * self.copies + ((bin + step) & (self.copies - 1))) as usize);
            let count = (0..self.copies).map(copy).sum();
            if count > 0 {
                visit(bin, count);
            }
            bin += thread::block_threads();
        }
    }
}
