//! MD5 and steghide's sieve, written so that the compiler uses the CPU's vector units.

use multiversion::multiversion;
use warpsmith_kernels_keys::batch::Block;
use warpsmith_kernels_keys::steghide::{MAGIC, MAGIC_BITS, MAY_ROUND_UP, MULTIPLIER, next_state};

use crate::tools::md5_words;
use crate::tools::steghide::Samples;

const LANES: usize = 32;

#[multiversion(targets("x86_64+avx512f+avx512vl", "x86_64+avx2"))]
pub(super) fn md5(keys: &[&[u8]]) -> Vec<[u32; 4]> {
    let (mut digests, mut words, mut hashed) = (Vec::with_capacity(keys.len()), [[0; LANES]; 16], [[0; LANES]; 4]);
    for keys in keys.chunks(LANES) {
        for (lane, key) in keys.iter().enumerate().filter(|(_, key)| key.len() <= Block::LONGEST) {
            words.iter_mut().zip(Block::of(key).0).for_each(|(lanes, word)| lanes[lane] = word);
        }
        for lane in 0..LANES {
            let mut block = [0; 16];
            block.iter_mut().zip(&words).for_each(|(word, lanes)| *word = lanes[lane]);
            let digest = warpsmith_kernels_keys::md5::digest(&block);
            hashed.iter_mut().zip(digest).for_each(|(lanes, word)| lanes[lane] = word);
        }
        digests.extend(keys.iter().enumerate().map(|(lane, key)| match key.len() <= Block::LONGEST {
            true => [hashed[0][lane], hashed[1][lane], hashed[2][lane], hashed[3][lane]],
            false => md5_words(&[key]),
        }));
    }
    digests
}

/// The places in `seeds` of those that may select steghide's magic number. It reasons as the kernel does.
#[multiversion(targets("x86_64+avx512f+avx512vl+bmi2", "x86_64+avx2+bmi2"))]
pub(super) fn steghide(samples: &Samples, seeds: &[u32]) -> Vec<usize> {
    match (samples.group, samples.width) {
        (3, 1) => sieve::<3, 1>(samples, seeds),
        (3, _) => sieve::<3, 2>(samples, seeds),
        (_, 1) => sieve::<2, 1>(samples, seeds),
        _ => sieve::<2, 2>(samples, seeds),
    }
}

/// Each round tries one symbol on the seeds that remain, and closes the gaps with no branch. The loops are plain ones
/// over slices of one length, since the compiler vectorises nothing less.
#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn sieve<const GROUP: usize, const WIDTH: u32>(samples: &Samples, seeds: &[u32]) -> Vec<usize> {
    let (words, mut remaining) = (&samples.values.words[..], seeds.len());
    let (mut seeds, mut keys) = (seeds.to_vec(), Vec::from_iter(0..remaining as u32));
    let [mut first, mut second, mut third, mut passes] = [(); 4].map(|()| vec![0u32; remaining]);
    let mut draws = Vec::new();
    for symbol in 0..MAGIC_BITS / WIDTH {
        let (seeds, keys, passes) = (&mut seeds[..remaining], &mut keys[..remaining], &mut passes[..remaining]);
        let (first, second, third) = (&mut first[..remaining], &mut second[..remaining], &mut third[..remaining]);
        let before = draws.len();
        (0..GROUP).for_each(|_| draws.push(Draw::after(draws.last(), samples.count)));
        // With two to a group, the third is the second again.
        let own = [draws[before], draws[before + 1], draws[before + GROUP - 1]];
        for key in 0..remaining {
            let ((a, a_is_near), (b, b_is_near), (c, c_is_near)) =
                (own[0].of(seeds[key]), own[1].of(seeds[key]), own[2].of(seeds[key]));
            (first[key], second[key], third[key]) = (a, b, c);
            passes[key] =
                u32::from(a_is_near | b_is_near | c_is_near | (a == b) | (GROUP == 3) & ((a == c) | (b == c)));
        }
        for earlier in &draws[..before] {
            for key in 0..remaining {
                let (place, is_near) = earlier.of(seeds[key]);
                passes[key] |=
                    u32::from(is_near | (place == first[key]) | (place == second[key]) | (place == third[key]));
            }
        }
        let (expected, mut kept) = (MAGIC >> (symbol * WIDTH), 0);
        for key in 0..remaining {
            let value = |place: u32| words[(place / (32 / WIDTH)) as usize].wrapping_shr(place.wrapping_mul(WIDTH));
            let sum = value(first[key]).wrapping_add(value(second[key])).wrapping_add(if GROUP == 3 {
                value(third[key])
            } else {
                0
            });
            passes[key] |= u32::from((sum ^ expected) & ((1 << WIDTH) - 1) == 0);
        }
        // In a loop of its own, since a store whose place waits for a lookup would hold up the next lookups.
        for key in 0..remaining {
            (seeds[kept], keys[kept]) = (seeds[key], keys[key]);
            kept += passes[key] as usize;
        }
        remaining = kept;
    }
    keys[..remaining].iter().map(|&key| key as usize).collect()
}

/// One draw of the shuffle. The generator is affine, so its state is `factor * seed + term`.
#[derive(Clone, Copy)]
struct Draw {
    number: u32,
    left: u32,
    factor: u32,
    term: u32,
}

impl Draw {
    fn after(last: Option<&Self>, samples: u32) -> Self {
        let (number, factor, term) = last.map_or((0, 1, 0), |last| (last.number + 1, last.factor, last.term));
        Self { number, left: samples - number, factor: factor.wrapping_mul(MULTIPLIER), term: next_state(term) }
    }

    /// The draw, and whether the tool may have rounded it otherwise.
    #[inline(always)]
    fn of(self, seed: u32) -> (u32, bool) {
        let state = seed.wrapping_mul(self.factor).wrapping_add(self.term);
        let high = ((u64::from(self.left) * u64::from(state)) >> 32) as u32;
        (self.number.wrapping_add(high), self.left.wrapping_mul(state) >= MAY_ROUND_UP)
    }
}
