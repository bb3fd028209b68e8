//! The rounds. Each block takes one bucket.

use warpsmith_simt::{SharedMemory, SliceMut, kernel, thread, warp};

use crate::bucket::{Bucket, fill};
use crate::scatter::Scatter;
use crate::table::{first_bits, link, pair, slots, tally};
use crate::{Memory, THREADS, Table};

/// For `collide`, or with no table to fill, for `finish`.
pub fn collide_shared_bytes(from: Table, to: Option<Table>) -> u32 {
    Bucket::bytes(from) + to.map_or(0, |to| Scatter::bytes(to) + SharedMemory::bytes::<u32>(1) as u32)
}

kernel! {
    /// Files the XOR of each pair of rows that agree on a digit.
    pub fn collide(from: Table, to: Table, memory: Memory) [max_threads = THREADS, min_blocks = 2] {
        let mut shared = SharedMemory::start();
        let (scatter, found) = (Scatter::new(&mut shared, to), shared.take::<u32>(1));
        fill(found, 0);
        let (bucket, pairs) = (Bucket::load(&mut shared, from, memory), scatter.spare());

        // Rows whose tags agree as well are nearly always made of the same strings, and would breed more such.
        bucket.for_each_pair(#[inline(always)] |found_pair| {
            let kept = found_pair.filter(|(_, same_tag)| !same_tag);
            let lanes = warp::ballot(kept.is_some());
            let first = if warp::lane_id() == 0 { found.atomic_add(0, lanes.count_ones()) } else { 0 };
            let index = warp::shuffle_idx(first, 0) + (lanes & warp::lanes_below()).count_ones();
            if let Some(([slot, other], _)) = kept.filter(|_| index < to.batch) {
                pairs.store(index as usize, pair(slot, other));
            }
        });
        thread::sync_threads();
        let found = found.load(0);
        if thread::thread_idx_x() == 0 && found > to.batch {
            memory.counters.atomic_add(tally::DROPPED_ROWS, found - to.batch);
        }

        scatter.file(
            memory,
            found.min(to.batch),
            #[inline(always)]
            |index| {
                let pair = pairs.load(index as usize);
                (first_bits(bucket.tag_xor(slots(pair)), to.bucket_bits), pair)
            },
            #[inline(always)]
            |pair, from_end| bucket.xor(slots(pair), from_end),
            |pair| link(thread::block_idx_x(), pair),
        );
    }
}

kernel! {
    /// Lists the links of the pairs that agree on both of the last two digits.
    pub fn finish(last: Table, memory: Memory, candidates: SliceMut<u64>) [max_threads = THREADS, min_blocks = 2] {
        let bucket = Bucket::load(&mut SharedMemory::start(), last, memory);
        bucket.for_each_pair(#[inline(always)] |found_pair| {
            if let Some(([slot, other], true)) = found_pair
                && bucket.xor([slot, other], 0) << (u64::BITS - last.hash_bits) == 0
            {
                let index = memory.counters.atomic_add(tally::CANDIDATES, 1) as usize;
                if index < candidates.len() {
                    candidates.store(index, link(thread::block_idx_x(), pair(slot, other)));
                }
            }
        });
    }
}
