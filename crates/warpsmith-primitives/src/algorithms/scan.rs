//! Inclusive and exclusive scan.

use bytemuck::Pod;
use warpsmith_algorithms::Scan;
use warpsmith_algorithms::kernels::reduce::slots;
use warpsmith_algorithms::kernels::scan::{Whole, warp_items};
use warpsmith_runtime::{Stream, Workload};
use warpsmith_simt::SliceMut;

use super::op::with_operator;
use super::tiling::{Tiling, prefetch_distance};
use crate::{Items, Key, Op, Result, checks};

/// Writes, for each item, that item combined with all before it.
///
/// `output` is as long as the input's view. It may be the very same view, for a scan in place.
///
/// ```
/// # use warpsmith_primitives::{Op, inclusive_scan};
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let mut items = stream.upload(&[3, 1, 4, 1, 5])?;
/// let view = items.view_mut();
/// inclusive_scan(&stream, view, Op::Sum, view)?;
/// assert_eq!(items.to_vec()?, [3, 4, 8, 9, 14]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn inclusive_scan<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    op: Op,
    output: SliceMut<T>,
) -> Result<()> {
    with_operator!(op, T, operator => inclusive_scan_with(stream, input, operator, output))
}

/// Writes, for each item, all before it combined. Otherwise it is like [`inclusive_scan`].
pub fn exclusive_scan<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    op: Op,
    output: SliceMut<T>,
) -> Result<()> {
    with_operator!(op, T, operator => exclusive_scan_with(stream, input, operator, output))
}

/// As [`inclusive_scan`], with an operator of your own.
pub fn inclusive_scan_with<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    operator: impl Scan<T>,
    output: SliceMut<T>,
) -> Result<()> {
    scan(stream, input.into(), operator, output, true)
}

/// As [`exclusive_scan`], with an operator of your own.
pub fn exclusive_scan_with<'a, T: Pod>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    operator: impl Scan<T>,
    output: SliceMut<T>,
) -> Result<()> {
    scan(stream, input.into(), operator, output, false)
}

fn scan<T: Pod>(
    stream: &Stream,
    items: Items<T>,
    operator: impl Scan<T>,
    output: SliceMut<T>,
    inclusive: bool,
) -> Result<()> {
    let (Items { view: input, limit }, ahead) = (items, prefetch_distance::<T>(stream));
    checks::beside_or_in_place(input, output)?;
    let kernel = |signals| Whole { input, limit, output, inclusive: inclusive.into(), ahead, signals };
    Tiling::new::<T>(stream, Workload::Scan, input.len(), warp_items::<T>(), 4).run(
        stream,
        slots::<T>(),
        operator,
        kernel,
    )
}
