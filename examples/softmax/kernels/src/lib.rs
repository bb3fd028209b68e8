//! The softmax of each row of a matrix.

#![no_std]

use warpsmith_collectives::block::{Conveyor, Scan};
use warpsmith_collectives::{Max, Sum};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The size of a block.
pub const THREADS: u32 = 256;

/// The shared memory that a launch asks for, which holds a row.
pub const fn shared_bytes(width: usize) -> u32 {
    SharedMemory::bytes::<f32>(width) as u32
}

kernel! {
    /// Each block takes a row, and keeps it in shared memory.
    pub fn softmax(input: Slice<f32>, width: usize, output: SliceMut<f32>) [
        max_threads = THREADS,
        min_blocks = 8,
        shared = { scan: Scan<f32>, conveyor: Conveyor, rest: SharedMemory },
    ] {
        let (start, row) = (thread::block_idx_x() as usize * width, rest.take::<f32>(width));
        conveyor.load([(row, input.range(start..start + width))]);

        let mut greatest = f32::NEG_INFINITY;
        thread::for_each_in_block::<THREADS>(row.len(), |column| greatest = greatest.max(row.load(column)));
        let greatest = scan.reduce(Max, greatest);

        let mut sum = 0.0;
        thread::for_each_in_block::<THREADS>(row.len(), |column| {
            let power = (row.load(column) - greatest).exp();
            row.store(column, power);
            sum += power;
        });
        let scale = 1.0 / scan.reduce(Sum, sum);

        thread::fill_in_block::<THREADS, _>(output.range(start..start + row.len()), |column| row.load(column) * scale);
    }
}
