//! Tells the keys with which anyone can forge a proof.
//!
//! A setup's secrets are 1 until someone contributes, and those of a key made by hand are often small. Either shows in
//! the public points. A key that passes may still have secrets that its maker kept.

use std::collections::HashSet;

use ark_ec::short_weierstrass::Affine;
use ark_ec::{AffineRepr, CurveGroup};
use warpsmith_curves::{Curve, G1, G2, Point};

use crate::{Error, Result};

/// The largest factor that is tried. Every reading of a key pays for this many additions of each point.
const SMALL: usize = 32;

/// What becomes of a key with which anyone can forge a proof, such as one that has had no contribution.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TestKeys {
    /// It is an [`Error::TestKey`].
    #[default]
    Refuse,
    /// It is taken like any other. Its proofs prove nothing.
    Allow,
}

impl TestKeys {
    /// None of `alpha`, `beta`, `gamma` and `delta` is at infinity.
    pub(crate) fn judge<C: Curve>(self, alpha: G1<C>, in_g2: [G2<C>; 3], public_points: &[G1<C>]) -> Result<()> {
        match self {
            Self::Refuse => weakness(alpha, in_g2, public_points).map(Error::TestKey).map_or(Ok(()), Err),
            Self::Allow => Ok(()),
        }
    }
}

fn weakness<C: Curve>(alpha: G1<C>, in_g2: [G2<C>; 3], public_points: &[G1<C>]) -> Option<String> {
    const PHASE_1: &str = "as before any `powersoftau contribute`";
    const PHASE_2: &str = "as before any `zkey contribute`";
    let [alpha, g1] = [alpha.to_affine(), AffineRepr::generator()].map(small_multiples);
    let [beta, gamma, delta] = in_g2.map(|point| small_multiples(point.to_affine()));
    let g2 = small_multiples(Affine::<C::G2>::generator());
    // Gamma need not be secret, and snarkjs always takes the generator for it.
    let relations = [
        (!delta.is_disjoint(&gamma), "delta", "gamma", PHASE_2),
        (!delta.is_disjoint(&g2), "delta", "the generator", PHASE_2),
        (!alpha.is_disjoint(&g1), "alpha", "the generator", PHASE_1),
        (!beta.is_disjoint(&g2), "beta", "the generator", PHASE_1),
        (!beta.is_disjoint(&gamma), "beta", "gamma", PHASE_1),
        (!beta.is_disjoint(&delta), "beta", "delta", "as after no honest setup"),
    ];
    if let Some((_, own, other, cause)) = relations.into_iter().find(|(holds, ..)| *holds) {
        return Some(format!("its {own} is {other} or a simple multiple of it, {cause}"));
    }

    // With such a point, a public value can be changed, or traded against another, and the proof still holds.
    let mut seen = HashSet::new();
    public_points.iter().enumerate().find_map(|(index, point)| match point.to_affine().x() {
        None => Some(format!("its IC[{index}] is the point at infinity")),
        Some(x) => (!seen.insert(x)).then(|| format!("its IC[{index}] is an earlier IC or the opposite of one")),
    })
}

/// Their x alone, which a point shares with its opposite.
fn small_multiples<P: AffineRepr>(point: P) -> HashSet<P::BaseField> {
    let multiples = std::iter::successors(Some(point.into_group()), |multiple| Some(*multiple + point));
    P::Group::normalize_batch(&Vec::from_iter(multiples.take(SMALL))).iter().filter_map(P::x).collect()
}
