//! Arrays with a bit for each item that starts a run or a segment.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::merge::LEAST_STEP;
use warpsmith_algorithms::kernels::segmented::{Complaint, Offsets};
use warpsmith_algorithms::kernels::select::{Kept, Tile};
use warpsmith_collectives::tile::take;
use warpsmith_collectives::word::Word;
use warpsmith_collectives::{LookBack, Sum, block};
use warpsmith_simt::{SharedMemory, Signals, Slice, SliceMut, kernel, thread, warp};

use crate::criteria::run_starts;

pub const THREADS: u32 = 256;

/// The shared memory of [`positions`].
pub const POSITIONS_BYTES: u32 = LookBack::BYTES + block::Scan::<Kept>::BYTES;

kernel! {
    /// The launch has a warp for each tile.
    pub fn of_words<W: Word>(keys: Slice<W>, limit: Slice<u64>, heads: SliceMut<u32>)
    [max_threads = THREADS, instances = [<u32>, <u64>]] {
        let (keys, start) = (take(keys, limit), thread::index_1d() / warp::SIZE as usize * Tile::<W>::ITEMS);
        if start < keys.len() {
            let bits = run_starts(&Tile::load(keys, start, W::zeroed()), keys, start, keys.len() - start);
            Tile::<W>::store_bits(bits, heads.skip(start / 32), keys.len() - start);
        }
    }

    /// For keys of `pieces` pieces each. The launch has a thread for each key.
    pub fn of_pieces<P: Pod + Eq>(keys: Slice<P>, pieces: usize, heads: SliceMut<u32>)
    [max_threads = THREADS, instances = [<u8>, <u32>]] {
        let (own, first) = (thread::index_1d(), thread::index_1d() * pieces);
        let differs = || (first..first + pieces).any(|piece| keys.load(piece) != keys.load(piece - pieces));
        let word = warp::ballot(first < keys.len() && (own == 0 || differs()));
        if warp::lane_id() == 0 && first < keys.len() {
            heads.store(own / 32, word);
        }
    }

    /// Sets the bit of each offset below `len`, and raises `longest` to the length of each segment that is not short.
    pub fn of_offsets(offsets: Offsets, len: usize, complaint: Complaint, heads: SliceMut<u32>, longest: SliceMut<u64>)
    [max_threads = THREADS] {
        let count = offsets.count();
        thread::for_each_index(count + 1, |index| {
            let offset = if index < count { offsets.get(index) } else { len };
            let before = if index > 0 { offsets.get(index - 1) } else { 0 };
            if index < count && (offset > len || offset < before) {
                complaint.about(index.saturating_sub(1));
            }
            let length = offset.saturating_sub(before);
            if length > LEAST_STEP && !longest.is_empty() && length as u64 > longest.load_relaxed(0) {
                longest.atomic_max(0, length as u64);
            }
            if offset < len {
                heads.atomic_or(offset / 32, 1 << (offset % 32));
            }
        });
    }

    /// Lists the set bits among the first `len`. The launch has a thread for each word, and a slot for each block.
    pub fn positions(heads: Slice<u32>, len: usize, limit: Slice<u64>, list: SliceMut<u64>, count: SliceMut<u64>, signals: Signals)
    [max_threads = THREADS] {
        let (len, mut memory) = (limited(len, limit), SharedMemory::start());
        let (tiles, scan) = (LookBack::claim(signals, &mut memory), block::Scan::new(&mut memory));
        let first = (tiles.tile() * THREADS as usize + thread::thread_idx_x() as usize) * 32;
        let mut bits = if first < len { heads.load(first / 32) & u32::MAX >> (first + 32).saturating_sub(len) } else { 0 };
        let in_warp = warpsmith_collectives::warp::exclusive_scan(Sum, bits.count_ones());
        let sums = scan.of_warps(Sum, Kept(warp::sum(bits.count_ones()).into()), |total| tiles.prefix(Sum, total));
        let mut place = sums.before.0 as usize + in_warp as usize;
        while bits != 0 {
            list.store(place, first as u64 + u64::from(bits.trailing_zeros()));
            (place, bits) = (place + 1, bits & (bits - 1));
        }
        if tiles.tile() + 1 == thread::grid_dim_x() as usize && thread::thread_idx_x() == 0 {
            count.store(0, sums.total.0);
        }
    }

    /// The distance from each of the first `count` positions to the next, or to the end of the items.
    pub fn lengths(list: Slice<u64>, count: Slice<u64>, len: usize, limit: Slice<u64>, lengths: SliceMut<u64>) [max_threads = THREADS] {
        let (list, len) = (take(list, count), limited(len, limit) as u64);
        thread::for_each_index(list.len(), |run| {
            lengths.store(run, if run + 1 < list.len() { list.load(run + 1) } else { len } - list.load(run));
        });
    }
}

#[inline(always)]
fn limited(len: usize, limit: Slice<u64>) -> usize {
    if limit.is_empty() { len } else { len.min(limit.load(0) as usize) }
}
