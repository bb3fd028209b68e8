//! Elements of a field as a circuit's writer would put them: −5, 2^64 or 1/3.

use num_bigint::{BigInt, BigUint, Sign};
use warpsmith_r1cs::{Element, Prime};

/// Smaller powers of two are known by sight.
const LEAST_EXPONENT: u64 = 16;

pub struct Readable {
    pub is_negative: bool,
    pub magnitude: String,
}

impl Readable {
    /// A form counts only if it is so short that a hash would hardly ever have it.
    pub fn new(prime: &Prime, element: Element) -> Self {
        let (signed, modulus, value) = (prime.signed(element), big(prime.value()), big(element));
        let (short_bits, magnitude) = (modulus.bits() / 4, big(signed.magnitude));
        let whole = |is_negative, magnitude| Self { is_negative, magnitude: write(magnitude) };
        let negated = &modulus - &value;
        if magnitude.bits() <= 2 * short_bits {
            whole(signed.negative, &magnitude)
        } else if value.count_ones() == 1 {
            whole(false, &value)
        } else if negated.count_ones() == 1 {
            whole(true, &negated)
        } else if let Some((numerator, denominator)) =
            small_fraction(&modulus, &value, short_bits).or_else(|| over_power_of_two(&modulus, value, short_bits))
        {
            let magnitude = format!("{}/{}", write(numerator.magnitude()), write(&denominator));
            Self { is_negative: numerator.sign() == Sign::Minus, magnitude }
        } else {
            whole(signed.negative, &magnitude)
        }
    }
}

impl std::fmt::Display for Readable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad_integral(!self.is_negative, "", &self.magnitude)
    }
}

pub fn big(element: Element) -> BigUint {
    BigUint::from_bytes_le(element.0.map(u64::to_le_bytes).as_flattened())
}

fn write(number: &BigUint) -> String {
    match number.trailing_zeros() {
        Some(exponent) if exponent >= LEAST_EXPONENT && number.count_ones() == 1 => format!("2^{exponent}"),
        _ => number.to_string(),
    }
}

/// In Euclid's algorithm each remainder is the value times a factor, and the remainders fall as the factors rise.
fn small_fraction(modulus: &BigUint, value: &BigUint, numerator_bits: u64) -> Option<(BigInt, BigUint)> {
    let (mut earlier, mut last) = ((modulus.clone(), BigUint::ZERO), (value.clone(), BigUint::from(1u8)));
    let mut sign = Sign::Plus;
    while last.1.bits() <= numerator_bits / 2 && last.0 != BigUint::ZERO {
        if last.0.bits() <= numerator_bits {
            return Some((BigInt::from_biguint(sign, last.0), last.1));
        }
        let quotient = &earlier.0 / &last.0;
        let next = (earlier.0 - &quotient * &last.0, earlier.1 + quotient * &last.1);
        (earlier, last, sign) = (last, next, -sign);
    }
    None
}

fn over_power_of_two(modulus: &BigUint, mut value: BigUint, numerator_bits: u64) -> Option<(BigInt, BigUint)> {
    let near_top = modulus - (BigUint::from(1u8) << numerator_bits);
    for exponent in 1..modulus.bits() {
        value <<= 1;
        if value >= *modulus {
            value -= modulus;
        }
        if value.bits() <= numerator_bits || value > near_top {
            let numerator = if value > near_top { -BigInt::from(modulus - value) } else { value.into() };
            return Some((numerator, BigUint::from(1u8) << exponent));
        }
    }
    None
}
