//! Montgomery's product in the two base fields, which are told apart by their number of words.
//!
//! The method is that of `warpsmith-modular`. These primes are constants and leave at least two bits free, so two
//! products can share one reduction.

use warpsmith_simt::unrolled;
use warpsmith_simt::words::{self, add_odd_products_above, add_products};

pub struct Field<const N: usize>;

impl<const N: usize> Field<N> {
    pub const PRIME: [u32; N] = Self::either(
        "30644e72e131a029b85045b68181585d97816a916871ca8d3c208c16d87cfd47",
        "1a0111ea397fe69a4b1ba7b6434bacd764774b84f38512bf6730d2a0f6b0f6241eabfffeb153ffffb9feffffffffaaab",
    );

    /// 1 in Montgomery form.
    pub const ONE: [u32; N] = Self::either(
        "0e0a77c19a07df2f666ea36f7879462c0a78eb28f5c70b3dd35d438dc58f0d9d",
        "15f65ec3fa80e4935c071a97a256ec6d77ce5853705257455f48985753c758baebf4000bc40c0002760900000002fffd",
    );

    /// −1 / prime, modulo 2³².
    const NEGATIVE_INVERSE: u32 = Self::PRIME[0].wrapping_pow(u32::MAX >> 1).wrapping_neg();

    const fn either(bn254: &str, bls12_381: &str) -> [u32; N] {
        let (mut digits, mut words, mut index) = (if N == 8 { bn254 } else { bls12_381 }, [0; N], N);
        while !digits.is_empty() {
            let word;
            ((word, digits), index) = (digits.split_at(8), index - 1);
            let Ok(word) = u32::from_str_radix(word, 16) else { panic!() };
            words[index] = word;
        }
        words
    }

    /// Reduces a number below twice the prime.
    #[inline(always)]
    pub fn reduce(number: [u32; N]) -> [u32; N] {
        let (less, borrow) = words::subtract(number, Self::PRIME);
        choose(borrow, number, less)
    }

    /// The sum of one or two products, divided by 2 to the power of the bits in a number. No factor exceeds the prime.
    #[inline(always)]
    pub fn sum_of_products<const TERMS: usize>(terms: [[[u32; N]; 2]; TERMS]) -> [u32; N] {
        let mut sum = Sum { even: [0; N], odd: [0; N] };
        unrolled::<N>(|word| {
            sum.drop_word_and_add(terms[0][0], terms[0][1][word]);
            if TERMS == 2 {
                sum.add(terms[TERMS - 1][0], terms[TERMS - 1][1][word]);
            }
            sum.add(Self::PRIME, sum.even[0].wrapping_mul(Self::NEGATIVE_INVERSE));
        });
        Self::reduce(words::add(sum.odd, drop_words(sum.even, 1)).0)
    }
}

/// A number as the functions below take it. They are called and not inlined, which keeps the PTX small, and C's
/// convention hands their operands over in registers.
#[repr(C)]
pub struct Words<const N: usize>(pub [u32; N]);

/// a · b.
#[inline(never)]
pub extern "C" fn product<const N: usize>(a: Words<N>, b: Words<N>) -> Words<N> {
    Words(Field::sum_of_products([[a.0, b.0]]))
}

/// a · b + c · d.
#[inline(never)]
pub extern "C" fn two_products<const N: usize>(a: Words<N>, b: Words<N>, c: Words<N>, d: Words<N>) -> Words<N> {
    Words(Field::sum_of_products([[a.0, b.0], [c.0, d.0]]))
}

/// Chooses word by word, which keeps both in registers.
#[inline(always)]
pub fn choose<const N: usize>(first: bool, mut a: [u32; N], b: [u32; N]) -> [u32; N] {
    unrolled::<N>(|word| a[word] = core::hint::select_unpredictable(first, a[word], b[word]));
    a
}

#[inline(always)]
fn drop_words<const N: usize>(number: [u32; N], count: usize) -> [u32; N] {
    let mut rest = [0; N];
    unrolled::<N>(|word| rest[word] = if word + count < N { number[word + count] } else { 0 });
    rest
}

/// The number even + odd · 2³². It stays below 2³² times three primes, so nothing carries out of `odd`.
struct Sum<const N: usize> {
    even: [u32; N],
    odd: [u32; N],
}

impl<const N: usize> Sum<N> {
    #[inline(always)]
    fn add(&mut self, number: [u32; N], factor: u32) {
        self.odd = add_products::<N, 1>(self.odd, 0, number, factor).0;
        self.add_even_words(number, factor);
    }

    #[inline(always)]
    fn add_even_words(&mut self, number: [u32; N], factor: u32) {
        (self.even, self.odd[N - 1]) = add_products::<N, 0>(self.even, self.odd[N - 1], number, factor);
    }

    /// Divides by 2³², which makes the odd sum the even one and the other way round, and then adds a product.
    #[inline(always)]
    fn drop_word_and_add(&mut self, number: [u32; N], factor: u32) {
        let (lowest, odd) =
            add_odd_products_above([self.odd[0], self.even[1]], drop_words(self.even, 2), number, factor);
        (self.even, self.odd) = (self.odd, odd);
        self.even[0] = lowest;
        self.add_even_words(number, factor);
    }
}
