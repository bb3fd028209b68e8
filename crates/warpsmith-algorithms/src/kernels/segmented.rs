//! Reduces each segment. A short one gets a few lanes, and a longer one a block.
//!
//! The input is also cut into chunks, each with a block of its own at the start of the grid. A segment that is longer than
//! a chunk is left to those: each posts the total of its piece, and the one that has the end adds them up.

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{LookBack, Operator, Postable, block, tile};
use warpsmith_simt::{Generic, SharedMemory, Signals, Slice, SliceMut, argument, opaque, thread, warp};

use super::posted::Posted;
use super::reduce::{POSTED, gather_posts, reduce_share, share_bytes};
use super::{fewer_if_large, shared_memory};

pub const THREADS: u32 = 256;

argument! {
    /// Offsets of either width: one of the two views is empty.
    #[derive(Debug, Default)]
    pub struct Offsets<'a> {
        pub narrow: Slice<'a, u32>,
        pub wide: Slice<'a, u64>,
        /// Their number, if that is on the device.
        pub limit: Slice<'a, u64>,
    }
}

impl Offsets<'_> {
    #[inline(always)]
    pub fn count(self) -> usize {
        tile::take(self.narrow, self.limit).len() + tile::take(self.wide, self.limit).len()
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> usize {
        if self.wide.is_empty() { self.narrow.load(index) as usize } else { self.wide.load(index) as usize }
    }

    #[inline(always)]
    fn of(self, segment: usize) -> Range<usize> {
        self.get(segment)..self.get(segment + 1)
    }

    /// How many offsets are at most `item`. The whole warp looks, at 32 places at a time.
    #[inline(always)]
    fn count_up_to(self, item: usize) -> usize {
        let (mut first, mut len) = (0, self.count());
        while len > 0 {
            let step = len.div_ceil(warp::SIZE as usize);
            let last_of_own = (warp::lane_id() as usize + 1) * step - 1;
            let passed = warp::ballot(last_of_own < len && self.get(first + last_of_own) <= item).trailing_ones()
                as usize
                * step;
            (first, len) = (first + passed, (len - passed).min(step - 1));
        }
        first
    }
}

argument! {
    /// Where a kernel notes a mistake in its input.
    pub struct Complaint<'a> {
        /// Zero, or one more than the index of something wrong.
        pub word: SliceMut<'a, u64>,
    }
}

impl Complaint<'_> {
    #[inline(always)]
    pub fn about(self, index: usize) {
        self.word.store_relaxed(0, index as u64 + 1);
    }
}

argument! {
    /// The launch has a block and an item's slots for each chunk, and then a block for each `per_block` segments.
    pub struct Segmented<'a, T> {
        pub input: Slice<'a, T>,
        pub offsets: Offsets<'a>,
        pub output: SliceMut<'a, T>,
        pub complaint: Complaint<'a>,
        pub per_block: u32,
        /// The lanes for each segment: a power of two up to 32.
        pub lanes: u32,
        /// A longer segment is left to the whole block.
        pub longest_for_lanes: usize,
        pub chunk_items: usize,
        pub chunks: u32,
        pub signals: Signals<'a>,
    }
}

impl<T: Pod, O: Operator<T>> Generic<O> for Segmented<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(if O::COMMUTES && size_of::<T>() <= 4 { 4 } else { 3 });

    fn shared_bytes(warps: u32) -> u32 {
        let own = SharedMemory::bytes::<u32>(warp::SIZE as usize) as u32;
        own + LookBack::BYTES + block::Scan::<T>::BYTES + share_bytes::<T, T, O>(warps)
    }

    #[inline(always)]
    fn run(self, operator: O) {
        let mut memory = shared_memory();
        let scan = block::Scan::new(&mut memory);
        match thread::block_idx_x() >= self.chunks {
            true => self.reduce_segments(operator, scan, memory),
            false => self.reduce_chunk(operator, scan, memory),
        }
    }
}

impl<T: Pod> Segmented<'_, T> {
    #[inline(always)]
    fn reduce_segments<O: Operator<T>>(self, operator: O, scan: block::Scan<T>, mut memory: SharedMemory) {
        let Self { input, offsets, output, per_block, lanes, .. } = self;
        let long_in_warp = memory.take::<u32>(warp::SIZE as usize);
        let first_segment = (thread::block_idx_x() - self.chunks) as usize * per_block as usize;
        let group_of = |thread: u32| thread >> lanes.trailing_zeros();
        let (group, member) = (group_of(thread::thread_idx_x()), thread::thread_idx_x() & (lanes - 1));
        let own_range = |segment: usize| match offsets.of(segment) {
            range if range.start <= range.end && range.end <= input.len() => range,
            _ => {
                self.complaint.about(segment);
                0..0
            }
        };
        let reduce_in_block = |segment: usize, range: Range<usize>| {
            if range.len() <= self.chunk_items {
                let own = reduce_share(&mut memory.clone(), input.range(range), (0, 1), operator, |item| item);
                let total = scan.reduce(operator, own);
                if thread::thread_idx_x() == 0 {
                    output.store(segment, total);
                }
            }
        };
        if per_block == 1 {
            if first_segment + 1 < offsets.count() {
                reduce_in_block(first_segment, own_range(first_segment));
            }
            return;
        }

        // Each group of lanes looks up its segment.
        let segment = first_segment + group as usize;
        let exists = segment + 1 < offsets.count();
        let range = if exists { own_range(segment) } else { 0..0 };
        let long = range.len() > self.longest_for_lanes;
        let long_segments = warp::ballot(long && member == 0);
        if warp::lane_id() == 0 {
            long_in_warp.store(warp::warp_id() as usize, long_segments);
        }
        thread::sync_threads();

        let total = reduce_in_group(operator, input.range(if long { 0..0 } else { range }), member, lanes);
        if exists && !long && member == 0 {
            output.store(segment, total);
        }
        for warp in 0..block::warps() {
            let mut left = long_in_warp.load(warp as usize);
            while left != 0 {
                let segment = first_segment + group_of(warp * warp::SIZE + left.trailing_zeros()) as usize;
                reduce_in_block(segment, offsets.of(segment));
                left &= left - 1;
            }
        }
    }

    #[inline(always)]
    fn reduce_chunk<O: Operator<T>>(self, operator: O, scan: block::Scan<T>, mut memory: SharedMemory) {
        let Self { input, offsets, chunk_items, signals, .. } = self;
        let (chunk, pieces) = (LookBack::claim(signals, &mut memory).tile(), memory.take::<Piece>(2));

        // Two warps look for the piece that later chunks wait for, and for the one that ends here.
        if warp::warp_id() < 2 {
            let (start, end, ends_here) =
                (chunk * chunk_items, input.len().min((chunk + 1) * chunk_items), warp::warp_id() == 1);
            let (item, mut piece) = (if ends_here { start } else { end - 1 }, Piece::zeroed());
            if let Some(segment) =
                offsets.count_up_to(item).checked_sub(1).filter(|segment| segment + 1 < offsets.count())
            {
                let range = offsets.of(segment);
                if range.contains(&item)
                    && range.end <= input.len()
                    && range.len() > chunk_items
                    && (range.end <= end) == ends_here
                {
                    piece = Piece {
                        start: range.start.max(start),
                        end: range.end.min(end),
                        segment,
                        segment_start: range.start,
                    };
                }
            }
            if warp::lane_id() == 0 {
                pieces.store(warp::warp_id() as usize, piece);
            }
        }
        thread::sync_threads();

        // Hidden, or the loop is unrolled.
        for turn in 0..opaque(2) {
            let (Piece { start, end, .. }, mut total) = (pieces.load(turn as usize), O::IDENTITY);
            if start < end {
                total = scan.reduce(
                    operator,
                    reduce_share(&mut memory.clone(), input.range(start..end), (0, 1), operator, |item| item),
                );
            }
            let Piece { end, segment, segment_start, .. } = pieces.load(turn as usize);
            if turn == 1 && end > 0 {
                let earlier = gather_posts(signals, (segment_start / chunk_items) as u32..chunk as u32, operator);
                total = operator.combine(scan.reduce(operator, earlier), total);
            }
            match thread::thread_idx_x() {
                0 if turn == 0 => Posted(total).post(signals, chunk, POSTED),
                0 if end > 0 => self.output.store(segment, total),
                _ => {}
            }
        }
    }
}

/// The part of a long segment that lies in one chunk, or zeros.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Piece {
    start: usize,
    end: usize,
    segment: usize,
    segment_start: usize,
}

/// Every lane of the warp calls this, each group with its own items. The group's first lane gets the total.
#[inline(always)]
fn reduce_in_group<T: Pod, O: Operator<T>>(operator: O, items: Slice<T>, member: u32, lanes: u32) -> T {
    let loads = (32 / size_of::<T>()).clamp(1, 8) as u32;
    let (mut total, len) = (O::IDENTITY, items.len().min(1 << 30) as u32);
    let each = (len + lanes - 1) >> lanes.trailing_zeros();
    let (mut index, step, end) =
        if O::COMMUTES { (member, lanes, len) } else { (member * each, 1, len.min((member + 1) * each)) };
    while index < end {
        // SAFETY: the index is below the length.
        let load = |index: u32| if index < end { unsafe { items.load_unchecked(index as usize) } } else { O::IDENTITY };
        total = (0..loads).fold(total, |total, turn| operator.combine(total, load(index + turn * step)));
        index += loads * step;
    }
    for step in 0..lanes.trailing_zeros() {
        total = operator.combine(total, warp::shuffle_xor(total, 1 << step));
    }
    total
}
