//! The first pass: each block orders one tile of the pairs by bucket.

use warpsmith_collectives::block::Scan;
use warpsmith_simt::{SharedMemory, grid, kernel, opaque, thread, unrolled, warp};
use warpsmith_views::OneToManyViewMut;

use crate::crowd::Crowds;
use crate::{Pairs, Tiles, counts_to_starts, each_in_block, own};

/// The largest block.
pub const MAX_THREADS: u32 = 1024;

/// The pairs that each thread takes.
pub const ITEMS: usize = 8;

/// The shared memory that a block takes.
pub const fn shared_bytes(tile_len: u32, buckets: u32) -> u32 {
    let cursors = SharedMemory::bytes::<u32>((buckets + warp::SIZE) as usize);
    Scan::<u32>::BYTES + (SharedMemory::bytes::<u64>(tile_len as usize) + cursors) as u32
}

#[inline(always)]
fn split(pairs: Pairs, tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) {
    // SAFETY: main memory is reached only within bounds that are checked, whatever shared memory holds.
    let mut memory = unsafe { SharedMemory::start_unchecked() };
    let scan = Scan::new(&mut memory);
    let ordered = memory.take::<u64>(tiles.tile_len as usize);
    // After the buckets, each lane has a spare cursor for pairs that are left out, which saves a branch.
    let cursors = memory.take::<u32>((tiles.buckets + warp::SIZE) as usize);
    let cursor =
        |key: u32| if key < map.keys() { key >> tiles.key_bits } else { tiles.buckets + warp::lane_id() } as usize;
    let first_start = (thread::block_idx_x() * (tiles.buckets + 1)) as usize;
    let first = thread::block_idx_x() * tiles.tile_len;
    let len = (pairs.len() as u32).saturating_sub(first);
    crowds.reset();
    if len == 0 {
        each_in_block(tiles.buckets + 1, |bucket| tiles.starts.store(first_start + bucket, 0));
        return;
    }

    // Load. Past the end, the last pair is read again.
    let (mut keys, mut values) = ([0; ITEMS], [0; ITEMS]);
    assert!((first + len) as usize <= pairs.keys.len().min(pairs.values.len()));
    unrolled::<ITEMS>(|item| {
        let index = (first + own::<ITEMS>(item).min(len - 1)) as usize;
        // SAFETY: the index is below the number of pairs.
        (keys[item], values[item]) = unsafe { (pairs.keys.load_unchecked(index), pairs.values.load_unchecked(index)) };
    });
    each_in_block(cursors.len() as u32, |bucket| cursors.store(bucket, 0));
    thread::sync_threads();

    // Count each bucket. What lies past the end gets a key that no map has.
    let mut largest_key = 0;
    unrolled::<ITEMS>(|item| {
        largest_key = largest_key.max(keys[item]);
        keys[item] = if own::<ITEMS>(item) < len { keys[item] } else { u32::MAX };
        cursors.atomic_add(cursor(keys[item]), 1);
    });
    pairs.vet(largest_key, map);
    let counts = cursors.range(0..tiles.buckets as usize);
    let kept = counts_to_starts(scan, counts, |bucket, start| tiles.starts.store(first_start + bucket, start));
    if thread::thread_idx_x() == 0 {
        tiles.starts.store(first_start + counts.len(), kept);
    }

    // Order in shared memory, and store in one sweep. The keys are hidden, or their cursors would be kept in registers.
    unrolled::<ITEMS>(|item| {
        let place = cursors.atomic_add(cursor(opaque(keys[item])), 1);
        let key_in_bucket = keys[item] & ((1 << tiles.key_bits) - 1);
        if keys[item] < map.keys() {
            ordered.store(place as usize, u64::from(values[item]) << u32::BITS | u64::from(key_in_bucket));
        }
    });
    thread::sync_threads();
    let tile = tiles.pairs.skip(first as usize).range(0..kept as usize);
    unrolled::<ITEMS>(|item| {
        let index = own::<ITEMS>(item) as usize;
        if index < kept as usize {
            // SAFETY: the range has that many items.
            unsafe { tile.store_unchecked(index, ordered.load(index)) };
        }
    });
}

kernel! {
    pub fn split_tiles(pairs: Pairs, tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) [max_threads = MAX_THREADS] {
        grid::let_later_start();
        split(pairs, tiles, crowds, map);
    }
}
