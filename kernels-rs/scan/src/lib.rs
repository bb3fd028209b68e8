//! The kernels of `warpsmith-primitives`' scans. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

use warpsmith_collectives::tile::{self, WarpTile};
use warpsmith_collectives::{LookBack, Operator, Postable, block};
use warpsmith_simt::{SharedMemory, Signals, Slice, SliceMut, kernel, module};

module!(include_str!("../kernels.ptx"));

const ROWS: usize = 8;

/// The shared memory that any of these kernels needs.
pub const SHARED_BYTES: u32 = LookBack::BYTES + block::Scan::<u64>::BYTES;

/// The items that each warp scans.
pub const fn warp_items<T: bytemuck::Pod>() -> usize {
    WarpTile::<T, ROWS>::ITEMS
}

/// Scans in one pass, a tile to a block. `output` may be the very same items as `input`.
#[inline(always)]
fn scan<T: Postable, O: Operator<T>>(
    operator: O,
    input: Slice<T>,
    output: SliceMut<T>,
    inclusive: bool,
    ahead: usize,
    signals: Signals,
) {
    let mut memory = SharedMemory::start();
    let (tiles, scan) = (LookBack::claim(signals, &mut memory), block::Scan::new(&mut memory));
    let Some(start) = tiles.warp_start(warp_items::<T>(), input.len()) else { return };

    let mut items = WarpTile::<T, ROWS>::load(input, start, O::IDENTITY);
    tile::prefetch(input, start + ahead, warp_items::<T>());
    let before = scan.of_warps(operator, items.reduce(operator), |total| tiles.prefix(operator, total)).before;
    items.scan(operator, before, inclusive);
    items.store(output.range(0..input.len()), start);
}

macro_rules! declare {
    ($name:ident, $operator:expr, $type:ty) => {
        kernel! {
            /// The launch has a slot for each 32 bits of an item, for each block. It prefetches `ahead` items ahead.
            pub fn $name(
                input: Slice<$type>,
                limit: Slice<u64>,
                output: SliceMut<$type>,
                inclusive: u32,
                ahead: usize,
                signals: Signals,
            ) [max_threads = 512, min_blocks = 2] {
                scan($operator, tile::take(input, limit), output, inclusive != 0, ahead, signals)
            }
        }
    };
}

warpsmith_collectives::for_each_operator_and_key!(declare);
