//! One stable pass: a block puts its tile in order in shared memory, and writes each digit's keys where they belong.

use bytemuck::Pod;
use warpsmith_collectives::block::{self, RadixRank};
use warpsmith_collectives::tile::prefetch;
use warpsmith_collectives::word::Word;
use warpsmith_collectives::{LookBack, Sum};
use warpsmith_simt::{Shared, SharedMemory, Signal, Signals, Slice, thread, unrolled, warp};

use crate::{Pass, items_per_thread};

const DIGITS: u32 = RadixRank::DIGITS;

/// For each digit a tile posts how many such keys it has, and then where the next tile's go.
const NOTHING: u32 = 0;
const OWN_COUNT: u32 = 1;
const END: u32 = 2;

/// Earlier tiles that are read at once. One at a time, the walk back takes longer than ranking the keys.
const WINDOW: usize = 8;

/// The shared memory for a block of this size, with keys and values of these sizes.
pub const fn shared_bytes(threads: u32, key_bytes: usize, value_bytes: usize) -> u32 {
    let tile = threads * (items_per_thread(key_bytes, value_bytes) * (key_bytes + value_bytes)) as u32;
    LookBack::BYTES + block::Scan::<u64>::BYTES + DIGITS * size_of::<u64>() as u32 + RadixRank::bytes(threads) + tile
}

#[inline(always)]
pub fn sort_by_digit<K: Word, V: Pod, const ITEMS: usize>(pass: Pass<K, V>, signals: Signals) {
    let (own, threads) = (thread::thread_idx_x(), thread::block_dim_x());
    let (tile_items, warp_items, has_values) =
        (threads as usize * ITEMS, warp::SIZE as usize * ITEMS, size_of::<V>() > 0);
    let mut memory = SharedMemory::start();
    let (tiles, scan) = (LookBack::claim(signals, &mut memory), block::Scan::<u64>::new(&mut memory));
    let destinations = memory.take::<u64>(DIGITS as usize);
    let ranks = RadixRank::new(&mut memory);
    let (ranked_keys, ranked_values) = (memory.take::<K>(tile_items), memory.take::<V>(tile_items));
    let Some(start) = tiles.warp_start(warp_items, pass.keys.len()).filter(|_| !pass.keys.is_empty()) else { return };
    let slot = |tile: usize| tile * DIGITS as usize + own as usize;

    // The first tile starts each digit behind all keys with lower ones.
    if tiles.tile() == 0 {
        let before = scan.exclusive(Sum, if own < DIGITS { pass.counts.load(own as usize) } else { 0 }).before;
        if own < DIGITS {
            destinations.store(own as usize, before);
        }
    }

    // Load. The padding has the highest digit and comes last, so it is ranked last.
    let mut keys = load::<K, ITEMS>(pass.keys, start, pass.encode.decode(K::ONES));

    // Pairs fill the cache with what they write, and keys that were fetched early would be pushed out again.
    if !has_values {
        prefetch(pass.keys, start + pass.ahead, warp_items);
    }
    if !pass.encode.is_plain() {
        unrolled::<ITEMS>(
            #[inline(always)]
            |item| keys[item] = pass.encode.encode(keys[item]),
        );
    }

    // Count, and tell later tiles at once.
    unrolled::<ITEMS>(
        #[inline(always)]
        |item| ranks.count(pass.digit.of(keys[item])),
    );
    let count = ranks.total();
    if own < DIGITS {
        let (stage, before) = if tiles.tile() == 0 { (END, destinations.load(own as usize)) } else { (OWN_COUNT, 0) };
        signals.post(slot(tiles.tile()), Signal { stage, payload: before + u64::from(count) });
    }

    // Rank. Values are loaded only when the keys have left their registers.
    let first_rank = ranks.start(count);
    // Hidden from the compiler, which would rather spill the digits that it has counted than work them out again.
    let digit = warp::shuffle_xor(pass.digit, 1);
    let mut places = [0; ITEMS];
    unrolled::<ITEMS>(
        #[inline(always)]
        |item| {
            if has_values && item == ITEMS / 2 {
                prefetch(pass.values, start, warp_items);
            }
            places[item] = ranks.rank(digit.of(keys[item]));
            ranked_keys.store(places[item] as usize, keys[item]);
        },
    );
    if has_values {
        let values = load::<V, ITEMS>(pass.values.range(0..pass.keys.len()), start, V::zeroed());
        unrolled::<ITEMS>(
            #[inline(always)]
            |item| ranked_values.store(places[item] as usize, values[item]),
        );
    }

    // Look back.
    if own < DIGITS {
        let before = match tiles.tile() {
            0 => destinations.load(own as usize),
            tile => end_of_earlier_tiles(tile as u32, |tile| signals.peek(slot(tile as usize))),
        };
        signals.post(slot(tiles.tile()), Signal { stage: END, payload: before + u64::from(count) });
        destinations.store(own as usize, before.wrapping_sub(first_rank.into()));
    }
    thread::sync_threads();

    let len = (pass.keys.len() - tiles.tile() * tile_items).min(tile_items) as u32;
    write(pass, ranked_keys, ranked_values, len, destinations);
}

/// Writes the tile's first `len` ranks, each at its digit's destination plus the rank.
///
/// The cache takes a 32-byte sector that is written in two parts twice. So a warp looks at 32 ranks but moves on by 25,
/// and writes the items whose sector starts among those 25.
#[inline(always)]
fn write<K: Word, V: Pod>(pass: Pass<K, V>, keys: Shared<K>, values: Shared<V>, len: u32, destinations: Shared<u64>) {
    const SECTOR_ITEMS: u32 = 8;
    const STEP: u32 = warp::SIZE - (SECTOR_ITEMS - 1);
    const TURNS: usize = 4;
    // The first sector may start before the tile does. Ranks below 0 wrap, and so lie past `len`.
    let mut first = (warp::warp_id() * STEP) as i32 - (SECTOR_ITEMS - 1) as i32;
    while first < len as i32 {
        unrolled::<TURNS>(
            #[inline(always)]
            |_| {
                let rank = (first as u32).wrapping_add(warp::lane_id());
                let (key, value) = (keys.load(rank.min(len - 1) as usize), values.load(rank.min(len - 1) as usize));
                let index = destinations.load(pass.digit.of(key) as usize).wrapping_add(rank.into()) as usize;
                if (rank < len) & (warp::lane_id().wrapping_sub(index as u32 % SECTOR_ITEMS) < STEP) {
                    pass.sorted_keys.store(index, pass.decode.decode(key));
                    if size_of::<V>() > 0 {
                        pass.sorted_values.store(index, value);
                    }
                }
                first += (block::warps() * STEP) as i32;
            },
        );
    }
}

/// The warp's items from `start` on, a row of 32 at a time.
#[inline(always)]
fn load<T: Pod, const ITEMS: usize>(items: Slice<T>, start: usize, padding: T) -> [T; ITEMS] {
    let (own, mut loaded) = (items.skip(start + warp::lane_id() as usize), [padding; ITEMS]);
    let (lanes, len) = (warp::SIZE as usize, own.len().min(ITEMS * warp::SIZE as usize) as u32);
    if start + ITEMS * lanes <= items.len() {
        unrolled::<ITEMS>(
            #[inline(always)]
            |row| loaded[row] = own.load(row * lanes),
        );
    } else {
        unrolled::<ITEMS>(
            #[inline(always)]
            |row| {
                if ((row * lanes) as u32) < len {
                    loaded[row] = own.load(row * lanes);
                }
            },
        );
    }
    loaded
}

/// Walks back from `tile`, adding up counts until it meets a tile that knows its end. The first tile always does.
#[inline(always)]
fn end_of_earlier_tiles(mut tile: u32, peek: impl Fn(u32) -> Signal) -> u64 {
    let mut sum = 0;
    loop {
        let window: [_; WINDOW] = core::array::from_fn(|back| peek(tile.saturating_sub(back as u32 + 1)));
        let mut last_stage = OWN_COUNT;
        unrolled::<WINDOW>(
            #[inline(always)]
            |back| {
                if last_stage == OWN_COUNT {
                    last_stage = window[back].stage;
                    if last_stage != NOTHING {
                        (sum, tile) = (sum + window[back].payload, tile - 1);
                    }
                }
            },
        );
        if last_stage == END {
            return sum;
        }
    }
}
