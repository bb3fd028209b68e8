//! A proof, from the five sums that a back end works out.

use std::fmt;

use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::PrimeField;
use rayon::prelude::*;
use warpsmith_curves::{Curve, Element, G1, G2, Point};
use warpsmith_r1cs::{Error as WitnessError, Witness};
use warpsmith_runtime::Device;

use crate::error::invalid;
use crate::gpu::DeviceKey;
use crate::key::{Header, with_key};
use crate::verifier::Verify;
use crate::{Error, Proof, ProvingKey, PublicValues, Result};

/// Proves any number of witnesses with one key.
pub struct Prover(Box<Prove>);

type Prove = dyn Fn(&Witness) -> Result<(Proof, PublicValues)> + Send + Sync;

impl Prover {
    /// A prover that works on the threads of rayon's current pool.
    pub fn on_cpu(key: &ProvingKey) -> Self {
        with_key!(key, |key| Self::new(key.header.clone(), key.clone()))
    }

    /// Uploads the key, for a prover that works on all streams of `device`. The key on the host may then be dropped.
    ///
    /// # Errors
    /// If the key does not fit on the device.
    pub fn on_device(key: &ProvingKey, device: &Device) -> Result<Self> {
        with_key!(key, |key| Ok(Self::new(key.header.clone(), DeviceKey::upload(key, device)?)))
    }

    fn new<C: Curve>(header: Header<C>, back_end: impl BackEnd<C> + 'static) -> Self {
        Self(Box::new(move |witness| prove(&header, &back_end, witness)))
    }

    /// Makes a proof with fresh blinding from the operating system, and verifies it.
    ///
    /// # Errors
    /// If the witness does not fit the key or does not satisfy its circuit, or if the device fails.
    pub fn prove(&self, witness: &Witness) -> Result<(Proof, PublicValues)> {
        (self.0)(witness)
    }
}

impl fmt::Debug for Prover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prover").finish_non_exhaustive()
    }
}

/// The key's points times the witness's values, and for H times the values of A · B − C between the rows.
pub(crate) struct Sums<C: Curve> {
    pub a: G1<C>,
    pub b1: G1<C>,
    pub b2: G2<C>,
    pub c: G1<C>,
    pub h: G1<C>,
}

pub(crate) trait BackEnd<C: Curve>: Send + Sync {
    /// `witness` has a value below the prime for each wire.
    fn sums(&self, witness: &[Element]) -> Result<Sums<C>>;
}

fn prove<C: Curve>(header: &Header<C>, back_end: &dyn BackEnd<C>, witness: &Witness) -> Result<(Proof, PublicValues)> {
    check_fit(header, witness)?;
    let (verifier, sums) = (&header.verifier, back_end.sums(witness.values())?);
    let (r, s) = (random::<C>()?, random::<C>()?);
    let in_g1 = || {
        let delta = header.delta.to_affine();
        let a = delta * r + verifier.alpha.to_affine() + sums.a.to_affine();
        // The term r · s · δ, which B would bring, cancels.
        let b = header.beta.to_affine().into_group() + sums.b1.to_affine();
        [a, a * s + b * r + sums.c.to_affine() + sums.h.to_affine()].map(|point| G1::from_affine(point.into_affine()))
    };
    let in_g2 = || verifier.delta.to_affine() * s + verifier.beta.to_affine() + sums.b2.to_affine();
    let ([a, c], b) = rayon::join(in_g1, || G2::from_affine(in_g2().into_affine()));

    // What is verified is what the caller gets, by the path that any other proof takes.
    let (proof, public) = (Proof::new::<C>(a, b, c), PublicValues::new(&witness.values()[1..=verifier.public_count()]));
    if verifier.verify(&public, &proof)?.is_valid() { Ok((proof, public)) } else { Err(Error::Unsatisfied) }
}

fn check_fit<C: Curve>(header: &Header<C>, witness: &Witness) -> Result<()> {
    let (order, values) = (C::order(), witness.values());
    if let Some(prime) = witness.prime().filter(|prime| prime.value() != order.value()) {
        return Err(invalid!("the witness is for the prime {prime}, and the key for {}", C::NAME));
    }
    if values.len() != header.wires {
        return Err(WitnessError::ValueCount { values: values.len(), wires: header.wires }.into());
    }
    if values[0] != Element::ONE {
        return Err(WitnessError::WireZeroNotOne.into());
    }
    match values.par_iter().with_min_len(1 << 14).position_first(|&value| !order.contains(value)) {
        Some(wire) => Err(WitnessError::NotBelowPrime { wire }.into()),
        None => Ok(()),
    }
}

/// Twice the bits of the prime leave no bias to speak of.
fn random<C: Curve>() -> Result<C::Fr> {
    let mut bytes = [0; 64];
    fill_at_random(&mut bytes)?;
    Ok(C::Fr::from_le_bytes_mod_order(&bytes))
}

pub(crate) fn fill_at_random(bytes: &mut [u8]) -> Result<()> {
    Ok(getrandom::fill(bytes)
        .map_err(|error| std::io::Error::other(format!("there are no random numbers: {error}")))?)
}
