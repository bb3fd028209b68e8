//! The first items of an order, with no sort.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::top::{BINS, BITS, Narrow, THREADS};
use warpsmith_algorithms::{Function, TopK};
use warpsmith_kernels_sort::Itself;
use warpsmith_runtime::Stream;
use warpsmith_simt::SliceMut;

use super::reduce::reading;
use super::tiling::Tiling;
use crate::key::with_word;
use crate::{Error, Items, Key, Order, Result, checks};

/// Candidates are listed once they are at most this share of the input.
const LISTED_SHARE: usize = 64;

/// Fills `output` with the items that come first in `order`, or with all items if there are fewer.
///
/// They are written in no order, and ties for the last place are broken arbitrarily. `indices`, if given, is as long as
/// `output` and gets the index of each.
///
/// ```
/// # use warpsmith_primitives::{Order, sort, top_k};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (items, mut best) = (stream.upload(&[3, 1, 4, 1, 5])?, stream.alloc(2)?);
/// top_k(&stream, &items, Order::DESCENDING, best.view_mut(), None)?;
/// sort(&stream, &mut best, Order::DESCENDING)?;
/// assert_eq!(best.to_vec()?, [5, 4]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn top_k<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    order: Order,
    output: SliceMut<T>,
    indices: Option<SliceMut<u64>>,
) -> Result<()> {
    with_word!(T, W => narrow::<T, W>(stream, input.into().cast(), Itself, order, output.cast(), indices))
}

/// As [`top_k`], by the number that a function of your own gives for each item.
pub fn top_k_by_key<'a, T: Pod, K: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    key: impl TopK<T> + Function<T, Output = K>,
    order: Order,
    output: SliceMut<T>,
    indices: Option<SliceMut<u64>>,
) -> Result<()> {
    narrow::<K, T>(stream, input.into(), key, order, output, indices)
}

fn narrow<K: Key, T: Pod>(
    stream: &Stream,
    Items { view: input, limit }: Items<T>,
    key: impl TopK<T>,
    order: Order,
    output: SliceMut<T>,
    indices: Option<SliceMut<u64>>,
) -> Result<()> {
    checks::same_length("indices", output.len(), indices.map_or(output.len(), SliceMut::len))?;
    let (bits, indices) = (order.bits_of::<K>()?, indices.unwrap_or_default());
    checks::apart(&[&input, &output, &indices])?;
    if bits.is_empty() {
        return Err(Error::BadBitRange { start: bits.start, end: bits.end, bits: K::BITS });
    }
    let digits = bits.len().div_ceil(BITS as usize);
    let (mut zeros, mut choices) = (stream.zeros(digits * BINS + digits + 1)?, stream.alloc(digits + 1)?);
    let mut lists = [stream.alloc(input.len() / LISTED_SHARE)?, stream.alloc(input.len() / LISTED_SHARE)?];
    let (zeros, choices, lists) = (zeros.view_mut(), choices.view_mut(), lists.each_mut().map(|list| list.view_mut()));
    let tiling = Tiling::exact(reading::<T>(stream, input.len()).tiles * 3 / 2, THREADS);
    (0..=digits).try_for_each(|step| {
        tiling.run_apart(
            stream,
            key,
            Narrow {
                input,
                limit,
                ordering: order.of::<K>(),
                bits: [bits.start, bits.end],
                step: step as u32,
                counts: zeros.range(0..digits * BINS),
                choices,
                tallies: zeros.skip(digits * BINS),
                listed: lists[step % 2].read_only(),
                list: lists[1 - step % 2],
                output,
                indices,
            },
        )
    })
}
