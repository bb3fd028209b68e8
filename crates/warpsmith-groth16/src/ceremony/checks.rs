//! The tests that both phases are made of.

use ark_ec::pairing::Pairing;
use ark_ec::short_weierstrass::{Bucket, Projective};
use ark_ec::{CurveConfig, CurveGroup};
use ark_ff::Zero;
use rayon::prelude::*;
use warpsmith_curves::{Curve, G1, G2, Point};

use super::draws::Draws;
use super::worker::{Fr, times};
use crate::Result;
use crate::container::Kind;
use crate::error::invalid;

/// Whether one factor leads from the first point to the second in both groups.
pub fn same_ratio<C: Curve>([a, b]: [G1<C>; 2], [c, d]: [G2<C>; 2]) -> bool {
    let is_finite = ![a, b].contains(&G1::infinity()) && ![c, d].contains(&G2::infinity());
    is_finite && C::Pairing::multi_pairing([a.to_affine(), -b.to_affine()], [d.to_affine(), c.to_affine()]).is_zero()
}

/// Proof that someone knows a factor: a random point and its multiple, and that multiple of a point which depends on both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Knowledge<C: Curve> {
    pub in_g1: [G1<C>; 2],
    pub in_g2: G2<C>,
}

impl<C: Curve> Knowledge<C> {
    /// `challenge` gives the point of G2.
    pub fn prove(factor: &Fr<G1<C>>, draws: &mut Draws, challenge: impl FnOnce(&[G1<C>; 2]) -> G2<C>) -> Self {
        let point = draws.point();
        let in_g1 = [point, times(point, factor)];
        Self { in_g1, in_g2: times(challenge(&in_g1), factor) }
    }

    /// Whether it holds, and its factor is the one that leads from `before` to `after`.
    pub fn leads(&self, challenge: G2<C>, before: G1<C>, after: G1<C>) -> bool {
        [self.in_g1, [before, after]].into_iter().all(|pair| same_ratio(pair, [challenge, self.in_g2]))
    }
}

/// Checks that points of the curve are in its subgroup. A multiple of one that is not would give away a part of the factor.
///
/// They are dealt at random into buckets, and only the buckets' sums are tested. Wherever the others fall, at most one
/// bucket hides a wrong point, so all rounds together leave it a chance of 1 in 2⁶⁴.
pub fn check_subgroup<P: Point>(kind: Kind, points: &[P]) -> Result<()> {
    if <P::Group as CurveConfig>::cofactor_is_one() {
        return Ok(());
    }
    // More buckets take fewer rounds, and a test costs as much as a few hundred additions.
    let bits = if points.len() < 1 << 15 { 4 } else { 8 };
    let (buckets, rounds) = (1 << bits, u64::BITS as usize / bits);
    let holds = if points.len() <= rounds * buckets {
        points.par_iter().all(|point| point.check().is_ok())
    } else {
        let choices = Draws::fresh(&[])?.many::<u64>(points.len());
        let empty = || vec![Bucket::<P::Group>::ZERO; rounds * buckets];
        let deal = |mut sums: Vec<Bucket<_>>, (point, choices): (&P, u64)| {
            for (round, sums) in sums.chunks_mut(buckets).enumerate() {
                sums[(choices >> (round * bits)) as usize % buckets] += point.to_affine();
            }
            sums
        };
        let merge = |mut sums: Vec<Bucket<_>>, others: Vec<Bucket<_>>| {
            sums.iter_mut().zip(&others).for_each(|(sum, other)| *sum += other);
            sums
        };
        let sums = points.par_iter().zip(choices).with_min_len(8 * buckets).fold(empty, deal).reduce_with(merge);
        sums.into_par_iter().flatten().all(|sum| P::from_affine(Projective::from(sum).into_affine()).check().is_ok())
    };
    holds.then_some(()).ok_or_else(|| invalid!("a point in the {} is outside its subgroup of prime order", kind.1))
}

#[cfg(test)]
mod tests {
    use ark_ec::short_weierstrass::Affine;
    use warpsmith_curves::{Bls12_381, G1, Point};

    use super::{Kind, check_subgroup};

    #[test]
    fn points_of_order_three_are_found_even_where_they_cancel() {
        let small = Affine::new_unchecked(0.into(), 2.into());
        for len in [3, 300, 1 << 15] {
            let mut points = vec![G1::<Bls12_381>::generator(); len];
            assert!(check_subgroup(Kind(0, "list"), &points).is_ok());
            (points[1], points[len - 1]) = (G1::from_affine(small), G1::from_affine(-small));
            assert!(check_subgroup(Kind(0, "list"), &points).is_err(), "among {len}");
        }
    }
}
