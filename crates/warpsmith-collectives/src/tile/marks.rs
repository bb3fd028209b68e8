//! Marking some items of a tile, and ranking them: the core of select, partition and unique.

use bytemuck::Pod;
use warpsmith_simt::warp::{SIZE, lane_id, shuffle_idx, shuffle_xor};
use warpsmith_simt::{Caller, Slice, SliceMut, opaque, unrolled};

use super::{Pack, WarpTile};
use crate::{Sum, warp};

/// Which items of a [`WarpTile`] are marked.
#[derive(Clone, Copy, Debug)]
pub struct Marks {
    /// One for each item that this lane holds.
    bits: u32,
    /// A byte for each row: the marks of the lanes before this one, and of all lanes. A row has at most 128.
    before_lane: u64,
    in_row: u64,
}

impl Marks {
    #[inline(always)]
    fn byte(bytes: u64, row: usize) -> u32 {
        u32::from((bytes >> (8 * row)) as u8)
    }

    /// How many items of the whole tile are marked.
    #[inline(always)]
    pub fn count(self) -> u32 {
        (0..8).map(|row| Self::byte(self.in_row, row)).sum()
    }
}

impl<T: Pod, const ROWS: usize> WarpTile<T, ROWS> {
    /// Marks those of the first `len` items that pass `test`, which is given an index in the tile and the item.
    ///
    /// It is called for the items past `len` as well.
    #[inline(always)]
    #[track_caller]
    pub fn mark(&self, len: usize, test: impl FnMut(usize, T) -> bool) -> Marks {
        let _caller = Caller::cite();
        Self::rank(self.bits_where(len, test))
    }

    /// The same marks as a bit for each item of this lane, which are yet to be [ranked](Self::rank).
    #[doc(hidden)]
    #[inline(always)]
    pub fn bits_where(&self, len: usize, mut test: impl FnMut(usize, T) -> bool) -> u32 {
        let mut bits = 0;
        Self::for_each_place(|row, place| {
            let passes = test(Self::index(row, place), self.rows[row].items()[place]);
            // Left to itself, the compiler makes all the tests first and has no registers for their results.
            bits = opaque(bits | u32::from(passes) << Self::bit(row, place));
        });
        Self::within(bits, len)
    }

    /// Marks those of the first `len` items that start a run: that differ from the item before.
    ///
    /// `before_tile` is the item before the first, if there is one.
    #[inline(always)]
    #[track_caller]
    pub fn mark_run_starts(&self, len: usize, before_tile: Option<T>) -> Marks
    where
        T: PartialEq,
    {
        let _caller = Caller::cite();
        Self::rank(self.bits_of_run_starts(len, before_tile))
    }

    /// The same as bits.
    #[doc(hidden)]
    #[inline(always)]
    pub fn bits_of_run_starts(&self, len: usize, before_tile: Option<T>) -> u32
    where
        T: PartialEq,
    {
        let (mut bits, mut end_of_row_above) = (0, before_tile.unwrap_or(T::zeroed()));
        Self::for_each_place(|row, place| {
            let items = self.rows[row].items();
            let previous = if place == 0 {
                // The shuffle goes round, so the first lane gets what it needs for the next row.
                let left = shuffle_idx(items[items.len() - 1], lane_id() + SIZE - 1);
                let above = core::mem::replace(&mut end_of_row_above, left);
                if lane_id() == 0 { above } else { left }
            } else {
                items[place - 1]
            };
            bits = opaque(bits | u32::from(items[place] != previous) << Self::bit(row, place));
        });
        Self::within(bits | u32::from(before_tile.is_none() && lane_id() == 0), len)
    }

    /// The bits of those of the first `len` items whose bit is set in `words`, which starts with the tile.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn load_bits(words: Slice<u32>, len: usize) -> u32 {
        let _caller = Caller::cite();
        let own = lane_id() as usize;
        let (word, mut bits) = (if own < words.len() { words.load(own) } else { 0 }, 0);
        unrolled::<ROWS>(|row| {
            let first = Self::index(row, 0) as u32;
            bits |=
                (shuffle_idx(word, first / 32) >> (first % 32) & ((1 << Pack::<T>::ITEMS) - 1)) << Self::bit(row, 0);
        });
        Self::within(bits, len)
    }

    /// Writes a bit for each of the first `len` items, in whole words.
    #[doc(hidden)]
    #[inline(always)]
    #[track_caller]
    pub fn store_bits(bits: u32, words: SliceMut<u32>, len: usize) {
        let _caller = Caller::cite();
        unrolled::<ROWS>(|row| {
            let first = Self::index(row, 0);
            let mut word = (bits >> Self::bit(row, 0) & ((1 << Pack::<T>::ITEMS) - 1)) << (first % 32);
            for step in 0..(32 / Pack::<T>::ITEMS).ilog2() {
                word |= shuffle_xor(word, 1 << step);
            }
            if first.is_multiple_of(32) && (first as u32) < len.min(Self::ITEMS) as u32 {
                words.store(first / 32, word);
            }
        });
    }

    /// Marks the other items instead, any padding among them.
    #[inline(always)]
    #[track_caller]
    pub fn invert(&self, marks: Marks) -> Marks {
        let _caller = Caller::cite();
        let in_each_row =
            |lanes: u32| u64::from(lanes) * Pack::<T>::ITEMS as u64 * ((u64::MAX / 0xFF) >> (8 * (8 - ROWS)));
        // The shuffle hides the bits from the compiler, which would otherwise keep each in a register for later.
        Marks {
            bits: shuffle_idx(!marks.bits, lane_id()),
            before_lane: in_each_row(lane_id()) - marks.before_lane,
            in_row: in_each_row(SIZE) - marks.in_row,
        }
    }

    /// Shows this lane's marked items: the index in the tile, the item, and how many marked items come before it.
    #[inline(always)]
    pub fn for_each_marked(&self, marks: Marks, mut visit: impl FnMut(usize, T, u32)) {
        let (mut before_row, mut rank) = (0, 0);
        Self::for_each_place(|row, place| {
            if place == 0 {
                rank = before_row + Marks::byte(marks.before_lane, row);
                before_row += Marks::byte(marks.in_row, row);
            }
            if marks.bits & 1 << Self::bit(row, place) != 0 {
                visit(Self::index(row, place), self.rows[row].items()[place], rank);
                rank += 1;
            }
        });
    }

    #[inline(always)]
    fn bit(row: usize, place: usize) -> usize {
        const { assert!(ROWS <= 8) };
        assert!(Pack::<T>::ITEMS <= 4, "an item has at least 4 bytes");
        row * Pack::<T>::ITEMS + place
    }

    #[inline(always)]
    fn within(mut bits: u32, len: usize) -> u32 {
        let (row_items, own_items) = (Self::ITEMS / ROWS, Pack::<T>::ITEMS);
        if len < Self::ITEMS {
            let in_last_row = (len % row_items).saturating_sub(Self::index(0, 0)).min(own_items);
            bits &= ((1u64 << Self::bit(len / row_items, in_last_row)) - 1) as u32;
        }
        bits
    }

    /// The marks for each lane's `bits`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn rank(bits: u32) -> Marks {
        let in_row = |row| (bits >> Self::bit(row, 0) & ((1 << Pack::<T>::ITEMS) - 1)).count_ones();
        let own: u64 = (0..ROWS).map(|row| u64::from(in_row(row)) << (8 * row)).sum();
        let (lanes, in_row) = if ROWS <= 4 {
            let lanes = warp::inclusive_scan(Sum, own as u32);
            (lanes.into(), shuffle_idx(lanes, SIZE - 1).into())
        } else {
            let lanes = warp::inclusive_scan(Sum, own);
            (lanes, shuffle_idx(lanes, SIZE - 1))
        };
        Marks { bits, before_lane: lanes - own, in_row }
    }
}
