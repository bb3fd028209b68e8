//! A circuit's prime, and its elements as text.

use std::fmt;

use num_bigint::BigUint;
use warpsmith_modular::{Element, HostModulus, Modulus};

/// What circom's `--prime` takes.
const NAMED: [(&str, &str); 8] = [
    ("bn128", "30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000001"),
    ("bls12381", "73eda753299d7d483339d80809a1d80553bda402fffe5bfeffffffff00000001"),
    ("bls12377", "12ab655e9a2ca55660b44d1e5c37b00159aa76fed00000010a11800000000001"),
    ("goldilocks", "ffffffff00000001"),
    ("pallas", "40000000000000000000000000000000224698fc094cf91b992d30ed00000001"),
    ("vesta", "40000000000000000000000000000000224698fc0994a8dd8c46eb2100000001"),
    ("grumpkin", "30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47"),
    ("secq256r1", "ffffffff00000001000000000000000000000000ffffffffffffffffffffffff"),
];

/// An element reads as negative if its negation is this many bits shorter than the prime, which a hash seldom is.
const SHORTER_BITS: u64 = 16;

/// The modulus of a circuit or a witness. It is odd, and is not tested for being prime. It displays as its name if it
/// has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prime(pub(crate) Modulus);

impl Prime {
    /// The number itself.
    pub fn value(&self) -> Element {
        self.0.value()
    }

    /// What circom calls it, such as `bn128`.
    pub fn name(&self) -> Option<&'static str> {
        let digits = format!("{:x}", big(self.value()));
        NAMED.iter().find(|(_, hex)| *hex == digits).map(|(name, _)| *name)
    }

    /// An element as a person would write it: p − 5 is −5.
    pub fn signed(&self, element: Element) -> Decimal {
        let negated = self.0.negate(element);
        let bits = big(self.value()).bits();
        let negative = negated < element && big(negated).bits() <= bits - SHORTER_BITS.min(bits / 2);
        Decimal { negative, magnitude: if negative { negated } else { element } }
    }

    pub(crate) fn for_host(&self) -> HostModulus {
        self.0.for_host()
    }
}

impl fmt::Display for Prime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => Decimal::from(self.value()).fmt(f),
        }
    }
}

/// A whole number that displays in decimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    /// Whether it has a minus sign.
    pub negative: bool,
    /// What follows the sign.
    pub magnitude: Element,
}

impl From<Element> for Decimal {
    fn from(magnitude: Element) -> Self {
        Self { negative: false, magnitude }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad_integral(!self.negative, "", &big(self.magnitude).to_string())
    }
}

pub(crate) fn big(element: Element) -> BigUint {
    BigUint::from_bytes_le(&element.0.map(u64::to_le_bytes).concat())
}
