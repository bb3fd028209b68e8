//! Histograms.

use std::ops::{Bound, RangeBounds};

use bytemuck::Pod;
use warpsmith_algorithms::kernels::histogram::Count;
use warpsmith_collectives::block::Histogram;
use warpsmith_kernels_histogram::{self as kernels, FloatBins, IntegerBins};
use warpsmith_runtime::{Launch, Stream, Workload};
use warpsmith_simt::{Instance, Slice, SliceMut, warp};

use crate::key::{Kind, Number, all_bits, ends, with_word};
use crate::{Error, Items, Key, Result, checks};

/// A [`Key`], or `u8`.
pub trait Sample: Number {}

impl<T: Key> Sample for T {}
impl Sample for u8 {}

/// Cuts `range` into as many equal bins as there are `counts`, and writes how many samples fall in each.
///
/// Samples outside the range, and NaN, are not counted. For integers the bins are exact, and `..` is the whole type.
/// For floats, `..=` puts the upper edge in the last bin, and a sample within `f64`'s rounding of an edge may go to the
/// bin above.
///
/// ```
/// # use warpsmith_primitives::histogram;
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (samples, mut counts) = (stream.upload(&[0.1, 0.5, 0.7, 1.0, 3.0])?, stream.alloc(2)?);
/// histogram(&stream, &samples, 0.0..=1.0, counts.view_mut())?;
/// assert_eq!(counts.to_vec()?, [1, 3]);
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn histogram<'a, T: Sample>(
    stream: &Stream,
    samples: impl Into<Items<'a, T>>,
    range: impl RangeBounds<T>,
    counts: SliceMut<u64>,
) -> Result<()> {
    let samples = samples.into();
    let (bins, bad) = (check(samples, counts)?, |reason| Error::BadBins { reason });
    let (first, last) = ends(&range).ok_or(bad("the range is empty"))?;
    let integer_bins = IntegerBins::new(first.word(), last.word().wrapping_sub(first.word()) & all_bits::<T>(), bins);
    let float_bins = || {
        let edge =
            |bound: Bound<&T>, otherwise: T| if let Bound::Excluded(edge) = bound { *edge } else { otherwise }.to_f64();
        FloatBins::new(
            edge(range.start_bound(), first)..edge(range.end_bound(), last),
            first.to_f64()..=last.to_f64(),
            bins,
        )
        .ok_or(bad("a range of floats must have a finite width above zero"))
    };

    match (T::KIND, T::BITS) {
        (_, 8) => {
            let launch = counting_launch::<T>(stream, samples.view.len(), counts.len()).0;
            let call = kernels::bytes(samples.view.cast(), samples.limit, integer_bins, counts);
            stream.zero(counts)?;
            Ok(stream.launch(launch.shared_bytes(Histogram::bytes(kernels::BYTE_VALUES, warp::SIZE)), call)?)
        }
        (Kind::Float, 32) => histogram_by::<f32>(stream, samples.cast(), float_bins()?, counts),
        (Kind::Float, _) => histogram_by::<f64>(stream, samples.cast(), float_bins()?, counts),
        _ => with_word!(T, W => histogram_by::<W>(stream, samples.cast(), integer_bins, counts)),
    }
}

/// Writes how many samples lie from each edge up to, but without, the next. So there is one edge more than counts.
///
/// The edges rise, as `<` compares them. Samples outside them, and NaN, are not counted.
pub fn histogram_by_edges<'a, T: Key>(
    stream: &Stream,
    samples: impl Into<Items<'a, T>>,
    edges: Slice<T>,
    counts: SliceMut<u64>,
) -> Result<()> {
    checks::same_length("edges", counts.len() + 1, edges.len())?;
    histogram_by(stream, samples, T::bins(edges), counts)
}

/// Writes how many samples a function of your own puts in each bin. Bins past the last count are left out.
pub fn histogram_by<'a, T: Pod>(
    stream: &Stream,
    samples: impl Into<Items<'a, T>>,
    bin_of: impl warpsmith_algorithms::Histogram<T>,
    counts: SliceMut<u64>,
) -> Result<()> {
    let items @ Items { view: samples, limit } = samples.into();
    check(items, counts)?;
    checks::apart(&[&bin_of, &counts])?;
    let (launch, copies) = counting_launch::<T>(stream, samples.len(), counts.len());
    stream.zero(counts)?;
    Ok(stream.launch(launch, Instance { kernel: Count { samples, limit, copies, counts }, function: bin_of })?)
}

/// The number of bins.
fn check<T: Pod>(samples: Items<T>, counts: SliceMut<u64>) -> Result<u32> {
    checks::apart(&[&samples.view, &samples.limit, &counts])?;
    let bins = u32::try_from(counts.len()).ok().filter(|&bins| bins > 0);
    bins.ok_or(Error::BadBins { reason: "there must be 1 to 2³² − 1 counts" })
}

/// The launch for counting `len` items into `bins`, and how many copies of those it has room for, which may be none.
pub(super) fn counting_launch<T>(stream: &Stream, len: usize, bins: usize) -> (Launch, u32) {
    /// Clearing and adding up a counter costs about as much as counting this many items.
    const ITEMS_PER_COUNTER: usize = 4;
    let device = stream.device();
    let tuning = device.tuning(Workload::Histogram);
    let each = tuning.items_per_thread as usize * size_of::<u32>() / size_of::<T>().min(16);
    let worthwhile = len / device.info().multiprocessors as usize / ITEMS_PER_COUNTER;
    let bytes = (worthwhile.max(bins).next_multiple_of(4) * size_of::<u32>()).min(tuning.shared_bytes as usize);
    let copies = Histogram::copies_within(bins, bytes).unwrap_or(0);
    let launch = Launch::resident(len.div_ceil(each), tuning.block_threads);
    (launch.shared_bytes(Histogram::bytes(bins as u32, copies)), copies)
}
