//! The values with which one signal alone would repair a constraint.

use std::collections::HashMap;

use num_bigint::BigUint;
use warpsmith_modular::HostModulus;
use warpsmith_r1cs::{Combination, Element};

use super::number::big;

pub struct Repairer {
    modulus: HostModulus,
    sums: [Element; 3],
    /// A wire's coefficients in A, B and C.
    coefficients: HashMap<u32, [Element; 3]>,
}

impl Repairer {
    pub fn new(modulus: HostModulus, sides: [Combination; 3], sums: [Element; 3], wires: &[u32]) -> Self {
        let mut coefficients: HashMap<_, _> = wires.iter().map(|&wire| (wire, [Element::ZERO; 3])).collect();
        for (side, combination) in sides.into_iter().enumerate() {
            for (wire, coefficient) in combination.terms() {
                coefficients.entry(wire).and_modify(|sums| sums[side] = modulus.add(sums[side], coefficient));
            }
        }
        Self { modulus, sums, coefficients }
    }

    /// Solves (A + a · step) · (B + b · step) = C + c · step, and gives the wire's values after those steps.
    pub fn values(&self, wire: u32, value: Element) -> Vec<Element> {
        let (modulus, [sum_a, sum_b, sum_c], [a, b, c]) = (&self.modulus, self.sums, self.coefficients[&wire]);
        let times = |x, y| modulus.multiply(modulus.to_montgomery(x), y);
        let minus = |x, over| Some(modulus.subtract(value, times(x, modulus.invert(over)?)));

        // That is curve · step² + slope · step + excess = 0.
        let (curve, excess) = (times(a, b), modulus.subtract(times(sum_a, sum_b), sum_c));
        let slope = modulus.subtract(modulus.add(times(a, sum_b), times(b, sum_a)), c);
        if curve == Element::ZERO {
            return minus(excess, slope).into_iter().collect();
        }
        let root = match [sum_c, c] == [Element::ZERO; 2] {
            // A product that must be 0, as for a bit, needs no search.
            true => Some(modulus.subtract(times(a, sum_b), times(b, sum_a))),
            false => square_root(modulus, modulus.subtract(times(slope, slope), times(times(curve, excess), 4.into()))),
        };
        let roots = root.into_iter().flat_map(|root| [root, modulus.negate(root)]);
        let mut values: Vec<_> =
            roots.filter_map(|root| minus(modulus.add(slope, root), modulus.add(curve, curve))).collect();
        values.sort();
        values.dedup();
        values
    }
}

/// By Tonelli and Shanks. A circuit's modulus need not be prime, so every search is bounded.
fn square_root(modulus: &HostModulus, square: Element) -> Option<Element> {
    const NON_SQUARES_TRIED: u64 = 1000;
    let (modulus, square) = (big(modulus.value()), big(square));
    let (one, minus_one) = (BigUint::from(1u8), &modulus - 1u8);
    let mut twos = minus_one.trailing_zeros()?;
    let (odd, half) = (&minus_one >> twos, &minus_one >> 1);
    let non_square = (2..NON_SQUARES_TRIED).map(BigUint::from).find(|x| x.modpow(&half, &modulus) == minus_one)?;

    // Throughout, root² = square · error, and `unity` is a root of unity of order 2^twos.
    let mut unity = non_square.modpow(&odd, &modulus);
    let (mut root, mut error) = (square.modpow(&((&odd + 1u8) >> 1), &modulus), square.modpow(&odd, &modulus));
    while error > one {
        let squarings = std::iter::successors(Some(error.clone()), |x| Some(x * x % &modulus));
        let order = squarings.take(twos as usize).position(|x| x == one)? as u64;
        let factor = unity.modpow(&(&one << (twos - order - 1)), &modulus);
        (unity, twos) = (&factor * &factor % &modulus, order);
        (root, error) = (root * factor % &modulus, error * &unity % &modulus);
    }
    let mut limbs = root.iter_u64_digits();
    (&root * &root % &modulus == square).then(|| Element([(); 4].map(|()| limbs.next().unwrap_or(0))))
}
