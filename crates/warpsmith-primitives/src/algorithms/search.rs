//! Binary search for many needles at once.

use bytemuck::Pod;
use warpsmith_algorithms::Search;
use warpsmith_algorithms::kernels::map::{self, THREADS};
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut};

use super::tiling::Tiling;
use crate::key::with_word;
use crate::{Items, Key, Order, Result, checks};

/// Writes, for each needle, how many items of `sorted` come before it in `order`.
pub fn lower_bound<'a, T: Key>(
    stream: &Stream,
    sorted: impl Into<Items<'a, T>>,
    needles: Slice<T>,
    order: Order,
    output: SliceMut<u64>,
) -> Result<()> {
    with_word!(T, W => search::<W>(stream, sorted.into().cast(), needles.cast(), order.less::<T>()?, false, output))
}

/// As [`lower_bound`], with a comparison of your own.
pub fn lower_bound_by<'a, T: Pod>(
    stream: &Stream,
    sorted: impl Into<Items<'a, T>>,
    needles: Slice<T>,
    less: impl Search<T>,
    output: SliceMut<u64>,
) -> Result<()> {
    search(stream, sorted.into(), needles, less, false, output)
}

/// Writes, for each needle, how many items of `sorted` come before it in `order` or equal it.
pub fn upper_bound<'a, T: Key>(
    stream: &Stream,
    sorted: impl Into<Items<'a, T>>,
    needles: Slice<T>,
    order: Order,
    output: SliceMut<u64>,
) -> Result<()> {
    with_word!(T, W => search::<W>(stream, sorted.into().cast(), needles.cast(), order.less::<T>()?, true, output))
}

/// As [`upper_bound`], with a comparison of your own.
pub fn upper_bound_by<'a, T: Pod>(
    stream: &Stream,
    sorted: impl Into<Items<'a, T>>,
    needles: Slice<T>,
    less: impl Search<T>,
    output: SliceMut<u64>,
) -> Result<()> {
    search(stream, sorted.into(), needles, less, true, output)
}

fn search<T: Pod>(
    stream: &Stream,
    items: Items<T>,
    needles: Slice<T>,
    less: impl Search<T>,
    after_equals: bool,
    output: SliceMut<u64>,
) -> Result<()> {
    checks::same_length("places in the output", needles.len(), output.len())?;
    checks::apart(&[&items.view, &needles, &output])?;
    let kernel =
        map::Search { sorted: items.view, limit: items.limit, needles, after_equals: after_equals.into(), output };
    Tiling::exact(needles.len().div_ceil(THREADS as usize), THREADS).run_apart(stream, less, kernel)
}
