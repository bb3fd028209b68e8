//! Groth16 keys in snarkjs's formats, made from seeded secrets and so good only for tests.

use ark_ec::pairing::Pairing;
use ark_ec::scalar_mul::BatchMulPreprocessing;
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{BigInteger, FftField, Field, One, PrimeField, Zero};
use fastrand::Rng;
use num_bigint::BigUint;
use rayon::prelude::*;
use warpsmith_reference::r1cs::System;

use crate::circuits::{self, Container};

/// The keys of one circuit.
#[derive(Clone, Debug)]
pub struct Keys {
    /// The `.zkey` file.
    pub proving: Container,
    /// The `verification_key.json`.
    pub verifying: String,
}

impl Keys {
    /// For the curve whose order is the circuit's prime. The `public` wires after wire 0 are public.
    pub fn new(rng: &mut Rng, system: &System, public: usize) -> Self {
        Self::with_secrets([(); 5].map(|()| circuits::uniform(rng, &system.prime)), system, public)
    }

    /// The same from τ, α, β, γ and δ.
    pub fn with_secrets(secrets: [BigUint; 5], system: &System, public: usize) -> Self {
        if system.prime == circuits::prime("bn128") {
            set_up::<ark_bn254::Bn254>("bn128", secrets, system, public)
        } else {
            set_up::<ark_bls12_381::Bls12_381>("bls12381", secrets, system, public)
        }
    }
}

fn set_up<E: Pairing>(curve: &str, secrets: [BigUint; 5], system: &System, public: usize) -> Keys {
    let [tau, alpha, beta, gamma, delta] = secrets.map(E::ScalarField::from);
    let (wires, constraints) = (system.wires as usize, system.constraints.len());
    let domain = (constraints + public + 1).next_power_of_two();

    // snarkjs adds a row to A for wire 0 and each public wire.
    let sides = system
        .constraints
        .iter()
        .enumerate()
        .flat_map(|(row, sides)| (0..3).map(move |side| (row, side, &sides[side])));
    let entries =
        sides.flat_map(|(row, side, terms)| terms.iter().map(move |(wire, value)| (side, row, *wire, value.clone())));
    let entries = entries.chain((0..=public).map(|wire| (0, constraints + wire, wire as u32, BigUint::one())));
    let (basis, mut at_tau) = (lagrange(tau, domain), [(); 3].map(|()| vec![E::ScalarField::zero(); wires]));
    let (mut coefficients, mut count, twice_shifted) = (Vec::new(), 0, E::ScalarField::from(2u8).pow([512]));
    for (side, row, wire, value) in entries {
        let value = E::ScalarField::from(value);
        at_tau[side][wire as usize] += value * basis[row];
        if side < 2 {
            coefficients.extend(words(&[side, row, wire as usize]));
            coefficients.extend((value * twice_shifted).into_bigint().to_bytes_le());
            count += 1;
        }
    }
    let [a, b, c] = &at_tau;
    let (over_gamma, over_delta) = (gamma.inverse().unwrap(), delta.inverse().unwrap());
    let mixed = |wire: usize| {
        (beta * a[wire] + alpha * b[wire] + c[wire]) * if wire <= public { over_gamma } else { over_delta }
    };
    let mixed: Vec<_> = (0..wires).into_par_iter().map(mixed).collect();
    let h: Vec<_> =
        lagrange(tau, 2 * domain).into_par_iter().skip(1).step_by(2).map(|value| value * over_delta).collect();

    let (g1, g2) = (Multiples::<E::G1>::new(wires + domain), Multiples::<E::G2>::new(wires));
    let prime = |prime: Vec<u8>| [words(&[prime.len()]), prime].concat();
    let header = [
        prime(E::BaseField::MODULUS.to_bytes_le()),
        prime(E::ScalarField::MODULUS.to_bytes_le()),
        words(&[wires, public, domain]),
        g1.bytes(&[alpha, beta]),
        g2.bytes(&[beta, gamma]),
        g1.bytes(&[delta]),
        g2.bytes(&[delta]),
    ];
    let sections = [
        words(&[1]),
        header.concat(),
        g1.bytes(&mixed[..=public]),
        [words(&[count]), coefficients].concat(),
        g1.bytes(a),
        g1.bytes(b),
        g2.bytes(b),
        g1.bytes(&mixed[public + 1..]),
        g1.bytes(&h),
        vec![0; 68],
    ];
    let verifying = format!(
        r#"{{"protocol": "groth16", "curve": "{curve}", "nPublic": {public}, "vk_alpha_1": {}, "vk_beta_2": {},
            "vk_gamma_2": {}, "vk_delta_2": {}, "IC": [{}]}}"#,
        g1.json(&[alpha]),
        g2.json(&[beta]),
        g2.json(&[gamma]),
        g2.json(&[delta]),
        g1.json(&mixed[..=public]),
    );
    Keys { proving: Container::zkey((1..).zip(sections).collect()), verifying }
}

fn words(values: &[usize]) -> Vec<u8> {
    values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect()
}

/// At `tau`, each polynomial that is 1 at one root of unity of order `len` and 0 at the others.
fn lagrange<F: PrimeField>(tau: F, len: usize) -> Vec<F> {
    let root = F::from(5u8).pow(F::TRACE).pow([1 << (<F as FftField>::TWO_ADICITY - len.ilog2())]);
    let roots: Vec<_> = std::iter::successors(Some(F::one()), |power| Some(*power * root)).take(len).collect();
    let mut values: Vec<_> = roots.par_iter().map(|root| tau - root).collect();
    ark_ff::batch_inversion_and_mul(&mut values, &((tau.pow([len as u64]) - F::one()) / F::from(len as u64)));
    values.par_iter_mut().zip(roots).for_each(|(value, root)| *value *= root);
    values
}

/// Multiples of a group's generator.
pub struct Multiples<G: CurveGroup>(BatchMulPreprocessing<G>);

impl<G: CurveGroup> Multiples<G> {
    /// Prepares for about `count` of them.
    pub fn new(count: usize) -> Self {
        Self(BatchMulPreprocessing::new(G::generator(), count))
    }

    /// The points as a `.zkey` file has them.
    pub fn bytes(&self, factors: &[G::ScalarField]) -> Vec<u8> {
        type Part<G> = <<G as CurveGroup>::BaseField as Field>::BasePrimeField;
        let shift = Part::<G>::from(2u8).pow([8 * size_of::<Part<G>>() as u64]);
        let bytes = |factors| {
            let coordinates =
                self.0.batch_mul(factors).into_iter().flat_map(|point| <[_; 2]>::from(point.xy().unwrap_or_default()));
            let mut bytes = Vec::new();
            for coordinate in coordinates {
                bytes.extend(
                    coordinate
                        .to_base_prime_field_elements()
                        .flat_map(|part| (part * shift).into_bigint().to_bytes_le()),
                );
            }
            bytes
        };
        factors.par_chunks(1024).map(bytes).collect::<Vec<_>>().concat()
    }

    fn json(&self, factors: &[G::ScalarField]) -> String {
        self.0.batch_mul(factors).into_iter().map(json).collect::<Vec<_>>().join(", ")
    }
}

/// A point as snarkjs's JSON files have it.
pub fn json<P: AffineRepr>(point: P) -> String {
    let (zero, one) = (P::BaseField::zero(), P::BaseField::one());
    let coordinates = point.xy().map_or([zero, one, zero], |(x, y)| [x, y, one]).map(|coordinate| {
        let parts: Vec<_> =
            coordinate.to_base_prime_field_elements().map(|part| format!("\"{}\"", part.into_bigint())).collect();
        if parts.len() == 1 { parts.concat() } else { format!("[{}]", parts.join(", ")) }
    });
    format!("[{}]", coordinates.join(", "))
}
