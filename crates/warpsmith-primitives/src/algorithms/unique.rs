//! Unique and run-length encode. Each returns a count that stays on the device.

use bytemuck::Pod;
use warpsmith_algorithms::Unique;
use warpsmith_algorithms::kernels::select::{Distinct, staged_items};
use warpsmith_kernels_select::{self as kernels, heads::THREADS};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Instance, Slice, SliceMut};

use super::heads::Heads;
use super::select::Filtering;
use crate::key::{are_words, with_word};
use crate::{Items, Result, Value, checks, gather};

/// Copies the first item of each run to the start of `output`, and returns how many runs there are.
///
/// A run is neighbours with the same bits, as a [`sort`](crate::sort) puts them together. `output` needs room for the
/// input's whole view.
pub fn unique<'a, T: Pod>(stream: &Stream, input: impl Into<Items<'a, T>>, output: SliceMut<T>) -> Result<Value<u64>> {
    let input = input.into();
    if are_words(input.view) && are_words(output.read_only()) {
        return with_word!(T, W => {
            Filtering::<W>::new(input.cast(), output.cast()).run(stream, kernels::unique)
        });
    }
    checks::room(input.view.len(), output.len())?;
    checks::apart(&[&input.view, &output])?;
    Ok(Heads::keeping(stream, input, output)?.1)
}

/// As [`unique`], with your own test of whether an item equals the one before it.
pub fn unique_by<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    equal: impl Unique<T>,
    output: SliceMut<T>,
) -> Result<Value<u64>> {
    let filtering = Filtering { warp_items: staged_items::<T>(), ..Filtering::new(input.into(), output) };
    filtering.run(stream, |filter| Instance { kernel: Distinct { filter }, function: equal })
}

/// As [`unique`], and keeps the value of each key that is kept. There is a value for each key of the view.
pub fn unique_by_key<'a, K: Pod, V: Pod>(
    stream: &Stream,
    keys: impl Into<Items<'a, K>>,
    values: Slice<V>,
    kept_keys: SliceMut<K>,
    kept_values: SliceMut<V>,
) -> Result<Value<u64>> {
    let keys = keys.into();
    checks::same_length("values", keys.view.len(), values.len())?;
    checks::room(values.len(), kept_keys.len().min(kept_values.len()))?;
    checks::apart(&[&keys.view, &values, &kept_keys, &kept_values])?;
    Heads::keeping(stream, keys, kept_keys)?.0.keep(stream, Items { view: values, limit: keys.limit }, kept_values)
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
pub fn run_length_encode<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    values: SliceMut<T>,
    lengths: SliceMut<u64>,
) -> Result<Value<u64>> {
    let input @ Items { view, limit } = input.into();
    checks::room(view.len(), values.len().min(lengths.len()))?;
    checks::apart(&[&view, &values, &lengths])?;
    if are_words(view) && are_words(values.read_only()) {
        return with_word!(T, W => {
            let shared_bytes = |warps, _| kernels::encoding_bytes::<W>(warps);
            let filtering = Filtering::<W> { slots: 2, shared_bytes, ..Filtering::new(input.cast(), values.cast()) };
            filtering.run(stream, |filter| kernels::encode_runs(filter, lengths))
        });
    }
    let (positions, count) = Heads::of_keys(stream, input)?.positions(stream, input)?;
    let _all_in_range = gather(stream, view, Items::from(&positions).take(&count), values.range(0..view.len()))?;
    let call = kernels::heads::lengths(positions.view(), count.view(), view.len(), limit, lengths);
    stream.launch(Launch::resident(view.len(), THREADS), call)?;
    Ok(count)
}
