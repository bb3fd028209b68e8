//! Kernels that use every operation of `warpsmith-simt`, so that a test can hold the GPU and the emulator together.

#![no_std]

pub mod containers;

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{
    AtomicInteger, AtomicNumber, SharedMemory, Signal, Signals, Slice, SliceMut, kernel, module, thread, warp,
};

module!(include_str!("../kernels.ptx"));

/// The largest block for any of these kernels.
pub const THREADS: u32 = 256;

/// Shared memory that is enough for any of these kernels.
pub const SHARED_BYTES: u32 = THREADS * size_of::<Wide>() as u32;

kernel! {
    /// Adds `addend` to each item, whatever the grid's size.
    pub fn add(input: Slice<u32>, addend: u32, output: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(input.len(), |index| output.store(index, input.load(index).wrapping_add(addend)));
    }
}

kernel! {
    /// Writes, for each thread, what each shuffle and vote gives it.
    pub fn exchange(input: Slice<u64>, operand: u32, output: SliceMut<[u64; 9]>) [max_threads = THREADS] {
        let value = input.load(thread::index_1d());
        let results = [
            warp::shuffle_idx(value, operand),
            warp::shuffle_up(value, operand),
            warp::shuffle_down(value, operand),
            warp::shuffle_xor(value, operand),
            u64::from(warp::ballot(value & 1 == 1)),
            u64::from(warp::any(value.is_multiple_of(32))),
            u64::from(warp::all(!value.is_multiple_of(32))),
            u64::from(warp::sum(value as u32)),
u64::from(warp::match_any::<3>(value as u32)),
        ];
        output.store(thread::index_1d(), results);
    }
}

/// An item that moves in one 128-bit access.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Wide(pub [u32; 4]);

#[inline(always)]
fn reverse_as<T: Pod>(item: T) -> T {
    let (own, threads) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
    let items = SharedMemory::start().take::<T>(threads);
    thread::sync_threads();
    items.store(own, item);
    thread::sync_threads();
    items.load(threads - 1 - own)
}

kernel! {
    /// Reverses each block's items five times through shared memory, once with each width of access.
    pub fn reverse(items: SliceMut<Wide>) [max_threads = THREADS] {
        use bytemuck::cast;
        let (own, threads) = (thread::thread_idx_x() as usize, thread::block_dim_x() as usize);
        let (copied, first) = (SharedMemory::start().take(threads), thread::index_1d() - own);
        copied.copy_from(items.read_only().range(first..first + threads));
        thread::sync_threads();
        let item: [u8; 16] = reverse_as(cast(copied.load(own)));
        let item: [u16; 8] = reverse_as(cast(item));
        let item: [u32; 4] = reverse_as(cast(item));
        let item: [u64; 2] = reverse_as(cast(item));
        items.store(thread::index_1d(), reverse_as::<Wide>(cast(item)));
    }
}

/// Folds `value` into `totals[0]` directly and into `totals[1]` through shared memory.
#[inline(always)]
fn sum_both_ways<T: AtomicNumber>(value: T, totals: SliceMut<T>) {
    let (local, first) = (SharedMemory::start().take::<T>(1), thread::thread_idx_x() == 0);
    totals.atomic_add(0, value);
    if first {
        local.store(0, T::zeroed());
    }
    thread::sync_threads();
    local.atomic_add(0, value);
    thread::sync_threads();
    if first {
        totals.atomic_add(1, local.load(0));
    }
}

/// Follows the two sums with a minimum, a maximum, an or, an and, and the first value swapped in for zero,
/// out, and in again.
#[inline(always)]
fn fold_integer<T: AtomicInteger>(value: T, totals: SliceMut<T>) {
    sum_both_ways(value, totals);
    totals.atomic_min(2, value);
    totals.atomic_max(3, value);
    totals.atomic_or(4, value);
    totals.atomic_and(5, value);
    if thread::index_1d() == 0 {
        totals.compare_and_swap(6, T::zeroed(), value);
        totals.atomic_exchange(6, totals.atomic_exchange(6, T::zeroed()));
    }
}

kernel! {
    /// Folds the input with each atomic operation on each type.
    pub fn fold(
        input: Slice<i32>,
        unsigned: SliceMut<u32>,
        signed: SliceMut<i32>,
        long_unsigned: SliceMut<u64>,
        long_signed: SliceMut<i64>,
        single: SliceMut<f32>,
        double: SliceMut<f64>,
    ) [max_threads = THREADS] {
        let value = input.load(thread::index_1d());
        fold_integer(value as u32, unsigned);
        fold_integer(value, signed);
        fold_integer((i64::from(value) << 30) as u64, long_unsigned);
        fold_integer(i64::from(value) << 30, long_signed);
        sum_both_ways(value as f32, single);
        sum_both_ways(f64::from(value), double);
    }
}

kernel! {
    /// Blocks take tickets from `chain[0]`; each waits for the one before, and writes one more than it did.
    pub fn relay(chain: SliceMut<u64>) [max_threads = THREADS] {
        if thread::thread_idx_x() == 0 {
            let ticket = chain.atomic_add(0, 1) as usize;
            let mut before = 0;
            while ticket > 0 && before == 0 {
                before = chain.load_acquire(ticket);
            }
            chain.store_release(ticket + 1, before + 1);
        }
    }
}

kernel! {
    /// The same relay through signals. `counts` is handed on in plain memory, between fences.
    pub fn signal_relay(counts: SliceMut<u32>, signals: Signals) [max_threads = 1] {
        let (ticket, mut before) = (signals.ticket() as usize, 0);
        if ticket > 0 {
            while signals.peek(ticket - 1).stage == 0 {}
            thread::fence();
            before = counts.load(signals.peek(ticket - 1).payload as usize);
        }
        counts.store(ticket, before + 1);
        thread::fence();
        signals.post(ticket, Signal { stage: 1, payload: ticket as u64 });
    }
}

kernel! {
    /// The same test either side of a barrier, which tempts jump threading to copy the barrier into both arms.
    pub fn threaded_jump(input: Slice<u32>, output: SliceMut<u32>) [max_threads = THREADS] {
        let (own, values) = (thread::thread_idx_x() as usize, SharedMemory::start().take::<u32>(THREADS as usize));
        let mut odd = None;
        if own % 2 == 1 {
            odd = Some(input.load(own));
            values.store(own, input.load(own));
        }
        thread::sync_threads();
        match odd {
            Some(value) => output.store(own, value),
            None => output.store(own, values.load(own + 1) + 1),
        }
    }
}

/// This crate's PTX, for tests that read it.
#[cfg(not(target_arch = "nvptx64"))]
pub fn ptx() -> &'static str {
    PTX
}
