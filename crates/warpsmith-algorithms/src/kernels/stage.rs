//! A warp's stretch of items in shared memory, for items of any size.
//!
//! Main memory is read and written in whole lines, and each lane works on neighbouring items.

use bytemuck::Pod;
use warpsmith_collectives::tile::Pack;
use warpsmith_collectives::{Operator, block, warp};
use warpsmith_simt::warp::{SIZE, lane_id, lanes_below, shuffle_idx, sync_warp};
use warpsmith_simt::{Shared, SharedMemory, Slice, SliceMut};

use super::unrolled_to;

#[derive(Clone, Copy)]
pub struct Stage<T> {
    pub items: Shared<T>,
}

impl<T: Pod> Stage<T> {
    /// Odd, so that lanes read from different banks, and below 32, so that a word has a bit for each.
    pub const PER_LANE: usize = match 128 / size_of::<T>() {
        ..3 => 3,
        32.. => 31,
        items => (items - 1) | 1,
    };
    pub const ITEMS: usize = SIZE as usize * Self::PER_LANE;
    pub const BYTES: u32 = (Self::ITEMS * size_of::<T>()) as u32;
    const PACKS: usize = Self::BYTES as usize / size_of::<Pack<u32>>();

    #[inline(always)]
    pub fn new(memory: &mut SharedMemory) -> Self {
        Self { items: block::take_for_warp(memory, Self::ITEMS).wide() }
    }

    #[inline(always)]
    fn moves_in_packs(items: Slice<T>) -> bool {
        items.len() >= Self::ITEMS && items.address().is_multiple_of(size_of::<Pack<u32>>() as u64)
    }

    #[inline(always)]
    fn for_each_own_pack(mut visit: impl FnMut(usize)) {
        unrolled_to(Self::PACKS.div_ceil(SIZE as usize), |turn| {
            let pack = turn * SIZE as usize + lane_id() as usize;
            if pack < Self::PACKS {
                visit(pack);
            }
        });
    }

    /// Copies in the first items, as many as fit, and returns how many they are. The whole warp calls this.
    #[inline(always)]
    pub fn load(self, from: Slice<T>) -> usize {
        let len = from.len().min(Self::ITEMS);
        // SAFETY: each index is below the length, in packs or in items.
        unsafe {
            if Self::moves_in_packs(from) {
                Self::for_each_own_pack(|pack| self.items.cast::<Pack<u32>>().start_copy(pack, from.cast(), pack));
            } else {
                for_each_own(len, |index| self.items.start_copy(index, from, index));
            }
        }
        Shared::<T>::finish_copies();
        sync_warp();
        len
    }

    /// Copies out the first items, as many as fit.
    #[inline(always)]
    pub fn store(self, to: SliceMut<T>) {
        if Self::moves_in_packs(to.read_only()) {
            // SAFETY: there is room for every pack.
            Self::for_each_own_pack(|pack| unsafe {
                to.cast().store_unchecked(pack, self.items.cast::<Pack<u32>>().load(pack))
            });
        } else {
            for_each_own(to.len().min(Self::ITEMS), |index| to.store(index, self.items.load(index)));
        }
    }

    /// Shows this lane's neighbouring items among the first `len`: the number of each in the lane, and its index.
    #[inline(always)]
    pub fn for_each_in_lane(len: usize, mut visit: impl FnMut(usize, usize)) {
        let first = lane_id() as usize * Self::PER_LANE;
        if len == Self::ITEMS && size_of::<T>() <= 16 {
            unrolled_to(Self::PER_LANE, |place| visit(place, first + place));
        } else {
            (0..len.saturating_sub(first).min(Self::PER_LANE)).for_each(|place| visit(place, first + place));
        }
    }

    /// What `map` makes of this lane's items, combined.
    #[inline(always)]
    pub fn fold<U: Pod, O: Operator<U>>(self, len: usize, operator: O, map: impl Fn(T) -> U) -> U {
        let mut total = O::IDENTITY;
        Self::for_each_in_lane(len, |_, index| total = operator.combine(total, map(self.items.load(index))));
        total
    }

    /// What `map` makes of all of `items`, combined in their order. Warp `own` of `warps` takes its part of them.
    #[inline(always)]
    pub fn reduce_part<U: Pod, O: Operator<U>>(
        self,
        items: Slice<T>,
        own: usize,
        warps: usize,
        operator: O,
        map: impl Fn(T) -> U,
    ) -> U {
        let tiles = items.len().div_ceil(Self::ITEMS);
        let mut total = O::IDENTITY;
        for tile in own * tiles / warps..(own + 1) * tiles / warps {
            let len = self.load(items.skip(tile * Self::ITEMS));
            total = operator.combine(total, warp::reduce(operator, self.fold(len, operator, &map)));
            sync_warp();
        }
        total
    }

    /// Writes the marked items to the start of `to`. Lane `row` holds the marks for the items from `32 * row` on.
    #[inline(always)]
    pub fn store_marked(self, marks: u32, to: SliceMut<T>) {
        let mut written = 0;
        for row in 0..Self::PER_LANE as u32 {
            let marks = shuffle_idx(marks, row);
            if marks >> lane_id() & 1 == 1 {
                let item = self.items.load((row * SIZE + lane_id()) as usize);
                to.store((written + (marks & lanes_below()).count_ones()) as usize, item);
            }
            written += marks.count_ones();
        }
    }
}

/// Shares the indices below `len`, which is small, out among the lanes.
#[inline(always)]
fn for_each_own(len: usize, mut visit: impl FnMut(usize)) {
    let mut index = lane_id();
    while index < len as u32 {
        visit(index as usize);
        index += SIZE;
    }
}

/// The lowest `len` bits, or all.
#[inline(always)]
pub fn low_bits(len: usize) -> u32 {
    ((1u64 << len.min(32)) - 1) as u32
}

/// The 32 bits from bit `first` on, with zeros past the end.
#[inline(always)]
pub fn bits_from(words: Slice<u32>, first: usize) -> u32 {
    let word = |index| if index < words.len() { u64::from(words.load(index)) } else { 0 };
    ((word(first / 32 + 1) << 32 | word(first / 32)) >> (first % 32)) as u32
}
