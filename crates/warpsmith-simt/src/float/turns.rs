//! Takes the whole quarter turns out of a large angle, by the method of Payne and Hanek.

use core::f64::consts::FRAC_PI_2;

/// The bits of 2/π, from 2⁶³ down.
static TWO_OVER_PI: [u64; 20] = [
    0,
    0xA2F9836E4E441529,
    0xFC2757D1F534DDC0,
    0xDB6295993C439041,
    0xFE5163ABDEBBC561,
    0xB7246E3A424DD2E0,
    0x06492EEA09D1921C,
    0xFE1DEB1CB129A73E,
    0xE88235F52EBB4484,
    0xE99C7026B45F7E41,
    0x3991D639835339F4,
    0x9C845F8BBDF9283B,
    0x1FF897FFDE05980F,
    0xEF2F118B5A0A6D1F,
    0x6D367ECF27CB09B7,
    0x4F463F669E5FEA2D,
    0x7527BAC7EBE5F17B,
    0x3D0739F78A5292EA,
    0x6BFB5FB11F8D5D08,
    0x56033046FC7B6BAB,
];

/// The quarter turns, of which only the lowest two bits count, and the angle that is left. `angle` is at least 1 in size.
#[inline]
pub fn of_large(angle: f64) -> (u32, f64) {
    if !angle.is_finite() {
        return (0, f64::NAN);
    }
    let bits = angle.abs().to_bits();
    let (mantissa, power) = (u128::from(bits & ((1 << 52) - 1) | 1 << 52), (bits >> 52) as i32 - 1075);

    // Earlier bits of 2/π add only whole turns. The product is then a number with two bits before its point.
    let first = (power + 62) as usize;
    let word = |index: usize| {
        let [high, low] = [index, index + 1].map(|index| u128::from(TWO_OVER_PI[(first / 64 + index).min(19)]));
        u128::from(((high << 64 | low) << (first % 64) >> 64) as u64)
    };
    let product =
        ((mantissa * word(0)) << 64).wrapping_add(mantissa * word(1)).wrapping_add((mantissa * word(2)) >> 64);

    let fraction = (product << 2).cast_signed();
    let quarters = (product >> 126) as u32 + u32::from(fraction < 0);
    let shift = fraction.unsigned_abs().leading_zeros().min(127);
    let size =
        (fraction.unsigned_abs() << shift >> 64) as u64 as f64 * f64::from_bits(u64::from(1023 - 64 - shift) << 52);
    let rest = if fraction < 0 { -size } else { size } * FRAC_PI_2;
    if angle < 0.0 { (quarters.wrapping_neg(), -rest) } else { (quarters, rest) }
}
