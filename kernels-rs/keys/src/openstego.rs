//! OpenStego's sieve: the start of its stamp, at the places that `java.util.Random` draws.

use warpsmith_simt::{Slice, kernel, thread, unrolled};

use crate::THREADS;
use crate::batch::Survivors;

pub const STAMP: &[u8; 9] = b"OPENSTEGO";

/// The first 15 hex digits of the password's MD5.
#[inline(always)]
pub fn seed_of([a, b, ..]: [u32; 4]) -> u64 {
    (u64::from(a.swap_bytes()) << 32 | u64::from(b.swap_bytes())) >> 4
}

/// The generator that the Java platform's documentation specifies for `java.util.Random`.
pub struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    #[inline(always)]
    pub fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    /// `nextInt(bound)`.
    #[inline(always)]
    pub fn below(&mut self, bound: u32) -> u32 {
        loop {
            self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11);
            let draw = (self.0 >> 17) as u32 & 0x7FFF_FFFF;
            if bound & bound.wrapping_sub(1) == 0 {
                return ((u64::from(bound) * u64::from(draw)) >> 31) as u32;
            }
            // Draws from the last, partial multiple of the bound would favour small results.
            let rest = draw % bound;
            if draw - rest + (bound - 1) < 1 << 31 {
                return rest;
            }
        }
    }

    /// The number of a sample, among blue, green and red of each pixel row by row, and one of its low `planes` bits.
    #[inline(always)]
    pub fn place(&mut self, [width, height]: [u32; 2], planes: u32) -> (u32, u32) {
        let (x, y) = (self.below(width), self.below(height));
        (3 * (y * width + x) + self.below(3), self.below(planes))
    }
}

/// So many of the stamp's bits leave few seeds to be confirmed.
pub const TESTED_BITS: usize = 24;

/// Whether a seed may select the stamp, by its first `BITS`. `word` gives 32 of the samples' lowest bits. The tool draws again
/// when it meets a place twice, so a seed that does so passes.
#[inline(always)]
pub fn may_select_stamp<const BITS: usize>(seed: u64, size: [u32; 2], word: impl Fn(usize) -> u32) -> bool {
    const START: u32 = u32::from_be_bytes([STAMP[0], STAMP[1], STAMP[2], STAMP[3]]);
    let (mut random, mut places, mut verdict) = (JavaRandom::new(seed), [0; BITS], None);
    unrolled::<BITS>(|index| {
        if verdict.is_some() {
            return;
        }
        let (place, mut is_repeat) = (random.place(size, 1).0, false);
        unrolled::<BITS>(|earlier| is_repeat |= earlier < index && places[earlier] == place);
        places[index] = place;
        if is_repeat || (word(place as usize / 32).wrapping_shr(place) ^ START >> (31 - index)) & 1 != 0 {
            verdict = Some(is_repeat);
        }
    });
    verdict.unwrap_or(true)
}

kernel! {
    pub fn sieve_openstego(
        bits: Slice<u32>,
        width: u32,
        height: u32,
        seeds: Slice<u64>,
        lock: u32,
        survivors: Survivors,
    ) [max_threads = THREADS] {
        let key = thread::index_1d();
        if key < seeds.len() && may_select_stamp::<TESTED_BITS>(seeds.load(key), [width, height], |word| bits.load(word)) {
            survivors.push(key as u32, lock);
        }
    }
}

#[cfg(test)]
mod tests {
    /// The expected numbers are what a Java runtime prints.
    #[test]
    fn random_numbers_are_javas() {
        let mut random = super::JavaRandom::new(42);
        assert_eq!([10, 1000, 64, 1, 3].map(|bound| random.below(bound)), [0, 763, 43, 0, 0]);
    }
}
