//! Stable radix sort of keys and of pairs.

use std::ops::Range;

use bytemuck::Pod;
use warpsmith_collectives::block::RadixRank;
use warpsmith_collectives::word::Ordering;
use warpsmith_kernels_sort::{self as kernels, Digit, Pass};
use warpsmith_runtime::{Stream, Workload};
use warpsmith_simt::{SliceMut, warp};

use super::histogram::counting_launch;
use super::tiling::{Tiling, prefetch_distance};
use crate::key::{Kind, all_bits, flipped_if_negative};
use crate::{Error, ItemsMut, Key, Result, checks};

const DIGITS: usize = RadixRank::DIGITS as usize;

/// The order that keys are sorted in. Floats are ordered as by `total_cmp`: −NaN, −∞, …, −0.0, +0.0, …, ∞, NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    descending: bool,
    bits: Option<(u32, u32)>,
}

impl Order {
    /// The least key first.
    pub const ASCENDING: Self = Self { descending: false, bits: None };

    /// The greatest key first. Equal keys still keep their order.
    pub const DESCENDING: Self = Self { descending: true, bits: None };

    /// Compares only these bits, counted from the lowest. Each eight that are left out save a pass.
    ///
    /// A signed or float key is first mapped to the unsigned integer that has its place in the order.
    #[must_use]
    pub const fn bits(self, bits: Range<u32>) -> Self {
        Self { bits: Some((bits.start, bits.end)), ..self }
    }

    fn bits_of<K: Key>(self) -> Result<Range<u32>> {
        let (start, end) = self.bits.unwrap_or((0, K::BITS));
        if start <= end && end <= K::BITS {
            Ok(start..end)
        } else {
            Err(Error::BadBitRange { start, end, bits: K::BITS })
        }
    }

    fn of<K: Key>(self) -> Ordering<u64> {
        let sign = if K::KIND == Kind::Unsigned { 0 } else { 1 << (K::BITS - 1) };
        Ordering {
            if_negative: flipped_if_negative::<K>(),
            always: sign ^ if self.descending { all_bits::<K>() } else { 0 },
        }
    }
}

/// Sorts keys in place. It borrows as much memory again from the pool.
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
    sort_by_keys::<K, u32>(stream, keys.into(), None, order)
}

/// Sorts keys in place, and moves a value with each. Pairs with equal keys keep their order.
///
/// There is a value for each key of the view. To sort anything larger, let the values be indices.
pub fn sort_pairs<'a, K: Key, V: Key>(
    stream: &Stream,
    keys: impl Into<ItemsMut<'a, K>>,
    values: SliceMut<V>,
    order: Order,
) -> Result<()> {
    let keys = keys.into();
    checks::same_length("values", keys.view.len(), values.len())?;
    checks::apart(&[&keys.view, &values])?;
    sort_by_keys(stream, keys, Some(values), order)
}

fn sort_by_keys<K: Key, V: Pod>(
    stream: &Stream,
    keys: ItemsMut<K>,
    values: Option<SliceMut<V>>,
    order: Order,
) -> Result<()> {
    let (bits, len, limit) = (order.bits_of::<K>()?, keys.view.len(), keys.limit);
    let digits = bits.clone().step_by(RadixRank::BITS).map(|start| Digit::new(start, bits.end));
    let passes = digits.len();
    if passes == 0 || len == 0 {
        return Ok(());
    }
    let value_bytes = values.map_or(0, |_| size_of::<V>());
    let values = values.unwrap_or_default();
    let (mut spare_keys, mut spare_values) = (stream.alloc::<K>(len)?, stream.alloc::<V>(values.len())?);
    let mut counts = stream.zeros::<u64>(passes * DIGITS)?;

    let (launch, copies) = counting_launch::<K>(stream, len, counts.len());
    let (view, ordering, range) = (keys.view.read_only(), order.of::<K>(), [bits.start, bits.end]);
    match K::BITS {
        32 => stream
            .launch(launch, kernels::count_32(view.cast(), limit, narrow(ordering), range, copies, counts.view_mut())),
        _ => stream.launch(launch, kernels::count_64(view.cast(), limit, ordering, range, copies, counts.view_mut())),
    }?;

    // Passes go to and fro, and the last must end in the caller's memory.
    let (mut from, mut to) = ((keys.view, values), (spare_keys.view_mut(), spare_values.view_mut()));
    if passes % 2 == 1 {
        stream.copy(from.0.read_only(), to.0)?;
        stream.copy(from.1.read_only(), to.1)?;
        (from, to) = (to, from);
    }
    let warp_items = kernels::items_per_thread(size_of::<K>(), value_bytes) * warp::SIZE as usize;
    let tiling = Tiling::new(stream, Workload::Sort, len, warp_items, RadixRank::DIGITS / warp::SIZE);
    let launch = tiling.launch(kernels::shared_bytes(tiling.threads(), size_of::<K>(), value_bytes));
    for (index, digit) in digits.enumerate() {
        let only_in = |pass| if index == pass { ordering } else { Ordering { if_negative: 0, always: 0 } };
        macro_rules! launch {
            ($kernel:ident, $fit:expr, $values:expr, $sorted_values:expr) => {{
                let pass = Pass {
                    keys: from.0.read_only().cast(),
                    values: $values,
                    limit,
                    counts: counts.view().range(index * DIGITS..(index + 1) * DIGITS),
                    sorted_keys: to.0.cast(),
                    sorted_values: $sorted_values,
                    encode: $fit(only_in(0)),
                    decode: $fit(only_in(passes - 1)),
                    digit,
                    ahead: prefetch_distance::<K>(stream),
                };
                stream.launch_with_signals(launch, tiling.tiles * DIGITS, |signals| kernels::$kernel(pass, signals))
            }};
        }
        let (wide, values) = (std::convert::identity, from.1.read_only());
        match (size_of::<K>(), value_bytes) {
            (4, 0) => launch!(pass_32, narrow, Default::default(), Default::default()),
            (4, 4) => launch!(pass_32_32, narrow, values.cast(), to.1.cast()),
            (4, _) => launch!(pass_32_64, narrow, values.cast(), to.1.cast()),
            (_, 0) => launch!(pass_64, wide, Default::default(), Default::default()),
            (_, 4) => launch!(pass_64_32, wide, values.cast(), to.1.cast()),
            _ => launch!(pass_64_64, wide, values.cast(), to.1.cast()),
        }?;
        (from, to) = (to, from);
    }
    Ok(())
}

fn narrow(Ordering { if_negative, always }: Ordering<u64>) -> Ordering<u32> {
    Ordering { if_negative: if_negative as u32, always: always as u32 }
}
