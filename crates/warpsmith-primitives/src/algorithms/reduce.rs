//! Reduce.

use warpsmith_kernels_reduce as kernels;
use warpsmith_runtime::{Launch, Stream, Workload};

use super::op::for_op_and_key;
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
    let (Items { view, limit }, device) = (input.into(), stream.device());
    let (tuning, multiprocessors) = (device.tuning(Workload::Reduce), device.info().multiprocessors as usize);
    let block_items = (tuning.block_threads * tuning.items_per_thread) as usize * size_of::<u32>() / size_of::<T>();
    let blocks = view.len().div_ceil(block_items).clamp(1, BLOCKS_PER_MULTIPROCESSOR * multiprocessors);

    let launch = Launch::exact(blocks, tuning.block_threads).shared_bytes(kernels::SHARED_BYTES);
    let mut result = Value::<T>::unset(stream)?;
    let output = result.view_mut();
    macro_rules! launch {
        ($kernel:ident) => {
            stream.launch_with_signals(launch, blocks * size_of::<T>() / 4, |signals| {
                kernels::$kernel(view.cast(), limit, output.cast(), signals)
            })
        };
    }
    for_op_and_key!(op, T, launch)?;
    Ok(result)
}
