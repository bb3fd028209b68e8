//! What each operation makes of one element. The kernels and the CPU back end both use these.

use warpsmith_modular::{Element, Modulus};

/// Why an element has no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    NotBelowModulus,
    NotInvertible,
    BadGate,
}

impl Fault {
    const ALL: [Self; 3] = [Self::NotBelowModulus, Self::NotInvertible, Self::BadGate];
    const BITS: u32 = 2;

    /// A number above zero, and the greater the lower `index` is.
    #[inline(always)]
    pub fn code(self, index: usize) -> u64 {
        !((index as u64) << Self::BITS | self as u64)
    }

    /// The fault and its index, or `None` for zero.
    pub fn from_code(code: u64) -> Option<(Self, usize)> {
        Some((*Self::ALL.get(!code as usize % (1 << Self::BITS))?, (!code >> Self::BITS) as usize))
    }
}

macro_rules! rules {
    ($($name:ident($($operand:ident),+ $(; $extra:ident)?) = |$modulus:ident| $result:expr;)+) => {$(
        #[inline(always)]
        pub fn $name<const HOST: bool>(
            $modulus: &Modulus<HOST>,
            $($operand: Element,)+
            $($extra: Element,)?
        ) -> Result<Element, Fault> {
            if $($modulus.contains($operand))&+ { $result } else { Err(Fault::NotBelowModulus) }
        }
    )+};
}

rules! {
    add(a, b) = |m| Ok(m.add(a, b));
    subtract(a, b) = |m| Ok(m.subtract(a, b));
    multiply(a, b) = |m| Ok(m.multiply(m.to_montgomery(a), b));
    montgomery_multiply(a, b) = |m| Ok(m.multiply(a, b));
    negate(a) = |m| Ok(m.negate(a));
    square(a) = |m| Ok(m.multiply(m.to_montgomery(a), a));
    power(a; exponent) = |m| Ok(m.from_montgomery(m.power(m.to_montgomery(a), exponent)));
    invert(a) = |m| m.invert(a).ok_or(Fault::NotInvertible);
    to_montgomery(a) = |m| Ok(m.to_montgomery(a));
    from_montgomery(a) = |m| Ok(m.from_montgomery(a));
}

pub const ADD_GATE: u8 = 0;
pub const MULTIPLY_GATE: u8 = 1;

/// 1 if the gate holds, and 0 if not.
#[inline(always)]
pub fn gate<const HOST: bool>(
    modulus: &Modulus<HOST>,
    a: Element,
    b: Element,
    c: Element,
    operation: u8,
) -> Result<u8, Fault> {
    let result = match operation {
        _ if !(modulus.contains(a) & modulus.contains(b) & modulus.contains(c)) => Err(Fault::NotBelowModulus),
        ADD_GATE => add(modulus, a, b),
        MULTIPLY_GATE => multiply(modulus, a, b),
        _ => Err(Fault::BadGate),
    };
    Ok(result?.equals(c).into())
}
