//! Inclusive and exclusive scan.

use warpsmith_kernels_scan as kernels;
use warpsmith_runtime::{Stream, Workload};
use warpsmith_simt::SliceMut;

use super::op::for_op_and_key;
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
    scan(stream, input.into(), op, output, true)
}

/// Writes, for each item, all before it combined. Otherwise it is like [`inclusive_scan`].
pub fn exclusive_scan<'a, T: Key>(
    stream: &Stream,
    input: impl Into<Items<'a, T>>,
    op: Op,
    output: SliceMut<T>,
) -> Result<()> {
    scan(stream, input.into(), op, output, false)
}

fn scan<T: Key>(
    stream: &Stream,
    Items { view, limit }: Items<T>,
    op: Op,
    output: SliceMut<T>,
    inclusive: bool,
) -> Result<()> {
    checks::same_length("places in the output", view.len(), output.len())?;
    if view.address() != output.address() {
        checks::apart(&[&view, &output])?;
    }
    let tiling = Tiling::new(stream, Workload::Scan, view.len(), kernels::warp_items::<T>(), 4);
    let (launch, slots) = (tiling.launch(kernels::shared_bytes(tiling.warps)), tiling.tiles * size_of::<T>() / 4);
    macro_rules! launch {
        ($kernel:ident) => {
            stream.launch_with_signals(launch, slots, |signals| {
                kernels::$kernel(
                    view.cast(),
                    limit,
                    output.cast(),
                    inclusive.into(),
                    prefetch_distance::<T>(stream),
                    signals,
                )
            })
        };
    }
    Ok(for_op_and_key!(op, T, launch)?)
}
