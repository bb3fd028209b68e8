//! Packed bits.

use warpsmith_formats::coefficients::Block;

/// A row of bits, the first in the lowest place of the first word.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bits {
    pub words: Vec<u32>,
    pub len: usize,
}

impl Bits {
    /// The low `width` bits of each value. The width divides 32.
    pub fn of(values: impl Iterator<Item = u8>, width: usize) -> Self {
        let (mut bits, mut word, mut held) = (Self::default(), 0, 0);
        values.for_each(|value| {
            word |= (u32::from(value) & ((1 << width) - 1)) << held;
            held += width;
            if held == 32 {
                bits.words.push(std::mem::take(&mut word));
                (bits.len, held) = (bits.len + 32, 0);
            }
        });
        bits.push(word, held);
        bits
    }

    /// The lowest bit of each sample.
    pub fn lowest_of(samples: &[u8]) -> Self {
        let byte = |&eight: &[u8; 8]| {
            ((u64::from_le_bytes(eight) & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u32
        };
        let (whole, rest) = samples.as_chunks::<32>();
        let words = whole.iter().map(|own| own.as_chunks().0.iter().rfold(0, |word, eight| word << 8 | byte(eight)));
        let mut bits = Self { words: words.collect(), len: 32 * whole.len() };
        rest.iter().for_each(|sample| bits.push(u32::from(sample & 1), 1));
        bits
    }

    /// The lowest bit of each coefficient from number `first` on that is `usable`.
    pub fn of_blocks<'a>(blocks: impl Iterator<Item = &'a Block>, first: usize, usable: impl Fn(i16) -> bool) -> Self {
        let mut bits = Self::default();
        for half in blocks.flat_map(|block| [&block[first..32], &block[32..]]) {
            // Which coefficients are zero cannot be foreseen, so there is no branch on it.
            let (word, count) = half.iter().fold((0, 0), |(word, count), &value| {
                let is_used = u32::from(usable(value));
                (word | (value as u32 & is_used) << count, count + is_used)
            });
            bits.push(word, count as usize);
        }
        bits
    }

    /// Adds up to 32 bits, which are all that is set in `value`.
    pub fn push(&mut self, value: u32, count: usize) {
        let (last, moved) = (self.len / 32, u64::from(value) << (self.len % 32));
        self.len += count;
        self.words.resize(self.len.div_ceil(32), 0);
        for (word, part) in self.words[last..].iter_mut().zip([moved, moved >> 32]) {
            *word |= part as u32;
        }
    }

    pub fn get(&self, index: usize) -> Option<u32> {
        (index < self.len).then(|| self.words[index / 32] >> (index % 32) & 1)
    }
}

/// A number of `count` bits that come lowest first.
pub(crate) fn low_first(bits: &mut impl Iterator<Item = u32>, count: u32) -> Option<u32> {
    (0..count).try_fold(0, |number, place| Some(number | bits.next()? << place))
}

/// A number of `count` bits that come highest first.
pub(crate) fn high_first(bits: &mut impl Iterator<Item = u32>, count: u32) -> Option<u32> {
    (0..count).try_fold(0, |number, _| Some(number << 1 | bits.next()?))
}
