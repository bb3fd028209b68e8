//! Reduce.

use warpsmith_collectives::tile::BYTES_AT_A_TIME;
use warpsmith_kernels_reduce as kernels;
use warpsmith_runtime::{Launch, Stream, Workload};

use super::op::for_op_and_key;
use crate::{Items, Key, Op, Result, Value};

/// The last block reads every block's total, so their number is kept small beside the time that the items take.
const MOST_BLOCKS_PER_MULTIPROCESSOR: usize = 16;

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
    let blocks_for = |each: usize| view.len().div_ceil(tuning.block_threads as usize * each).max(1);
    // A short input is spread over the whole device even if threads then get less than their tuned share.
    let spread = blocks_for(BYTES_AT_A_TIME / size_of::<T>()).min(2 * multiprocessors);
    let tuned = blocks_for(tuning.items_per_thread as usize).min(MOST_BLOCKS_PER_MULTIPROCESSOR * multiprocessors);
    let blocks = if tuned > spread { tuned.next_multiple_of(multiprocessors) } else { spread };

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
