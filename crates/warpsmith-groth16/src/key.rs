//! A proving key in memory.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use warpsmith_curves::{Bls12_381, Bn254, Curve, G1, G2};
use warpsmith_kernels_curves::quotient::Coefficient;

use crate::verifier::Verifier;
use crate::{CurveName, KeyFile, Result, TestKeys, VerifyingKey};

/// The contents of a `.zkey` file. A clone shares them.
#[derive(Clone)]
pub struct ProvingKey(pub(crate) AnyKey);

#[derive(Clone)]
pub(crate) enum AnyKey {
    Bn254(Arc<Key<Bn254>>),
    Bls12_381(Arc<Key<Bls12_381>>),
}

/// Gives `$body` the key of whichever curve.
macro_rules! with_key {
    ($proving_key:expr, |$key:ident| $body:expr) => {
        match &$proving_key.0 {
            $crate::key::AnyKey::Bn254($key) => $body,
            $crate::key::AnyKey::Bls12_381($key) => $body,
        }
    };
}

pub(crate) use with_key;

impl ProvingKey {
    /// Reads a Groth16 key of snarkjs's, and checks its sizes and that its points are on the curve.
    ///
    /// # Errors
    /// If it cannot be read, breaks the format, or lets anyone forge proofs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, TestKeys::Refuse)
    }

    /// As [`open`](Self::open), with the choice to take a key that is good only for tests.
    ///
    /// # Errors
    /// As there.
    pub fn open_with(path: impl AsRef<Path>, test_keys: TestKeys) -> Result<Self> {
        let file = KeyFile::open(&path)?;
        Ok(Self(match file.curve() {
            CurveName::Bn254 => AnyKey::Bn254(file.read(test_keys)?.into()),
            CurveName::Bls12_381 => AnyKey::Bls12_381(file.read(test_keys)?.into()),
        }))
    }

    /// The key that checks its proofs.
    pub fn verifying_key(&self) -> VerifyingKey {
        with_key!(self, |key| VerifyingKey(key.header.verifier.clone()))
    }
}

impl fmt::Debug for ProvingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (wires, domain) = with_key!(self, |key| (key.header.wires, key.header.domain));
        f.debug_struct("ProvingKey").field("wires", &wires).field("domain", &domain).finish_non_exhaustive()
    }
}

/// The small part of a key, which stays on the host.
#[derive(Clone)]
pub(crate) struct Header<C: Curve> {
    pub wires: usize,
    /// The rows of each matrix, a power of two.
    pub domain: usize,
    pub beta: G1<C>,
    pub delta: G1<C>,
    pub verifier: Arc<Verifier<C>>,
}

pub(crate) struct Key<C: Curve> {
    pub header: Header<C>,
    pub matrices: Matrices,
    /// These three have a point for each wire.
    pub a: Vec<G1<C>>,
    pub b1: Vec<G1<C>>,
    pub b2: Vec<G2<C>>,
    /// A point for each private wire.
    pub c: Vec<G1<C>>,
    /// A point for each row.
    pub h: Vec<G1<C>>,
}

/// The rows of A, and then those of B.
pub(crate) struct Matrices {
    pub coefficients: Vec<Coefficient>,
    /// The coefficients' indices, row by row.
    pub order: Vec<u32>,
    /// Where each row starts in that order, and where the last ends.
    pub bounds: Vec<u32>,
}

impl Matrices {
    pub fn new(coefficients: Vec<Coefficient>, domain: usize) -> Self {
        let rows = || coefficients.iter().map(|entry| entry.matrix as usize * domain + entry.constraint as usize);
        let (mut bounds, mut order) = (vec![0; 2 * domain + 1], vec![0; coefficients.len()]);
        rows().for_each(|row| bounds[row] += 1);
        for row in 1..bounds.len() {
            bounds[row] += bounds[row - 1];
        }
        for (index, row) in rows().enumerate().rev() {
            bounds[row] -= 1;
            order[bounds[row] as usize] = index as u32;
        }
        Self { coefficients, order, bounds }
    }
}
