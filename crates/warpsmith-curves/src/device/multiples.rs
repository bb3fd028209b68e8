//! Many multiples of points on a device, from the host's memory and back to it.

use ark_ec::short_weierstrass::Affine;
use ark_ff::Field;
use rayon::prelude::*;
use warpsmith_kernels_curves::Chunk;
use warpsmith_kernels_curves::buckets::THREADS;
use warpsmith_kernels_curves::multiples::{Factor, SHARING, add_halves, add_ranges, make_affine, multiply_each};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Slice, SliceMut};

use crate::curve::root_of_unity;
use crate::halves::{Halver, cube_root};
use crate::{Curve, Montgomery, Point, Result, Scalar, Wiped};

/// The most points that one worker adds up in a round.
const PIECE: usize = 16;

/// Masks of a point's index, which give that of its factor.
const OWN_FACTOR: u32 = u32::MAX;
const ONE_FACTOR: u32 = 0;

/// A kernel, without its points.
pub(super) enum Step<'a> {
    Multiply { factors: Slice<'a, Factor>, mask: u32, cube_root: Slice<'a, Chunk> },
    AddHalves,
    AddRanges(Slice<'a, u32>),
    MakeAffine,
}

pub(super) type LaunchStep = fn(&Stream, Step, usize, Slice<Chunk>, SliceMut<Chunk>) -> Result<()>;

/// Gives `count` points, and at least one.
pub(super) fn launch<const N: usize, const LANES: usize>(
    stream: &Stream,
    step: Step,
    count: usize,
    from: Slice<Chunk>,
    to: SliceMut<Chunk>,
) -> Result<()>
where
    (): multiply_each<N, LANES> + add_halves<N, LANES> + add_ranges<N, LANES> + make_affine<N, LANES>,
{
    let (count, workers) = (count as u32, |count: u32| Launch::covering([count as usize * LANES], [THREADS]));
    Ok(match step {
        Step::Multiply { factors, mask, cube_root } => {
            stream.launch(workers(count), multiply_each::<N, LANES>(count, from, factors, mask, cube_root, to))
        }
        Step::AddHalves => stream.launch(workers(count), add_halves::<N, LANES>(count, from, to)),
        Step::AddRanges(bounds) => stream.launch(workers(count), add_ranges::<N, LANES>(from, bounds, to)),
        Step::MakeAffine => stream.launch(workers(count.div_ceil(SHARING)), make_affine::<N, LANES>(count, from, to)),
    }?)
}

/// Scalars on the device, which may be secret.
struct Factors<P: Point> {
    factors: Buffer<Factor>,
    /// A point whose x is β.
    cube_root: Buffer<P>,
}

impl<P: Point> Factors<P> {
    fn upload<S: Scalar<Curve = P::Curve>>(stream: &Stream, scalars: &[S]) -> Result<Self> {
        let (halver, mut factors) = (Halver::new::<P::Group>(), Wiped::zeros(scalars.len()));
        (&mut *factors, scalars).into_par_iter().for_each(|(factor, &own)| *factor = Factor::new(halver.halves(own)));
        let cube_root = stream.upload(&[P::from_affine(Affine::new_unchecked(cube_root::<P::Group>(), Field::ONE))])?;
        let mut uploaded = Self { factors: stream.alloc(factors.len())?, cube_root };
        stream.write(&factors, uploaded.factors.view_mut())?;
        Ok(uploaded)
    }

    /// Gives wide points, which are twice as long.
    fn multiply(&self, mask: u32, points: Slice<P>) -> Result<Buffer<[P; 2]>> {
        let step = Step::Multiply { factors: self.factors.view(), mask, cube_root: self.cube_root.view().cast() };
        widened::<P>(self.factors.stream(), step, points.len(), points.cast())
    }
}

impl<P: Point> Drop for Factors<P> {
    fn drop(&mut self) {
        // A device that has failed takes no more work.
        _ = self.factors.stream().clone().wipe(self.factors.view_mut());
    }
}

fn widened<P: Point>(stream: &Stream, step: Step, count: usize, from: Slice<Chunk>) -> Result<Buffer<[P; 2]>> {
    let mut wide = stream.alloc::<[P; 2]>(count)?;
    (P::KERNELS.launch)(stream, step, count, from, wide.view_mut().cast()).map(|()| wide)
}

fn store_affine<P: Point>(wide: &Buffer<[P; 2]>, points: SliceMut<P>) -> Result<()> {
    (P::KERNELS.launch)(wide.stream(), Step::MakeAffine, wide.len(), wide.view().cast(), points.cast())
}

fn download<P: Point>(wide: &Buffer<[P; 2]>) -> Result<Vec<P>> {
    let mut points = wide.stream().alloc(wide.len())?;
    store_affine(wide, points.view_mut())?;
    Ok(points.to_vec()?)
}

/// The sum of the terms from each bound to the next. There is at least one term.
pub fn sums<P: Point, S: Scalar<Curve = P::Curve>>(
    stream: &Stream,
    points: &[P],
    scalars: &[S],
    bounds: &[u32],
) -> Result<Vec<P>> {
    let factors = Factors::upload(stream, scalars)?;
    let (mut wide, mut bounds) = (factors.multiply(OWN_FACTOR, stream.upload(points)?.view())?, bounds.to_vec());
    // Each round leaves a point for each piece of a range, or one for a range that is empty.
    while !bounds.iter().copied().eq(0..bounds.len() as u32) {
        let (mut pieces, mut left) = (Vec::with_capacity(bounds.len()), vec![0]);
        for ends in bounds.windows(2) {
            pieces.extend((ends[0]..ends[1].max(ends[0] + 1)).step_by(PIECE));
            left.push(pieces.len() as u32);
        }
        pieces.push(wide.len() as u32);
        let uploaded = stream.upload(&pieces)?;
        wide = widened(stream, Step::AddRanges(uploaded.view()), pieces.len() - 1, wide.view().cast())?;
        bounds = left;
    }
    download(&wide)
}

/// The values of the Lagrange polynomials at τ, from two or more powers of τ. `advance` gets the share of each stage.
///
/// Every stage has the same shape, as in Pease's transform, so the points to be multiplied lie side by side.
pub fn lagrange<P: Point>(stream: &Stream, powers: &[P], advance: &dyn Fn(f64)) -> Result<Vec<P>> {
    type Fr<P> = <<P as Point>::Curve as Curve>::Fr;
    let (len, half, stages) = (powers.len(), powers.len() / 2, powers.len().ilog2());
    let scalar = Montgomery::<P::Curve>::from_limbs_of;
    let root = root_of_unity::<P::Curve>(len).inverse().expect("a root of unity is not 0");
    let twiddles = std::iter::successors(Some(Fr::<P>::ONE), |power| Some(root * power)).take(half).map(scalar);
    let twiddles = Factors::<P>::upload(stream, &twiddles.collect::<Vec<_>>())?;
    let scale = Factors::upload(stream, &[scalar(Fr::<P>::from(len as u64).inverse().expect("it is not 0"))])?;

    let dealt: Vec<_> = (0..len).into_par_iter().map(|place| powers[place % half * 2 + place / half]).collect();
    let mut points = stream.upload(&dealt)?;
    for stage in 0..stages {
        store_affine(&widened(stream, Step::AddHalves, len, points.view().cast())?, points.view_mut())?;
        if stage + 1 < stages {
            store_affine(
                &twiddles.multiply(OWN_FACTOR << stage, points.view().skip(half))?,
                points.view_mut().skip(half),
            )?;
        }
        stream.synchronize()?;
        advance(1.0 / f64::from(stages));
    }
    let values = download(&scale.multiply(ONE_FACTOR, points.view())?)?;
    let reversed = |index: usize| (index % half).reverse_bits().unbounded_shr(usize::BITS + 1 - stages);
    Ok((0..len).into_par_iter().map(|index| values[index / half * half + reversed(index)]).collect())
}
