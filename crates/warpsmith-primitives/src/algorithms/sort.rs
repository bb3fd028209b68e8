//! Stable radix sort of keys, of pairs, and of items by a key.

use bytemuck::Pod;
use warpsmith_algorithms::kernels::radix::{Count, Digit, Pass, Permit, Side, items_per_thread};
use warpsmith_algorithms::{Function, SortByKey};
use warpsmith_collectives::block::RadixRank;
use warpsmith_kernels_sort::Itself;
use warpsmith_runtime::{Stream, Workload};
use warpsmith_simt::{Compiled, Instance, SliceMut, warp};

use super::histogram::counting_launch;
use super::tiling::{Tiling, prefetch_distance};
use crate::key::{are_words, with_word};
use crate::{Items, ItemsMut, Key, Order, Result, checks, gather, sequence};

const DIGITS: usize = RadixRank::DIGITS as usize;

/// Sorts keys in place. It borrows as much memory again from the pool.
///
/// Each byte of the key costs a pass, unless all keys have the same value there.
///
/// ```
/// # use warpsmith_primitives::{Order, sort};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let mut keys = stream.upload(&[3, -1, 4, -1, 5])?;
/// sort(&stream, &mut keys, Order::ASCENDING)?;
/// assert_eq!(keys.to_vec()?, [-1, -1, 3, 4, 5]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn sort<'a, K: Key>(stream: &Stream, keys: impl Into<ItemsMut<'a, K>>, order: Order) -> Result<()> {
    with_word!(K, W => radix::<K, W, (), _>(stream, keys.into().cast(), SliceMut::default(), Itself, order))
}

/// Sorts keys in place, and moves a value with each. Pairs with equal keys keep their order.
///
/// There is a value for each key of the view. Values of 4 or 8 bytes move with their keys; others are moved once, by
/// their indices.
pub fn sort_pairs<'a, K: Key, V: Pod>(
    stream: &Stream,
    keys: impl Into<ItemsMut<'a, K>>,
    values: SliceMut<V>,
    order: Order,
) -> Result<()> {
    let keys = keys.into();
    checks::same_length("values", keys.view.len(), values.len())?;
    checks::apart(&[&keys.view, &values])?;
    if are_words(values.read_only()) {
        return with_word!(V, U => sort_words::<K, U>(stream, keys, values.cast(), order));
    }
    let (mut indices, mut unsorted) = (stream.alloc::<u64>(values.len())?, stream.alloc(values.len())?);
    sequence(stream, 0, 1, indices.view_mut())?;
    sort_words(stream, keys, indices.view_mut(), order)?;
    stream.copy(values.read_only(), unsorted.view_mut())?;
    gather(stream, unsorted.view(), Items { view: indices.view(), limit: keys.limit }, values).map(drop)
}

/// Sorts items in place by the number that a function of your own gives for each. Equal ones keep their order.
///
/// It is several times as fast as [`sort_by`](crate::sort_by).
pub fn sort_by_key<'a, T: Pod, K: Key>(
    stream: &Stream,
    items: impl Into<ItemsMut<'a, T>>,
    key: impl SortByKey<T> + Function<T, Output = K>,
    order: Order,
) -> Result<()> {
    radix::<K, T, (), _>(stream, items.into(), SliceMut::default(), key, order)
}

fn sort_words<K: Key, V: Pod>(stream: &Stream, keys: ItemsMut<K>, values: SliceMut<V>, order: Order) -> Result<()>
where
    Itself: for<'a> Compiled<Pass<'a, u32, V>> + for<'a> Compiled<Pass<'a, u64, V>>,
{
    with_word!(K, W => radix::<K, W, V, _>(stream, keys.cast(), values, Itself, order))
}

/// Sorts items whose keys are read as `K`.
fn radix<K: Key, T: Pod, V: Pod, F>(
    stream: &Stream,
    items: ItemsMut<T>,
    values: SliceMut<V>,
    function: F,
    order: Order,
) -> Result<()>
where
    F: Function<T> + for<'a> Compiled<Count<'a, T>> + for<'a> Compiled<Pass<'a, T, V>>,
{
    let (bits, ordering, len, limit) = (order.bits_of::<K>()?, order.of::<K>(), items.view.len(), items.limit);
    let digits = bits.len().div_ceil(RadixRank::BITS);
    if digits == 0 || len == 0 {
        return Ok(());
    }
    let (mut spare_items, mut spare_values) =
        (stream.alloc::<T>(len)?, stream.alloc::<u8>(values.len() * size_of::<V>())?);
    let mut tallies = stream.zeros::<u64>(digits * DIGITS + 1)?;
    let tallies = tallies.view_mut();
    let (counts, shared_digits) = (tallies.range(0..digits * DIGITS), tallies.skip(digits * DIGITS));

    let (launch, copies) = counting_launch::<T>(stream, len, counts.len());
    let kernel = Count {
        items: items.view.read_only(),
        limit,
        ordering,
        bits: [bits.start, bits.end],
        copies,
        counts,
        shared_digits,
    };
    stream.launch(launch, Instance { kernel, function })?;

    let home = Side { items: items.view, values };
    let spare = Side {
        items: spare_items.view_mut(),
        values: if values.is_empty() { values } else { spare_values.view_mut().cast() },
    };
    let warp_items = items_per_thread::<T, V>(F::IS_IDENTITY) * warp::SIZE as usize;
    let tiling = Tiling::new::<T>(stream, Workload::Sort, len, warp_items, RadixRank::DIGITS / warp::SIZE);
    (0..digits.next_multiple_of(2)).try_for_each(|index| {
        tiling.run(stream, DIGITS, function, |signals| Pass {
            home,
            spare,
            limit,
            counts: counts.read_only().skip(index * DIGITS),
            shared_digits: shared_digits.read_only(),
            index: index as u32,
            digits: digits as u32,
            ordering,
            digit: Digit::new(bits.start + (index * RadixRank::BITS) as u32, bits.end),
            ahead: prefetch_distance::<T>(stream),
            signals,
            // SAFETY: the tiling launches it so. Only the crate of the pass can give a key function a body for it.
            permit: unsafe { Permit::new() },
        })
    })
}
