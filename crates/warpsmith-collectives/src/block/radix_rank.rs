//! The place of each of a block's items in a stable order by one 8-bit digit.

use warpsmith_simt::{Caller, Shared, SharedMemory, thread, warp};

use super::Scan;
use crate::Sum;

/// Ranks items in four steps: [`count`](Self::count) each, take the [`total`](Self::total)s, [`start`](Self::start)
/// the ranks, and [`rank`](Self::rank) each.
///
/// The block has whole warps and at least 256 threads. Items of one digit are ranked by warp, then by the order of the
/// calls, then by lane.
#[derive(Clone, Copy, Debug)]
pub struct RadixRank {
    /// For each warp and digit: first a count, then the next rank.
    counters: Shared<u32>,
    scan: Scan<u32>,
}

impl RadixRank {
    /// The width of a digit.
    pub const BITS: usize = 8;

    /// How many digits there are.
    pub const DIGITS: u32 = 1 << Self::BITS;

    /// The shared memory that it takes in a block of this size.
    pub const fn bytes(block_threads: u32) -> u32 {
        Scan::<u32>::BYTES + block_threads / warp::SIZE * Self::DIGITS * size_of::<u32>() as u32
    }

    /// Starts with no items. Every thread must call this.
    #[inline(always)]
    #[track_caller]
    pub fn new(memory: &mut SharedMemory) -> Self {
        let _caller = Caller::cite();
        let rank = Self { scan: Scan::new(memory), counters: memory.take((super::warps() * Self::DIGITS) as usize) };
        for part in 0..Self::DIGITS / warp::SIZE {
            rank.counters.store(Self::counter(warp::warp_id(), part * warp::SIZE + warp::lane_id()), 0);
        }
        warp::sync_warp();
        rank
    }

    #[inline(always)]
    fn counter(warp: u32, digit: u32) -> usize {
        (warp * Self::DIGITS + digit) as usize
    }

    /// Counts one of this thread's items.
    #[inline(always)]
    #[track_caller]
    pub fn count(self, digit: u32) {
        let _caller = Caller::cite();
        self.counters.atomic_add(Self::counter(warp::warp_id(), digit), 1);
    }

    /// Gives thread `d` the number of items with digit `d`, and others 0. Every thread must call this; it is a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn total(self) -> u32 {
        let _caller = Caller::cite();
        thread::sync_threads();
        let digit = thread::index_in_block();
        if digit >= Self::DIGITS {
            return 0;
        }
        (0..super::warps()).map(|warp| self.counters.load(Self::counter(warp, digit))).sum()
    }

    /// Takes each thread's total, and gives thread `d` the first rank of digit `d`. It is a barrier too.
    #[inline(always)]
    #[track_caller]
    pub fn start(self, total: u32) -> u32 {
        let _caller = Caller::cite();
        let (digit, first) = (thread::index_in_block(), self.scan.exclusive(Sum, total).before);
        if digit < Self::DIGITS {
            let mut next = first;
            for warp in 0..super::warps() {
                let count = self.counters.load(Self::counter(warp, digit));
                self.counters.store(Self::counter(warp, digit), next);
                next += count;
            }
        }
        thread::sync_threads();
        first
    }

    /// The rank of this thread's next item. Every lane of the warp must call this.
    #[inline(always)]
    #[track_caller]
    pub fn rank(self, digit: u32) -> u32 {
        let _caller = Caller::cite();
        let (peers, counter) = (warp::match_any::<{ Self::BITS }>(digit), Self::counter(warp::warp_id(), digit));
        let rank = self.counters.load(counter) + (peers & warp::lanes_below()).count_ones();
        warp::sync_warp();
        let last_peer = peers & !warp::lanes_below() << 1 == 0;
        if last_peer {
            self.counters.store(counter, rank + 1);
        }
        warp::sync_warp();
        rank
    }
}
