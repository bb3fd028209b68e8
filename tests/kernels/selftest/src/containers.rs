//! Kernels that use the containers' views as a user's would.

use warpsmith_simt::{Slice, SliceMut, kernel, thread};
use warpsmith_views::{BitView, BitViewMut, TableView, TableViewMut};

use crate::THREADS;

kernel! {
    /// Sets or clears the bit at each of `places`, a thread for each. Notes what it was, and what it then is.
    pub fn change_bits(bits: BitViewMut, places: Slice<u32>, set: u32, seen: SliceMut<[u8; 2]>) [max_threads = THREADS] {
        let index = thread::index_1d();
        if index < places.len() {
            let place = places.load(index) as usize;
            let before = if set != 0 { bits.set(place) } else { bits.clear(place) };
            seen.store(index, [before.into(), bits.test(place).into()]);
        }
    }
}

kernel! {
    /// Writes each chosen row of `from` backwards to that row of `to`, a thread for each.
    pub fn reverse_rows(from: TableView<u32>, chosen: BitView, to: TableViewMut<u32>) [max_threads = THREADS] {
        let row = thread::index_1d();
        if row < from.rows() && chosen.test(row) {
            let (from, to) = (from.row(row), to.row(row));
            for index in 0..from.len() {
                to.store(index, from.load(from.len() - 1 - index));
            }
        }
    }
}

kernel! {
    /// Adds one to each item, a thread for each. It takes bare addresses, which is how cudarc passes buffers.
    pub fn increment_at(input: u64, output: u64, len: usize) [max_threads = THREADS] {
        // SAFETY: the test passes two buffers of `len` items.
        let (input, output) = unsafe { (Slice::<u32>::from_raw(input, len), SliceMut::from_raw(output, len)) };
        let index = thread::index_1d();
        if index < len {
            output.store(index, input.load(index) + 1);
        }
    }
}
