//! Files a block's new rows in their buckets.
//!
//! The cache is limited by the number of requests, not their size. So the block counts its rows for each bucket, takes
//! their slots with one atomic, and writes them side by side.

use warpsmith_collectives::{Sum, warp as lanes};
use warpsmith_simt::{Shared, SharedMemory, thread, unrolled, warp};

use crate::table::{SLOT_BITS, SLOT_MASK};
use crate::{Memory, THREADS, Table};

const ROWS_PER_THREAD: usize = (1 << SLOT_BITS) / THREADS as usize;

/// With more buckets than this for each thread, hardly two rows share one, and each takes its own slot.
const BUCKETS_PER_THREAD: usize = 4;

/// The place of a row for which its bucket has no room.
const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(crate) struct Scatter {
    table: Table,
    /// For each row, its place in the table and its source.
    rows: Shared<u64>,
    /// For each bucket: first a count; then the first slot, above the first index in `rows`. Last, the rows so far.
    groups: Shared<u32>,
}

impl Scatter {
    #[inline(always)]
    fn groups(table: Table) -> usize {
        if table.buckets() <= BUCKETS_PER_THREAD as u32 * THREADS { table.buckets() as usize } else { 0 }
    }

    pub fn bytes(table: Table) -> u32 {
        (SharedMemory::bytes::<u64>(table.batch as usize) + SharedMemory::bytes::<u32>(Self::groups(table) + 1)) as u32
    }

    /// A barrier must follow.
    #[inline(always)]
    pub fn new(shared: &mut SharedMemory, table: Table) -> Self {
        let (rows, groups) = (shared.take(table.batch as usize), shared.take(Self::groups(table) + 1));
        crate::bucket::fill(groups, 0);
        Self { table, rows, groups }
    }

    /// Room for a word for each row, which the caller may use until [`file`](Self::file) has asked for the sources.
    #[inline(always)]
    pub fn spare(self) -> Shared<u32> {
        self.rows.cast().range(0..self.rows.len())
    }

    /// Files `len` rows. `locate` gives a row's bucket, and its source: a word from which `piece` makes each piece,
    /// counted from the row's end, and `link` its link.
    #[inline(always)]
    pub fn file(
        self,
        memory: Memory,
        len: u32,
        locate: impl Fn(u32) -> (u32, u32),
        piece: impl Fn(u32, u32) -> u64,
        link: impl Fn(u32) -> u64,
    ) {
        let Self { table, rows, groups } = self;
        let (grouped, counters) = (Self::groups(table) > 0, memory.counters.skip(table.first_counter as usize));
        let row_at = |turn: usize| turn as u32 * THREADS + thread::thread_idx_x();

        // Rank each row among those of its bucket.
        let mut held = [(0, 0); ROWS_PER_THREAD];
        unrolled::<ROWS_PER_THREAD>(
            #[inline(always)]
            |turn| {
                if row_at(turn) < len {
                    let (bucket, source) = locate(row_at(turn));
                    let rank = match grouped {
                        true => groups.atomic_add(bucket as usize, 1),
                        false => counters.atomic_add(bucket as usize, 1).min(SLOT_MASK),
                    };
                    held[turn] = (bucket << SLOT_BITS | rank, source);
                }
            },
        );
        thread::sync_threads();
        if grouped {
            self.reserve(memory);
        }

        // Line the rows up by bucket.
        unrolled::<ROWS_PER_THREAD>(
            #[inline(always)]
            |turn| {
                if row_at(turn) < len {
                    let (bucket, rank, source) = (held[turn].0 >> SLOT_BITS, held[turn].0 & SLOT_MASK, held[turn].1);
                    let group = if grouped { groups.load(bucket as usize) } else { 0 };
                    let index = if grouped { (group & SLOT_MASK) + rank } else { row_at(turn) };
                    let slot = (group >> SLOT_BITS) + rank;
                    let place = if slot < table.capacity { bucket * table.capacity + slot } else { NOWHERE };
                    rows.store(index as usize, u64::from(place) << u32::BITS | u64::from(source));
                }
            },
        );
        thread::sync_threads();

        // Write. A thread keeps to one piece, and its neighbours have the row's others.
        let pieces = table.row_pieces();
        let (per_turn, own) = (warp::SIZE / pieces, warp::lane_id() % pieces);
        let mut index = if warp::lane_id() < per_turn * pieces {
            warp::warp_id() * per_turn + warp::lane_id() / pieces
        } else {
            len
        };
        let output = memory.pieces.skip(table.first_piece as usize + own as usize);
        while index < len {
            const TURNS: usize = 4;
            let step = THREADS / warp::SIZE * per_turn;
            let mut made = [(NOWHERE, 0); TURNS];
            unrolled::<TURNS>(
                #[inline(always)]
                |turn| {
                    let row = rows.load(index.min(len - 1) as usize);
                    let value = piece(row as u32, pieces - 1 - own);
                    let place = if index < len { (row >> u32::BITS) as u32 } else { NOWHERE };
                    made[turn] = (place, if own == 0 { table.with_link(value, link(row as u32)) } else { value });
                    index += step;
                },
            );
            unrolled::<TURNS>(
                #[inline(always)]
                |turn| {
                    if made[turn].0 != NOWHERE {
                        output.store(made[turn].0 as usize * pieces as usize, made[turn].1);
                    }
                },
            );
        }
    }

    /// Turns each bucket's count into its first slot in the table and its first index in the block.
    #[inline(always)]
    fn reserve(self, memory: Memory) {
        let Self { table, groups, .. } = self;
        let bucket_at = |turn: usize| turn * THREADS as usize + thread::thread_idx_x() as usize;
        let (mut counts, mut slots) = ([0; BUCKETS_PER_THREAD], [0; BUCKETS_PER_THREAD]);
        unrolled::<BUCKETS_PER_THREAD>(
            #[inline(always)]
            |turn| {
                if bucket_at(turn) < Self::groups(table) {
                    counts[turn] = groups.load(bucket_at(turn));
                    slots[turn] =
                        memory.counters.atomic_add(table.first_counter as usize + bucket_at(turn), counts[turn]);
                }
            },
        );
        let own: u32 = counts.iter().sum();
        let through = lanes::inclusive_scan(Sum, own);
        let before_warp =
            if warp::lane_id() == warp::SIZE - 1 { groups.atomic_add(groups.len() - 1, through) } else { 0 };
        let mut index = warp::shuffle_idx(before_warp, warp::SIZE - 1) + through - own;
        unrolled::<BUCKETS_PER_THREAD>(
            #[inline(always)]
            |turn| {
                if bucket_at(turn) < Self::groups(table) {
                    groups.store(bucket_at(turn), slots[turn].min(SLOT_MASK) << SLOT_BITS | index);
                    index += counts[turn];
                }
            },
        );
        thread::sync_threads();
    }
}
