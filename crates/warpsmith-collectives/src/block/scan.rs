//! Scans and reductions over a block.

use bytemuck::Pod;
use warpsmith_simt::warp::{lane_id, warp_id};
use warpsmith_simt::{Caller, InShared, Shared, SharedMemory, thread};

use crate::{Operator, warp};

const MAX_WARPS: usize = 32;

/// What a scan gives each caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scanned<T> {
    /// Everything before the caller's own value, combined.
    pub before: T,
    /// Everything up to the block's end, combined.
    pub total: T,
}

/// Scans over a block of any size. Every thread must make each call; a call is a barrier, and may follow another.
#[derive(Clone, Copy, Debug)]
pub struct Scan<T> {
    warp_totals: Shared<T>,
    /// What comes before each warp, and last the total.
    prefixes: Shared<T>,
}

impl<T: Pod> InShared for Scan<T> {
    type Handle = Self;
    const BYTES: u32 = Self::BYTES;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Self {
        Self::new(memory)
    }
}

impl<T: Pod> Scan<T> {
    /// The shared memory that it takes.
    pub const BYTES: u32 = (SharedMemory::bytes::<T>(MAX_WARPS) + SharedMemory::bytes::<T>(MAX_WARPS + 1)) as u32;

    /// Takes its room from `memory`.
    #[inline(always)]
    pub fn new(memory: &mut SharedMemory) -> Self {
        Self { warp_totals: memory.take(MAX_WARPS).wide(), prefixes: memory.take(MAX_WARPS + 1).wide() }
    }

    /// Scans one value from each thread.
    #[inline(always)]
    #[track_caller]
    pub fn exclusive<O: Operator<T>>(self, operator: O, value: T) -> Scanned<T> {
        let _caller = Caller::cite();
        let inclusive = warp::inclusive_scan(operator, value);
        let warps = self.of_warps(operator, warp::from_last_lane(inclusive), |_| O::IDENTITY);
        Scanned { before: operator.combine(warps.before, warp::from_lane_before(operator, inclusive)), ..warps }
    }

    /// The values of all threads, combined.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<O: Operator<T>>(self, operator: O, value: T) -> T {
        let _caller = Caller::cite();
        self.of_warps(operator, warp::reduce(operator, value), |_| O::IDENTITY).total
    }

    /// Scans one value from each warp, as its first lane gives it.
    ///
    /// The first warp calls `before_block` with the block's own total, and what that returns is counted as coming
    /// first. [`LookBack::prefix`](crate::LookBack::prefix) fits there.
    #[inline(always)]
    #[track_caller]
    pub fn of_warps<O: Operator<T>>(self, operator: O, warp_total: T, before_block: impl FnOnce(T) -> T) -> Scanned<T> {
        let _caller = Caller::cite();
        let (lane, own_warp) = (lane_id() as usize, warp_id() as usize);
        if lane == 0 {
            self.warp_totals.store(own_warp, warp_total);
        }
        thread::sync_threads();
        if own_warp == 0 {
            let value = if lane_id() < super::warps() { self.warp_totals.load(lane) } else { O::IDENTITY };
            let inclusive = warp::inclusive_scan(operator, value);
            let (before, block_total) = (warp::from_lane_before(operator, inclusive), warp::from_last_lane(inclusive));
            let first = before_block(block_total);
            self.prefixes.store(lane, operator.combine(first, before));
            if lane == 0 {
                self.prefixes.store(MAX_WARPS, operator.combine(first, block_total));
            }
        }
        thread::sync_threads();
        Scanned { before: self.prefixes.load(own_warp), total: self.prefixes.load(MAX_WARPS) }
    }
}
