//! Reduce.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::fewer_threads_if_large;
use warpsmith_algorithms::kernels::reduce::{Mapped, Whole, slots};
use warpsmith_algorithms::{Reduce, TransformReduce};
use warpsmith_runtime::{Stream, Workload};

use super::op::with_operator;
use super::tiling::Tiling;
use crate::{Items, Key, Op, Result, Value};

/// With more, the last block has more totals to read, and main memory is no busier.
const BLOCKS_PER_MULTIPROCESSOR: usize = 2;

/// Combines all items into one value, which stays on the device until it is asked for.
///
/// ```
/// # use warpsmith_primitives::{Op, reduce};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let items = stream.upload(&[2.5, f32::NAN, -1.0])?;
/// assert_eq!(reduce(&stream, &items, Op::Min)?.get()?, -1.0);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn reduce<'a, T: Key>(stream: &Stream, input: impl Into<Items<'a, T>>, op: Op) -> Result<Value<T>> {
    with_operator!(op, T, operator => reduce_with(stream, input, operator))
}

/// As [`reduce`], with an operator of your own. Unless that commutes, items are combined in their order.
pub fn reduce_with<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    operator: impl Reduce<T>,
) -> Result<Value<T>> {
    let (Items { view: input, limit }, mut total) = (input.into(), Value::unset(stream)?);
    let result = total.view_mut();
    let kernel = |signals| Whole { plain: Mapped { input, limit, result, signals } };
    reading::<T>(stream, input.len()).run(stream, slots::<T>(), operator, kernel)?;
    Ok(total)
}

/// Maps each item and combines the results, in one read.
pub fn transform_reduce<'a, T: Pod, U: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    function: impl TransformReduce<T, U>,
) -> Result<Value<U>> {
    let (Items { view: input, limit }, mut total) = (input.into(), Value::unset(stream)?);
    let result = total.view_mut();
    reading::<T>(stream, input.len()).run(stream, slots::<U>(), function, |signals| Mapped {
        input,
        limit,
        result,
        signals,
    })?;
    Ok(total)
}

/// The blocks for a kernel that strides over `len` items and only reads them.
pub(super) fn reading<T>(stream: &Stream, len: usize) -> Tiling {
    let device = stream.device();
    let (tuning, multiprocessors) = (device.tuning(Workload::Reduce), device.info().multiprocessors as usize);
    let threads = fewer_threads_if_large::<T>(tuning.block_threads);
    let block_items = (threads * tuning.items_per_thread) as usize * size_of::<u32>() / size_of::<T>();
    Tiling::exact(len.div_ceil(block_items).clamp(1, BLOCKS_PER_MULTIPROCESSOR * multiprocessors), threads)
}
