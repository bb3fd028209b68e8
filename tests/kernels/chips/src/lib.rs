//! Kernels that use what newer chips have, for tests.

#![no_std]
#![forbid(unsafe_code)]

use warpsmith_collectives::block::Conveyor;
use warpsmith_simt::tensor::{self, Panel, Panels, Sums, Tiled};
use warpsmith_simt::{Barriers, Bf16, Chip, F16, Slice, SliceMut, cluster, grid, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

kernel! {
    /// Writes the number of the chip that its code is for.
    pub fn name_chip(output: SliceMut<u32>) [max_threads = 1] {
        output.store(0, Chip::current() as u32);
    }

    /// Copies two stretches, one after the other, through the same shared memory from item `skew` on.
    pub fn convey(input: Slice<u32>, skew: usize, output: SliceMut<u32>) [
        max_threads = 64,
        shared = { conveyor: Conveyor, room: [u32; 300] },
    ] {
        let room = room.range(skew..room.len());
        for part in (0..2).map(|half| half * input.len() / 2..(half + 1) * input.len() / 2) {
            conveyor.load([(room, input.range(part.clone()))]);
            Conveyor::store(room, output.range(part));
            thread::sync_threads();
        }
    }

    /// Each block hands its items to the next of its cluster, which writes them with the cluster's sum added.
    pub fn pass_on(items: SliceMut<u32>) [max_threads = 32, shared = { inbox: [u32; 32], sum: [u32; 1] }] {
        let (own, item) = (thread::thread_idx_x() as usize, items.load(thread::index_1d()));
        if own == 0 {
            sum.store(0, 0);
        }
        cluster::sync();
        inbox.in_block((cluster::rank() + 1) % cluster::blocks()).store(own, item);
        sum.in_block(0).atomic_add(0, item);
        cluster::sync();
        items.store(thread::index_1d(), inbox.load(own) + sum.in_block(0).load(0));
        cluster::sync();
    }

    /// Reverses the items and adds one. It may start while the launch before it runs.
    pub fn mirror(input: Slice<u32>, output: SliceMut<u32>) [max_threads = 256] {
        grid::let_later_start();
        grid::wait_for_earlier();
        thread::for_each_index(input.len(), |index| output.store(index, input.load(input.len() - 1 - index) + 1));
    }

    /// One warp's product, of each lane's parts.
    pub fn multiply_in_warp<T: tensor::Half>(left: Slice<[[T; 2]; 4]>, right: Slice<[[T; 2]; 2]>, sums: SliceMut<[f32; 4]>)
    [max_threads = 32, instances = [<F16>, <Bf16>]] {
        let lane = thread::index_1d();
        sums.store(lane, tensor::multiply_add(left.load(lane), right.load(lane), sums.load(lane)));
    }

    /// Writes the dot product of each two of 64 rows.
    pub fn multiply_in_group<T: tensor::Half>(matrix: Tiled<T, 64>, products: SliceMut<[f32; 2]>) [
        max_threads = 128,
        instances = [<F16>, <Bf16>],
        shared = { panels: Panels<T, 64, 1>, filled: Barriers<1> },
    ] {
        filled.init(1);
        if thread::thread_idx_x() == 0 {
            filled.get(0).arrive_expecting(Panel::<T, 64>::BYTES);
            panels.get(0).start_load(matrix.prepare(), [0, 0], filled.get(0));
        }
        filled.get(0).wait(0);
        let mut sums = Sums::<64>::default();
        sums.start_product(panels.get(0), panels.get(0));
        sums.finish(|row, column, pair| products.store((64 * row + column) / 2, pair));
    }
}
