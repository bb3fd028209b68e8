//! Pippenger's method with affine additions, of which many share one inversion. That takes six products for each where
//! arkworks takes ten.

use std::ops::Range;

use ark_ec::short_weierstrass::{Affine, Bucket, Projective, SWCurveConfig};
use ark_ec::{AdditiveGroup, AffineRepr, CurveGroup};
use ark_ff::{Field, PrimeField, Zero};
use rayon::prelude::*;
use warpsmith_kernels_curves::digits::{Digits, Signed, Windows};
use warpsmith_modular::Element;

use crate::error::check_length;
use crate::{Curve, Point, Result, Scalar};

/// Buckets are added up together until they have this many points: enough to pay for the inversions, and few enough to
/// stay in the cache.
const BATCH_POINTS: u32 = 4096;

/// The sum of each point times its scalar.
///
/// # Errors
/// If the lengths differ or are above [`MAX_LEN`](crate::MAX_LEN).
pub fn msm<P: Point, S: Scalar<Curve = P::Curve>>(points: &[P], scalars: &[S]) -> Result<P> {
    check_length(points.len(), scalars.len())?;
    Ok(sum(points, bytemuck::cast_slice(scalars), S::IS_MONTGOMERY))
}

fn sum<P: Point>(points: &[P], scalars: &[Element], is_montgomery: bool) -> P {
    let order = P::Curve::order().for_host();
    let terms = points.iter().zip(scalars).zip(0..);
    let terms = terms.filter(|((point, scalar), _)| **scalar != Element::ZERO && **point != P::infinity());
    let (indices, mut scalars): (Vec<u32>, Vec<_>) = terms
        .map(|((_, &scalar), index)| {
            (index, Digits::new(&order, if is_montgomery { order.from_montgomery(scalar) } else { scalar }))
        })
        .unzip();
    let windows =
        windows(<P::Curve as Curve>::Fr::MODULUS_BIT_SIZE, scalars.iter().filter(|scalar| scalar.is_long()).count());
    let digits: Vec<Vec<_>> =
        (0..windows.count).map(|_| scalars.iter_mut().map(|scalar| scalar.take(windows)).collect()).collect();
    let sums: Vec<_> =
        digits.par_iter().map(|digits| sum_window(points, &Sorted::new(windows, &indices, digits))).collect();
    let shifted = |total: Projective<_>| (0..windows.bits).fold(total, |total, _| total.double());
    P::from_affine(sums.iter().rev().fold(Projective::ZERO, |total, sum| shifted(total) + sum).into_affine())
}

/// The cheapest windows for `len` scalars that have digits in all of them.
fn windows(scalar_bits: u32, len: usize) -> Windows {
    // In products of coordinates.
    const POINT_COST: usize = 7;
    const BUCKET_COST: usize = 20;
    let choices = (2..=20).map(|bits| Windows { count: scalar_bits.div_ceil(bits), bits });
    let cost =
        |windows: &Windows| windows.count as usize * (POINT_COST * len + BUCKET_COST * windows.buckets() as usize);
    choices.min_by_key(cost).expect("the range is not empty")
}

/// One window's points, by the magnitude of their digits.
struct Sorted {
    points: Vec<Signed>,
    /// Where the points of each magnitude end, from 0 on.
    ends: Vec<u32>,
}

impl Sorted {
    fn new(windows: Windows, indices: &[u32], digits: &[Signed]) -> Self {
        let mut ends = vec![0; windows.buckets() as usize + 1];
        digits.iter().for_each(|digit| ends[digit.magnitude() as usize] += 1);
        ends.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut points = vec![Signed::new(0, false); digits.len()];
        for (&index, digit) in indices.iter().zip(digits) {
            let end = &mut ends[digit.magnitude() as usize];
            points[*end as usize] = Signed::new(index, digit.is_negative());
            *end += 1;
        }
        Self { points, ends }
    }
}

fn sum_window<P: Point>(points: &[P], Sorted { points: sorted, ends }: &Sorted) -> Projective<P::Group> {
    let (mut batch, mut running, mut total) =
        (Batch { points: Vec::new(), buckets: Vec::new() }, Bucket::ZERO, Bucket::ZERO);
    let mut highest = ends.len() - 1;
    while highest > 0 {
        let below = ends[..highest].partition_point(|&end| end + BATCH_POINTS < ends[highest]).min(highest - 1);
        let start = ends[below];
        batch.buckets.clear();
        batch.buckets.extend(
            ends[below..=highest].windows(2).map(|ends| (ends[0] - start) as usize..(ends[1] - start) as usize),
        );
        batch.points.clear();
        batch.points.extend(sorted[start as usize..ends[highest] as usize].iter().map(|signed| {
            let point = points[signed.magnitude() as usize].to_affine();
            if signed.is_negative() { -point } else { point }
        }));
        while batch.add_pairs() {}
        // A bucket is in the running sum for as many turns as its magnitude.
        for bucket in batch.buckets.iter().rev() {
            if !bucket.is_empty() {
                running += &batch.points[bucket.start];
            }
            total += &running;
        }
        highest = below;
    }
    total.into()
}

/// Buckets whose points are added up side by side.
struct Batch<G: SWCurveConfig> {
    points: Vec<Affine<G>>,
    buckets: Vec<Range<usize>>,
}

impl<G: SWCurveConfig> Batch<G> {
    /// Halves each bucket by adding its back half to its front half, and says whether one still has two points.
    fn add_pairs(&mut self) -> bool {
        let (mut pairs, mut product) = (Vec::new(), G::BaseField::ONE);
        for bucket in &mut self.buckets {
            let back = bucket.end - bucket.len() / 2..bucket.end;
            bucket.end = back.start;
            for (first, second) in bucket.clone().zip(back) {
                let (a, b) = (&self.points[first], &self.points[second]);
                let (rise, run) = match () {
                    () if b.is_zero() => continue,
                    () if !a.is_zero() && a.x != b.x => (b.y - a.y, b.x - a.x),
                    () if a == b && !a.y.is_zero() => (a.x.square() * G::BaseField::from(3), a.y.double()),
                    () => {
                        self.points[first] = if a.is_zero() { *b } else { Affine::identity() };
                        continue;
                    }
                };
                pairs.push((first, second, rise * product, run));
                product *= run;
            }
        }
        // Going back, this is the inverse of the product of all runs up to the pair's own.
        let mut inverse = product.inverse().unwrap_or_default();
        for (first, second, scaled_rise, run) in pairs.into_iter().rev() {
            let (a, slope) = (&self.points[first], scaled_rise * inverse);
            inverse *= run;
            let x = slope.square() - a.x - self.points[second].x;
            self.points[first] = Affine::new_unchecked(x, slope * (a.x - x) - a.y);
        }
        self.buckets.iter().any(|bucket| bucket.len() > 1)
    }
}
