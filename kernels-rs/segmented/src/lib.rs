//! The kernels of `warpsmith-primitives`' segmented reduce. This crate is a part of that one.
//!
//! A short segment is reduced by a few lanes, and a long one by a whole block.

#![no_std]
#![doc(hidden)]

use core::ops::Range;

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{Operator, block, tile};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, module, thread, warp};

module!(include_str!("../kernels.ptx"));

/// The size of a block.
pub const THREADS: u32 = 256;

/// The shared memory that any of these kernels needs.
pub const SHARED_BYTES: u32 = block::Scan::<u64>::BYTES + SharedMemory::bytes::<u32>(warp::SIZE as usize) as u32;

warpsmith_simt::argument! {
    /// Offsets of either width: one of the two views is empty.
    #[derive(Debug, Default)]
    pub struct Offsets<'a> {
        pub narrow: Slice<'a, u32>,
        pub wide: Slice<'a, u64>,
    }
}

/// Written only for a bad segment. The host knows it from junk by the mark, which is new for each launch.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct OffsetFault {
    pub mark: u64,
    pub segment: u64,
}

warpsmith_simt::argument! {
    #[derive(Debug)]
    pub struct Segments<'a> {
        pub offsets: Offsets<'a>,
        /// The number of offsets, if that is on the device.
        pub limit: Slice<'a, u64>,
        pub fault: SliceMut<'a, OffsetFault>,
        pub mark: u64,
        /// The segments that a block takes, and the lanes for each: a power of two up to 32.
        pub per_block: u32,
        pub lanes: u32,
        /// A longer segment is left to the whole block.
        pub longest_for_lanes: u64,
    }
}

impl Offsets<'_> {
    #[inline(always)]
    fn segments(self, limit: Slice<u64>) -> usize {
        (tile::take(self.narrow, limit).len() + tile::take(self.wide, limit).len()).saturating_sub(1)
    }

    #[inline(always)]
    fn of(self, segment: usize) -> Range<usize> {
        match self.wide.is_empty() {
            true => self.narrow.load(segment) as usize..self.narrow.load(segment + 1) as usize,
            false => self.wide.load(segment) as usize..self.wide.load(segment + 1) as usize,
        }
    }
}

#[inline(always)]
fn reduce<T: Pod, O: Operator<T>>(operator: O, input: Slice<T>, segments: Segments, output: SliceMut<T>) {
    let Segments { offsets, per_block, lanes, .. } = segments;
    let mut memory = SharedMemory::start();
    let (scan, long_in_warp) = (block::Scan::new(&mut memory), memory.take::<u32>(warp::SIZE as usize));
    let first_segment = thread::block_idx_x() as usize * per_block as usize;
    let group_of = |thread: u32| thread >> lanes.trailing_zeros();
    let (group, member) = (group_of(thread::thread_idx_x()), thread::thread_idx_x() & (lanes - 1));

    // Each group of lanes looks up its segment.
    let segment = first_segment + group as usize;
    let exists = group < per_block && segment < offsets.segments(segments.limit);
    let mut range = if exists { offsets.of(segment) } else { 0..0 };
    if range.start > range.end || range.end > input.len() {
        segments.fault.store(0, OffsetFault { mark: segments.mark, segment: segment as u64 });
        range = 0..0;
    }
    let long = range.len() as u64 > segments.longest_for_lanes;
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
            let (own_index, threads, mut own) =
                (thread::thread_idx_x() as usize, thread::block_dim_x() as usize, O::IDENTITY);
            tile::for_each_shared_out(input.range(offsets.of(segment)), own_index, threads, |item| {
                own = operator.combine(own, item);
            });
            let total = scan.reduce(operator, own);
            if own_index == 0 {
                output.store(segment, total);
            }
            left &= left - 1;
        }
    }
}

/// Every lane of the warp calls this, each group with its own items.
#[inline(always)]
fn reduce_in_group<T: Pod, O: Operator<T>>(operator: O, items: Slice<T>, member: u32, lanes: u32) -> T {
    const LOADS: u32 = 4;
    let (mut total, mut index, len) = (O::IDENTITY, member, items.len() as u32);
    while index < len {
        let load =
            |step| if index + step * lanes < len { items.load((index + step * lanes) as usize) } else { O::IDENTITY };
        total = (0..LOADS).fold(total, |total, step| operator.combine(total, load(step)));
        index += LOADS * lanes;
    }
    for step in 0..lanes.trailing_zeros() {
        total = operator.combine(total, warp::shuffle_xor(total, 1 << step));
    }
    total
}

macro_rules! declare {
    ($name:ident, $operator:expr, $type:ty) => {
        kernel! {
            /// Reduces each segment of `input` to one item of `output`.
            pub fn $name(input: Slice<$type>, segments: Segments, output: SliceMut<$type>)
            [max_threads = THREADS, min_blocks = 6] {
                reduce($operator, input, segments, output)
            }
        }
    };
}

warpsmith_collectives::for_each_operator_and_key!(declare);
