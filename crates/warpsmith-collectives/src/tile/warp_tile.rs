//! A stretch of items held in a warp's registers.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::warp::{SIZE, lane_id, shuffle_idx, sync_warp};
use warpsmith_simt::{Caller, Shared, Slice, SliceMut, opaque, unrolled};

use super::Pack;
use crate::{Operator, warp};

/// `ROWS` rows of 512 bytes, of which each lane holds 16. Every lane of a whole warp must make each call.
///
/// An item has 4, 8 or 16 bytes, and a tile that is marked has at most 8 rows.
#[derive(Clone, Copy, Debug)]
pub struct WarpTile<T, const ROWS: usize> {
    pub(super) rows: [Pack<T>; ROWS],
}

impl<T: Pod, const ROWS: usize> WarpTile<T, ROWS> {
    /// The number of items in the tile.
    pub const ITEMS: usize = ROWS * SIZE as usize * Pack::<T>::ITEMS;

    /// The index in the tile of what this lane holds at `place` in `row`.
    #[inline(always)]
    pub(super) fn index(row: usize, place: usize) -> usize {
        lane_id() as usize * Pack::<T>::ITEMS + Self::offset(row, place)
    }

    /// Calls `step` with each row and place, as constants and in order.
    #[inline(always)]
    pub(super) fn for_each_place(mut step: impl FnMut(usize, usize)) {
        unrolled::<ROWS>(|row| Pack::<T>::for_each_place(|place| step(row, place)));
    }

    /// Where this lane's item is, counted from its first.
    #[inline(always)]
    fn offset(row: usize, place: usize) -> usize {
        row * SIZE as usize * Pack::<T>::ITEMS + place
    }

    #[inline(always)]
    fn moves_in_packs(items: Slice<T>) -> bool {
        // A tile of items that do not fill a pack has more bytes than they have.
        Pack::<T>::FITS && items.len() >= Self::ITEMS && items.address().is_multiple_of(size_of::<Pack<T>>() as u64)
    }

    /// The items from `start` on, with `padding` past their end.
    #[inline(always)]
    #[track_caller]
    pub fn load(items: Slice<T>, start: usize, padding: T) -> Self {
        let _caller = Caller::cite();
        let (own, mut rows) = (items.skip(start + Self::index(0, 0)), [Pack::zeroed(); ROWS]);
        if Self::moves_in_packs(items.skip(start)) {
            unrolled::<ROWS>(|row| {
                // SAFETY: there is a whole tile from `start` on.
                rows[row] = unsafe { own.cast().load_unchecked(row * SIZE as usize) }
            });
        } else {
            let len = own.len().min(Self::ITEMS) as u32;
            Self::for_each_place(|row, place| {
                let offset = Self::offset(row, place);
                // SAFETY: the offset is below the length.
                let item = if (offset as u32) < len { unsafe { own.load_unchecked(offset) } } else { padding };
                rows[row].items_mut()[place] = item;
            });
        }
        Self { rows }
    }

    /// Writes as much of the tile as fits from `start` on.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, items: SliceMut<T>, start: usize) {
        let _caller = Caller::cite();
        let own = items.skip(start + Self::index(0, 0));
        if Self::moves_in_packs(items.read_only().skip(start)) {
            unrolled::<ROWS>(|row| {
                // SAFETY: there is a whole tile from `start` on.
                unsafe { own.cast().store_unchecked(row * SIZE as usize, self.rows[row]) }
            });
        } else {
            let len = own.len().min(Self::ITEMS) as u32;
            Self::for_each_place(|row, place| {
                if (Self::offset(row, place) as u32) < len {
                    // SAFETY: the offset is below the length.
                    unsafe { own.store_unchecked(Self::offset(row, place), self.rows[row].items()[place]) };
                }
            });
        }
    }

    /// As [`load`](Self::load) and then [`store_shared`](Self::store_shared), but the items pass through no register. So more
    /// blocks fit on a multiprocessor, and more of them are in flight.
    #[inline(always)]
    #[track_caller]
    pub fn park(items: Slice<T>, start: usize, padding: T, to: Shared<T>) {
        let (_caller, items, lane) = (Caller::cite(), items.skip(start), lane_id() as usize);
        if Self::moves_in_packs(items) {
            let (own, packs) = (items.skip(Self::index(0, 0)).cast::<Pack<T>>(), to.cast());
            // SAFETY: there is a whole tile.
            unrolled::<ROWS>(|row| unsafe { packs.start_copy(row * SIZE as usize + lane, own, row * SIZE as usize) });
        } else {
            for index in (lane..opaque(Self::ITEMS as u32) as usize).step_by(SIZE as usize) {
                match index < items.len() {
                    // SAFETY: the index is below the length.
                    true => unsafe { to.start_copy(index, items, index) },
                    false => to.store(index, padding),
                }
            }
        }
        Shared::<T>::finish_copies();
        sync_warp();
    }

    /// The first items of `items`, which starts at a multiple of 16 bytes.
    #[inline(always)]
    #[track_caller]
    pub fn load_shared(items: Shared<T>) -> Self {
        let _caller = Caller::cite();
        Self { rows: core::array::from_fn(|row| items.cast().load(row * SIZE as usize + lane_id() as usize)) }
    }

    /// Writes the tile to the start of `items`. Each lane writes what [`load_shared`](Self::load_shared) has it read.
    #[inline(always)]
    #[track_caller]
    pub fn store_shared(&self, items: Shared<T>) {
        let _caller = Caller::cite();
        unrolled::<ROWS>(|row| items.cast().store(row * SIZE as usize + lane_id() as usize, self.rows[row]));
    }

    /// All items combined, in an order of its own: the operator must be commutative.
    #[inline(always)]
    #[track_caller]
    pub fn reduce<O: Operator<T>>(&self, operator: O) -> T {
        let _caller = Caller::cite();
        let mut columns = self.rows[0];
        Self::for_each_place(|row, place| {
            if row > 0 {
                columns.items_mut()[place] = operator.combine(columns.items()[place], self.rows[row].items()[place]);
            }
        });
        warp::reduce(operator, Self::fold(operator, columns))
    }

    /// All items combined, in their order.
    #[inline(always)]
    #[track_caller]
    pub fn reduce_in_order<O: Operator<T>>(&self, operator: O) -> T {
        let _caller = Caller::cite();
        let mut total = O::IDENTITY;
        unrolled::<ROWS>(|row| {
            total = operator.combine(total, warp::reduce(operator, Self::fold(operator, self.rows[row])))
        });
        total
    }

    #[inline(always)]
    fn fold(operator: impl Operator<T>, pack: Pack<T>) -> T {
        (1..Pack::<T>::ITEMS).fold(pack.items()[0], |sum, place| operator.combine(sum, pack.items()[place]))
    }

    /// Replaces each item by `before_tile`, the items before it, and itself if `inclusive`, combined.
    ///
    /// Returns `before_tile` and the whole tile, combined.
    #[inline(always)]
    #[track_caller]
    pub fn scan<O: Operator<T>>(&mut self, operator: O, before_tile: T, inclusive: bool) -> T {
        let _caller = Caller::cite();
        let mut before_row = O::IDENTITY;
        unrolled::<ROWS>(|row| {
            let lanes = warp::inclusive_scan(operator, Self::fold(operator, self.rows[row]));
            let mut before = operator.combine(before_row, warp::from_lane_before(operator, lanes));
            before_row = operator.combine(before_row, shuffle_idx(lanes, SIZE - 1));
            for item in self.rows[row].items_mut() {
                // `before_tile` comes in last, so that small floats add up before they meet a large one.
                let after = operator.combine(before, *item);
                *item = operator.combine(before_tile, if inclusive { after } else { before });
                before = after;
            }
        });
        operator.combine(before_tile, before_row)
    }
}
