//! A modulus, and the operations on elements below it.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::wide;

use crate::{Element, montgomery};

/// An odd modulus with its constants. Kernels take it as an argument.
///
/// Operands must be below it unless a method says otherwise. The Montgomery form of x is x · 2²⁵⁶; adding, subtracting
/// and negating work alike on both forms.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modulus<const HOST: bool = false> {
    value: Element,
    /// 2²⁵⁶ and 2⁵¹², reduced.
    one: Element,
    shift: Element,
    /// −1 / value, modulo 2⁶⁴.
    negative_inverse: u64,
}

/// A modulus that multiplies with the host's 64-bit instructions. The results are the same.
pub type HostModulus = Modulus<true>;

// SAFETY: it is made of `u64`s alone. A value that `new` did not make gives wrong numbers, and nothing worse.
unsafe impl<const HOST: bool> Zeroable for Modulus<HOST> {}
// SAFETY: as above.
unsafe impl<const HOST: bool> Pod for Modulus<HOST> {}

impl Modulus {
    /// `None` unless `value` is odd and at least 3.
    pub fn new(value: Element) -> Option<Self> {
        if !value.is_odd() || value.equals(Element::ONE) {
            return None;
        }
        // An odd number is its own inverse to 3 bits, and each of Newton's steps doubles that.
        let low = value.0[0];
        let inverse = (0..5).fold(low, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(low.wrapping_mul(guess))));
        let bare = Self { value, negative_inverse: inverse.wrapping_neg(), ..Self::zeroed() };
        let shifted = |start| (0..256).fold(start, |x, _| bare.add(x, x));
        let one = shifted(Element::ONE);
        Some(Self { one, shift: shifted(one), ..bare })
    }

    /// The same modulus, for code that runs on the CPU.
    pub fn for_host(&self) -> HostModulus {
        bytemuck::cast(*self)
    }
}

impl<const HOST: bool> Modulus<HOST> {
    /// The modulus itself.
    #[inline(always)]
    pub fn value(&self) -> Element {
        self.value
    }

    /// Whether `x`, which may be any number, is below the modulus.
    #[inline(always)]
    pub fn contains(&self, x: Element) -> bool {
        wide::subtract(x.0, self.value.0).1
    }

    /// Reduces a number below twice the modulus, with `top` as its bit 256.
    #[inline(always)]
    fn reduce(&self, (low, top): ([u64; 4], bool)) -> Element {
        let (less, borrow) = wide::subtract(low, self.value.0);
        Element::choose(borrow & !top, Element(low), Element(less))
    }

    /// a + b.
    #[inline(always)]
    pub fn add(&self, a: Element, b: Element) -> Element {
        self.reduce(wide::add(a.0, b.0))
    }

    /// a − b.
    #[inline(always)]
    pub fn subtract(&self, a: Element, b: Element) -> Element {
        let (difference, borrow) = wide::subtract(a.0, b.0);
        Element(wide::add(difference, Element::choose(borrow, self.value, Element::ZERO).0).0)
    }

    /// −x.
    #[inline(always)]
    pub fn negate(&self, x: Element) -> Element {
        self.subtract(Element::ZERO, x)
    }

    /// a · b / 2²⁵⁶: in Montgomery form if both are, and plain if one is. `b` may be any number.
    #[inline(always)]
    pub fn multiply(&self, a: Element, b: Element) -> Element {
        let (Element(a), Element(b), Element(modulus), inverse) = (a, b, self.value, self.negative_inverse);
        if HOST {
            self.reduce(montgomery::by_64_bits(a, b, modulus, inverse))
        } else if modulus[3] >> 63 == 0 {
            self.reduce(montgomery::by_32_bits::<false>(a, b, modulus, inverse as u32))
        } else {
            self.reduce(montgomery::by_32_bits::<true>(a, b, modulus, inverse as u32))
        }
    }

    /// x², both in Montgomery form.
    #[inline(always)]
    pub fn square(&self, x: Element) -> Element {
        self.multiply(x, x)
    }

    /// x to the power of any plain number; x and the result are in Montgomery form. 0⁰ is 1.
    #[inline(always)]
    pub fn power(&self, mut x: Element, mut exponent: Element) -> Element {
        let mut result = self.one;
        loop {
            if exponent.is_odd() {
                result = self.multiply(result, x);
            }
            exponent = exponent.halve(false);
            if exponent.equals(Element::ZERO) {
                return result;
            }
            x = self.square(x);
        }
    }

    /// The Montgomery form of `x`, which may be any number.
    #[inline(always)]
    pub fn to_montgomery(&self, x: Element) -> Element {
        self.multiply(self.shift, x)
    }

    /// The plain number whose Montgomery form is `x`.
    #[inline(always)]
    #[allow(clippy::wrong_self_convention, reason = "it converts its operand, not the modulus")]
    pub fn from_montgomery(&self, x: Element) -> Element {
        self.multiply(x, Element::ONE)
    }
}
