//! The kernels of `warpsmith-primitives`' select, partition, unique and run-length encode. This crate is a part of that one.
//!
//! Each warp marks its items and packs the marked ones in shared memory. Look-back says where they belong, and they
//! are written there in whole lines.

#![no_std]
#![doc(hidden)]

mod compact;
mod criteria;
mod progress;
mod runs;

pub use criteria::Interval;
use warpsmith_collectives::tile::WarpTile;
use warpsmith_collectives::{LookBack, block};
use warpsmith_simt::{Signals, Slice, SliceMut, argument, kernel, module};

use crate::compact::compact;
use crate::criteria::{flagged, run_starts};
use crate::progress::Runs;

module!(include_str!("../kernels.ptx"));

const ROWS: usize = 8;
type Tile<W> = WarpTile<W, ROWS>;

/// The items that each warp takes.
pub const fn warp_items<W: bytemuck::Pod>() -> usize {
    Tile::<W>::ITEMS
}

/// The shared memory that a block needs besides what each of its warps does.
pub const BLOCK_BYTES: u32 = LookBack::BYTES + block::Scan::<Runs>::BYTES;

/// The shared memory for each warp. Run-length encoding keeps a 16-bit position beside each item.
pub const fn warp_bytes<W: bytemuck::Pod>(run_lengths: bool) -> u32 {
    (warp_items::<W>() * (size_of::<W>() + if run_lengths { size_of::<u16>() } else { 0 })) as u32
}

argument! {
    pub struct Input<'a, W> {
        pub view: Slice<'a, W>,
        /// The number of items, if that is on the device.
        pub limit: Slice<'a, u64>,
        /// How many items ahead of its own a warp prefetches.
        pub ahead: usize,
    }
}

macro_rules! kernels {
    ($word:ty: $within:ident $flagged:ident $unique:ident $encode:ident) => {
        kernel! {
            /// Keeps the items in an interval, and the others too if `rejected` is not empty.
            pub fn $within(
                input: Input<$word>,
                interval: Interval<$word>,
                kept: SliceMut<$word>,
                rejected: SliceMut<$word>,
                count: SliceMut<u64>,
                signals: Signals,
            ) [max_threads = 384, min_blocks = 3] {
                let mark = |tile: &Tile<$word>, _, len| interval.mark(tile, len);
                compact(input, mark, kept, rejected, count, signals)
            }
        }

        kernel! {
            /// Keeps the items whose flag is not zero, and the others too if `rejected` is not empty.
            pub fn $flagged(
                input: Input<$word>,
                flags: Slice<u8>,
                kept: SliceMut<$word>,
                rejected: SliceMut<$word>,
                count: SliceMut<u64>,
                signals: Signals,
            ) [max_threads = 384, min_blocks = 2] {
                let mark = |tile: &Tile<$word>, start, len| flagged(tile, flags, start, len);
                compact(input, mark, kept, rejected, count, signals)
            }
        }

        kernel! {
            /// Keeps the first item of each run.
            pub fn $unique(
                input: Input<$word>,
                kept: SliceMut<$word>,
                count: SliceMut<u64>,
                signals: Signals,
            ) [max_threads = 384, min_blocks = 3] {
                let mark = |tile: &Tile<$word>, start, len| run_starts(tile, input.view, start, len);
                compact(input, mark, kept, SliceMut::default(), count, signals)
            }
        }

        kernel! {
            /// Writes the item and length of each run. It needs two slots for each block; the others need one.
            pub fn $encode(
                input: Input<$word>,
                values: SliceMut<$word>,
                lengths: SliceMut<u64>,
                count: SliceMut<u64>,
                signals: Signals,
            ) [max_threads = 384, min_blocks = 3] {
                runs::encode(input, values, lengths, count, signals)
            }
        }
    };
}

kernels!(u32: within_32 flagged_32 unique_32 encode_runs_32);
kernels!(u64: within_64 flagged_64 unique_64 encode_runs_64);
