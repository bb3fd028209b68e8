//! OutGuess 0.13b, 0.2 and 0.4, in JPEG and PNM. Nothing marks a payload, so only its content can confirm a key.

use std::sync::LazyLock;

use warpsmith_formats::coefficients::{BlockOrder, Coefficients};
use warpsmith_formats::{Samples, Surface};
use warpsmith_kernels_keys::outguess::{CODE_BITS, Generator, HEAD_WORDS, Head, MASK_PREFIX, WALK_PREFIX, codeword};

use super::md5_words;
use crate::bits::{Bits, low_first};

/// What the tool uses when it is given no key.
pub const DEFAULT_KEY: &[u8] = b"Default key";

/// How a payload was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// Version 0.13b, and not 0.2 or later.
    pub is_old: bool,
    /// With `-e`.
    pub is_corrected: bool,
}

impl Variant {
    pub const ALL: [Self; 4] = [
        Self { is_old: false, is_corrected: false },
        Self { is_old: true, is_corrected: false },
        Self { is_old: false, is_corrected: true },
        Self { is_old: true, is_corrected: true },
    ];

    pub fn name(self) -> &'static str {
        [["0.2", "0.2e"], ["0.13", "0.13e"]][usize::from(self.is_old)][usize::from(self.is_corrected)]
    }
}

/// The bits that the later versions use, and those that the old one does.
pub struct Carrier([Bits; 2]);

/// A header that makes sense, with the state in which it leaves the generators.
pub struct Header<'a> {
    pub variant: Variant,
    pub seed: u16,
    /// Of the bytes as they are stored.
    pub length: u16,
    mask: Generator<[u32; 256]>,
    walk: Walk<'a>,
}

#[derive(Clone)]
struct Walk<'a> {
    bits: &'a Bits,
    generator: Generator<[u32; 256]>,
    place: usize,
}

impl Walk<'_> {
    /// The tool drops bits that fall past the end, and they read as 0.
    fn byte(&mut self, modulus: u32) -> u8 {
        (0..8).fold(0, |byte, bit| {
            let value = self.bits.get(self.place).unwrap_or(0) as u8;
            self.place += 1 + (self.generator.word() % modulus) as usize;
            byte | value << bit
        })
    }
}

impl Carrier {
    /// The same bits for every version.
    pub fn new(samples: impl Iterator<Item = u8>) -> Self {
        let bits = Bits::of(samples, 1);
        Self([bits.clone(), bits])
    }

    pub fn of_coefficients(coefficients: &Coefficients) -> Self {
        Self(
            [0, 1].map(|first| Bits::of_blocks(coefficients.blocks(BlockOrder::Units), first, |value| value >> 1 != 0)),
        )
    }

    /// For a picture that came from a PNM file.
    pub fn of_surface(Surface { bytes, samples }: &Surface) -> Option<Self> {
        let Samples::Picture(picture) = samples else { return None };
        let grid = picture.stored;
        let rows = (0..grid.height).flat_map(|y| &bytes[grid.address(0, y)..][..grid.width as usize]);
        (picture.depth == 8).then(|| Self::new(rows.copied()))
    }

    pub(crate) fn samples(&self) -> usize {
        self.0[0].len
    }

    fn longest(bits: &Bits) -> u32 {
        (bits.len / 16).min(u16::MAX.into()) as u32
    }

    /// What the sieve needs, for the later versions and for the old one.
    pub(crate) fn heads(&self, lock: u32) -> impl Iterator<Item = (bool, Head)> {
        [false, true].into_iter().zip(&self.0).map(move |(is_old, bits)| {
            let words = std::array::from_fn::<_, HEAD_WORDS, _>(|word| bits.words.get(word).copied().unwrap_or(0));
            (is_old, Head { bits: words, longest: Self::longest(bits), lock })
        })
    }

    /// The headers that this key gives in each variant.
    pub fn headers(&self, key: &[u8]) -> impl Iterator<Item = Header<'_>> {
        [false, true].into_iter().zip(&self.0).flat_map(move |(is_old, bits)| {
            let keyed = |prefix: &[u8]| Generator::new([0; 256], md5_words(&[prefix, key]));
            let mask = keyed(if is_old { b"" } else { MASK_PREFIX });
            let mut generator = if is_old { mask.clone() } else { keyed(WALK_PREFIX) };
            if is_old {
                let start = generator.block();
                generator.stir(start);
            }
            let start = Walk { bits, place: (generator.word() % 32) as usize, generator };
            [false, true].into_iter().filter_map(move |is_corrected| {
                let (mut walk, mut pad) = (start.clone(), mask.clone());
                let stored: Vec<u8> =
                    (0..if is_corrected { 12 } else { 4 }).map(|_| walk.byte(32) ^ pad.byte() as u8).collect();
                let plain = if is_corrected { correct(&stored).strip_suffix(&[0, 1])?.to_vec() } else { stored };
                let [seed, length] = [0, 2].map(|at| u16::from_le_bytes([plain[at], plain[at + 1]]));
                (1..=Self::longest(bits)).contains(&length.into()).then_some(())?;
                walk.generator.stir([u32::from(seed) * 0x1_0001; 4]);
                Some(Header { variant: Variant { is_old, is_corrected }, seed, length, mask: mask.clone(), walk })
            })
        })
    }
}

impl Header<'_> {
    /// How unlikely such a header is by chance, in bits. Real payloads are short, and their seeds are below 256 unless
    /// the user chose otherwise.
    pub fn evidence(&self) -> f64 {
        let of_seed = if self.seed < 256 { 8.0 } else { -2.0 };
        let of_padding = if self.variant.is_corrected { 14.0 } else { 0.0 };
        of_seed + of_padding + 16.0 - f64::from(self.length.max(32)).log2() - 4.0
    }

    /// The payload as far as the first `most` stored bytes give it, and whether its last bits fell past the carrier's end.
    pub fn read(&self, most: usize) -> (Vec<u8>, bool) {
        let (mut walk, mut pad, mut is_overrun) = (self.walk.clone(), self.mask.clone(), false);
        let (total, length) = (walk.bits.len, usize::from(self.length));
        let stored = (0..length.min(most)).map(|done| {
            let (rest, tail) = (total.saturating_sub(walk.place) as f32, (total / 32) as f32);
            let stretch = if rest > tail { 2.0 } else { 2.0 - (tail - rest) / tail };
            let modulus = ((stretch * rest / (8 * (length - done)) as f32) as u32).max(1);
            let mut ahead = (done + 1 == length).then(|| walk.clone());
            if let Some(ahead) = &mut ahead {
                (0..7).for_each(|_| ahead.place += 1 + (ahead.generator.word() % modulus) as usize);
                is_overrun = ahead.place >= total;
            }
            walk.byte(modulus) ^ pad.byte() as u8
        });
        let mut bytes: Vec<u8> = stored.collect();
        if self.variant.is_corrected {
            bytes = correct(&bytes);
            // The padding is 00, 00 01 or 00 01 02.
            let padding =
                bytes.last().filter(|&&last| last < 3 && most >= length).map_or(0, |&last| usize::from(last) + 1);
            bytes.truncate(bytes.len() - padding);
        }
        (bytes, is_overrun && !self.variant.is_corrected)
    }
}

/// Decodes Golay words, each pair of which holds three bytes.
fn correct(coded: &[u8]) -> Vec<u8> {
    /// The code is perfect: each syndrome is that of one pattern of at most three errors.
    static ERRORS: LazyLock<[u32; 2048]> = LazyLock::new(|| {
        let one = || (0..CODE_BITS).map(|bit| 1 << bit).chain([0]);
        let mut errors = [0; 2048];
        for pattern in one().flat_map(|a| one().flat_map(move |b| one().map(move |c| a | b | c))) {
            errors[syndrome(pattern)] = pattern;
        }
        errors
    });
    fn syndrome(word: u32) -> usize {
        (codeword(word >> 11) ^ word) as usize
    }
    let mut bits = coded.iter().flat_map(|&byte| (0..8).map(move |bit| u32::from(byte >> bit & 1)));
    let mut data = || low_first(&mut bits, CODE_BITS).map(|word| (word ^ ERRORS[syndrome(word)]) >> 11);
    let pairs = std::iter::from_fn(|| Some(data()? | data()? << 12));
    pairs.flat_map(|pair| [0, 8, 16].map(|shift| (pair >> shift) as u8)).collect()
}

#[cfg(test)]
mod tests {
    use super::{codeword, correct};

    #[test]
    fn three_errors_in_each_word_are_corrected() {
        let words = u64::from(codeword(0xA41) ^ 0x40_0101) | u64::from(codeword(0x5C3) ^ 0x7000) << 23;
        assert_eq!(correct(&words.to_le_bytes()[..6]), [0x41, 0x3A, 0x5C]);
    }
}
