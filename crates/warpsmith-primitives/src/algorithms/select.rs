//! Select, partition, unique and run-length encode.
//!
//! Each returns a count that stays on the device, and leaves the rest of its outputs as they were.

use warpsmith_kernels_select::{self as kernels, Input, Interval};
use warpsmith_runtime::{Launch, Stream, Workload};
use warpsmith_simt::SliceMut;

use super::keep::Criterion;
use super::tiling::{Tiling, prefetch_distance};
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

fn split<T: Key>(
    stream: &Stream,
    input: Items<T>,
    keep: Keep<T>,
    kept: SliceMut<T>,
    rejected: SliceMut<T>,
) -> Result<Value<u64>> {
    let Items { view, limit } = input;
    checks::room(view.len(), kept.len())?;
    checks::apart(&[&view, &kept, &rejected])?;
    if let Criterion::Flags(flags) = keep.0 {
        checks::same_length("flags", view.len(), flags.len())?;
        checks::apart(&[&flags, &kept, &rejected])?;
    }
    let ((launch, slots), mut result) = (shape::<T>(stream, view.len(), false), Value::unset(stream)?);
    let (count, ahead) = (result.view_mut(), prefetch_distance::<T>(stream));
    macro_rules! launch {
        ($kernel:ident, $criterion:expr) => {
            stream.launch_with_signals(launch, slots, |signals| {
                kernels::$kernel(
                    Input { view: view.cast(), limit, ahead },
                    $criterion,
                    kept.cast(),
                    rejected.cast(),
                    count,
                    signals,
                )
            })
        };
    }
    let narrow = |wide: Interval<u64>| bytemuck::cast(bytemuck::cast::<_, [u64; 4]>(wide).map(|word| word as u32));
    match (keep.0, T::BITS) {
        (Criterion::Interval(interval), 32) => launch!(within_32, narrow(interval)),
        (Criterion::Interval(interval), _) => launch!(within_64, interval),
        (Criterion::Flags(flags), 32) => launch!(flagged_32, flags),
        (Criterion::Flags(flags), _) => launch!(flagged_64, flags),
    }?;
    Ok(result)
}

/// Copies the first item of each run to the start of `output`, and returns how many runs there are.
///
/// A run is neighbours with the same bits, as a [`sort`](crate::sort) puts them together. `output` needs room for the
/// input's whole view.
pub fn unique<'a, T: Key>(stream: &Stream, input: impl Into<Items<'a, T>>, output: SliceMut<T>) -> Result<Value<u64>> {
    let Items { view, limit } = input.into();
    checks::room(view.len(), output.len())?;
    checks::apart(&[&view, &output])?;
    let ((launch, slots), mut result) = (shape::<T>(stream, view.len(), false), Value::unset(stream)?);
    let (count, ahead) = (result.view_mut(), prefetch_distance::<T>(stream));
    macro_rules! launch {
        ($kernel:ident) => {
            stream.launch_with_signals(launch, slots, |signals| {
                kernels::$kernel(Input { view: view.cast(), limit, ahead }, output.cast(), count, signals)
            })
        };
    }
    if T::BITS == 32 { launch!(unique_32) } else { launch!(unique_64) }?;
    Ok(result)
}

/// Like [`unique`], and writes the length of each run to `lengths`, which needs as much room.
///
/// ```
/// # use warpsmith_primitives::run_length_encode;
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (items, mut values, mut lengths) = (stream.upload(&[7, 7, 2, 7])?, stream.zeros(4)?, stream.zeros(4)?);
/// assert_eq!(run_length_encode(&stream, &items, values.view_mut(), lengths.view_mut())?.get()?, 3);
/// assert_eq!((values.to_vec()?, lengths.to_vec()?), (vec![7, 2, 7, 0], vec![2, 1, 1, 0]));
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn run_length_encode<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    values: SliceMut<T>,
    lengths: SliceMut<u64>,
) -> Result<Value<u64>> {
    let Items { view, limit } = input.into();
    checks::room(view.len(), values.len().min(lengths.len()))?;
    checks::apart(&[&view, &values, &lengths])?;
    let ((launch, slots), mut result) = (shape::<T>(stream, view.len(), true), Value::unset(stream)?);
    let (count, ahead) = (result.view_mut(), prefetch_distance::<T>(stream));
    macro_rules! launch {
        ($kernel:ident) => {
            stream.launch_with_signals(launch, slots, |signals| {
                kernels::$kernel(Input { view: view.cast(), limit, ahead }, values.cast(), lengths, count, signals)
            })
        };
    }
    if T::BITS == 32 { launch!(encode_runs_32) } else { launch!(encode_runs_64) }?;
    Ok(result)
}

/// The launch, and the slots that it needs.
fn shape<T: Key>(stream: &Stream, len: usize, run_lengths: bool) -> (Launch, usize) {
    let tiling = Tiling::new(stream, Workload::Select, len, kernels::warp_items::<T>(), 4);
    let shared_bytes = kernels::BLOCK_BYTES + tiling.warps * kernels::warp_bytes::<T>(run_lengths);
    (tiling.launch(shared_bytes), tiling.tiles * if run_lengths { 2 } else { 1 })
}
