//! Segmented reduce.

use bytemuck::Pod;
use warpsmith_algorithms::SegmentedReduce;
use warpsmith_algorithms::kernels::reduce::slots;
use warpsmith_algorithms::kernels::segmented::{Offsets, Segmented, THREADS};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Compiled, Instance, Slice, SliceMut, warp};

use super::complaint::{Inbox, OffsetCheck};
use super::op::with_operator;
use crate::{Items, Key, Op, Result, checks};

/// A segment that is longer than a chunk is shared among blocks. There are few chunks, since each costs a search of the
/// offsets even if there is no such segment.
const LEAST_CHUNK_ITEMS: usize = 1 << 15;
const CHUNKS_PER_MULTIPROCESSOR: usize = 2;

/// A group has enough lanes for each to take about this many items of an average segment.
const USUAL_ITEMS_PER_LANE: usize = 8;

/// A segment that would give each lane more is reduced by a whole block.
const MOST_ITEMS_PER_LANE: usize = 64;

/// `u32` or `u64`, as an offset or an index.
pub trait Offset: Key {}

impl Offset for u32 {}
impl Offset for u64 {}

pub(super) fn of_either_width<O: Offset>(Items { view, limit }: Items<O>) -> Offsets {
    match O::BITS {
        32 => Offsets { narrow: view.cast(), limit, ..Offsets::default() },
        _ => Offsets { wide: view.cast(), limit, ..Offsets::default() },
    }
}

/// Reduces `input[offsets[i]..offsets[i + 1]]` to `output[i]`, so there is one offset more than there are outputs.
///
/// Segments may have any mix of lengths. A huge one uses the whole device.
///
/// ```
/// # use warpsmith_primitives::{Op, segmented_reduce};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (items, offsets) = (stream.upload(&[3, 1, 4, 1, 5])?, stream.upload(&[0u32, 2, 2, 5])?);
/// let mut sums = stream.alloc(3)?;
/// segmented_reduce(&stream, items.view(), &offsets, Op::Sum, sums.view_mut())?.wait()?;
/// assert_eq!(sums.to_vec()?, [4, 0, 10]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn segmented_reduce<'a, T: Key, O: Offset>(
    stream: &Stream,
    input: Slice<T>,
    offsets: impl Into<Items<'a, O>>,
    op: Op,
    output: SliceMut<T>,
) -> Result<OffsetCheck> {
    with_operator!(op, T, operator => segmented_reduce_with(stream, input, offsets, operator, output))
}

/// As [`segmented_reduce`], with an operator of your own.
pub fn segmented_reduce_with<'a, T: Pod, O: Offset, F: SegmentedReduce<T>>(
    stream: &Stream,
    input: Slice<T>,
    offsets: impl Into<Items<'a, O>>,
    function: F,
    output: SliceMut<T>,
) -> Result<OffsetCheck> {
    let offsets = offsets.into();
    checks::same_length("offsets", output.len() + 1, offsets.view.len())?;
    checks::apart(&[&input, &offsets.view, &output])?;

    let average = input.len() / output.len().max(1);
    let lanes = (average / USUAL_ITEMS_PER_LANE).clamp(1, warp::SIZE as usize).next_power_of_two();
    let (per_block, longest_for_lanes) = match lanes * MOST_ITEMS_PER_LANE {
        longest if average <= longest / 4 => (THREADS / lanes as u32, longest),
        _ => (1, 0),
    };
    let most_chunks = CHUNKS_PER_MULTIPROCESSOR * stream.device().info().multiprocessors as usize;
    let chunk_items = input.len().div_ceil(most_chunks).next_multiple_of(THREADS as usize).max(LEAST_CHUNK_ITEMS);
    let chunks = if input.len() > chunk_items { input.len().div_ceil(chunk_items) } else { 0 };
    let blocks = output.len().div_ceil(per_block as usize);
    let shared_bytes = <F as Compiled<Segmented<T>>>::shared_bytes(THREADS / warp::SIZE);

    let mut inbox = Inbox::new(stream, input.len())?;
    let (complaint, offsets, lanes) = (inbox.complaint(), of_either_width(offsets), lanes as u32);
    stream.launch_with_signals(
        Launch::exact(blocks + chunks, THREADS).shared_bytes(shared_bytes),
        chunks * slots::<T>(),
        |signals| {
            let kernel = Segmented {
                input,
                offsets,
                output,
                complaint,
                per_block,
                lanes,
                longest_for_lanes,
                chunk_items,
                chunks: chunks as u32,
                signals,
            };
            Instance { kernel, function }
        },
    )?;
    Ok(OffsetCheck(inbox))
}
