//! The values with which one signal alone would mend a constraint.

use std::collections::HashMap;

use warpsmith_modular::HostModulus;
use warpsmith_r1cs::{Combination, Element};

pub struct Mender {
    modulus: HostModulus,
    sums: [Element; 3],
    /// A wire's coefficients in A, B and C.
    coefficients: HashMap<u32, [Element; 3]>,
}

impl Mender {
    pub fn new(modulus: HostModulus, sides: [Combination; 3], sums: [Element; 3], wires: &[u32]) -> Self {
        let mut coefficients: HashMap<_, _> = wires.iter().map(|&wire| (wire, [Element::ZERO; 3])).collect();
        for (side, combination) in sides.into_iter().enumerate() {
            for (wire, coefficient) in combination.terms() {
                coefficients.entry(wire).and_modify(|sums| sums[side] = modulus.add(sums[side], coefficient));
            }
        }
        Self { modulus, sums, coefficients }
    }

    /// Solves (A + a · step) · (B + b · step) = C + c · step, unless that takes a square root.
    pub fn values(&self, wire: u32, value: Element) -> Vec<Element> {
        let (modulus, [sum_a, sum_b, sum_c], [a, b, c]) = (&self.modulus, self.sums, self.coefficients[&wire]);
        let times = |x, y| modulus.multiply(modulus.to_montgomery(x), y);
        // The value at which `excess + slope · step` is 0.
        let root = |excess, slope| Some(modulus.subtract(value, times(excess, modulus.invert(slope)?)));
        let roots = if a == Element::ZERO || b == Element::ZERO {
            let slope = modulus.subtract(modulus.add(times(a, sum_b), times(b, sum_a)), c);
            [root(modulus.subtract(times(sum_a, sum_b), sum_c), slope), None]
        } else if [sum_c, c] == [Element::ZERO; 2] {
            [root(sum_a, a), root(sum_b, b)]
        } else {
            [None; 2]
        };
        let mut values: Vec<_> = roots.into_iter().flatten().collect();
        values.sort();
        values.dedup();
        values
    }
}
