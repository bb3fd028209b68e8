//! The softmax of each row of a matrix.

#![no_std]

use warpsmith_collectives::block::Scan;
use warpsmith_collectives::{Max, Sum};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The size of a block.
pub const THREADS: u32 = 256;

/// The shared memory for a block.
pub const SHARED_BYTES: u32 = Scan::<f32>::BYTES;

kernel! {
    /// Each block takes a row. It reads the row three times, but from the cache after the first.
    pub fn softmax(input: Slice<f32>, width: usize, output: SliceMut<f32>) [max_threads = THREADS, min_blocks = 8] {
        let scan = Scan::new(&mut SharedMemory::start());
        // With the range checked once, the compiler sees that each index is in bounds.
        let start = thread::block_idx_x() as usize * width;
        let (row, output) = (input.range(start..start + width), output.range(start..start + width));

        let mut greatest = f32::NEG_INFINITY;
        thread::for_each_in_block::<THREADS>(row.len(), |column| greatest = greatest.max(row.load(column)));
        let greatest = scan.reduce(Max, greatest);

        let mut sum = 0.0;
        thread::for_each_in_block::<THREADS>(row.len(), |column| sum += (row.load(column) - greatest).exp());
        let scale = 1.0 / scan.reduce(Sum, sum);

        thread::fill_in_block::<THREADS, _>(output, |column| (row.load(column) - greatest).exp() * scale);
    }
}
