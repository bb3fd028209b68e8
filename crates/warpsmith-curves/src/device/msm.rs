//! Multi-scalar multiplication on a device. The kernels leave one sum for each bit, and the host doubles and adds
//! those.

use ark_ec::short_weierstrass::Projective;
use ark_ec::{AdditiveGroup, CurveGroup};
use ark_ff::PrimeField;
use warpsmith_kernels_curves::Chunk;
use warpsmith_kernels_curves::buckets::{self, Buckets, MERGED, Step, accumulate, add_up};
use warpsmith_kernels_curves::digits::{self, Entry, SCAN_SHARED_BYTES, SCAN_TILE, Terms, Windows};
use warpsmith_modular::Modulus;
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Call, Slice, warp};

use crate::curve::Montgomery;
use crate::error::check_length;
use crate::point::Coordinate;
use crate::{Curve, Point, Result, Scalar};

/// The sum of each point times its scalar. It waits for the result.
///
/// # Errors
/// If the lengths differ or are above [`MAX_LEN`](crate::MAX_LEN), or if the device fails.
pub fn msm<P: Point, S: Scalar<Curve = P::Curve>>(stream: &Stream, points: Slice<P>, scalars: Slice<S>) -> Result<P> {
    msm_by(Plan::new::<P>(points.len(), stream.device().info().multiprocessors), stream, points, scalars)
}

/// The same by a plan of the caller's, for tests and tuning.
pub fn msm_by<P: Point, S: Scalar<Curve = P::Curve>>(
    plan: Plan,
    stream: &Stream,
    points: Slice<P>,
    scalars: Slice<S>,
) -> Result<P> {
    check_length(points.len(), scalars.len())?;
    if points.is_empty() {
        return Ok(P::infinity());
    }
    let windows = Windows { count: scalar_bits::<P>().div_ceil(plan.window_bits), bits: plan.window_bits };
    let terms = Terms {
        scalars: scalars.cast(),
        points: points.cast(),
        coordinate_chunks: (size_of::<P>() / size_of::<Chunk>() / 2) as u32,
        is_montgomery: S::IS_MONTGOMERY.into(),
    };
    let sorted = sort(stream, P::Curve::order(), windows, terms)?;
    let sums = (P::KERNELS.sum_buckets)(stream, plan, windows, terms.points, &sorted)?;

    let bits: Vec<_> =
        bytemuck::cast_slice(&sums).chunks(2 * size_of::<P>() / size_of::<u64>()).map(projective::<P>).collect();
    let mut total = Projective::ZERO;
    for window in bits.chunks(windows.bits as usize).rev() {
        let (all_buckets, bits) = window.split_last().expect("a window has bits");
        total.double_in_place();
        total = bits.iter().rev().fold(total, |total, bit| total.double() + bit) + all_buckets;
    }
    Ok(P::from_affine(total.into_affine()))
}

fn scalar_bits<P: Point>() -> u32 {
    <P::Curve as Curve>::Fr::MODULUS_BIT_SIZE
}

/// From the kernels' x, y, zz and zzz.
fn projective<P: Point>(limbs: &[u64]) -> Projective<P::Group> {
    let len = limbs.len() / 4;
    let [x, y, zz, zzz] = [0, 1, 2, 3].map(|index| Coordinate::<P>::from_limbs(&limbs[index * len..][..len]));
    Projective::new_unchecked(x * zz, y * zzz, zz)
}

/// How the work is cut up.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    /// From 3 to 24.
    pub window_bits: u32,
    /// The entries that a worker adds up.
    pub run_len: u32,
    /// The most workers that add up a row or column of buckets.
    pub line_team: u32,
}

impl Plan {
    /// The plan for `len` terms with scalars of full width.
    pub fn new<P: Point>(len: usize, multiprocessors: u32) -> Self {
        // In products of coordinates, with what it takes to sort.
        const ENTRY_COST: usize = 11;
        const BUCKET_COST: usize = 36;
        /// Several times what a multiprocessor holds at once, so that all finish at about the same time.
        const RUNS_EACH: usize = 2048;

        let windows = |bits: u32| scalar_bits::<P>().div_ceil(bits) as usize;
        let cost = |&bits: &u32| windows(bits) * (ENTRY_COST * len + (BUCKET_COST << (bits - 1)));
        let window_bits = (3..=22).min_by_key(cost).expect("the range is not empty");
        let run_len = (len * windows(window_bits)).div_ceil(multiprocessors as usize * RUNS_EACH);
        Self { window_bits, run_len: run_len.clamp(16, 256) as u32, line_team: 8 }
    }
}

/// The points in their buckets.
pub struct Sorted {
    entries: Buffer<Entry>,
    bounds: Buffer<u32>,
}

fn sort(stream: &Stream, order: Modulus, windows: Windows, terms: Terms) -> Result<Sorted> {
    let (len, count) = (terms.scalars.len(), windows.count as usize);
    let (mut cut, mut entries) = (stream.alloc(len * count)?, stream.alloc(len * count)?);
    let mut bounds = stream.zeros(count * windows.buckets() as usize + 1)?;
    let mut totals = stream.alloc(bounds.len().div_ceil(SCAN_TILE))?;

    let call = digits::count_digits(order, windows, terms, cut.view_mut(), bounds.view_mut());
    stream.launch(Launch::covering([len], [digits::THREADS]), call)?;
    let tiles = Launch::exact(totals.len(), digits::THREADS).shared_bytes(SCAN_SHARED_BYTES);
    stream.launch(tiles, digits::total_tiles(bounds.view(), totals.view_mut()))?;
    stream.launch(tiles, digits::scan_tiles(bounds.view_mut(), totals.view()))?;
    let call = digits::fill_buckets(windows, len as u32, cut.view(), bounds.view_mut(), entries.view_mut());
    stream.launch(Launch::covering([len, count], [digits::THREADS, 1]), call)?;
    Ok(Sorted { entries, bounds })
}

pub(super) type SumBuckets = fn(&Stream, Plan, Windows, Slice<Chunk>, &Sorted) -> Result<Vec<Chunk>>;

/// Gives `windows.bits` sums for each window.
pub(super) fn sum_buckets<const N: usize, const LANES: usize>(
    stream: &Stream,
    Plan { run_len, line_team, .. }: Plan,
    windows: Windows,
    points: Slice<Chunk>,
    Sorted { entries, bounds }: &Sorted,
) -> Result<Vec<Chunk>>
where
    (): accumulate<N, LANES> + add_up<N, LANES>,
{
    let alloc_points = |count: u32| stream.alloc::<Chunk>(count as usize * N * LANES);
    let workers = |count: u32| Launch::covering([count as usize * LANES], [buckets::THREADS]);
    let runs = (entries.len() as u32).div_ceil(run_len);
    let mut slots = alloc_points(runs + bounds.len() as u32)?;
    let buckets = Buckets { entries: entries.view(), bounds: bounds.view(), slots: slots.view_mut(), run_len, windows };
    let merge = |stride| add_up::<N, LANES>(Step::merge(stride), buckets, buckets.slots.read_only(), buckets.slots);
    stream.device().preload(&[accumulate::<N, LANES>(points, buckets).kernel(), merge(0).kernel()])?;
    stream.launch(workers(runs), accumulate::<N, LANES>(points, buckets))?;

    // No bucket has more entries than a window.
    let longest = runs.div_ceil(windows.count);
    for stride in (0..).map(|round| MERGED.pow(round)).take_while(|&stride| stride < longest).chain([0]) {
        stream.launch(workers(runs), merge(stride))?;
    }

    let team = |most: u32, items: u32| (items / 2).clamp(1, most.min(warp::SIZE / LANES as u32));
    let (line_count, line_team) = (windows.count * windows.lines(), team(line_team, windows.columns() / 2));
    let (bit_count, bit_team) = (windows.count * windows.bits, team(warp::SIZE, windows.columns()));
    let (mut lines, mut bits) = (alloc_points(line_count)?, alloc_points(bit_count)?);
    let call = add_up::<N, LANES>(Step::lines(line_team), buckets, buckets.slots.read_only(), lines.view_mut());
    stream.launch(workers(line_count * line_team), call)?;
    let call = add_up::<N, LANES>(Step::bits(bit_team), buckets, lines.view(), bits.view_mut());
    stream.launch(workers(bit_count * bit_team), call)?;
    Ok(bits.to_vec()?)
}
