//! Many multiples of points, and short sums of them, by Straus's method: the terms of a sum share their doublings.

use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ec::short_weierstrass::{Affine, Projective};
use ark_ec::{AdditiveGroup, AffineRepr};
use ark_ff::{Field, Zero};
use rayon::prelude::*;

use crate::curve::root_of_unity;
use crate::halves::Halver;
use crate::{Curve, Montgomery, Point, Scalar, Wiped, cpu};

/// Sums are worked out together until they have this many terms, and share their inversions.
const BATCH_TERMS: usize = 128;

/// Pippenger's method takes over from here.
const LONG_SUM: usize = 512;

/// A digit is odd, and below 2 to the power of one less than this in size.
const DIGIT_BITS: u32 = 5;
const TABLE_LEN: usize = 1 << (DIGIT_BITS - 2);

/// A scalar with no more digits of ±1 than this does without a table.
const FEW_DIGITS: u32 = 20;

/// The most digits in a half: one in `DIGIT_BITS` bits, or `FEW_DIGITS`.
const MAX_DIGITS: usize = u128::BITS.div_ceil(DIGIT_BITS) as usize + 1;

/// The sum of the terms from each bound to the next.
pub fn sums<P: Point, S: Scalar<Curve = P::Curve>>(points: &[P], scalars: &[S], bounds: &[u32]) -> Vec<P> {
    let mut sums = vec![P::infinity(); bounds.len() - 1];
    fill(&Halver::new::<P::Group>(), points, scalars, bounds, &mut sums);
    sums
}

fn fill<P: Point, S: Scalar<Curve = P::Curve>>(
    halver: &Halver,
    points: &[P],
    scalars: &[S],
    bounds: &[u32],
    sums: &mut [P],
) {
    let terms = bounds[0] as usize..bounds[sums.len()] as usize;
    if sums.len() == 1 && terms.len() >= LONG_SUM {
        sums[0] = cpu::msm(&points[terms.clone()], &scalars[terms]).expect("the lengths have been checked");
    } else if sums.len() > 1 && terms.len() > BATCH_TERMS {
        let (low, high) = sums.split_at_mut(sums.len() / 2);
        let upper = &bounds[low.len()..];
        rayon::join(|| fill(halver, points, scalars, bounds, low), || fill(halver, points, scalars, upper, high));
    } else {
        let mut halves = Wiped::zeros(terms.len());
        halves.iter_mut().zip(&scalars[terms.clone()]).for_each(|(halves, &scalar)| *halves = halver.halves(scalar));
        let points: Vec<_> = points[terms].iter().map(P::to_affine).collect();
        let lens = bounds[..=sums.len()].windows(2).map(|ends| (ends[1] - ends[0]) as usize);
        sums.iter_mut().zip(affine(&straus(&points, &halves, lens))).for_each(|(sum, own)| *sum = P::from_affine(own));
    }
}

/// The values of the Lagrange polynomials at τ, from the powers of τ. `advance` gets the share of each stage.
pub fn lagrange<P: Point>(powers: &[P], advance: &dyn Fn(f64)) -> Vec<P> {
    type Fr<P> = <<P as Point>::Curve as Curve>::Fr;
    let (len, halver) = (powers.len(), Halver::new::<P::Group>());
    let halves = |scalar: Fr<P>| halver.halves(Montgomery::<P::Curve>::from_limbs_of(scalar));
    let scale = Fr::<P>::from(len as u64).inverse().expect("a power of two is not 0");
    let root = root_of_unity::<P::Curve>(len).inverse().expect("a root of unity is not 0");
    let twiddles: Vec<_> =
        std::iter::successors(Some(Fr::<P>::ONE), |power| Some(root * power)).take(len / 2).collect();
    let mut points: Vec<_> = powers.iter().map(P::to_affine).collect();
    for stage in 0..len.ilog2() {
        let half = len >> (stage + 1);
        let mut pairs: Vec<_> = points.chunks_mut(2 * half).flat_map(zip_halves).collect();
        pairs.par_chunks_mut(BATCH_TERMS).enumerate().for_each(|(batch, pairs)| {
            let both = pairs.iter().flat_map(|(a, b)| [**a + **b, **a - **b]);
            let both = affine(&both.collect::<Vec<_>>());
            // Only the first block has not yet been divided by the length, so that costs no product of its own.
            let factor = |pair: usize| twiddles[(pair % half) << stage] * if pair < half { scale } else { Field::ONE };
            let factors: Vec<_> = (batch * BATCH_TERMS..).take(pairs.len()).map(factor).map(halves).collect();
            let differences: Vec<_> = both.iter().skip(1).step_by(2).copied().collect();
            let products = affine(&straus(&differences, &factors, std::iter::repeat_n(1, pairs.len())));
            for ((a, b), (&sum, product)) in pairs.iter_mut().zip(both.iter().step_by(2).zip(products)) {
                (**a, **b) = (sum, product);
            }
        });
        advance(1.0 / f64::from(len.ilog2()));
    }
    points[0] = affine(&straus(&points[..1], &[halves(scale)], [1]))[0];
    let reversed = |index: usize| index.reverse_bits().unbounded_shr(usize::BITS - len.ilog2());
    (0..len).into_par_iter().map(|index| P::from_affine(points[reversed(index)])).collect()
}

fn zip_halves<T>(block: &mut [T]) -> impl Iterator<Item = (&mut T, &mut T)> {
    let (low, high) = block.split_at_mut(block.len() / 2);
    low.iter_mut().zip(high)
}

/// Gives a sum for each of `lens`, of that many terms.
fn straus<G: GLVConfig>(
    points: &[Affine<G>],
    halves: &[[i128; 2]],
    lens: impl IntoIterator<Item = usize>,
) -> Vec<Projective<G>> {
    let has_table = |term: usize| {
        let digits = |half: i128| half.unsigned_abs() >> 1 ^ (half.unsigned_abs() + (half.unsigned_abs() >> 1));
        digits(halves[term][0]).count_ones() + digits(halves[term][1]).count_ones() > FEW_DIGITS
    };
    let mut tables =
        odd_multiples((0..points.len()).filter(|&term| has_table(term)).map(|term| points[term])).into_iter();
    let (mut addends, mut terms) = (Vec::<Affine<G>>::new(), 0..points.len());
    // Each is a bit's place, above an index into `addends`, above a sign.
    let mut steps = Wiped::<u32>::zeros(2 * MAX_DIGITS * points.len());
    let sum = |len| {
        addends.clear();
        let mut count = 0;
        for term in terms.by_ref().take(len) {
            let start = addends.len();
            let bits = if has_table(term) { DIGIT_BITS } else { 2 };
            if bits == 2 {
                addends.push(points[term])
            } else {
                addends.extend(tables.next().expect("it has one"))
            }
            let turned = addends.len();
            if halves[term][1] != 0 {
                addends.extend_from_within(start..);
                addends[turned..].iter_mut().for_each(|point| *point = G::endomorphism_affine(point));
            }
            for (half, start) in halves[term].into_iter().zip([start, turned]) {
                for (place, digit) in digits(half, bits) {
                    let addend = start as u32 + digit.unsigned_abs() / 2;
                    steps[count] = place << 24 | addend << 1 | u32::from(digit < 0);
                    count += 1;
                }
            }
        }
        steps[..count].sort_unstable();
        let mut sum = Projective::<G>::ZERO;
        for index in (0..count).rev() {
            let (step, next_place) = (steps[index], index.checked_sub(1).map_or(0, |next| steps[next] >> 24));
            let addend = addends[(step << 8 >> 9) as usize];
            sum += if step & 1 == 1 { -addend } else { addend };
            (next_place..step >> 24).for_each(|_| _ = sum.double_in_place());
        }
        sum
    };
    lens.into_iter().map(sum).collect()
}

/// The digits that are not 0 with their places, no two of which are nearer than `bits`.
fn digits(number: i128, bits: u32) -> impl Iterator<Item = (u32, i32)> {
    let (mut rest, mut place) = (number.unsigned_abs(), 0);
    std::iter::from_fn(move || {
        let zeros = std::num::NonZero::new(rest)?.trailing_zeros();
        (rest, place) = (rest >> zeros, place + zeros);
        let digit = (rest as i32) << (i32::BITS - bits) >> (i32::BITS - bits);
        rest = rest.wrapping_sub_signed(digit.into());
        Some((place, if number < 0 { -digit } else { digit }))
    })
}

/// Each point times 1, 3, 5 and so on.
fn odd_multiples<G: GLVConfig>(points: impl Iterator<Item = Affine<G>>) -> Vec<[Affine<G>; TABLE_LEN]> {
    let points: Vec<Affine<G>> = points.collect();
    let doubles = affine(&points.iter().map(|point| point.into_group().double()).collect::<Vec<_>>());
    let multiples = points.iter().zip(doubles).flat_map(|(point, double)| {
        (0..TABLE_LEN).scan(point.into_group(), move |multiple, index| {
            *multiple += if index > 0 { double } else { Affine::identity() };
            Some(*multiple)
        })
    });
    affine(&multiples.collect::<Vec<_>>()).as_chunks().0.to_vec()
}

/// With one inversion, on this thread. arkworks' own would share out so short a list among all threads.
fn affine<G: GLVConfig>(points: &[Projective<G>]) -> Vec<Affine<G>> {
    let (mut affine, mut product) = (vec![Affine::<G>::identity(); points.len()], G::BaseField::ONE);
    for (affine, point) in affine.iter_mut().zip(points).filter(|(_, point)| !point.is_zero()) {
        affine.x = product;
        product *= point.z;
    }
    let mut inverse = product.inverse().unwrap_or_default();
    for (affine, point) in affine.iter_mut().zip(points).rev().filter(|(_, point)| !point.is_zero()) {
        let over_z = affine.x * inverse;
        inverse *= point.z;
        let over_zz = over_z.square();
        *affine = Affine::new_unchecked(point.x * over_zz, point.y * over_zz * over_z);
    }
    affine
}
