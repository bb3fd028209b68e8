//! A stretch of items held in a warp's registers.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::warp::{SIZE, lane_id, shuffle_idx};
use warpsmith_simt::{Slice, SliceMut, unrolled};

use super::Pack;
use crate::{Operator, warp};

/// `ROWS` rows of 512 bytes, of which each lane holds 16. Every lane of a whole warp must make each call.
///
/// An item has 4, 8 or 16 bytes, and `ROWS` is at most 8.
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
        (row * SIZE as usize + lane_id() as usize) * Pack::<T>::ITEMS + place
    }

    /// Calls `step` with each row and place, as constants and in order.
    #[inline(always)]
    pub(super) fn for_each_place(mut step: impl FnMut(usize, usize)) {
        unrolled::<ROWS>(
            #[inline(always)]
            |row| {
                Pack::<T>::for_each_place(
                    #[inline(always)]
                    |place| step(row, place),
                )
            },
        );
    }

    #[inline(always)]
    fn moves_in_packs(items: Slice<T>) -> bool {
        items.len() >= Self::ITEMS && items.address().is_multiple_of(size_of::<Pack<T>>() as u64)
    }

    /// The items from `start` on, with `padding` past their end.
    #[inline(always)]
    pub fn load(items: Slice<T>, start: usize, padding: T) -> Self {
        let (items, mut rows) = (items.range(start.min(items.len())..items.len()), [Pack::zeroed(); ROWS]);
        if Self::moves_in_packs(items) {
            unrolled::<ROWS>(
                #[inline(always)]
                |row| rows[row] = items.cast().load(row * SIZE as usize + lane_id() as usize),
            );
        } else {
            let len = items.len().min(Self::ITEMS) as u32;
            Self::for_each_place(
                #[inline(always)]
                |row, place| {
                    let index = Self::index(row, place);
                    rows[row].items_mut()[place] = if (index as u32) < len { items.load(index) } else { padding };
                },
            );
        }
        Self { rows }
    }

    /// Writes as much of the tile as fits from `start` on.
    #[inline(always)]
    pub fn store(&self, items: SliceMut<T>, start: usize) {
        let items = items.range(start.min(items.len())..items.len());
        if Self::moves_in_packs(items.read_only()) {
            unrolled::<ROWS>(
                #[inline(always)]
                |row| items.cast().store(row * SIZE as usize + lane_id() as usize, self.rows[row]),
            );
        } else {
            let len = items.len().min(Self::ITEMS) as u32;
            Self::for_each_place(
                #[inline(always)]
                |row, place| {
                    if (Self::index(row, place) as u32) < len {
                        items.store(Self::index(row, place), self.rows[row].items()[place]);
                    }
                },
            );
        }
    }

    /// Replaces each item by what `change` makes of it.
    #[inline(always)]
    pub fn map(&mut self, change: impl Fn(T) -> T) {
        Self::for_each_place(
            #[inline(always)]
            |row, place| self.rows[row].items_mut()[place] = change(self.rows[row].items()[place]),
        );
    }

    /// Replaces each item by those before it in the tile, and itself if `inclusive`, combined. Returns the total.
    #[inline(always)]
    pub fn scan<O: Operator<T>>(&mut self, operator: O, inclusive: bool) -> T {
        let mut total = O::IDENTITY;
        unrolled::<ROWS>(
            #[inline(always)]
            |row| {
                let items = self.rows[row].items_mut();
                let own = (1..items.len()).fold(items[0], |sum, place| operator.combine(sum, items[place]));
                let lanes = warp::inclusive_scan(operator, own);
                let mut before = operator.combine(total, warp::from_lane_before(operator, lanes));
                total = operator.combine(total, shuffle_idx(lanes, SIZE - 1));
                for item in items {
                    let after = operator.combine(before, *item);
                    *item = if inclusive { after } else { before };
                    before = after;
                }
            },
        );
        total
    }
}
