//! Montgomery's product, (a · b + m · modulus) / 2²⁵⁶, with m chosen so that the division is exact.
//!
//! For each word of b: add that multiple of a, add the multiple of the modulus that clears the lowest word, and drop
//! that word. The result comes with its bit 256, so a modulus may use all 256 bits.

use bytemuck::cast;
use warpsmith_simt::unrolled;
use warpsmith_simt::wide::{self, add_products, add_products_above};

/// For the GPU. Products with even and odd words go to separate sums, so that each is an unbroken chain of carries.
///
/// The sum stays below twice the modulus. So unless that is `WIDE`, with its top bit set, there is no bit 256.
#[inline(always)]
pub(crate) fn by_32_bits<const WIDE: bool>(
    a: [u64; 4],
    b: [u64; 4],
    modulus: [u64; 4],
    negative_inverse: u32,
) -> ([u64; 4], bool) {
    let split = |[a, b, c, d]: [u64; 4], shift: u32| [a, b, c, d].map(|limb| (limb >> shift) as u32);
    let b: [u32; 8] = cast(b);
    let mut sum = Sum { even: [0; 8], odd: [0; 9] };
    unrolled::<8>(|word| {
        sum.drop_word_and_add_odd(split(a, 32), b[word]);
        sum.add_even(split(a, 0), b[word]);
        let multiple = sum.even[0].wrapping_mul(negative_inverse);
        sum.add_odd(split(modulus, 32), multiple);
        sum.add_even(split(modulus, 0), multiple);
        if !WIDE {
            sum.odd[8] = 0;
        }
    });
    let Sum { even: [_, e1, e2, e3, e4, e5, e6, e7], odd: [odd @ .., top] } = sum;
    let (low, carry) = wide::add(cast(odd), cast([e1, e2, e3, e4, e5, e6, e7, 0]));
    (low, WIDE & (carry | (top != 0)))
}

/// The number even + odd · 2³².
struct Sum {
    even: [u32; 8],
    odd: [u32; 9],
}

impl Sum {
    #[inline(always)]
    fn add_even(&mut self, words: [u32; 4], factor: u32) {
        // What carries out of the even sum goes on in the odd one.
        let [e0, e1, e2, e3, e4, e5, e6, e7] = self.even;
        let [even @ .., o7, o8] =
            add_products([e0, e1, e2, e3, e4, e5, e6, e7, self.odd[7], self.odd[8]], words, factor);
        (self.even, self.odd[7], self.odd[8]) = (even, o7, o8);
    }

    #[inline(always)]
    fn add_odd(&mut self, words: [u32; 4], factor: u32) {
        let [o0, o1, o2, o3, o4, o5, o6, o7, o8] = self.odd;
        let [odd @ .., _] = add_products([o0, o1, o2, o3, o4, o5, o6, o7, o8, 0], words, factor);
        self.odd = odd;
    }

    /// Dividing by 2³² makes the odd sum the even one and the other way round. One word is left over, and is added in.
    #[inline(always)]
    fn drop_word_and_add_odd(&mut self, words: [u32; 4], factor: u32) {
        let ([_, e1, e2, e3, e4, e5, e6, e7], [even @ .., top]) = (self.even, self.odd);
        let (lowest, [odd @ .., _]) =
            add_products_above([even[0], e1], [e2, e3, e4, e5, e6, e7, 0, top, 0, 0], words, factor);
        (self.even, self.odd) = (even, odd);
        self.even[0] = lowest;
    }
}

/// For the host.
#[inline(always)]
pub(crate) fn by_64_bits(a: [u64; 4], b: [u64; 4], modulus: [u64; 4], negative_inverse: u64) -> ([u64; 4], bool) {
    let add_multiple = |sum: &mut [u64; 4], number: [u64; 4], factor: u64| {
        (0..4).fold(0, |mut carry, limb| {
            (sum[limb], carry) = number[limb].carrying_mul_add(factor, sum[limb], carry);
            carry
        })
    };
    let (mut sum, mut top) = ([0; 4], false);
    for limb in b {
        let first_carry = add_multiple(&mut sum, a, limb);
        let multiple = sum[0].wrapping_mul(negative_inverse);
        let second_carry = add_multiple(&mut sum, modulus, multiple);
        let (highest, over) = first_carry.carrying_add(second_carry, top);
        (sum, top) = ([sum[1], sum[2], sum[3], highest], over);
    }
    (sum, top)
}
