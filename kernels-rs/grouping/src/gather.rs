//! The second pass: each block makes the rows of one bucket.

use warpsmith_collectives::block::Scan;
use warpsmith_simt::{SharedMemory, grid, kernel, thread, unrolled, warp};
use warpsmith_views::OneToManyViewMut;

use crate::bucket::Bucket;
use crate::crowd::Crowds;
use crate::{Tiles, counts_to_starts, own};

/// The size of a block.
pub const THREADS: u32 = 512;

/// The pairs that a block of `gather_short` holds at once.
pub const SHORT_BATCH: u32 = 4 * THREADS;
/// The same for `gather_long`.
pub const LONG_BATCH: u32 = 16 * THREADS;

/// A pair's key and its rank in the row share one register. Neither takes more than this many bits.
const RANK_SHIFT: u32 = 16;
const BELOW_RANK: u32 = (1 << RANK_SHIFT) - 1;

/// The shared memory that a block takes, if its threads hold `batch_len` pairs between them.
pub const fn shared_bytes(batch_len: u32, tiles: u32, key_bits: u32) -> u32 {
    Scan::<u32>::BYTES + SharedMemory::bytes::<u32>(batch_len as usize) as u32 + Bucket::bytes(tiles, key_bits)
}

#[inline(always)]
fn gather<const ITEMS: usize>(tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) {
    grid::wait_for_earlier();
    grid::let_later_start();
    // SAFETY: main memory is reached only within bounds that are checked, whatever shared memory holds.
    let mut memory = unsafe { SharedMemory::start_unchecked() };
    let scan = Scan::new(&mut memory);
    let grouped = memory.take::<u32>(ITEMS * THREADS as usize);
    let bucket = Bucket::new(&mut memory, tiles, thread::block_idx_x(), 0..tiles.count);
    if thread::block_idx_x() == tiles.buckets - 1 && thread::thread_idx_x() == 0 {
        map.set_total(bucket.before + bucket.len);
    }
    let write_offset = |key_in_bucket: usize, start: u32| {
        let key = (thread::block_idx_x() << tiles.key_bits) + key_in_bucket as u32;
        if key < map.keys() {
            map.offsets().store(key as usize, bucket.before + start);
        }
    };

    if crowds.wants(bucket) {
        crowds.enlist(tiles, bucket);
    } else if bucket.len > grouped.len() as u32 {
        // Too many pairs to hold, so they are read twice.
        bucket.count();
        counts_to_starts(scan, bucket.counters, write_offset);
        bucket.place(map.contents(), bucket.before);
    } else {
        // Load and count. The count before a pair is its rank in the row.
        let (mut keys, values) = bucket.load::<ITEMS>(0);
        let ahead = bucket.len.saturating_sub(own::<ITEMS>(0));
        let exists = |item| item as u32 * warp::SIZE < ahead;
        unrolled::<ITEMS>(|item| {
            if exists(item) {
                keys[item] |= bucket.counters.atomic_add(keys[item] as usize, 1) << RANK_SHIFT;
            }
        });
        counts_to_starts(scan, bucket.counters, write_offset);

        // Group in shared memory, and store in one sweep.
        unrolled::<ITEMS>(|item| {
            if exists(item) {
                let start = bucket.counters.load((keys[item] & BELOW_RANK) as usize);
                grouped.store((start + (keys[item] >> RANK_SHIFT)) as usize, values[item]);
            }
        });
        thread::sync_threads();
        let room = map.contents().skip(bucket.before as usize);
        let fitting = bucket.len.min(room.len() as u32);
        unrolled::<ITEMS>(|item| {
            let index = item * THREADS as usize + thread::thread_idx_x() as usize;
            if index < fitting as usize {
                // SAFETY: the index is below the length.
                unsafe { room.store_unchecked(index, grouped.load(index)) };
            }
        });
    }
}

kernel! {
    pub fn gather_short(tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) [max_threads = THREADS, min_blocks = 2] {
        gather::<{ (SHORT_BATCH / THREADS) as usize }>(tiles, crowds, map);
    }
}

kernel! {
    pub fn gather_long(tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) [max_threads = THREADS, min_blocks = 2] {
        gather::<{ (LONG_BATCH / THREADS) as usize }>(tiles, crowds, map);
    }
}
