//! The kernels of `warpsmith-primitives`' scans. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

use warpsmith_collectives::tile::{self, WarpTile};
use warpsmith_collectives::{LookBack, Operator, Postable, block};
use warpsmith_simt::{SharedMemory, Signals, Slice, SliceMut, kernel, module};

module!(include_str!("../kernels.ptx"));

/// A warp loads this many rows at once, and scans and writes them a few at a time.
const ROWS: usize = 8;
const ROWS_AT_A_TIME: usize = 2;

/// The shared memory for a block of this many warps.
pub const fn shared_bytes(warps: u32) -> u32 {
    LookBack::BYTES + block::Scan::<u64>::BYTES + warps * (warp_items::<u32>() * size_of::<u32>()) as u32
}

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
    let parked = block::take_for_warp(&mut memory, warp_items::<T>());
    let Some(start) = tiles.warp_start(warp_items::<T>(), input.len()) else { return };

    // The items wait out the look-back in shared memory, since it needs their registers.
    let items = WarpTile::<T, ROWS>::load(input, start, O::IDENTITY);
    tile::prefetch(input, start + ahead, warp_items::<T>());
    items.store_shared(parked);
    let mut before = scan.of_warps(operator, items.reduce(operator), |total| tiles.prefix(operator, total)).before;

    for offset in (0..parked.len()).step_by(WarpTile::<T, ROWS_AT_A_TIME>::ITEMS) {
        let mut part = WarpTile::<T, ROWS_AT_A_TIME>::load_shared(parked.range(offset..parked.len()));
        before = part.scan(operator, before, inclusive);
        part.store(output.range(0..input.len()), start + offset);
    }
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
