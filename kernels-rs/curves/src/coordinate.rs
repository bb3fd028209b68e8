//! A coordinate of a point, or the part of it that one lane holds.

use core::ops::{Add, Mul, Range, Sub};

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, opaque, thread, unrolled, warp, words};

use crate::montgomery::{Field, Words, choose, product, two_products};

/// The words that one access moves. Points lie in memory as a list of their coordinates, and those as chunks.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Chunk(pub [u32; 4]);

/// `N` words in Montgomery form, below the prime.
///
/// In G1, `LANES` is 1. A coordinate of G2 is c₀ + c₁ · u with u² = −1, and is too large for one thread's registers.
/// There `LANES` is 2: an even lane holds c₀ and the next holds c₁, so all of a warp must call each method together.
#[derive(Clone, Copy)]
pub struct Coordinate<const N: usize, const LANES: usize>([u32; N]);

impl<const N: usize, const LANES: usize> Coordinate<N, LANES> {
    pub const ZERO: Self = Self([0; N]);

    /// A call spends moves on the unit that multiplies. Only the shortest products are worth the code that it takes to
    /// avoid them.
    const IS_INLINED: bool = cfg!(target_arch = "nvptx64") && N == 8 && LANES == 1;

    /// Which part this lane holds.
    #[inline(always)]
    fn part() -> usize {
        thread::thread_idx_x() as usize % LANES
    }

    /// Reads this lane's part of the coordinate at `index`.
    #[inline(always)]
    pub fn load(coordinates: Slice<Chunk>, index: usize) -> Self {
        let (chunks, mut words) = (coordinates.range(Self::chunks(index)), [0; N]);
        unrolled::<3>(|chunk| {
            if 4 * chunk < N {
                let Chunk(four) = chunks.load(chunk);
                unrolled::<4>(|word| words[4 * chunk + word] = four[word]);
            }
        });
        Self(words)
    }

    #[inline(always)]
    pub fn store(self, coordinates: SliceMut<Chunk>, index: usize) {
        let chunks = coordinates.range(Self::chunks(index));
        unrolled::<3>(|chunk| {
            if 4 * chunk < N {
                chunks.store(chunk, Chunk([0, 1, 2, 3].map(|word| self.0[4 * chunk + word])));
            }
        });
    }

    #[inline(always)]
    fn chunks(index: usize) -> Range<usize> {
        let start = (index * LANES + Self::part()) * (N / 4);
        start..start + N / 4
    }

    #[inline(always)]
    pub fn one() -> Self {
        Self(choose(Self::part() == 0, Field::ONE, [0; N]))
    }

    #[inline(always)]
    pub fn is_zero(self) -> bool {
        let mut bits = 0;
        unrolled::<N>(|word| bits |= self.0[word]);
        (if LANES == 1 { bits } else { bits | warp::shuffle_xor(bits, 1) }) == 0
    }

    #[inline(always)]
    pub fn choose(first: bool, a: Self, b: Self) -> Self {
        Self(choose(first, a.0, b.0))
    }

    #[inline(always)]
    pub fn shuffle_xor(mut self, flip: u32) -> Self {
        unrolled::<N>(|word| self.0[word] = warp::shuffle_xor(self.0[word], flip));
        self
    }

    /// The prime less this, which is not reduced for 0 and so serves only as a factor.
    #[inline(always)]
    fn negative_factor(self) -> Self {
        Self(words::subtract(Field::PRIME, self.0).0)
    }

    #[inline(always)]
    fn product(a: Self, b: Self) -> Self {
        Self(if Self::IS_INLINED { Field::sum_of_products([[a.0, b.0]]) } else { product(Words(a.0), Words(b.0)).0 })
    }

    #[inline(always)]
    fn two_products([a, b, c, d]: [Self; 4]) -> Self {
        Self(match Self::IS_INLINED {
            true => Field::sum_of_products([[a.0, b.0], [c.0, d.0]]),
            false => two_products(Words(a.0), Words(b.0), Words(c.0), Words(d.0)).0,
        })
    }

    #[inline(always)]
    pub fn square(self) -> Self {
        if LANES == 1 {
            return self * self;
        }
        // (c₀ + c₁) · (c₀ − c₁) in the even lane, and 2 · c₀ · c₁ in the odd one.
        let (even, other) = (Self::part() == 0, self.shuffle_xor(1));
        let (a, b) = (other + Self::choose(even, self, other), Self::choose(even, self - other, self));
        Self::product(a, b)
    }

    /// 1 / this by Fermat's little theorem, or 0 for 0.
    #[inline(always)]
    pub fn inverse(self) -> Self {
        // The inverse of c₀ + c₁ · u is c₀ − c₁ · u, divided by c₀² + c₁².
        let product = |a: Self, b: Self| Self(product(Words(a.0), Words(b.0)).0);
        let square = product(self, self);
        let base = if LANES == 1 { self } else { square + square.shuffle_xor(1) };
        let (mut power, mut two) = (Self(Field::ONE), [0; N]);
        two[0] = 2;
        let mut exponent = words::subtract(Field::<N>::PRIME, two).0;
        for _ in 0..opaque(u32::BITS * N as u32) {
            let is_set;
            (exponent, is_set) = words::add(exponent, exponent);
            power = product(power, power);
            if is_set {
                power = product(power, base);
            }
        }
        if LANES == 1 { power } else { product(power, Self::choose(Self::part() == 0, self, Self::ZERO - self)) }
    }

    /// a · b − c · d.
    #[inline(always)]
    pub fn difference_of_products([a, b, c, d]: [Self; 4]) -> Self {
        if LANES == 1 { Self::two_products([a, b, c.negative_factor(), d]) } else { a * b - c * d }
    }
}

impl<const N: usize, const LANES: usize> Add for Coordinate<N, LANES> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(Field::reduce(words::add(self.0, other.0).0))
    }
}

impl<const N: usize, const LANES: usize> Sub for Coordinate<N, LANES> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        let (difference, borrow) = words::subtract(self.0, other.0);
        Self(words::add(difference, choose(borrow, Field::PRIME, [0; N])).0)
    }
}

impl<const N: usize, const LANES: usize> Mul for Coordinate<N, LANES> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, b: Self) -> Self {
        if LANES == 1 {
            return Self::product(self, b);
        }
        // a₀ · b₀ − a₁ · b₁ in the even lane, and a₀ · b₁ + a₁ · b₀ in the odd one.
        let (even, other) = (Self::part() == 0, self.shuffle_xor(1));
        let (first, second) = (Self::choose(even, self, other), Self::choose(even, other.negative_factor(), self));
        Self::two_products([first, b, second, b.shuffle_xor(1)])
    }
}
