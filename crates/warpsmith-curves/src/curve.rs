//! The two curves, and the types of arkworks that do their arithmetic on the host.

use std::fmt::Debug;
use std::sync::LazyLock;

use ark_ec::pairing::Pairing;
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ec::short_weierstrass::Affine;
use ark_ff::{BigInt, FftField, Field, Fp, Fp2, Fp2Config, MontBackend, MontConfig, PrimeField};
use bytemuck::Pod;
use warpsmith_modular::{Element, Modulus};

use crate::device::Kernels;

pub trait Sealed {}

/// [`Bn254`] or [`Bls12_381`].
pub trait Curve: Sealed + Copy + Debug + Eq + Send + Sync + 'static {
    /// What circom and snarkjs call it.
    const NAME: &str;

    #[doc(hidden)]
    type Limbs: Pod + Debug + Eq + Send + Sync;
    #[doc(hidden)]
    type Fr: PrimeField<BigInt = BigInt<4>> + Montgomery;
    #[doc(hidden)]
    type G1: GLVConfig<ScalarField = Self::Fr, BaseField: Montgomery>;
    #[doc(hidden)]
    type G2: GLVConfig<ScalarField = Self::Fr, BaseField: Montgomery>;
    #[doc(hidden)]
    type Pairing: Pairing<G1Affine = Affine<Self::G1>, G2Affine = Affine<Self::G2>>;

    /// For G1 and for G2.
    #[doc(hidden)]
    const KERNELS: [Kernels; 2];

    /// The order of G1 and G2, which is the modulus of scalars.
    fn order() -> Modulus;
}

macro_rules! curve {
    ($(#[$doc:meta])* $curve:ident, $name:literal, $arkworks:ident, $words:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $curve {}

        impl Sealed for $curve {}

        impl Curve for $curve {
            const NAME: &str = $name;
            type Limbs = [u64; $words / 2];
            type Fr = $arkworks::Fr;
            type G1 = $arkworks::g1::Config;
            type G2 = $arkworks::g2::Config;
            type Pairing = $arkworks::$curve;
            const KERNELS: [Kernels; 2] = [Kernels::of::<$words, 1>(), Kernels::of::<$words, 2>()];

            fn order() -> Modulus {
                static ORDER: LazyLock<Modulus> =
                    LazyLock::new(|| Modulus::new(Element($arkworks::Fr::MODULUS.0)).expect("it is an odd prime"));
                *ORDER
            }
        }
    };
}

curve! {
    /// The curve of Ethereum's precompiled contracts, which circom calls `bn128`.
    Bn254, "bn128", ark_bn254, 8
}
curve! {
    /// The curve of Zcash and Filecoin, which circom calls `bls12381`.
    Bls12_381, "bls12381", ark_bls12_381, 12
}

/// The primitive root of unity of order `len` that snarkjs uses. It is a power of 5, the least number that is not a
/// square in either field.
pub(crate) fn root_of_unity<C: Curve>(len: usize) -> C::Fr {
    let root = C::Fr::from(5).pow(C::Fr::TRACE);
    root.pow([1 << (C::Fr::TWO_ADICITY - len.ilog2())])
}

/// A field whose elements can be moved as the limbs of their Montgomery form.
pub trait Montgomery: Field {
    fn from_limbs(limbs: &[u64]) -> Self;
    fn write_limbs(&self, limbs: &mut [u64]);
    fn is_reduced(limbs: &[u64]) -> bool;
}

impl<P: MontConfig<N>, const N: usize> Montgomery for Fp<MontBackend<P, N>, N> {
    fn from_limbs(limbs: &[u64]) -> Self {
        Self::new_unchecked(BigInt(std::array::from_fn(|limb| limbs[limb])))
    }

    fn write_limbs(&self, limbs: &mut [u64]) {
        limbs.copy_from_slice(&self.0.0);
    }

    fn is_reduced(limbs: &[u64]) -> bool {
        Self::from_limbs(limbs).0 < P::MODULUS
    }
}

impl<P: Fp2Config<Fp: Montgomery>> Montgomery for Fp2<P> {
    fn from_limbs(limbs: &[u64]) -> Self {
        let (c0, c1) = limbs.split_at(limbs.len() / 2);
        Self::new(P::Fp::from_limbs(c0), P::Fp::from_limbs(c1))
    }

    fn write_limbs(&self, limbs: &mut [u64]) {
        let (c0, c1) = limbs.split_at_mut(limbs.len() / 2);
        self.c0.write_limbs(c0);
        self.c1.write_limbs(c1);
    }

    fn is_reduced(limbs: &[u64]) -> bool {
        limbs.chunks(limbs.len() / 2).all(P::Fp::is_reduced)
    }
}
