//! Scalars and points from a seed, drawn as snarkjs draws them, since a verifier draws them again.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_ff::Field;
use chacha20::ChaCha20;
use chacha20::cipher::{KeyIvInit, StreamCipher};
use warpsmith_curves::{Curve, Montgomery, Plain, Point, Scalar};
use zeroize::Zeroizing;

use crate::Result;
use crate::container::base_prime;
use crate::prover::fill_at_random;

/// The key stream of ChaCha20. It is wiped when it is dropped.
pub struct Draws(ChaCha20);

impl Draws {
    /// From the first 32 bytes of a hash, which are read as big-endian words.
    pub fn seeded(hash: &[u8]) -> Self {
        let key = Zeroizing::new(std::array::from_fn::<_, 32, _>(|index| hash[index ^ 3]));
        Self(ChaCha20::new((&*key).into(), &Default::default()))
    }

    /// From the operating system, with `entropy` mixed in.
    pub fn fresh(entropy: &[u8]) -> Result<Self> {
        let mut random = Zeroizing::new([0; 64]);
        fill_at_random(&mut *random)?;
        Ok(Self::seeded(blake2b_simd::State::new().update(&*random).update(entropy).finalize().as_bytes()))
    }

    fn word(&mut self) -> u32 {
        let mut bytes = [0; 4];
        self.0.apply_keystream(&mut bytes);
        u32::from_le_bytes(bytes)
    }

    fn fill_below(&mut self, prime: &[u64], limbs: &mut [u64]) {
        loop {
            limbs.fill_with(|| u64::from(self.word()) << 32 | u64::from(self.word()));
            limbs[prime.len() - 1] &= u64::MAX >> prime[prime.len() - 1].leading_zeros();
            if limbs.iter().rev().lt(prime.iter().rev()) {
                return;
            }
        }
    }

    /// What is drawn is the Montgomery form.
    pub fn scalar<C: Curve>(&mut self) -> Zeroizing<C::Fr> {
        let mut limbs = Zeroizing::new([0; 4]);
        self.fill_below(C::Fr::characteristic(), &mut *limbs);
        bytemuck::cast::<_, Montgomery<C>>(*limbs).limbs_as_field().into()
    }

    /// Nobody knows its discrete logarithm.
    pub fn point<P: Point>(&mut self) -> P {
        let (prime, mut trial) = (base_prime::<P::Curve>(), [P::infinity()]);
        loop {
            let limbs: &mut [u64] = bytemuck::cast_slice_mut(&mut trial);
            let (x, _) = limbs.split_at_mut(limbs.len() / 2);
            x.chunks_mut(prime.len()).for_each(|part| self.fill_below(prime, part));
            if let Some(point) = Affine::get_point_from_x_unchecked(trial[0].to_affine().x, self.word() & 1 == 1) {
                return P::from_affine(point.mul_by_cofactor());
            }
        }
    }

    /// Numbers of 128 bits, by which a check weighs many points so that their faults cannot cancel.
    pub fn weights<C: Curve>(&mut self, count: usize) -> Vec<Plain<C>> {
        self.many::<[u64; 2]>(count).into_iter().map(|[low, high]| bytemuck::cast([low, high, 0, 0])).collect()
    }

    pub fn many<T: bytemuck::Pod>(&mut self, count: usize) -> Vec<T> {
        let mut items = bytemuck::zeroed_vec(count);
        self.0.apply_keystream(bytemuck::cast_slice_mut(&mut items));
        items
    }
}
