//! Arg-min and arg-max.

use bytemuck::Pod;
use warpsmith_algorithms::ArgMin;
use warpsmith_algorithms::kernels::extreme::{Candidate, Least, NOWHERE};
use warpsmith_algorithms::kernels::reduce::slots;
use warpsmith_runtime::Stream;
use warpsmith_simt::SliceMut;

use super::order::with_less;
use super::reduce::reading;
use crate::{Items, Key, Order, Result, Value};

/// An item and where it is, on the device.
#[derive(Debug)]
#[non_exhaustive]
pub struct Found<T> {
    /// `u64::MAX` if there were no items.
    pub index: Value<u64>,
    /// Zeros if there were none.
    pub item: Value<T>,
}

impl<T: Pod> Found<T> {
    /// Waits for the search, and returns the index and the item unless there were no items.
    pub fn get(&self) -> Result<Option<(usize, T)>> {
        let index = self.index.get()?;
        Ok(if index == NOWHERE { None } else { Some((index as usize, self.item.get()?)) })
    }

    fn by(stream: &Stream, find: impl FnOnce(SliceMut<u64>, SliceMut<T>) -> Result<()>) -> Result<Self> {
        let mut found = Self { index: Value::unset(stream)?, item: Value::unset(stream)? };
        find(found.index.view_mut(), found.item.view_mut())?;
        Ok(found)
    }
}

/// Finds the first of the least items. Floats are ordered as a [`sort`](crate::sort) orders them.
///
/// ```
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let items = stream.upload(&[3, 1, 4, 1, 5])?;
/// assert_eq!(warpsmith_primitives::arg_min(&stream, &items)?.get()?, Some((1, 1)));
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn arg_min<'a, T: Key>(stream: &Stream, input: impl Into<Items<'a, T>>) -> Result<Found<T>> {
    first_in(stream, input.into(), Order::ASCENDING)
}

/// Finds the first of the greatest items.
pub fn arg_max<'a, T: Key>(stream: &Stream, input: impl Into<Items<'a, T>>) -> Result<Found<T>> {
    first_in(stream, input.into(), Order::DESCENDING)
}

/// Finds the first item than which no other is less. For the greatest, turn the comparison round.
pub fn arg_min_by<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    less: impl ArgMin<T>,
) -> Result<Found<T>> {
    Found::by(stream, |index, item| least(stream, input.into(), less, index, item))
}

fn first_in<T: Key>(stream: &Stream, input: Items<T>, order: Order) -> Result<Found<T>> {
    Found::by(
        stream,
        |index, item| with_less!(order, T, W, less => least::<W>(stream, input.cast(), less, index, item.cast())),
    )
}

fn least<T: Pod>(
    stream: &Stream,
    items: Items<T>,
    less: impl ArgMin<T>,
    index: SliceMut<u64>,
    item: SliceMut<T>,
) -> Result<()> {
    let kernel = |signals| Least { input: items.view, limit: items.limit, index, item, signals };
    reading::<T>(stream, items.view.len()).run(stream, slots::<Candidate<T>>(), less, kernel)
}
