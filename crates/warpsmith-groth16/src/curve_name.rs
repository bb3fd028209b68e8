//! A curve that is chosen while the program runs.

use std::fmt;
use std::str::FromStr;

use warpsmith_curves::{Bls12_381, Bn254, Curve};

use crate::container::base_prime;
use crate::error::invalid;
use crate::json::is_curve;
use crate::{Error, Result};

/// One of the two curves. It parses from any name that snarkjs takes, and displays as circom's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CurveName {
    /// `bn128`.
    Bn254,
    /// `bls12381`.
    Bls12_381,
}

/// Gives `$body` the curve as the type `$curve`.
macro_rules! with_curve {
    ($name:expr, |$curve:ident| $body:expr) => {
        match $name {
            $crate::CurveName::Bn254 => {
                type $curve = warpsmith_curves::Bn254;
                $body
            }
            $crate::CurveName::Bls12_381 => {
                type $curve = warpsmith_curves::Bls12_381;
                $body
            }
        }
    };
}

pub(crate) use with_curve;

impl CurveName {
    pub(crate) fn with_base_prime(prime: &[u64]) -> Option<Self> {
        [Self::Bn254, Self::Bls12_381].into_iter().find(|name| with_curve!(name, |C| base_prime::<C>()) == prime)
    }
}

impl FromStr for CurveName {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            name if is_curve::<Bn254>(name) => Ok(Self::Bn254),
            name if is_curve::<Bls12_381>(name) => Ok(Self::Bls12_381),
            name => Err(invalid!("the curve is `{name}`, and only bn128 and bls12381 are supported")),
        }
    }
}

impl fmt::Display for CurveName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(with_curve!(self, |C| C::NAME))
    }
}
