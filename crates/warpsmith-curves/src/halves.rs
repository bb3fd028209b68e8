//! Writes a scalar as a + b · ω with a and b of half its length, by the method of Gallant, Lambert and Vanstone.
//!
//! ω is a cube root of 1, and multiplying a point by it takes one product of coordinates. arkworks has this too, but
//! works in numbers on the heap, which is slow and leaves copies of a secret there.

use ark_ec::AffineRepr;
use ark_ec::scalar_mul::glv::GLVConfig;
use ark_ec::short_weierstrass::Affine;
use ark_ff::{BigInt, BigInteger, PrimeField};
use num_bigint::{BigInt as Integer, BigUint, Sign};

use crate::Scalar;

pub struct Halver {
    /// Two short pairs (a, b) for which a + b · ω is 0, modulo 2¹²⁸. Each is signed so that its share is positive.
    basis: [[i128; 2]; 2],
    /// How often each goes into (2²⁵⁶, 0).
    shares: [BigInt<4>; 2],
}

impl Halver {
    pub fn new<G: GLVConfig>() -> Self {
        let [a1, b1, a2, b2] = G::SCALAR_DECOMP_COEFFS.map(|(is_positive, size)| {
            Integer::from_biguint(if is_positive { Sign::Plus } else { Sign::Minus }, size.into())
        });
        let area = &a1 * &b2 - &a2 * &b1;
        let [first, second] = [(b2.clone(), [a1, b1.clone()]), (-b1, [a2, b2])].map(|(numerator, pair)| {
            let share: BigUint = (((numerator.magnitude() << 257) / area.magnitude()) + 1u8) >> 1;
            let pair = pair.map(|part| if numerator.sign() == area.sign() { part } else { -part });
            let low_bits = |part: Integer| u128::try_from(part & Integer::from(u128::MAX)).expect("it is masked");
            (pair.map(|part| low_bits(part).cast_signed()), BigInt::try_from(share).expect("it has about 130 bits"))
        });
        Self { basis: [first.0, second.0], shares: [first.1, second.1] }
    }

    /// Takes off the nearest sum of basis vectors. Rounding is off by less than 0.73, and no vector of these curves is
    /// longer than 1.35 · 2¹²⁷, so what is left fits.
    pub fn halves<S: Scalar>(&self, scalar: S) -> [i128; 2] {
        let plain: BigInt<4> = match S::IS_MONTGOMERY {
            true => scalar.limbs_as_field().into_bigint(),
            false => BigInt(bytemuck::cast(scalar)),
        };
        let low_bits = |BigInt([low, high, ..]): BigInt<4>| i128::from(high) << 64 | i128::from(low);
        let mut halves = [low_bits(plain), 0];
        for (pair, share) in self.basis.iter().zip(&self.shares) {
            let (fraction, whole) = plain.mul(share);
            let times = low_bits(whole).wrapping_add(fraction.get_bit(255).into());
            halves = [0, 1].map(|half| halves[half].wrapping_sub(times.wrapping_mul(pair[half])));
        }
        halves
    }
}

/// β, by which x is multiplied when its point is multiplied by ω.
pub fn cube_root<G: GLVConfig>() -> G::BaseField {
    let generator = Affine::<G>::generator();
    G::endomorphism_affine(&generator).x / generator.x
}
