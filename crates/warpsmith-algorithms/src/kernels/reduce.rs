//! Reduces a whole array in one launch. Each block posts the total of its share, and the last to finish adds them up.

use bytemuck::Pod;
use warpsmith_collectives::{Operator, Postable, block, tile};
use warpsmith_simt::{Generic, SharedMemory, Signals, Slice, SliceMut, argument, thread, warp};

use super::posted::Posted;
pub use super::posted::slots;
use super::stage::Stage;
use super::{fewer_if_large, fewer_threads_if_large, shared_memory};
use crate::Function;

pub(super) const POSTED: u32 = 1;

argument! {
    /// The launch has [`slots`] for each block.
    pub struct Mapped<'a, T, U> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub result: SliceMut<'a, U>,
        pub signals: Signals<'a>,
    }
}

argument! {
    pub struct Whole<'a, T> {
        pub plain: Mapped<'a, T, T>,
    }
}

impl<T: Pod, U: Pod, F: Operator<U> + Function<T, Output = U>> Generic<F> for Mapped<'_, T, U> {
    const MAX_THREADS: u32 = fewer_threads_if_large::<T>(512);
    const MIN_BLOCKS: u32 = fewer_if_large::<(T, U)>(2);

    fn shared_bytes(warps: u32) -> u32 {
        grid_bytes::<U>() + share_bytes::<T, U, F>(warps)
    }

    #[inline(always)]
    fn run(self, function: F) {
        self.reduce(function, |item| function.call(item));
    }
}

impl<T: Pod, O: Operator<T>> Generic<O> for Whole<'_, T> {
    const MAX_THREADS: u32 = fewer_threads_if_large::<T>(512);
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(2);

    fn shared_bytes(warps: u32) -> u32 {
        grid_bytes::<T>() + share_bytes::<T, T, O>(warps)
    }

    #[inline(always)]
    fn run(self, operator: O) {
        self.plain.reduce(operator, |item| item);
    }
}

impl<T: Pod, U: Pod> Mapped<'_, T, U> {
    #[inline(always)]
    fn reduce<O: Operator<U>>(self, operator: O, map: impl Fn(T) -> U) {
        let (mut memory, input) = (shared_memory(), tile::take(self.input, self.limit));
        let blocks = (thread::block_idx_x() as usize, thread::grid_dim_x() as usize);
        let mut own = O::IDENTITY;
        if O::ROUNDS && O::COMMUTES {
            let threads = blocks.1 * thread::block_dim_x() as usize;
            tile::for_each_shared_out_by_index(input, thread::index_1d(), threads, |item| {
                own = operator.combine(own, map(item))
            });
        } else {
            own = reduce_share(&mut memory, input, blocks, operator, map);
        }
        reduce_grid(&mut memory, self.signals, operator, own, |total| self.result.store(0, total));
    }
}

pub(super) fn share_bytes<T: Pod, U: Pod, O: Operator<U>>(warps: u32) -> u32 {
    if O::COMMUTES { 0 } else { warps * Stage::<T>::BYTES }
}

/// This thread's total, when block `own` of `blocks` takes its share of `items`. The totals of all threads, in their
/// order, make that of the items, grouped the same way in every run.
#[inline(always)]
pub(super) fn reduce_share<T: Pod, U: Pod, O: Operator<U>>(
    memory: &mut SharedMemory,
    items: Slice<T>,
    (own, blocks): (usize, usize),
    operator: O,
    map: impl Fn(T) -> U,
) -> U {
    if O::COMMUTES {
        let (threads, mut total) = (thread::block_dim_x() as usize, O::IDENTITY);
        tile::for_each_shared_out(items, own * threads + thread::thread_idx_x() as usize, blocks * threads, |item| {
            total = operator.combine(total, map(item));
        });
        return total;
    }
    let warps = block::warps() as usize;
    let total =
        Stage::new(memory).reduce_part(items, own * warps + warp::warp_id() as usize, blocks * warps, operator, map);
    if warp::lane_id() == 0 { total } else { O::IDENTITY }
}

pub(super) fn grid_bytes<T: Pod>() -> u32 {
    block::Scan::<T>::BYTES + SharedMemory::bytes::<u32>(1) as u32
}

/// Combines a value from each thread of the grid, and gives the total to one thread.
#[inline(always)]
pub(super) fn reduce_grid<T: Pod>(
    memory: &mut SharedMemory,
    signals: Signals,
    operator: impl Operator<T>,
    own: T,
    finish: impl FnOnce(T),
) {
    let (scan, ticket) = (block::Scan::new(memory), memory.take::<u32>(1));
    let total = scan.reduce(operator, own);
    if thread::thread_idx_x() == 0 {
        Posted(total).post(signals, thread::block_idx_x() as usize, POSTED);
        ticket.store(0, signals.ticket());
    }
    thread::sync_threads();
    if ticket.load(0) + 1 == thread::grid_dim_x() {
        let total = scan.reduce(operator, gather_posts(signals, 0..thread::grid_dim_x(), operator));
        if thread::thread_idx_x() == 0 {
            finish(total);
        }
    }
}

/// Waits for this thread's part of some posts, and combines them. Neighbouring threads take neighbouring parts.
#[inline(always)]
pub(super) fn gather_posts<T: Pod, O: Operator<T>>(signals: Signals, posts: core::ops::Range<u32>, operator: O) -> T {
    let each = (posts.end - posts.start).div_ceil(thread::block_dim_x());
    let (mut total, mut next) = (O::IDENTITY, posts.start + thread::thread_idx_x() * each);
    let end = posts.end.min(next + each);
    while next < end {
        if let (POSTED, Posted(posted)) = Posted::<T>::peek(signals, next as usize) {
            (total, next) = (operator.combine(total, posted), next + 1);
        }
    }
    total
}
