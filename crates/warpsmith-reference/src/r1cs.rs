//! Rank-1 constraints, worked out with big integers.

use num_bigint::BigUint;

/// Wires with their coefficients.
pub type Combination = Vec<(u32, BigUint)>;

#[derive(Clone, Debug)]
pub struct System {
    pub prime: BigUint,
    pub wires: u32,
    /// A, B and C of each A · B = C.
    pub constraints: Vec<[Combination; 3]>,
}

impl System {
    pub fn value(&self, combination: &Combination, witness: &[BigUint]) -> BigUint {
        let products = combination.iter().map(|(wire, coefficient)| coefficient * &witness[*wire as usize]);
        products.sum::<BigUint>() % &self.prime
    }

    pub fn violated(&self, witness: &[BigUint]) -> Vec<usize> {
        let is_violated = |&index: &usize| {
            let [a, b, c] = self.constraints[index].each_ref().map(|side| self.value(side, witness));
            a * b % &self.prime != c
        };
        (0..self.constraints.len()).filter(is_violated).collect()
    }

    pub fn unconstrained(&self) -> Vec<u32> {
        let terms = || self.constraints.iter().flatten().flatten();
        (1..self.wires).filter(|&wire| !terms().any(|term| term.0 == wire && term.1 != BigUint::ZERO)).collect()
    }
}
