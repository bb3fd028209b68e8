//! Reductions and scans of runs of equal keys, and scans of segments.

use bytemuck::Pod;
use warpsmith_algorithms::ByKey;
use warpsmith_algorithms::kernels::runs::{self, Runs};
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut, warp};

use super::heads::Heads;
use super::op::with_operator;
use super::segmented::of_either_width;
use super::tiling::{Tiling, prefetch_distance};
use crate::{Items, Key, Offset, OffsetCheck, Op, Result, Value, checks};

/// Whether a scan's result for an item takes in that item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Inclusion {
    /// It does.
    Inclusive = runs::INCLUSIVE,
    /// It does not, so each run starts with the operator's identity.
    Exclusive = runs::EXCLUSIVE,
}

/// Writes the key and the combined values of each run of keys with the same bits, and returns how many runs there are.
///
/// There is a value for each key of the view, and both outputs need as much room.
///
/// ```
/// # use warpsmith_primitives::{Op, reduce_by_key};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (keys, values) = (stream.upload(&[7, 7, 2, 7])?, stream.upload(&[1, 2, 3, 4])?);
/// let (mut runs, mut sums) = (stream.zeros(4)?, stream.zeros(4)?);
/// assert_eq!(reduce_by_key(&stream, &keys, values.view(), Op::Sum, runs.view_mut(), sums.view_mut())?.get()?, 3);
/// assert_eq!((runs.to_vec()?, sums.to_vec()?), (vec![7, 2, 7, 0], vec![3, 3, 4, 0]));
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn reduce_by_key<'a, K: Pod, T: Key>(
    stream: &Stream,
    keys: impl Into<Items<'a, K>>,
    values: Slice<T>,
    op: Op,
    run_keys: SliceMut<K>,
    totals: SliceMut<T>,
) -> Result<Value<u64>> {
    with_operator!(op, T, operator => reduce_by_key_with(stream, keys, values, operator, run_keys, totals))
}

/// As [`reduce_by_key`], with an operator of your own.
pub fn reduce_by_key_with<'a, K: Pod, T: Pod>(
    stream: &Stream,
    keys: impl Into<Items<'a, K>>,
    values: Slice<T>,
    operator: impl ByKey<T>,
    run_keys: SliceMut<K>,
    totals: SliceMut<T>,
) -> Result<Value<u64>> {
    let keys = keys.into();
    checks::same_length("values", keys.view.len(), values.len())?;
    checks::room(values.len(), run_keys.len().min(totals.len()))?;
    checks::apart(&[&keys.view, &values, &run_keys, &totals])?;
    let (heads, count) = Heads::keeping(stream, keys, run_keys)?;
    in_runs(stream, Items { view: values, limit: keys.limit }, &heads, operator, runs::TOTALS, totals)?;
    Ok(count)
}

/// Scans the values, and starts again wherever a key's bits differ from those of the one before.
///
/// There is a value and a place in `output` for each key of the view. `output` may be the very same view as `values`.
pub fn scan_by_key<'a, K: Pod, T: Key>(
    stream: &Stream,
    keys: impl Into<Items<'a, K>>,
    values: Slice<T>,
    op: Op,
    inclusion: Inclusion,
    output: SliceMut<T>,
) -> Result<()> {
    with_operator!(op, T, operator => scan_by_key_with(stream, keys, values, operator, inclusion, output))
}

/// As [`scan_by_key`], with an operator of your own.
pub fn scan_by_key_with<'a, K: Pod, T: Pod>(
    stream: &Stream,
    keys: impl Into<Items<'a, K>>,
    values: Slice<T>,
    operator: impl ByKey<T>,
    inclusion: Inclusion,
    output: SliceMut<T>,
) -> Result<()> {
    let keys = keys.into();
    checks::same_length("values", keys.view.len(), values.len())?;
    checks::beside_or_in_place(values, output)?;
    let heads = Heads::of_keys(stream, keys)?;
    in_runs(stream, Items { view: values, limit: keys.limit }, &heads, operator, inclusion as u32, output)
}

/// Scans the input, and starts again at each offset.
///
/// The items before the first offset are a segment too, and so are those from the last on. `output` is as long as the
/// input, and may be the very same view.
pub fn segmented_scan<'a, T: Key, O: Offset>(
    stream: &Stream,
    input: Slice<T>,
    offsets: impl Into<Items<'a, O>>,
    op: Op,
    inclusion: Inclusion,
    output: SliceMut<T>,
) -> Result<OffsetCheck> {
    with_operator!(op, T, operator => segmented_scan_with(stream, input, offsets, operator, inclusion, output))
}

/// As [`segmented_scan`], with an operator of your own.
pub fn segmented_scan_with<'a, T: Pod, O: Offset>(
    stream: &Stream,
    input: Slice<T>,
    offsets: impl Into<Items<'a, O>>,
    operator: impl ByKey<T>,
    inclusion: Inclusion,
    output: SliceMut<T>,
) -> Result<OffsetCheck> {
    checks::beside_or_in_place(input, output)?;
    let (heads, check) = Heads::of_offsets(stream, of_either_width(offsets.into()), input.len(), SliceMut::default())?;
    in_runs(stream, input.into(), &heads, operator, inclusion as u32, output)?;
    Ok(check)
}

fn in_runs<T: Pod>(
    stream: &Stream,
    values: Items<T>,
    heads: &Heads,
    operator: impl ByKey<T>,
    wanted: u32,
    output: SliceMut<T>,
) -> Result<()> {
    let (Items { view: input, limit }, heads, ahead) = (values, heads.0.view(), prefetch_distance::<T>(stream));
    // Each warp stages its items in shared memory, and one more is allowed for what they share.
    let warps_with_room =
        stream.device().info().max_shared_bytes as usize / (runs::warp_items::<T>() * size_of::<T>()) - 1;
    let threads = runs::threads::<T>().min(warps_with_room as u32 * warp::SIZE);
    let tiling = Tiling::up_to(stream, threads, input.len(), runs::warp_items::<T>(), 4);
    tiling.run(stream, runs::slots::<T>(), operator, |signals| Runs {
        input,
        limit,
        heads,
        output,
        wanted,
        ahead,
        signals,
    })
}
