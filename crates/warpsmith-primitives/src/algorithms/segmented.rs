//! Segmented reduce.

use std::hash::{BuildHasher, RandomState};

use warpsmith_kernels_segmented::{self as kernels, OffsetFault, Offsets, SHARED_BYTES, Segments, THREADS};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Slice, SliceMut, warp};

use super::op::for_op_and_key;
use crate::{Error, Items, Key, Op, Result, Value, checks};

/// A group has enough lanes for each to take about this many items of an average segment.
const USUAL_ITEMS_PER_LANE: usize = 4;

/// A segment that would give each lane more is reduced by a whole block.
const MOST_ITEMS_PER_LANE: usize = 64;

/// `u32` or `u64`.
pub trait Offset: Key {}

impl Offset for u32 {}
impl Offset for u64 {}

/// Whether a [`segmented_reduce`] met bad offsets, which only the device can see.
#[derive(Debug)]
#[must_use = "a segment with bad offsets is reduced as if it were empty, and only this tells"]
pub struct OffsetCheck {
    fault: Value<OffsetFault>,
    mark: u64,
    len: usize,
}

impl OffsetCheck {
    /// Waits for the reduction.
    ///
    /// # Errors
    /// [`Error::BadOffsets`] names one of the bad segments. Each of them was reduced as if it were empty.
    pub fn wait(&self) -> Result<()> {
        let OffsetFault { mark, segment } = self.fault.get()?;
        if mark == self.mark { Err(Error::BadOffsets { segment, len: self.len }) } else { Ok(()) }
    }
}

/// Reduces `input[offsets[i]..offsets[i + 1]]` to `output[i]`, so there is one offset more than there are outputs.
///
/// No segment is shared among blocks. For a few huge ones, [`reduce`](crate::reduce) each.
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
    let Items { view, limit } = offsets.into();
    checks::same_length("offsets", output.len() + 1, view.len())?;
    checks::apart(&[&input, &view, &output])?;
    let offsets = match O::BITS {
        32 => Offsets { narrow: view.cast(), ..Offsets::default() },
        _ => Offsets { wide: view.cast(), ..Offsets::default() },
    };

    let average = input.len() / output.len().max(1);
    let lanes = (average / USUAL_ITEMS_PER_LANE).clamp(1, warp::SIZE as usize).next_power_of_two();
    let (per_block, longest_for_lanes) = match lanes * MOST_ITEMS_PER_LANE {
        longest if average <= longest / 4 => (THREADS / lanes as u32, longest as u64),
        _ => (1, 0),
    };
    let launch = Launch::exact(output.len().div_ceil(per_block as usize), THREADS).shared_bytes(SHARED_BYTES);

    // A random mark saves clearing the fault, which would take as long as a small reduction.
    let mut check =
        OffsetCheck { fault: Value::unset(stream)?, mark: RandomState::new().hash_one(()), len: input.len() };
    let (fault, mark) = (check.fault.view_mut(), check.mark);
    let segments = Segments { offsets, limit, fault, mark, per_block, lanes: lanes as u32, longest_for_lanes };
    macro_rules! launch {
        ($kernel:ident) => {
            stream.launch(launch, kernels::$kernel(input.cast(), segments, output.cast()))
        };
    }
    for_op_and_key!(op, T, launch)?;
    Ok(check)
}
