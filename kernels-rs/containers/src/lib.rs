//! The kernels of the vectors, tables and bit arrays.

#![no_std]
#![doc(hidden)]

pub mod moves;

use bytemuck::Pod;
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread, warp};

module!(include_str!("../kernels.ptx"));

/// The block size of all these kernels.
pub const THREADS: u32 = 256;

#[inline(always)]
fn fill<T: Pod>(items: SliceMut<T>, value: T) {
    thread::for_each_index(items.len(), |index| items.store(index, value));
}

kernel! {
    /// Sets each item to `value`.
    pub fn fill_32(items: SliceMut<u32>, value: u32) [max_threads = THREADS] {
        fill(items, value);
    }
}

kernel! {
    /// Sets each item to `value`.
    pub fn fill_64(items: SliceMut<u64>, value: u64) [max_threads = THREADS] {
        fill(items, value);
    }
}

kernel! {
    /// Copies `sizes` to `wide`, and sets the items of `wide` after them to zero.
    pub fn widen(sizes: Slice<u32>, wide: SliceMut<u64>) [max_threads = THREADS] {
        thread::for_each_index(wide.len(), |index| {
            wide.store(index, if index < sizes.len() { u64::from(sizes.load(index)) } else { 0 });
        });
    }
}

kernel! {
    /// Adds the number of set bits to `total`. Of the last word, only the bits in `last_mask` count.
    pub fn count_bits(words: Slice<u32>, last_mask: u32, total: SliceMut<u64>) [max_threads = THREADS] {
        let mut count = 0;
        thread::for_each_index(words.len(), |index| {
            let mask = if index + 1 == words.len() { last_mask } else { u32::MAX };
            count += u64::from((words.load(index) & mask).count_ones());
        });
        let count = warpsmith_collectives::warp::reduce(warpsmith_collectives::Sum, count);
        if warp::lane_id() == 0 {
            total.atomic_add(0, count);
        }
    }
}
