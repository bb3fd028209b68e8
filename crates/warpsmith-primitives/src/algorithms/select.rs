//! Select and partition.
//!
//! Each returns a count that stays on the device, and leaves the rest of its outputs as they were.

use bytemuck::Pod;
use warpsmith_algorithms::Select;
use warpsmith_algorithms::kernels::select::{Filter, shared_bytes, warp_items};
use warpsmith_collectives::word::Word;
use warpsmith_kernels_select::{self as kernels, Interval};
use warpsmith_runtime::{Stream, Workload};
use warpsmith_simt::{Call, Instance, SliceMut};

use super::keep::Criterion;
use super::tiling::{Tiling, prefetch_distance};
use crate::key::with_word;
use crate::{Items, Keep, Key, Result, Value, checks};

/// Copies the items that are kept to the start of `output`, in their order, and returns how many there are.
///
/// `output` needs room for the input's whole view.
///
/// ```
/// # use warpsmith_primitives::{Items, Keep, Op, reduce, select};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (items, mut kept) = (stream.upload(&[3, -1, 4, -1, 5])?, stream.alloc(5)?);
/// let count = select(&stream, &items, Keep::within(0..), kept.view_mut())?;
/// // The count goes from one step to the next without the host waiting for it.
/// assert_eq!(reduce(&stream, Items::from(&kept).take(&count), Op::Sum)?.get()?, 12);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn select<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    keep: Keep<T>,
    output: SliceMut<T>,
) -> Result<Value<u64>> {
    split(stream, input.into(), keep, output, SliceMut::default())
}

/// Like [`select`], and copies the other items to the start of `rejected`, in their order too.
pub fn partition<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    keep: Keep<T>,
    kept: SliceMut<T>,
    rejected: SliceMut<T>,
) -> Result<Value<u64>> {
    let input = input.into();
    checks::room(input.view.len(), rejected.len())?;
    split(stream, input, keep, kept, rejected)
}

/// As [`select`], with a test of your own.
pub fn select_if<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    keep: impl Select<T>,
    output: SliceMut<T>,
) -> Result<Value<u64>> {
    Filtering::new(input.into(), output).run(stream, |kernel| Instance { kernel, function: keep })
}

/// As [`partition`], with a test of your own.
pub fn partition_if<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    keep: impl Select<T>,
    kept: SliceMut<T>,
    rejected: SliceMut<T>,
) -> Result<Value<u64>> {
    let input = input.into();
    checks::room(input.view.len(), rejected.len())?;
    Filtering { rejected, ..Filtering::new(input, kept) }.run(stream, |kernel| Instance { kernel, function: keep })
}

fn split<T: Key>(
    stream: &Stream,
    input: Items<T>,
    keep: Keep<T>,
    kept: SliceMut<T>,
    rejected: SliceMut<T>,
) -> Result<Value<u64>> {
    with_word!(T, W => {
        let filtering = Filtering::<W> { rejected: rejected.cast(), ..Filtering::new(input.cast(), kept.cast()) };
        match keep.0 {
            Criterion::Interval(wide) => {
                let function: Interval<W> = bytemuck::cast(bytemuck::cast::<_, [u64; 4]>(wide).map(W::truncated));
                filtering.run(stream, |kernel| Instance { kernel, function })
            }
            Criterion::Flags(flags) => {
                checks::same_length("flags", input.view.len(), flags.len())?;
                checks::apart(&[&flags, &kept, &rejected])?;
                filtering.run(stream, |filter| kernels::keep_flagged(filter, flags))
            }
        }
    })
}

/// A launch of one of the kernels that keep some items.
pub(super) struct Filtering<'a, T> {
    pub input: Items<'a, T>,
    pub kept: SliceMut<'a, T>,
    pub rejected: SliceMut<'a, T>,
    pub warp_items: usize,
    /// For each block.
    pub slots: usize,
    /// For a block of so many warps, each with so many items.
    pub shared_bytes: fn(u32, usize) -> u32,
}

impl<'a, T: Pod> Filtering<'a, T> {
    pub fn new(input: Items<'a, T>, kept: SliceMut<'a, T>) -> Self {
        Self {
            input,
            kept,
            rejected: SliceMut::default(),
            warp_items: warp_items::<T>(),
            slots: 1,
            shared_bytes: shared_bytes::<T>,
        }
    }

    pub fn run<C: Call>(self, stream: &'a Stream, call: impl FnOnce(Filter<'a, T>) -> C) -> Result<Value<u64>> {
        let Self { input: Items { view: input, limit }, kept, rejected, .. } = self;
        checks::room(input.len(), kept.len())?;
        checks::apart(&[&input, &kept, &rejected])?;
        let (tiling, ahead) = (
            Tiling::new::<T>(stream, Workload::Select, input.len(), self.warp_items, 4),
            prefetch_distance::<T>(stream),
        );
        let mut result = Value::<u64>::unset(stream)?;
        // SAFETY: the view serves only this launch, during which the value lives and nothing else has it.
        let count = unsafe { SliceMut::from_raw(result.view_mut().address(), 1) };
        let launch = tiling.launch((self.shared_bytes)(tiling.warps, self.warp_items));
        stream.launch_with_signals(launch, tiling.tiles * self.slots, |signals| {
            call(Filter { input, limit, ahead, kept, rejected, count, signals })
        })?;
        Ok(result)
    }
}
