//! Kernels that use the one-to-many map and the binned container as a user's would, for their tests.

#![no_std]
#![doc(hidden)]

use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, module, thread};
use warpsmith_views::{BinnedView, BinnedViewMut, OneToManyView, OneToManyViewMut, SharedOneToMany};

module!(include_str!("../kernels.ptx"));

pub const BLOCK_KEYS: u32 = 100;
pub const BLOCK_CAPACITY: u32 = 500;
pub type BlockMap = SharedOneToMany<{ BLOCK_KEYS as usize }, { BLOCK_CAPACITY as usize }>;
pub type BlockCounters = SharedOneToMany<{ BLOCK_KEYS as usize }, 0>;

/// What the bulk kernels store: it tells which input a row came from.
#[inline(always)]
pub fn bulk_value(input: usize, place: usize) -> u32 {
    (input << 16 | place) as u32
}

kernel! {
    pub fn count(keys: Slice<u32>, map: OneToManyViewMut) [max_threads = 1024] {
        thread::for_each_index(keys.len(), |index| map.count(keys.load(index)));
    }
}

kernel! {
    pub fn count_by_block(keys: Slice<u32>, map: OneToManyViewMut) [max_threads = 1024] {
        let counters = BlockCounters::new(&mut SharedMemory::start());
        thread::for_each_index(keys.len(), |index| counters.count(keys.load(index)));
        map.add_counts(counters);
    }
}

kernel! {
    pub fn fill(keys: Slice<u32>, values: Slice<u32>, map: OneToManyViewMut) [max_threads = 1024] {
        thread::for_each_index(keys.len(), |index| map.fill(keys.load(index), values.load(index)));
    }
}

kernel! {
    /// Pushes a row of each length, and notes the key that it got.
    pub fn push(lens: Slice<u32>, keys: SliceMut<u32>, map: OneToManyViewMut) [max_threads = 1024] {
        thread::for_each_index(lens.len(), |index| {
            if let Some((key, row)) = map.push_row(lens.load(index)) {
                keys.store(index, key);
                (0..row.len()).for_each(|place| row.store(place, bulk_value(index, place)));
            }
        });
    }
}

/// Stores the length of `values` and then the values, in the `index`th of `parts` equal parts of `output`.
#[inline(always)]
fn copy_out(values: Slice<u32>, output: SliceMut<u32>, index: usize, parts: usize) {
    let first = index * (output.len() / parts);
    output.store(first, values.len() as u32);
    (0..values.len()).for_each(|place| output.store(first + 1 + place, values.load(place)));
}

kernel! {
    pub fn read_rows(map: OneToManyView, keys: Slice<u32>, output: SliceMut<u32>) [max_threads = 1024] {
        thread::for_each_index(keys.len(), |index| copy_out(map.row(keys.load(index)), output, index, keys.len()));
    }
}

/// Passes on a block's errors, and copies its rows to `lens` and, end to end, to `values`.
#[inline(always)]
fn copy_block_map(block: BlockMap, lens: SliceMut<u32>, values: SliceMut<u32>, report_to: OneToManyViewMut) {
    if let Err(error) = block.check() {
        report_to.report(error);
    }
    thread::for_each_index(lens.len(), |key| lens.store(key, block.row(key as u32).len() as u32));
    let all = block.rows(0..u32::MAX);
    thread::for_each_index(all.len(), |place| values.store(place, all.load(place)));
}

kernel! {
    /// One block groups the indices of `keys` in shared memory, twice over.
    pub fn group_in_block(keys: Slice<u32>, lens: SliceMut<u32>, values: SliceMut<u32>, report_to: OneToManyViewMut)
    [max_threads = 1024, min_blocks = 1] {
        let block = BlockMap::new(&mut SharedMemory::start());
        for _ in 0..2 {
            block.clear();
            thread::for_each_index(keys.len(), |index| block.count(keys.load(index)));
            block.finalize();
            thread::for_each_index(keys.len(), |index| block.fill(keys.load(index), index as u32));
        }
        copy_block_map(block, lens, values, report_to);
    }
}

kernel! {
    /// One block pushes a row of each length in shared memory.
    pub fn push_in_block(wanted: Slice<u32>, lens: SliceMut<u32>, values: SliceMut<u32>, report_to: OneToManyViewMut)
    [max_threads = 1024] {
        let block = BlockMap::new(&mut SharedMemory::start());
        thread::for_each_index(wanted.len(), |index| {
            if let Some((_, row)) = block.push_row(wanted.load(index)) {
                (0..row.len()).for_each(|place| row.store(place, bulk_value(index, place)));
            }
        });
        block.close();
        copy_block_map(block, lens, values, report_to);
    }
}

kernel! {
    pub fn count_samples(samples: Slice<f32>, histograms: Slice<u32>, binned: BinnedViewMut<f32>) [max_threads = 1024] {
        thread::for_each_index(samples.len(), |index| binned.count(histograms.load(index), samples.load(index)));
    }
}

kernel! {
    pub fn fill_samples(samples: Slice<f32>, histograms: Slice<u32>, binned: BinnedViewMut<f32>) [max_threads = 1024] {
        thread::for_each_index(samples.len(), |index| binned.fill(histograms.load(index), samples.load(index), index as u32));
    }
}

kernel! {
    /// One thread copies out a bin, a window, and the bins within `reach` of the window's start.
    pub fn visit(
        binned: BinnedView<f32>, histogram: u32, bin: u32, low: f32, high: f32, reach: u32, output: SliceMut<u32>,
    ) [max_threads = 1] {
        copy_out(binned.bin(histogram, bin), output, 0, 3);
        copy_out(binned.window(histogram, low..=high), output, 1, 3);
        copy_out(binned.around(histogram, low, reach), output, 2, 3);
    }
}
