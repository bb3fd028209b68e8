//! One stable pass: a block puts its tile in order in shared memory, and writes each digit's items where they belong.

use core::ops::Range;

use bytemuck::{Pod, cast};
use warpsmith_collectives::LookBack;
use warpsmith_collectives::block::{self, RadixRank};
use warpsmith_collectives::tile::{prefetch, take};
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::{
    Generic, Shared, SharedMemory, Signal, Signals, Slice, SliceMut, argument, opaque, thread, unrolled, warp,
};

use super::{Digit, Permit};
use crate::kernels::{WordOf, shared_memory, unrolled_to, word_of};
use crate::{Function, SortKey};

const DIGITS: u32 = RadixRank::DIGITS;

/// For each digit a tile posts how many such keys it has, and then where the next tile's go.
const NOTHING: u32 = 0;
const OWN_COUNT: u32 = 1;
const END: u32 = 2;

/// Earlier tiles that are read at once. One at a time, the walk back takes longer than ranking the keys.
const WINDOW: usize = 8;

/// The first tile adds up the counts in this many groups of this many.
const GROUP: usize = DIGITS.isqrt() as usize;

const MOST_ITEMS: usize = 30;

/// The items that each thread takes. `is_plain` if they are their own keys.
///
/// Larger tiles write longer runs. These are the largest of which two fit in a multiprocessor's registers and, on
/// Hopper, its shared memory.
pub const fn items_per_thread<T, V>(is_plain: bool) -> usize {
    match (size_of::<T>(), size_of::<V>()) {
        (4, 0) if is_plain => MOST_ITEMS,
        (8, 0) if is_plain => 18,
        (4, 4) => 23,
        (8, 8) => 11,
        (4, 8) => 15,
        (8, 4) => 14,
        (4, _) => 22,
        // Each of their bytes takes a register.
        (bytes, _) if bytes % 4 != 0 => 36 / (bytes + 1) + 1,
        (bytes, _) => 128 / bytes,
    }
}

argument! {
    /// Items, and a value for each or none.
    pub struct Side<'a, T, V> {
        pub items: SliceMut<'a, T>,
        pub values: SliceMut<'a, V>,
    }
}

argument! {
    /// The launch has 256 slots for each block. Items that are their own keys lie encoded from the first pass to the last.
    pub struct Pass<'a, T, V> {
        /// Passes go to and fro between these, and end at home.
        pub home: Side<'a, T, V>,
        pub spare: Side<'a, T, V>,
        pub limit: Slice<'a, u64>,
        /// How many keys have each value of the digit.
        pub counts: Slice<'a, u64>,
        pub shared_digits: Slice<'a, u64>,
        /// This pass's number, and how many digits there are. The number of launches is that, made even.
        pub index: u32,
        pub digits: u32,
        pub ordering: Ordering<u64>,
        pub digit: Digit,
        /// How many items ahead of its own a warp prefetches.
        pub ahead: usize,
        pub signals: Signals<'a>,
        pub permit: Permit,
    }
}

/// What a launch does, as bits. With neither of the first two it does nothing.
const SORTS: u32 = 1;
const COPIES: u32 = 2;
const READS_SPARE: u32 = 4;
const ENCODES: u32 = 8;
const DECODES: u32 = 16;

impl<'a, T: Pod, V: Pod> Pass<'a, T, V> {
    /// If an odd number of passes sort, the first of the other launches copies.
    #[inline(always)]
    fn plan(self) -> u32 {
        let sorting = !(self.shared_digits.load(0) as u32) & ((1 << self.digits) - 1);
        let copying = if sorting.count_ones() % 2 == 1 { !sorting & (sorting + 1) } else { 0 };
        let (own, earlier) = (1 << self.index, (1 << self.index) - 1);
        let when = |applies: bool, bit: u32| if applies { bit } else { 0 };
        when(sorting & own != 0, SORTS)
            | when(copying == own, COPIES)
            | when(((sorting | copying) & earlier).count_ones() % 2 == 1, READS_SPARE)
            | when(sorting & earlier == 0, ENCODES)
            | when(sorting >> self.index == 1, DECODES)
    }

    /// Where this launch reads, and where it writes.
    #[inline(always)]
    fn sides(self, plan: u32) -> (Side<'a, T, V>, Side<'a, T, V>) {
        if plan & READS_SPARE == 0 { (self.home, self.spare) } else { (self.spare, self.home) }
    }
}

impl<T: Pod, V: Pod, F: Function<T, Output: SortKey>> Generic<F> for Pass<'_, T, V> {
    const MAX_THREADS: u32 = 512;
    const MIN_BLOCKS: u32 = 2;

    fn shared_bytes(warps: u32) -> u32 {
        let threads = warps * warp::SIZE;
        let tile = threads * (items_per_thread::<T, V>(F::IS_IDENTITY) * (size_of::<T>() + size_of::<V>())) as u32;
        SharedMemory::bytes::<u32>(1) as u32
            + LookBack::BYTES
            + SharedMemory::bytes::<u64>(GROUP) as u32
            + DIGITS * (size_of::<u64>() + size_of::<u32>()) as u32
            + RadixRank::bytes(threads)
            + tile
    }

    #[inline(always)]
    fn run(self, key: F) {
        let per_thread = const { items_per_thread::<T, V>(F::IS_IDENTITY) };
        let (own, threads, signals) = (thread::thread_idx_x(), thread::block_dim_x(), self.signals);
        let (tile_items, warp_items, has_values) =
            (threads as usize * per_thread, warp::SIZE as usize * per_thread, size_of::<V>() > 0);
        let mut memory = shared_memory();
        // One thread works out the plan, and it is read again wherever it is needed, which takes no registers.
        let plan = memory.take::<u32>(1);
        if own == warp::SIZE {
            plan.store(0, self.plan());
        }
        let (tiles, groups) = (LookBack::claim(signals, &mut memory), memory.take::<u64>(GROUP));
        let (destinations, parked) = (memory.take::<u64>(DIGITS as usize), memory.take::<u32>(DIGITS as usize));
        let ranks = RadixRank::new(&mut memory);
        let (ranked_items, ranked_values) = (memory.take::<T>(tile_items).wide(), memory.take::<V>(tile_items));
        let count_items = || take(self.home.items.read_only(), self.limit).len();
        let all = count_items();
        let Some(start) = tiles.warp_start(warp_items, all).filter(|_| all > 0 && plan.load(0) & (SORTS | COPIES) != 0)
        else {
            return;
        };
        if plan.load(0) & COPIES != 0 {
            let (from, to) = self.sides(plan.load(0));
            copy(from.items.read_only().range(0..all), to.items, start, per_thread);
            return copy(
                from.values.read_only().range(0..if has_values { all } else { 0 }),
                to.values,
                start,
                per_thread,
            );
        }
        let slot = |tile: usize| tile * DIGITS as usize + own as usize;

        // The first tile starts each digit behind all keys with lower ones.
        if tiles.tile() == 0 {
            start_digits(self.counts, destinations, groups);
        }

        // Load. The padding has the highest digit and comes last, so it is ranked last.
        let input = self.sides(plan.load(0)).0.items.read_only().range(0..count_items());
        let (encode, encodes) =
            (Ordering::<WordOf<F, T>>::narrowed(self.ordering), F::IS_IDENTITY && plan.load(0) & ENCODES != 0);
        let padding = if F::IS_IDENTITY {
            cast(if encodes { encode.decode(Word::ONES) } else { Word::ONES })
        } else {
            input.load(0)
        };
        let mut items = load(input, start, per_thread, padding);
        let own_len = input.skip(start + warp::lane_id() as usize).len().min(warp_items) as u32;
        let word = |item: T| if F::IS_IDENTITY { cast(item) } else { word_of(key, self.ordering, item) };
        let digit_at = |digit: Digit, row: usize, item: T| {
            if F::IS_IDENTITY || row as u32 * warp::SIZE < own_len { digit.of(word(item)) } else { digit.mask }
        };

        // Pairs fill the cache with what they write, and keys that were fetched early would be pushed out again.
        if !has_values {
            prefetch(input, start + self.ahead, warp_items);
        }
        if encodes && !encode.is_plain() {
            // Behind branches of their own, the thirds are not mixed, which would take more registers than there are.
            unrolled::<3>(|third| {
                if size_of::<T>() == 4 || opaque(self.index) < u32::BITS + third as u32 {
                    unrolled_to(per_thread, |row| {
                        if row % 3 == third {
                            items[row] = cast(encode.encode(cast(items[row])))
                        }
                    });
                }
            });
        }

        // Count, and tell later tiles at once.
        let digit = Digit { mask: self.digit.mask % DIGITS, ..self.digit };
        unrolled_to(per_thread, |row| ranks.count(digit_at(digit, row, items[row])));
        let count = ranks.total();
        if own < DIGITS {
            let (stage, before) =
                if tiles.tile() == 0 { (END, destinations.load(own as usize)) } else { (OWN_COUNT, 0) };
            signals.post(slot(tiles.tile()), Signal { stage, payload: before + u64::from(count) });
        }

        // Rank. Values are loaded only when the keys have left their registers.
        let first_rank = ranks.start(count);
        if own < DIGITS {
            parked.store(own as usize, count << 16 | first_rank);
        }
        let values = || self.sides(plan.load(0)).0.values.read_only();
        // Hidden from the compiler, which would rather spill the digits that it has counted than work them out again.
        let hidden = warp::shuffle_xor(digit, 1);
        let mut places = [0; MOST_ITEMS];
        unrolled_to(per_thread, |row| {
            if has_values && row == per_thread / 2 {
                prefetch(values(), start, warp_items);
            }
            places[row] = ranks.rank(digit_at(hidden, row, items[row]));
            ranked_items.store(places[row] as usize, items[row]);
        });
        if has_values {
            let values = load(values().range(0..count_items()), start, per_thread, V::zeroed());
            unrolled_to(per_thread, |row| ranked_values.store(places[row] as usize, values[row]));
        }

        let (to, all) = (self.sides(plan.load(0)).1, count_items());
        let len = (all - tiles.tile() * tile_items).min(tile_items) as u32;

        // Look back.
        if own < DIGITS {
            let (count, first_rank) = (parked.load(own as usize) >> 16, parked.load(own as usize) & 0xFFFF);
            let before = match tiles.tile() {
                0 => destinations.load(own as usize),
                tile => signals.with_slots(0, slot(tile), |earlier| {
                    // SAFETY: the walk looks only at earlier tiles.
                    end_of_earlier_tiles(tile as u32, |other| unsafe { earlier.peek_unchecked(slot(other as usize)) })
                }),
            };
            signals.post(slot(tiles.tile()), Signal { stage: END, payload: before + u64::from(count) });
            destinations.store(own as usize, before.wrapping_sub(first_rank.into()));
            let end = before.saturating_add(count.min(len.saturating_sub(first_rank)).into()) as usize;
            assert!(
                first_rank >= len || (end <= to.items.len() && (!has_values || end <= to.values.len())),
                "the keys have changed"
            );
        }
        thread::sync_threads();

        let destination = |item| destinations.load(digit.of(word(item)) as usize);
        if !F::IS_IDENTITY {
            return write(ranked_items, ranked_values, len, destination, |index, item, _| to.items.store(index, item));
        }
        // SAFETY: an item that is its own key has the digit that it was ranked by, and the end of that digit's place has
        // been checked. By the permit no other code has run in the block, so its shared memory is whole.
        let store = |index, item, value| unsafe {
            to.items.store_unchecked(index, item);
            if has_values {
                to.values.store_unchecked(index, value);
            }
        };
        // The kernel is limited by its instructions, so most passes get a loop that does not decode.
        if plan.load(0) & DECODES == 0 || (size_of::<T>() == 4 && encode.is_plain()) {
            write(ranked_items, ranked_values, len, destination, store);
        } else {
            let decoding = |index, item, value| store(index, cast(encode.decode(cast(item))), value);
            write(ranked_items, ranked_values, len, destination, decoding);
        }
    }
}

/// Writes the sum of the counts before each digit's. A block's scan would share values with the later one in the
/// ranking, and the assembler would keep those in registers in every tile.
#[inline(always)]
fn start_digits(counts: Slice<u64>, starts: Shared<u64>, groups: Shared<u64>) {
    let (own, has_digit) = (thread::thread_idx_x() as usize, thread::thread_idx_x() < DIGITS);
    let sum = |items: Shared<u64>, range: Range<usize>| range.map(|index| items.load(index)).sum::<u64>();
    if has_digit {
        starts.store(own, counts.load(own));
    }
    thread::sync_threads();
    let in_group = if has_digit { sum(starts, own - own % GROUP..own) } else { 0 };
    if has_digit && own % GROUP == GROUP - 1 {
        groups.store(own / GROUP, in_group + starts.load(own));
    }
    thread::sync_threads();
    if has_digit {
        starts.store(own, in_group + sum(groups, 0..own / GROUP));
    }
}

/// Writes the tile's first `len` ranks, each at its digit's destination plus the rank.
///
/// The cache takes a 32-byte sector that is written in two parts twice. So a warp looks at 32 ranks but moves on by
/// fewer, and writes the items whose sector starts among those.
#[inline(always)]
fn write<T: Pod, V: Pod>(
    items: Shared<T>,
    values: Shared<V>,
    len: u32,
    destination: impl Fn(T) -> u64,
    store: impl Fn(usize, T, V),
) {
    const TURNS: usize = 4;
    let sector_items =
        if size_of::<T>() <= 8 || size_of::<T>() == 12 { 8 } else { 1 + u32::from(size_of::<T>() == 16) };
    let step = warp::SIZE - (sector_items - 1);
    // The first sector may start before the tile does. Ranks below 0 wrap, and so lie past `len`.
    let mut first = (warp::warp_id() * step) as i32 - (sector_items - 1) as i32;
    while first < len as i32 {
        unrolled::<TURNS>(|_| {
            let rank = (first as u32).wrapping_add(warp::lane_id());
            let (item, value) = (items.load(rank.min(len - 1) as usize), values.load(rank.min(len - 1) as usize));
            let index = destination(item).wrapping_add(rank.into()) as usize;
            if (rank < len) & (warp::lane_id().wrapping_sub(index as u32 % sector_items) < step) {
                store(index, item, value);
            }
            first += (block::warps() * step) as i32;
        });
    }
}

/// The warp's items from `start` on, a row of 32 at a time.
#[inline(always)]
fn load<T: Pod>(items: Slice<T>, start: usize, rows: usize, padding: T) -> [T; MOST_ITEMS] {
    let (own, mut loaded) = (items.skip(start + warp::lane_id() as usize), [padding; MOST_ITEMS]);
    let (lanes, len) = (warp::SIZE as usize, own.len().min(rows * warp::SIZE as usize) as u32);
    // SAFETY: each index is below the length, either way.
    let mut load = |row: usize| loaded[row] = unsafe { own.load_unchecked(row * lanes) };
    if start + rows * lanes <= items.len() {
        unrolled_to(rows, load);
    } else {
        unrolled_to(rows, |row| {
            if ((row * lanes) as u32) < len {
                load(row);
            }
        });
    }
    loaded
}

#[inline(always)]
fn copy<T: Pod>(from: Slice<T>, to: SliceMut<T>, start: usize, rows: usize) {
    let turns = (32 / size_of::<T>().max(4)).max(1);
    let (from, end) = (from.skip(start), from.len().saturating_sub(start).min(rows * warp::SIZE as usize));
    let (from, to) = (from.range(0..end), to.skip(start).range(0..end));
    for first in (0..end).step_by(turns * warp::SIZE as usize) {
        let items = load(from, first, turns, T::zeroed());
        unrolled_to(turns, |turn| {
            let index = first + turn * warp::SIZE as usize + warp::lane_id() as usize;
            if index < to.len() {
                to.store(index, items[turn]);
            }
        });
    }
}

/// Walks back from `tile`, adding up counts until it meets a tile that knows its end. The first tile always does.
///
/// `tile` is not 0. Only earlier tiles are looked at, even if a user's kernel or key function has spoilt the slots.
#[inline(always)]
fn end_of_earlier_tiles(mut tile: u32, peek: impl Fn(u32) -> Signal) -> u64 {
    let (mut sum, last) = (0, tile - 1);
    loop {
        let window: [_; WINDOW] = core::array::from_fn(|back| peek(tile.wrapping_sub(back as u32 + 1).min(last)));
        let mut last_stage = OWN_COUNT;
        unrolled::<WINDOW>(|back| {
            if last_stage == OWN_COUNT {
                last_stage = window[back].stage;
                if last_stage != NOTHING {
                    (sum, tile) = (sum + window[back].payload, tile.wrapping_sub(1));
                }
            }
        });
        if last_stage == END {
            return sum;
        }
    }
}

#[cfg(test)]
mod tests {
    use core::cell::Cell;

    use super::*;

    #[test]
    fn the_walk_stays_among_earlier_tiles_if_the_first_knows_no_end() {
        let peeks = Cell::new(0);
        end_of_earlier_tiles(3, |tile| {
            assert!(tile < 3, "{tile}");
            peeks.update(|peeks| peeks + 1);
            Signal { stage: if peeks.get() > 5 * WINDOW { END } else { OWN_COUNT }, payload: 1 }
        });
        assert!(peeks.get() > 5 * WINDOW);
    }
}
