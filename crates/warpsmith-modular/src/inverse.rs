//! Inverses by the binary form of Euclid's algorithm, which needs no prime modulus and no multiplication.

use warpsmith_simt::wide;

use crate::{Element, Modulus};

impl<const HOST: bool> Modulus<HOST> {
    /// 1 / x, both plain. `None` if x shares a factor with the modulus, as 0 does.
    #[inline(always)]
    pub fn invert(&self, x: Element) -> Option<Element> {
        // Throughout, a = u · x and b = v · x, and b is odd. Each turn takes a bit off a or b.
        let (mut a, mut u, mut b, mut v) = (x, Element::ONE, self.value(), Element::ZERO);
        while !a.equals(Element::ZERO) {
            let (odd, if_odd) = (a.is_odd(), |odd, y| Element::choose(odd, y, Element::ZERO));
            let swap = odd & (a < b);
            (a, b) = (Element::choose(swap, b, a), Element::choose(swap, a, b));
            (u, v) = (Element::choose(swap, v, u), Element::choose(swap, u, v));
            a = Element(wide::subtract(a.0, if_odd(odd, b).0).0).halve(false);
            u = self.subtract(u, if_odd(odd, v));
            let (even, top) = wide::add(u.0, if_odd(u.is_odd(), self.value()).0);
            u = Element(even).halve(top);
        }
        b.equals(Element::ONE).then_some(v)
    }
}
