//! The rounds. Each block takes one bucket.

use warpsmith_simt::{SharedMemory, SliceMut, kernel, thread, unrolled};

use crate::bucket::Bucket;
use crate::scatter::{Rows, Scatter};
use crate::table::{TwoPieces, ZCASH_ROUNDS, first_bits, link, pair, slots, tally};
use crate::{MOST_THREADS, Memory, Table};

/// For `collide`, or with no table to fill, for `finish`.
pub fn collide_shared_bytes(from: Table, to: Option<Table>) -> u32 {
    Bucket::bytes(from) + to.map_or(0, Scatter::bytes)
}

#[inline(always)]
fn file_pairs(from: Table, to: Table, memory: Memory) {
    // SAFETY: no unchecked access to main memory depends on what shared memory holds.
    let mut shared = unsafe { SharedMemory::start_unchecked() };
    let scatter = Scatter::new(&mut shared, to);
    let bucket = Bucket::load(&mut shared, from, memory);
    scatter.file(memory, &Pairs { bucket, bucket_bits: to.bucket_bits });
}

kernel! {
    /// Files the XOR of each pair of rows that agree on a digit.
    pub fn collide(from: Table, to: Table, memory: Memory) [max_threads = MOST_THREADS, min_blocks = 2] {
        file_pairs(from, to, memory);
    }
}

kernel! {
    /// The same for tables that [are Zcash's](Table::is_zcash), in the largest blocks. A thread has only two rows, so half of its
    /// work goes to their layout unless the compiler knows that.
    pub fn collide_zcash(from: Table, to: Table, memory: Memory) [max_threads = MOST_THREADS, min_blocks = 2] {
        assert!(thread::block_dim_x() == MOST_THREADS && thread::thread_idx_x() < MOST_THREADS);
        unrolled::<ZCASH_ROUNDS>(|round| {
            if from.hash_bits == from.in_zcash(round).hash_bits {
                file_pairs(from.in_zcash(round), to.in_zcash(round + 1), memory);
            }
        });
    }
}

/// A row's source is its parents' two slots.
struct Pairs {
    bucket: Bucket,
    bucket_bits: u32,
}

impl Rows for Pairs {
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(u32, u32)) {
        self.bucket.for_each_pair(|[slot, other], tag| {
            // Rows whose tags agree as well are nearly always made of the same strings, and would breed more such.
            visit(if tag == 0 { 1 << self.bucket_bits } else { first_bits(tag, self.bucket_bits) }, pair(slot, other));
        });
    }

    #[inline(always)]
    fn last_piece(&self, source: u32) -> u64 {
        self.bucket.xor_last(slots(source))
    }

    #[inline(always)]
    fn two_pieces(&self, source: u32, from_end: u32) -> TwoPieces {
        self.bucket.xor(slots(source), from_end)
    }

    #[inline(always)]
    fn link(&self, source: u32) -> u64 {
        link(thread::block_idx_x(), source)
    }
}

kernel! {
    /// Lists the links of the pairs that agree on both of the last two digits.
    pub fn finish(last: Table, memory: Memory, candidates: SliceMut<u64>) [max_threads = MOST_THREADS, min_blocks = 2] {
        // SAFETY: no unchecked access to main memory depends on what shared memory holds.
        let bucket = Bucket::load(&mut unsafe { SharedMemory::start_unchecked() }, last, memory);
        bucket.for_each_pair(|[slot, other], tag| {
            if tag == 0 && bucket.xor_last([slot, other]) << (u64::BITS - last.hash_bits) == 0 {
                let index = memory.counters.atomic_add(tally::CANDIDATES, 1) as usize;
                if index < candidates.len() {
                    candidates.store(index, link(thread::block_idx_x(), pair(slot, other)));
                }
            }
        });
    }
}
