//! Transforms, sums and points on the CPU back end, the emulator and the GPU.

mod lists;
mod msm;
mod ntt;
mod points;

use num_bigint::BigUint;
use warpsmith_curves::{Curve, Plain};

fn order<C: Curve>() -> BigUint {
    warpsmith_tests::circuits::prime(C::NAME)
}

fn plain<C: Curve>(value: &BigUint) -> Plain<C> {
    let mut limbs = [0; 4];
    limbs.iter_mut().zip(value.iter_u64_digits()).for_each(|(limb, digit)| *limb = digit);
    Plain::new(warpsmith_curves::Element(limbs)).unwrap()
}

fn big<C: Curve>(value: Plain<C>) -> BigUint {
    BigUint::from_bytes_le(bytemuck::bytes_of(&value))
}
