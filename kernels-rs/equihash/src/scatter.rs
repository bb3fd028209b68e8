//! Files a block's new rows in their buckets.
//!
//! The cache is limited by the number of requests, not their size. So the block counts its rows for each bucket, takes
//! their slots with one atomic, and writes them side by side.

use warpsmith_collectives::{Sum, warp as lanes};
use warpsmith_simt::{Shared, SharedMemory, SliceMut, thread, unrolled, warp};

use crate::table::{MAX_SLOTS, TwoPieces, tally};
use crate::{LEAST_THREADS, Memory, Table};

/// With more buckets than this for each thread, hardly two rows share one, and each takes its own slot.
const BUCKETS_PER_THREAD: usize = 4;

/// A cursor is the next slot in a bucket, above the next index in the block's list.
const CURSOR_SHIFT: u32 = 16;

/// The most rows that a block may offer without a cursor running over.
pub(crate) const MOST_OFFERS: u32 = (1 << CURSOR_SHIFT) - 1 - MAX_SLOTS;

/// The place of a row for which its bucket has no room.
const NOWHERE: u32 = u32::MAX;

/// The rows that a block makes. Each is known by its source, a word from which it can be made again.
pub(crate) trait Rows {
    /// Shows this thread's rows, each as its bucket and its source; the same ones at each call. A row whose bucket is the one
    /// after the last is left out, which saves a branch.
    fn for_each(&self, visit: impl FnMut(u32, u32));

    /// The last piece of a row.
    fn last_piece(&self, source: u32) -> u64;

    /// Two pieces of a row, with `from_end` such pairs after them.
    fn two_pieces(&self, source: u32, from_end: u32) -> TwoPieces;

    fn link(&self, source: u32) -> u64;
}

#[derive(Clone, Copy)]
pub(crate) struct Scatter {
    table: Table,
    /// For each row, its place in the table above its source.
    list: Shared<u64>,
    /// For each bucket and the one after the last, first a count and then a cursor.
    groups: Shared<u32>,
    offered: Shared<u32>,
}

impl Scatter {
    #[inline(always)]
    fn groups(table: Table) -> usize {
        if table.buckets() <= BUCKETS_PER_THREAD as u32 * LEAST_THREADS { table.buckets() as usize + 1 } else { 0 }
    }

    pub fn bytes(table: Table) -> u32 {
        let words = SharedMemory::bytes::<u32>(Self::groups(table)) + SharedMemory::bytes::<u32>(1);
        (SharedMemory::bytes::<u64>(table.batch as usize) + words) as u32
    }

    /// A barrier must follow.
    #[inline(always)]
    pub fn new(shared: &mut SharedMemory, table: Table) -> Self {
        let (list, groups, offered) =
            (shared.take(table.batch as usize), shared.take(Self::groups(table)), shared.take(1));
        crate::bucket::fill(groups, 0);
        crate::bucket::fill(offered, 0);
        Self { table, list, groups, offered }
    }

    #[inline(always)]
    pub fn file(self, memory: Memory, rows: &impl Rows) {
        let (table, counters) = (self.table, memory.counters.skip(self.table.first_counter as usize));
        let len =
            if self.groups.is_empty() { self.list_singly(counters, rows) } else { self.list_in_groups(counters, rows) };
        if thread::thread_idx_x() == 0 && len > table.batch {
            memory.counters.atomic_add(tally::DROPPED_ROWS, len - table.batch);
        }

        let (len, output) = (len.min(table.batch), memory.pieces.skip(table.first_piece as usize));
        if table.row_pieces() == 1 {
            self.write(len, 1, output, |source, _| table.with_link(rows.last_piece(source), rows.link(source)));
        } else {
            let parts = table.row_pieces() / 2;
            self.write(len, parts, output.cast(), |source, part| {
                let TwoPieces([first, second]) = rows.two_pieces(source, parts - 1 - part);
                TwoPieces([if part == 0 { table.with_link(first, rows.link(source)) } else { first }, second])
            });
        }
    }

    #[inline(always)]
    fn place(self, bucket: u32, slot: u32) -> u32 {
        if slot < self.table.capacity { bucket * self.table.capacity + slot } else { NOWHERE }
    }

    #[inline(always)]
    fn enter(self, index: u32, place: u32, source: u32) {
        if index < self.table.batch {
            self.list.store(index as usize, u64::from(place) << u32::BITS | u64::from(source));
        }
    }

    /// Returns how many rows were offered.
    #[inline(always)]
    fn list_in_groups(self, counters: SliceMut<u32>, rows: &impl Rows) -> u32 {
        rows.for_each(|bucket, _| _ = self.groups.atomic_add(bucket as usize, 1));
        thread::sync_threads();
        self.reserve(counters);
        thread::sync_threads();
        rows.for_each(|bucket, source| {
            let cursor = self.groups.atomic_add(bucket as usize, 1 << CURSOR_SHIFT | 1);
            self.enter(cursor % (1 << CURSOR_SHIFT), self.place(bucket, cursor >> CURSOR_SHIFT), source);
        });
        thread::sync_threads();
        self.offered.load(0)
    }

    /// Turns each count into a cursor. Slots are taken only for rows that fit the list, so that none stays unwritten.
    #[inline(always)]
    fn reserve(self, counters: SliceMut<u32>) {
        let (table, groups) = (self.table, self.groups.range(0..self.table.buckets() as usize));
        if thread::thread_idx_x() == 0 {
            self.groups.store(groups.len(), table.batch);
        }
        let bucket_at = |turn: usize| turn * thread::block_dim_x() as usize + thread::thread_idx_x() as usize;
        let count_at = |turn| if bucket_at(turn) < groups.len() { groups.load(bucket_at(turn)) } else { 0 };
        let counts: [u32; BUCKETS_PER_THREAD] = core::array::from_fn(count_at);
        let own: u32 = counts.iter().sum();
        let through = lanes::inclusive_scan(Sum, own);
        let before_warp = if warp::lane_id() == warp::SIZE - 1 { self.offered.atomic_add(0, through) } else { 0 };
        let mut index = (warp::shuffle_idx(before_warp, warp::SIZE - 1) + through - own).min(table.batch);

        let mut starts = [(0, 0); BUCKETS_PER_THREAD];
        unrolled::<BUCKETS_PER_THREAD>(|turn| {
            if bucket_at(turn) < groups.len() {
                let count = counts[turn].min(table.batch - index);
                starts[turn] = (counters.atomic_add(bucket_at(turn), count), index);
                index += count;
            }
        });
        unrolled::<BUCKETS_PER_THREAD>(|turn| {
            if bucket_at(turn) < groups.len() {
                groups.store(bucket_at(turn), starts[turn].0.min(MAX_SLOTS) << CURSOR_SHIFT | starts[turn].1);
            }
        });
    }

    /// Returns how many rows were offered.
    #[inline(always)]
    fn list_singly(self, counters: SliceMut<u32>, rows: &impl Rows) -> u32 {
        rows.for_each(|bucket, source| {
            if bucket < self.table.buckets() {
                self.enter(self.offered.atomic_add(0, 1), bucket, source);
            }
        });
        thread::sync_threads();
        let (len, mut index) = (self.offered.load(0), thread::thread_idx_x());
        while index < len.min(self.table.batch) {
            let entry = self.list.load(index as usize);
            let bucket = (entry >> u32::BITS) as u32;
            self.enter(index, self.place(bucket, counters.atomic_add(bucket as usize, 1)), entry as u32);
            index += thread::block_dim_x();
        }
        thread::sync_threads();
        len
    }

    /// Writes the listed rows, each as `parts` items. A thread keeps to one part, and its neighbours have the others.
    #[inline(always)]
    fn write<T: bytemuck::Pod>(self, len: u32, parts: u32, output: SliceMut<T>, make: impl Fn(u32, u32) -> T) {
        const TURNS: usize = 2;
        let (step, own) = (thread::block_dim_x() / parts, thread::thread_idx_x());
        let (mut index, part) = (if own < step * parts { own / parts } else { len }, own % parts);
        // One comparison with this leaves out the rows that have no place, and keeps all others in bounds.
        let places = self.table.buckets() * self.table.capacity;
        let output = output.range(0..places as usize * parts as usize).skip(part as usize);
        while index < len {
            // Past the end, the last row is made again and not written, which keeps the loads free of branches.
            let entry_at = |turn: usize| self.list.load((index + turn as u32 * step).min(len - 1) as usize);
            let entries: [u64; TURNS] = core::array::from_fn(entry_at);
            let mut made = [T::zeroed(); TURNS];
            unrolled::<TURNS>(|turn| made[turn] = make(entries[turn] as u32, part));
            unrolled::<TURNS>(|turn| {
                let place = (entries[turn] >> u32::BITS) as u32;
                if (index < len) & (place < places) {
                    // SAFETY: there are `parts` items for each place, and `part` is below that.
                    unsafe { output.store_unchecked(place as usize * parts as usize, made[turn]) };
                }
                index += step;
            });
        }
    }
}
