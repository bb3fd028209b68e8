//! Merges and merge sorts, by the merge path.
//!
//! A sort puts each tile in order, and then merges runs of twice the length in each pass. With segments, only the one
//! that lies across the middle of two runs has anything to merge.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::block::Conveyor;
use warpsmith_collectives::tile::take;
use warpsmith_simt::{Chip, Generic, Shared, SharedMemory, Slice, SliceMut, argument, thread, unrolled, warp};

use super::map::partition_point;
use super::segmented::Offsets;
use super::stage::{bits_from, low_bits};
use super::{fewer_if_large, shared_memory, unrolled_to};
use crate::Function;

pub const THREADS: u32 = 256;
/// At each level of a tile's sort, a run belongs to twice as many threads.
const LEVELS: u32 = THREADS.ilog2();
const MOST_PER_THREAD: usize = 17;
/// From Hopper on, a block has the copy engine bring a piece so much later than its own into the cache.
const PIECES_AHEAD: u32 = 256;

/// Odd, so that neighbouring threads write to different banks.
const fn per_thread<T>() -> usize {
    match size_of::<T>() {
        ..=4 => MOST_PER_THREAD,
        5..=8 => 11,
        9..=16 => 7,
        17..=32 => 3,
        _ => 1,
    }
}

pub const fn tile_items<T>() -> usize {
    THREADS as usize * per_thread::<T>()
}

/// From one tile's start to the next one's. With segments a tile has room to finish a short one that crosses its end.
pub const fn tile_step<T>(has_segments: bool) -> usize {
    tile_items::<T>() - if has_segments { u32::BITS as usize } else { 0 }
}

pub const LEAST_STEP: usize = tile_step::<[u8; 64]>(true);

/// If the segment across `border` is short on both sides, how far past it the next one starts.
#[inline(always)]
fn overhang(heads: Slice<u32>, border: usize) -> Option<usize> {
    let word = border / 32;
    let (before, after) =
        if word > 0 && word < heads.len() { (heads.load(word - 1), heads.load(word)) } else { (0, 0) };
    (before != 0 && after != 0).then(|| after.trailing_zeros() as usize)
}

/// A thread's neighbouring items.
type Own<T> = [T; MOST_PER_THREAD];

#[inline(always)]
fn for_each_place<T>(visit: impl FnMut(usize)) {
    unrolled_to(per_thread::<T>(), visit);
}

/// What one tile of the output is merged from.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Piece {
    left: u64,
    right: u64,
    to: u64,
    left_len: u32,
    len: u32,
}

/// How many of the first `count` items of a merge come from the left. Equal items come from there first.
#[inline(always)]
fn from_left(count: usize, left_len: usize, right_len: usize, right_is_less: impl Fn(usize, usize) -> bool) -> usize {
    let (mut low, mut high) = (count.saturating_sub(right_len), count.min(left_len));
    // Each step waits for main memory, so it looks at three places. It rounds them, so that neighbouring searches share lines.
    while low < high {
        let (from, span) = (low, high - low);
        let rounded = |index: usize| index & usize::MAX << (span / 32).max(1).ilog2();
        let places =
            [1, 2, 3].map(|quarter| rounded(from + span * quarter / 4)).map(|left| (left, rounded(count - 1 - left)));
        let answers = places.map(|(left, right)| right_is_less(right, left));
        unrolled::<3>(|place| match (answers[place], places[place]) {
            (true, (_, right)) => high = high.min(count - 1 - right),
            (false, (left, _)) => low = low.max(left + 1),
        });
    }
    low
}

/// A tile has room for these items more, so that both sides may be skewed and a merge may look past the end.
const SLACK: usize = 12;

/// A block's tile in shared memory.
#[derive(Clone, Copy)]
struct Tile<T>(Shared<T>);

impl<T: Pod> Tile<T> {
    const BYTES: u32 = SharedMemory::bytes::<T>(tile_items::<T>() + SLACK) as u32;

    #[inline(always)]
    fn new(memory: &mut SharedMemory) -> Self {
        Self(memory.take(tile_items::<T>() + SLACK).wide())
    }

    #[inline(always)]
    fn first_own() -> u32 {
        thread::thread_idx_x() * per_thread::<T>() as u32
    }

    /// Shares `items` out among the block, as items or as their words. Each thread is shown its index, and each of its
    /// offsets from there, as a constant.
    #[inline(always)]
    fn for_each_turn<P: Pod>(items: Slice<P>, mut visit: impl FnMut(usize, usize)) {
        let (own, turns) = (thread::thread_idx_x() as usize, per_thread::<T>() * size_of::<T>() / size_of::<P>());
        let len = items.skip(own).len().min(turns * THREADS as usize) as u32;
        unrolled_to(turns, |turn| {
            if turn as u32 * THREADS < len {
                visit(own, turn * THREADS as usize)
            }
        });
    }

    /// Items that are not aligned to their size move to and from main memory as words, if they are made of words.
    const MOVES_AS_WORDS: bool = align_of::<T>() >= 4 && (align_of::<T>() < size_of::<T>() || size_of::<T>() > 16);

    #[inline(always)]
    fn skip(self, items: usize) -> Self {
        Self(self.0.range(items..tile_items::<T>() + SLACK))
    }

    /// Copies in two stretches of items, one behind the other. It is a barrier.
    #[inline(always)]
    fn load(self, left: Slice<T>, right: Slice<T>) {
        if Self::MOVES_AS_WORDS {
            Self::start_copies::<u32>(self.0.cast(), left.cast(), right.cast());
        } else {
            Self::start_copies(self.0, left, right);
        }
        Shared::<T>::finish_copies();
        thread::sync_threads();
    }

    #[inline(always)]
    fn start_copies<P: Pod>(to: Shared<P>, left: Slice<P>, right: Slice<P>) {
        let side = |first, from: Slice<P>| {
            // SAFETY: each index is below the length.
            Self::for_each_turn(from, |own, offset| unsafe {
                to.start_copy(first + own + offset, from.skip(own), offset)
            })
        };
        side(0, left);
        side(left.len(), right);
    }

    /// Replaces the tile by each thread's items, between barriers.
    #[inline(always)]
    fn put(self, own: &Own<T>) {
        thread::sync_threads();
        for_each_place::<T>(|place| self.0.store(Self::first_own() as usize + place, own[place]));
        thread::sync_threads();
    }

    #[inline(always)]
    fn store(self, to: SliceMut<T>) {
        if Self::MOVES_AS_WORDS { Self::copy_out::<u32>(self.0.cast(), to.cast()) } else { Self::copy_out(self.0, to) }
    }

    #[inline(always)]
    fn copy_out<P: Pod>(from: Shared<P>, to: SliceMut<P>) {
        // SAFETY: each index is below the length.
        Self::for_each_turn(to.read_only(), |own, offset| unsafe {
            to.skip(own).store_unchecked(offset, from.load(own + offset))
        });
    }

    /// Merges `whole.start..middle` with `middle..whole.end`, and shows `put` what then falls on this thread's places. Each side
    /// lies its `shift` further on in the tile. Neither is empty, unless both are. With `IS_LONG`, few threads are near the end of a side.
    #[inline(always)]
    fn merge<const IS_LONG: bool>(
        self,
        whole: Range<u32>,
        middle: u32,
        shift: [u32; 2],
        less: impl Function<(T, T), Output = bool>,
        mut put: impl FnMut(usize, T),
    ) {
        let (first, item) = (Self::first_own(), |index: u32| self.0.load(index as usize));
        let places = whole.start.saturating_sub(first)..whole.end.saturating_sub(first).min(per_thread::<T>() as u32);
        if places.is_empty() {
            return;
        }
        let count = first + places.start - whole.start;
        let (mut low, mut high) = (count.saturating_sub(whole.end - middle), count.min(middle - whole.start));
        let (lefts, rights) = (whole.start + shift[0]..middle + shift[0], middle + shift[1]..whole.end + shift[1]);
        while low < high {
            let taken = (low + high) / 2;
            let is_enough = less.call((item(rights.start + count - 1 - taken), item(lefts.start + taken)));
            (low, high) = if is_enough { (low, taken) } else { (taken + 1, high) };
        }

        let (mut left, mut right) = (lefts.start + low, rights.start + count - low);
        // A side that has run out shows its last item again, so the comparison needs no branch and sees no junk.
        let (last_left, last_right) = (lefts.end - 1, rights.end - 1);
        let (mut left_item, mut right_item) = (item(left.min(last_left)), item(right.min(last_right)));
        if IS_LONG
            && places.len() == per_thread::<T>()
            && (lefts.end - left).min(rights.end - right) >= per_thread::<T>() as u32
        {
            // Neither side runs out, and the two indices have a sum that is known.
            let sum = left + right + 1;
            return for_each_place::<T>(|place| {
                let is_right = less.call((right_item, left_item));
                put(place, if is_right { right_item } else { left_item });
                left += u32::from(!is_right);
                let loaded = item(if is_right { sum + place as u32 - left } else { left });
                (left_item, right_item) = if is_right { (left_item, loaded) } else { (loaded, right_item) };
            });
        }
        let own = low_bits(places.end as usize) & !low_bits(places.start as usize);
        for_each_place::<T>(|place| {
            let is_right = (right <= last_right) & ((left > last_left) | less.call((right_item, left_item)));
            let is_own = own & 1 << place != 0;
            if is_own {
                put(place, if is_right { right_item } else { left_item });
            }
            (left, right) = (left + u32::from(is_own & !is_right), right + u32::from(is_own & is_right));
            let loaded = item(if is_right { right.min(last_right) } else { left.min(last_left) });
            (left_item, right_item) = if is_right { (left_item, loaded) } else { (loaded, right_item) };
        });
    }
}

argument! {
    /// The launch has a block for each tile.
    pub struct SortTiles<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        /// A bit for each item that starts a segment, or nothing.
        pub heads: Slice<'a, u32>,
        pub output: SliceMut<'a, T>,
    }
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for SortTiles<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = if size_of::<T>() == 4 { 4 } else { fewer_if_large::<T>(3) };

    fn shared_bytes(_: u32) -> u32 {
        Tile::<T>::BYTES + 2 * SharedMemory::bytes::<u32>(1) as u32
    }

    #[inline(always)]
    fn run(self, less: F) {
        let mut memory = shared_memory();
        let (tile, top_level, kept_taken) = (Tile::<T>::new(&mut memory), memory.take::<u32>(1), memory.take::<u32>(1));
        let step = tile_step::<T>(!self.heads.is_empty());
        let (start, first) = (thread::block_idx_x() as usize * step, Tile::<T>::first_own());
        if first == 0 {
            top_level.store(0, if self.heads.is_empty() { LEVELS } else { 0 });
        }
        let input = take(self.input, self.limit).skip(start);
        let taken = overhang(self.heads, start).unwrap_or(0);
        let len = input.len().min(step + overhang(self.heads, start + step).unwrap_or(0));
        if len <= taken {
            return;
        }
        if first == 0 {
            // There is no register to spare for it.
            kept_taken.store(0, taken as u32);
        }
        tile.skip(taken).load(input.range(taken..len), Slice::default());

        // Each thread sorts its own by swapping neighbours, which is stable. The comparison sees them all, so that it needs no
        // branch, and a place that has no item gets a copy of one.
        let mut own = [T::zeroed(); MOST_PER_THREAD];
        for_each_place::<T>(|place| {
            own[place] = tile.0.load((first + place as u32).max(taken as u32).min(len as u32 - 1) as usize)
        });
        let follows = !bits_from(self.heads, start + first as usize)
            & low_bits(len.saturating_sub(first as usize))
            & !low_bits(taken.saturating_sub(first as usize));
        if !self.heads.is_empty() {
            let level = level_with_heads(!follows & low_bits(per_thread::<T>()) != 0);
            if warp::lane_id() == 0 {
                top_level.atomic_max(0, level);
            }
        }
        for _ in 0..per_thread::<T>().div_ceil(2) {
            unrolled::<2>(|parity| {
                for_each_place::<T>(|place| {
                    if place > 0 && place % 2 == parity {
                        let (earlier, later) = (own[place - 1], own[place]);
                        let is_swapped = (follows & 1 << place != 0) & less.call((later, earlier));
                        own[place - 1] = if is_swapped { later } else { earlier };
                        own[place] = if is_swapped { earlier } else { later };
                    }
                });
            });
        }

        // Once each run has a head, no segment crosses more than one end of a run. So one more round, which pairs each run
        // with its other neighbour, stands for all the levels above.
        tile.put(&own);
        let top_level = top_level.load(0);
        for round in 0..LEVELS.min(top_level + 2) {
            let (level, is_shifted) = (round.min(top_level), u32::from(round > top_level));
            let (run, own_run) = ((per_thread::<T>() as u32) << level, thread::thread_idx_x() >> level);
            let middle = (((own_run + is_shifted) | 1) - is_shifted) * run;
            let (low, high) = (middle.saturating_sub(run).max(kept_taken.load(0)), (middle + run).min(len as u32));
            if low < middle && middle < high {
                tile.merge::<false>(
                    segment_around(self.heads, start, low..high, middle),
                    middle,
                    [0; 2],
                    less,
                    |place, item| own[place] = item,
                );
            }
            tile.put(&own);
        }
        let taken = kept_taken.load(0) as usize;
        tile.skip(taken).store(self.output.skip(start).range(taken..len));
    }
}

/// The least level at which each of the warp's runs has a thread with a head, or [`LEVELS`].
#[inline(always)]
fn level_with_heads(has_head: bool) -> u32 {
    let with_heads = warp::ballot(has_head);
    let own_run = |level: u32| with_heads >> (warp::lane_id() >> level << level) & low_bits(1 << level);
    (0..=warp::SIZE.ilog2()).find(|&level| warp::all(own_run(level) != 0)).unwrap_or(LEVELS)
}

/// The part of `whole` that lies in one segment with the item at `middle`. All three count from the item `start`.
#[inline(always)]
fn segment_around(heads: Slice<u32>, start: usize, whole: Range<u32>, middle: u32) -> Range<u32> {
    if heads.is_empty() {
        return whole;
    }
    // A tile starts at a whole word.
    let word = |index: u32| heads.load(start / 32 + index as usize);
    let up_to_middle = low_bits(middle as usize % 32 + 1);
    let (mut index, mut bits) = (middle / 32, word(middle / 32) & up_to_middle);
    while bits == 0 && index > whole.start / 32 {
        (index, bits) = (index - 1, word(index - 1));
    }
    let first = bits.checked_ilog2().map_or(0, |bit| index * 32 + bit);
    (index, bits) = (middle / 32, word(middle / 32) & !up_to_middle);
    while bits == 0 && (index + 1) * 32 < whole.end {
        (index, bits) = (index + 1, word(index + 1));
    }
    // With a head at the middle there is nothing to merge.
    if first == middle {
        middle..middle
    } else {
        whole.start.max(first)..whole.end.min(index * 32 + bits.trailing_zeros())
    }
}

argument! {
    /// The launch has two threads for each piece, which find its two ends.
    pub struct Split<'a, T> {
        pub left: Slice<'a, T>,
        pub left_limit: Slice<'a, u64>,
        pub right: Slice<'a, T>,
        pub right_limit: Slice<'a, u64>,
        /// In a sort both sides are the same items, in runs of this length. It is 0 for one merge.
        pub run: usize,
        pub offsets: Offsets<'a>,
        pub heads: Slice<'a, u32>,
        /// With segments, no segment is longer than both this and [`LEAST_STEP`].
        pub longest: Slice<'a, u64>,
        pub pieces: SliceMut<'a, Piece>,
        /// With segments, the pieces that are not empty are listed in any order, and counted here. Otherwise it is empty.
        pub count: SliceMut<'a, u64>,
    }
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for Split<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(4);

    #[inline(always)]
    fn run(self, less: F) {
        let (left, right) = (take(self.left, self.left_limit), take(self.right, self.right_limit));
        let (tile, is_end) = (thread::index_1d() / 2, thread::index_1d() % 2);
        let step = tile_step::<T>(!self.heads.is_empty());
        // Once runs are as long as any segment, one pass that pairs each with its other neighbour stands for all others.
        let longest = if self.longest.is_empty() { usize::MAX } else { step.max(self.longest.load(0) as usize) };
        if self.run / 4 >= longest {
            return;
        }
        let (lefts, rights) = match self.run {
            0 => (0..left.len(), 0..right.len()),
            run => {
                let (run, shift) = if run / 2 >= longest { (run / 2, run / 2) } else { (run, 0) };
                let middle = (tile * step + shift) / (2 * run) * (2 * run) + run - shift;
                let [low, middle, high] =
                    [middle.saturating_sub(run), middle, middle + run].map(|at| at.min(left.len()));
                let segment =
                    if overhang(self.heads, middle).is_some() { middle..middle } else { self.segment_at(middle) };
                (low.max(segment.start).min(middle)..middle, middle..high.min(segment.end).max(middle))
            }
        };
        let is_idle = !self.count.is_empty() && (lefts.is_empty() || rights.is_empty());
        let total = if is_idle { 0 } else { lefts.len() + rights.len() };
        let count = ((tile + is_end) * step).saturating_sub(lefts.start).min(total);
        let other_count = warp::shuffle_xor(count, 1);
        let taken = match count == other_count {
            true => 0,
            false => {
                let (left, right) = (left.range(lefts.clone()), right.range(rights.clone()));
                from_left(count, left.len(), right.len(), |in_right, in_left| {
                    // SAFETY: it asks only for indices below the two lengths. A check would keep the loads apart.
                    less.call(unsafe { (right.load_unchecked(in_right), left.load_unchecked(in_left)) })
                })
            }
        };
        let taken_at_end = warp::shuffle_xor(taken, 1);
        if is_end == 0 && tile < self.pieces.len() && (self.count.is_empty() || count < other_count) {
            // With a comparison that is no order, the two ends may cross.
            let len = other_count - count;
            let left_len = taken_at_end
                .saturating_sub(taken)
                .min(len)
                .max(len.saturating_sub(rights.len().saturating_sub(count - taken)));
            let (left, right, to) =
                (lefts.start + taken, rights.start + if len == 0 { 0 } else { count - taken }, lefts.start + count);
            let place = if self.count.is_empty() { tile } else { self.count.atomic_add(0, 1) as usize };
            self.pieces.store(
                place,
                Piece {
                    left: left as u64,
                    right: right as u64,
                    to: to as u64,
                    left_len: left_len as u32,
                    len: len as u32,
                },
            );
        }
    }
}

impl<T> Split<'_, T> {
    #[inline(always)]
    fn segment_at(self, item: usize) -> Range<usize> {
        let next = partition_point(self.offsets.count(), |index| self.offsets.get(index) <= item);
        let start = next.checked_sub(1).map_or(0, |index| self.offsets.get(index));
        start..if next < self.offsets.count() { self.offsets.get(next) } else { usize::MAX }
    }
}

argument! {
    /// The blocks share out the pieces.
    pub struct MergeTiles<'a, T> {
        pub left: Slice<'a, T>,
        pub right: Slice<'a, T>,
        pub pieces: Slice<'a, Piece>,
        pub limit: Slice<'a, u64>,
        /// Not zero to copy each piece from its place in `left`, where an earlier launch has put it, and merge nothing.
        pub copies_back: u32,
        pub output: SliceMut<'a, T>,
    }
}

impl<T> MergeTiles<'_, T> {
    /// A thread has many small items. With a second tile they need not wait in registers, which leaves room for more blocks.
    const HAS_TWO_TILES: bool = size_of::<T>() <= 4;
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for MergeTiles<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 =
        if Self::HAS_TWO_TILES { Chip::Hopper.blocks_before_and_from(4, 6) } else { fewer_if_large::<T>(3) };

    fn shared_bytes(_: u32) -> u32 {
        (1 + u32::from(Self::HAS_TWO_TILES)) * Tile::<T>::BYTES + Conveyor::BYTES
    }

    #[inline(always)]
    fn run(self, less: F) {
        let (mut memory, mut index) = (shared_memory(), thread::block_idx_x());
        let tile = Tile::<T>::new(&mut memory);
        let merged = if Self::HAS_TWO_TILES { Tile::new(&mut memory) } else { tile };
        let mut conveyor =
            (Conveyor::takes::<T>() && Chip::current() >= Chip::Hopper).then(|| Conveyor::new(&mut memory));
        // Indices of 32 bits save registers. There are no more pieces than a grid has blocks.
        let count = take(self.pieces, self.limit).len() as u32;
        while index < count {
            let mut piece = self.pieces.load(index as usize);
            let later = index + PIECES_AHEAD;
            if conveyor.is_some() && thread::thread_idx_x() == warp::SIZE && later < count && self.copies_back == 0 {
                let Piece { left, right, left_len, len, .. } = self.pieces.load(later as usize);
                self.left.skip(left as usize).range(0..left_len as usize).start_prefetch();
                self.right.skip(right as usize).range(0..(len - left_len) as usize).start_prefetch();
            }
            index += thread::grid_dim_x();
            if piece.len == 0 {
                continue;
            }
            if self.copies_back != 0 {
                (piece.left, piece.left_len) = (piece.to, piece.len);
            }
            let left = self.left.skip(piece.left as usize).range(0..piece.left_len as usize);
            let right = self.right.skip(piece.right as usize).range(0..(piece.len - piece.left_len) as usize);
            let mut starts = [0, piece.left_len];
            if let Some(conveyor) = &mut conveyor {
                starts[0] = Conveyor::skew(left);
                starts[1] = (starts[0] + piece.left_len).next_multiple_of(4) + Conveyor::skew(right);
                conveyor.load([(tile.skip(starts[0] as usize).0, left), (tile.skip(starts[1] as usize).0, right)]);
            } else {
                tile.load(left, right);
            }
            let output = self.output.skip(piece.to as usize).range(0..piece.len as usize);
            let mut result = tile.skip(if piece.left_len == 0 { starts[1] } else { starts[0] } as usize);
            if piece.left_len != 0 && piece.left_len != piece.len {
                result = merged.skip(if conveyor.is_some() { Conveyor::skew(output.read_only()) as usize } else { 0 });
                let (whole, shift) = (0..piece.len, [starts[0], starts[1] - piece.left_len]);
                if Self::HAS_TWO_TILES {
                    let own = result.0.range(Tile::<T>::first_own() as usize..result.0.len());
                    tile.merge::<true>(whole, piece.left_len, shift, less, |place, item| own.store(place, item));
                    thread::sync_threads();
                } else {
                    let mut own = [T::zeroed(); MOST_PER_THREAD];
                    tile.merge::<true>(whole, piece.left_len, shift, less, |place, item| own[place] = item);
                    result.put(&own);
                }
            }
            if conveyor.is_some() {
                Conveyor::store(result.0, output)
            } else {
                result.store(output)
            }
            thread::sync_threads();
        }
    }
}
