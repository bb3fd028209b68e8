//! `warpsmith-primitives`' selections of words, and its runs of any items. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

mod criteria;
pub mod heads;
mod progress;
mod runs;

pub use criteria::Interval;
use warpsmith_algorithms::instances;
use warpsmith_algorithms::kernels::select::{Filter, MAX_THREADS, MIN_BLOCKS, Needs, Part, Tile};
use warpsmith_collectives::word::Word;
use warpsmith_collectives::{LookBack, block};
use warpsmith_simt::{Chip, Slice, SliceMut, grid, kernel, module};

use crate::criteria::flagged;

module!(include_str!("../kernels.ptx"));

/// The shared memory for run-length encoding, which keeps a 16-bit position beside each item.
pub const fn encoding_bytes<W: bytemuck::Pod>(warps: u32) -> u32 {
    let each_warp = Tile::<W>::ITEMS * (size_of::<W>() + size_of::<u16>());
    LookBack::BYTES + block::Scan::<progress::Runs>::BYTES + warps * each_warp as u32
}

instances!(Interval<u32>: Select<u32>);
instances!(Interval<u64>: Select<u64>);

kernel! {
    /// Keeps the items whose flag is not zero.
    pub fn keep_flagged<W: Word>(filter: Filter<W>, flags: Slice<u8>)
    [max_threads = MAX_THREADS, min_blocks = 3, instances = [<u32>, <u64>]] {
        filter.in_packs(Needs::TheRejected, SliceMut::default(), |part, place| flagged(part, flags, place));
    }

    /// Keeps the items whose bit is set.
    pub fn keep_marked<W: Word>(filter: Filter<W>, bits: Slice<u32>)
    [max_threads = MAX_THREADS, min_blocks = MIN_BLOCKS, instances = [<u32>, <u64>]] {
        grid::wait_for_earlier();
        filter.in_packs(Needs::Nothing, SliceMut::default(), |_, place| Part::<W>::load_bits(bits.skip(place.start / 32), place.len));
    }

    /// Keeps the first item of each run.
    pub fn unique<W: Word>(filter: Filter<W>) [max_threads = MAX_THREADS, min_blocks = MIN_BLOCKS, instances = [<u32>, <u64>]] {
        filter.in_packs(Needs::TheItemBefore, SliceMut::default(), |part, place| part.bits_of_run_starts(place.len, place.before));
    }

    /// The same, and marks those in `heads`.
    pub fn unique_marking<W: Word>(filter: Filter<W>, heads: SliceMut<u32>)
    [max_threads = MAX_THREADS, min_blocks = Chip::Hopper.blocks_before_and_from(2, MIN_BLOCKS), instances = [<u32>, <u64>]] {
        grid::let_later_start();
        filter.in_packs(Needs::TheItemBefore, heads, |part, place| part.bits_of_run_starts(place.len, place.before));
    }

    /// Writes the item and length of each run. It needs two slots for each block.
    pub fn encode_runs<W: Word>(filter: Filter<W>, lengths: SliceMut<u64>)
    [max_threads = MAX_THREADS, min_blocks = 3, instances = [<u32>, <u64>]] {
        runs::encode(filter, lengths);
    }
}
