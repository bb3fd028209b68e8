//! Checking a proof.

use std::fmt;
use std::io::Read;
use std::sync::Arc;

use ark_ec::pairing::{Pairing, PairingOutput};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::Field;
use warpsmith_curves::{Bls12_381, Bn254, Curve, G1, G2, Plain, Point, cpu};

use crate::error::invalid;
use crate::json::{self, Coordinates, KeyJson, Number, is_curve};
use crate::{Proof, PublicValues, Result, TestKeys, solidity};

/// Whether a proof holds.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Verdict {
    /// It does.
    Valid,
    /// It does not, for this reason.
    Invalid(String),
}

impl Verdict {
    /// Whether it is [`Valid`](Self::Valid).
    pub fn is_valid(&self) -> bool {
        *self == Self::Valid
    }
}

/// The key that checks a circuit's proofs.
#[derive(Clone)]
pub struct VerifyingKey(pub(crate) Arc<dyn Verify>);

impl VerifyingKey {
    /// Reads what `zkey export verificationkey` writes.
    ///
    /// # Errors
    /// If it cannot be read, has another form, has a point that is not in its group, or lets anyone forge proofs.
    pub fn read(reader: impl Read) -> Result<Self> {
        Self::read_with(reader, TestKeys::Refuse)
    }

    /// As [`read`](Self::read), with the choice to take a key that is good only for tests.
    ///
    /// # Errors
    /// As there.
    pub fn read_with(reader: impl Read, test_keys: TestKeys) -> Result<Self> {
        let file = KeyJson::read(reader)?;
        // The first versions of snarkjs knew one curve, and did not name it.
        match file.curve.as_deref().unwrap_or(Bn254::NAME) {
            name if is_curve::<Bn254>(name) => Ok(Self(Arc::new(Verifier::<Bn254>::from_file(&file, test_keys)?))),
            name if is_curve::<Bls12_381>(name) => {
                Ok(Self(Arc::new(Verifier::<Bls12_381>::from_file(&file, test_keys)?)))
            }
            name => Err(invalid!("the key is for the curve `{name}`, and only bn128 and bls12381 are supported")),
        }
    }

    /// Checks a proof. One with a point outside its group, or with a public value that is not below the prime, is
    /// invalid.
    ///
    /// # Errors
    /// If the proof is for another curve, or the key takes another number of public values.
    pub fn verify(&self, public: &PublicValues, proof: &Proof) -> Result<Verdict> {
        self.0.verify(public, proof)
    }

    /// The text of its `verification_key.json`.
    pub fn to_json(&self) -> String {
        self.0.to_json()
    }

    /// A contract that checks its proofs, whose arguments [`Proof::to_call_data`] gives.
    pub fn to_solidity(&self) -> String {
        self.0.to_solidity()
    }
}

impl fmt::Debug for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VerifyingKey").finish_non_exhaustive()
    }
}

pub(crate) trait Verify: Send + Sync {
    fn verify(&self, public: &PublicValues, proof: &Proof) -> Result<Verdict>;
    fn to_json(&self) -> String;
    fn to_solidity(&self) -> String;
}

pub(crate) struct Verifier<C: Curve> {
    pub alpha: G1<C>,
    pub beta: G2<C>,
    pub gamma: G2<C>,
    pub delta: G2<C>,
    /// For wire 0 and each public value.
    pub public_points: Vec<G1<C>>,
    alpha_beta: PairingOutput<C::Pairing>,
    minus_gamma_and_delta: [<C::Pairing as Pairing>::G2Prepared; 2],
}

impl<C: Curve> Verifier<C> {
    pub fn new(alpha: G1<C>, in_g2: [G2<C>; 3], public_points: Vec<G1<C>>, test_keys: TestKeys) -> Result<Self> {
        test_keys.judge(alpha, in_g2, &public_points)?;
        let [beta, gamma, delta] = in_g2;
        let alpha_beta =
            Self::pairing(vec![alpha], vec![beta.to_affine().into()]).expect("a pairing of points is not 0");
        let minus_gamma_and_delta = [gamma, delta].map(|point| (-point.to_affine()).into());
        Ok(Self { alpha, beta, gamma, delta, public_points, alpha_beta, minus_gamma_and_delta })
    }

    fn from_file(file: &KeyJson, test_keys: TestKeys) -> Result<Self> {
        fn point<P: Point>(name: &str, coordinates: &Coordinates) -> Result<P> {
            coordinates.point().map_err(|fault| invalid!("the key's {name} is wrong: {fault}"))
        }
        fn finite<P: Point>(name: &str, coordinates: &Coordinates) -> Result<P> {
            let point = Some(point(name, coordinates)?).filter(|point| *point != P::infinity());
            point.ok_or_else(|| invalid!("the key's {name} is the point at infinity"))
        }
        let public_points =
            file.public_points.iter().enumerate().map(|(index, item)| point(&format!("IC[{index}]"), item));
        let public_points = public_points.collect::<Result<Vec<_>>>()?;
        if public_points.len().checked_sub(1) != Some(file.public_count) {
            return Err(invalid!(
                "the key's nPublic is {}, and IC has {} points",
                file.public_count,
                public_points.len()
            ));
        }
        let in_g2 = [finite("beta", &file.beta)?, finite("gamma", &file.gamma)?, finite("delta", &file.delta)?];
        Self::new(finite("alpha", &file.alpha)?, in_g2, public_points, test_keys)
    }

    fn pairing(left: Vec<G1<C>>, right: Vec<<C::Pairing as Pairing>::G2Prepared>) -> Option<PairingOutput<C::Pairing>> {
        let left: Vec<_> = left.iter().map(G1::to_affine).collect();
        C::Pairing::final_exponentiation(C::Pairing::multi_miller_loop(left, right))
    }

    pub fn public_count(&self) -> usize {
        self.public_points.len() - 1
    }

    /// e(A, B) = e(α, β) · e(Σ value · point, γ) · e(C, δ).
    fn holds(&self, public: &PublicValues, proof: &Proof) -> Result<(), String> {
        let value = |(index, value): (usize, &Number)| {
            value
                .element()
                .and_then(Plain::<C>::new)
                .ok_or_else(|| format!("public value {index} is not below the prime"))
        };
        let values = public.0.iter().enumerate().map(value).collect::<Result<Vec<_>, _>>()?;
        let wrong = |name| move |fault| format!("{name} is wrong: {fault}");
        let (a, c) = (proof.a.point().map_err(wrong("pi_a"))?, proof.c.point().map_err(wrong("pi_c"))?);
        let b: G2<C> = proof.b.point().map_err(wrong("pi_b"))?;

        let public = cpu::msm(&self.public_points[1..], &values).map_err(|error| error.to_string())?;
        let public =
            G1::from_affine((public.to_affine().into_group() + self.public_points[0].to_affine()).into_affine());
        let right = self.minus_gamma_and_delta.iter().cloned().chain([b.to_affine().into()]).collect();
        match Self::pairing(vec![public, c, a], right) {
            Some(product) if product == self.alpha_beta => Ok(()),
            _ => Err("it does not hold for this key and these public values".into()),
        }
    }
}

impl<C: Curve> Verify for Verifier<C> {
    fn to_json(&self) -> String {
        let parts: Vec<_> = self.alpha_beta.0.to_base_prime_field_elements().map(|part| part.to_string()).collect();
        json::write(&KeyJson {
            protocol: json::PROTOCOL,
            curve: Some(C::NAME.into()),
            public_count: self.public_count(),
            alpha: Coordinates::new(self.alpha),
            beta: Coordinates::new(self.beta),
            gamma: Coordinates::new(self.gamma),
            delta: Coordinates::new(self.delta),
            alpha_beta: parts.chunks(6).map(|half| half.chunks(2).map(Vec::from).collect()).collect(),
            public_points: self.public_points.iter().copied().map(Coordinates::new).collect(),
        })
    }

    fn to_solidity(&self) -> String {
        solidity::contract(self)
    }

    fn verify(&self, public: &PublicValues, proof: &Proof) -> Result<Verdict> {
        if let Some(curve) = proof.curve.as_deref().filter(|curve| !is_curve::<C>(curve)) {
            return Err(invalid!("the proof is for the curve `{curve}`, and the key for {}", C::NAME));
        }
        let (given, needed) = (public.0.len(), self.public_count());
        if given != needed {
            return Err(invalid!("the number of public values is {given}, and the key takes {needed}"));
        }
        Ok(self.holds(public, proof).map_or_else(Verdict::Invalid, |()| Verdict::Valid))
    }
}
