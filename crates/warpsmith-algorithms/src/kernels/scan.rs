//! Scans in one pass, a tile to a block.

use bytemuck::Pod;
use warpsmith_collectives::tile::{self, WarpTile};
use warpsmith_collectives::{LookBack, Operator, block, warp};
use warpsmith_simt::warp::{SIZE, shuffle_idx, shuffle_up, sync_warp};
use warpsmith_simt::{Chip, Generic, Signals, Slice, SliceMut, argument, opaque};

use super::stage::Stage;
use super::{fewer_if_large, fewer_threads_if_large, is_packed, posted, shared_memory};

/// The more items wait out the look-back, the busier main memory stays. So a warp parks many rows in shared memory, and has only a
/// few in its registers at a time.
type Tile<T> = WarpTile<T, 10>;
type Part<T> = WarpTile<T, 2>;

argument! {
    /// The launch has an item's slots for each block. `output` may be the very same items as `input`.
    pub struct Whole<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub output: SliceMut<'a, T>,
        pub inclusive: u32,
        /// How many items ahead of its own a warp prefetches.
        pub ahead: usize,
        pub signals: Signals<'a>,
    }
}

/// The items that each warp scans.
pub const fn warp_items<T: Pod>() -> usize {
    if is_packed::<T>() { Tile::<T>::ITEMS } else { Stage::<T>::ITEMS }
}

impl<T: Pod, O: Operator<T>> Generic<O> for Whole<'_, T> {
    const MAX_THREADS: u32 = fewer_threads_if_large::<T>(448);
    const MIN_BLOCKS: u32 = if is_packed::<T>() && size_of::<T>() <= 8 {
        Chip::Hopper.blocks_before_and_from(2, 3)
    } else {
        fewer_if_large::<T>(2)
    };

    fn shared_bytes(warps: u32) -> u32 {
        LookBack::BYTES + block::Scan::<T>::BYTES + warps * (warp_items::<T>() * size_of::<T>()) as u32
    }

    #[inline(always)]
    fn run(self, operator: O) {
        let (input, inclusive, mut memory) = (tile::take(self.input, self.limit), self.inclusive != 0, shared_memory());
        let output = self.output.range(0..input.len());
        let (tiles, scan) = (LookBack::claim(self.signals, &mut memory), block::Scan::new(&mut memory));
        let Some(start) = tiles.warp_start(warp_items::<T>(), input.len()) else { return };
        let before_warp = |total| scan.of_warps(operator, total, |total| posted::prefix(tiles, operator, total)).before;

        if const { is_packed::<T>() } {
            let parked = block::take_for_warp(&mut memory, warp_items::<T>());
            tile::prefetch(input, start + self.ahead, warp_items::<T>());
            Tile::park(input, start, O::IDENTITY, parked);
            // Hidden, or the loops are unrolled.
            let offsets = || (0..opaque(parked.len() as u32) as usize).step_by(Part::<T>::ITEMS);
            let part_at = |offset: usize| Part::<T>::load_shared(parked.range(offset..parked.len()));
            let total_of =
                |part: Part<T>| if O::COMMUTES { part.reduce(operator) } else { part.reduce_in_order(operator) };
            let mut before = before_warp(
                offsets().fold(O::IDENTITY, |total, offset| operator.combine(total, total_of(part_at(offset)))),
            );
            for offset in offsets() {
                let mut part = part_at(offset);
                before = part.scan(operator, before, inclusive);
                part.store(output, start + offset);
            }
            return;
        }

        let stage = Stage::new(&mut memory);
        tile::prefetch(input, start + self.ahead, warp_items::<T>());
        let len = stage.load(input.skip(start));
        let (before_lane, total) = scan_lanes(operator, stage.fold(len, operator, |item| item));
        let mut before = operator.combine(before_warp(total), before_lane);
        Stage::<T>::for_each_in_lane(len, |_, index| {
            let after = operator.combine(before, stage.items.load(index));
            stage.items.store(index, if inclusive { after } else { before });
            before = after;
        });
        sync_warp();
        stage.store(output.skip(start));
    }
}

/// The values of the lanes before this one, and of all lanes, combined.
#[inline(always)]
pub(super) fn scan_lanes<T: Pod, O: Operator<T>>(operator: O, own: T) -> (T, T) {
    let inclusive = warp::inclusive_scan(operator, own);
    let earlier = shuffle_up(inclusive, 1);
    (if warpsmith_simt::warp::lane_id() == 0 { O::IDENTITY } else { earlier }, shuffle_idx(inclusive, SIZE - 1))
}
