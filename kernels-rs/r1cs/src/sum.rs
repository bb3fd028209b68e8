//! The arithmetic of one constraint, which the CPU back end shares.

use bytemuck::{Pod, Zeroable};
use warpsmith_modular::{Element, Modulus};

/// A wire times a coefficient.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Term {
    pub wire: u32,
    /// An index into the circuit's dictionary of coefficients.
    pub coefficient: u32,
}

impl Term {
    /// Where every dictionary has 1.
    pub const PLUS_ONE: u32 = 0;
    /// Where every dictionary has −1.
    pub const MINUS_ONE: u32 = 1;
}

/// A running sum of terms, with neither coefficients nor values in Montgomery form.
///
/// Most coefficients are ±1 and most values 0 or 1, and such terms need no multiplication. The Montgomery products of
/// the others come out divided by 2²⁵⁶, so they are summed apart and scaled back once.
#[derive(Clone, Copy, Default)]
pub struct Sum {
    plain: Element,
    divided: Element,
}

impl Sum {
    /// Adds a term whose wire has `value`. `look_up` reads the dictionary.
    #[inline(always)]
    pub fn add<const HOST: bool>(
        &mut self,
        modulus: &Modulus<HOST>,
        term: Term,
        value: Element,
        look_up: impl FnOnce(usize) -> Element,
    ) {
        let Element([low, second, third, top]) = value;
        if (low >> 1) | second | third | top == 0 {
            // Bits are as good as random, so a mask is quicker than a branch.
            let (Element([a, b, c, d]), mask) = (look_up(term.coefficient as usize), low.wrapping_neg());
            self.plain = modulus.add(self.plain, Element([a & mask, b & mask, c & mask, d & mask]));
            return;
        }
        match term.coefficient {
            Term::PLUS_ONE => self.plain = modulus.add(self.plain, value),
            Term::MINUS_ONE => self.plain = modulus.subtract(self.plain, value),
            index => self.divided = modulus.add(self.divided, modulus.multiply(look_up(index as usize), value)),
        }
    }

    #[inline(always)]
    pub fn total<const HOST: bool>(self, modulus: &Modulus<HOST>) -> Element {
        if self.divided.equals(Element::ZERO) {
            return self.plain;
        }
        modulus.add(self.plain, modulus.to_montgomery(self.divided))
    }
}

/// Whether a · b = c.
#[inline(always)]
pub fn holds<const HOST: bool>(modulus: &Modulus<HOST>, a: Element, b: Element, c: Element) -> bool {
    if a.equals(Element::ZERO) | b.equals(Element::ZERO) {
        c.equals(Element::ZERO)
    } else if b.equals(Element::ONE) {
        a.equals(c)
    } else {
        modulus.multiply(modulus.to_montgomery(a), b).equals(c)
    }
}
