//! One bucket's runs in a range of tiles, read as if they lay end to end.

use core::ops::Range;

use warpsmith_collectives::block::Scan;
use warpsmith_collectives::{Max, Sum, warp::reduce};
use warpsmith_simt::{Shared, SharedMemory, SliceMut, thread, unrolled, warp};

use crate::{Tiles, each_in_block, own};

#[derive(Clone, Copy)]
pub(crate) struct Bucket<'a> {
    pairs: SliceMut<'a, u64>,
    /// For each run, the index in the bucket of its first pair.
    firsts: Shared<u32>,
    /// For each run, what turns an index in the bucket into one in `pairs`, wrapping.
    leaps: Shared<u32>,
    /// A counter for each key.
    pub counters: Shared<u32>,
    /// The pairs in the runs.
    pub len: u32,
    /// The pairs of earlier buckets in the same tiles.
    pub before: u32,
}

impl<'a> Bucket<'a> {
    pub const fn bytes(tiles: u32, key_bits: u32) -> u32 {
        let arrays = 2 * SharedMemory::bytes::<u32>(tiles as usize) + SharedMemory::bytes::<u32>(1 << key_bits);
        Scan::<u64>::BYTES + arrays as u32
    }

    /// Finds the runs in at least one tile, and zeroes the counters. Every thread must call this; it is a barrier.
    #[inline(always)]
    pub fn new(memory: &mut SharedMemory, tiles: Tiles<'a>, bucket: u32, among: Range<u32>) -> Self {
        let runs = among.end - among.start;
        let scan = Scan::<u64>::new(memory);
        let (firsts, leaps) = (memory.take(runs as usize), memory.take(runs as usize));
        let counters = memory.take(1 << tiles.key_bits);
        each_in_block(counters.len() as u32, |key| counters.store(key, 0));

        // One scan sums the runs' starts in its high half, and their lengths in its low.
        let (mut first_run, mut sums) = (0, 0);
        while first_run < runs {
            let run = first_run + thread::thread_idx_x();
            let tile = among.start + run;
            let entry = (tile * (tiles.buckets + 1) + bucket) as usize;
            let (start, end) =
                if run < runs { (tiles.starts.load(entry), tiles.starts.load(entry + 1)) } else { (0, 0) };
            let scanned = scan.exclusive(Sum, u64::from(start) << u32::BITS | u64::from(end - start));
            if run < runs {
                let first = (sums + scanned.before) as u32;
                firsts.store(run as usize, first);
                leaps.store(run as usize, (tile * tiles.tile_len + start).wrapping_sub(first));
            }
            sums += scanned.total;
            first_run += thread::block_dim_x();
        }
        thread::sync_threads();
        Self { pairs: tiles.pairs, firsts, leaps, counters, len: sums as u32, before: (sums >> u32::BITS) as u32 }
    }

    /// This thread's keys and values of the batch that starts at `first`; past the end they mean nothing.
    #[inline(always)]
    pub fn load<const ITEMS: usize>(self, first: u32) -> ([u32; ITEMS], [u32; ITEMS]) {
        let (mut keys, mut values) = ([0; ITEMS], [0; ITEMS]);
        let warp_first = first + own::<ITEMS>(0) - warp::lane_id();
        if warp_first >= self.len {
            return (keys, values);
        }
        let index = |item| (first + own::<ITEMS>(item)).min(self.len - 1);

        // Lane k searches all the runs for the warp's k-th 32 pairs, which leaves a short search for each pair.
        let landmark = (warp_first + warp::lane_id().min(ITEMS as u32) * warp::SIZE).min(self.len - 1);
        let mut landmark_run = [0];
        self.search(&mut landmark_run, self.firsts.len() as u32 - 1, |_| landmark);
        let reach = reduce(Max, warp::shuffle_down(landmark_run[0], 1) - landmark_run[0]);
        let mut runs = [0; ITEMS];
        unrolled::<ITEMS>(|item| runs[item] = warp::shuffle_idx(landmark_run[0], item as u32));
        self.search(&mut runs, reach, index);

        // One check for all, so that no branch stands between the loads.
        unrolled::<ITEMS>(|item| runs[item] = index(item).wrapping_add(self.leaps.load(runs[item] as usize)));
        let mut last = 0;
        unrolled::<ITEMS>(|item| last = runs[item].max(last));
        let pairs = self.pairs.range(0..last as usize + 1);
        unrolled::<ITEMS>(|item| {
            // SAFETY: the place is at most the last.
            let pair = unsafe { pairs.load_unchecked(runs[item] as usize) };
            (keys[item], values[item]) = (pair as u32, (pair >> u32::BITS) as u32);
        });
        (keys, values)
    }

    /// Moves each of `runs` on, by at most `reach`, to the run that holds its index.
    #[inline(always)]
    fn search<const N: usize>(self, runs: &mut [u32; N], reach: u32, index: impl Fn(usize) -> u32) {
        let mut step = reach.checked_ilog2().map_or(0, |bit| 1 << bit);
        while step > 0 {
            unrolled::<N>(|item| {
                let later = (runs[item] + step).min(self.firsts.len() as u32 - 1);
                runs[item] = if self.firsts.load(later as usize) <= index(item) { later } else { runs[item] };
            });
            step /= 2;
        }
    }

    /// Adds each pair to its key's counter. Every thread must call this.
    #[inline(always)]
    pub fn count(self) {
        self.stream(|key, _| _ = self.counters.atomic_add(key as usize, 1));
    }

    /// Stores each value at `base` plus its key's counter, which moves on. Every thread must call this.
    #[inline(always)]
    pub fn place(self, contents: SliceMut<u32>, base: u32) {
        self.stream(|key, value| {
            let place = (base + self.counters.atomic_add(key as usize, 1)) as usize;
            if place < contents.len() {
                contents.store(place, value);
            }
        });
    }

    #[inline(always)]
    fn stream(self, visit: impl Fn(u32, u32)) {
        const ITEMS: usize = 8;
        let mut first = 0;
        while first < self.len {
            let (keys, values) = self.load::<ITEMS>(first);
            unrolled::<ITEMS>(|item| {
                if first + own::<ITEMS>(item) < self.len {
                    visit(keys[item], values[item]);
                }
            });
            first += ITEMS as u32 * thread::block_dim_x();
        }
    }
}
