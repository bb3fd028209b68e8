//! Westfeld's F5. Its shuffle settles the first places last, so every key costs a pass over all coefficients.

use sha1::{Digest, Sha1};
use warpsmith_formats::coefficients::{BlockOrder, Coefficients};

use crate::bits::{Bits, low_first};

/// What the tool uses when it is given no password.
pub const DEFAULT_PASSWORD: &[u8] = b"abc123";

/// Two bits for each coefficient: whether it is used, and what it stands for.
pub struct Carrier {
    states: Bits,
    usable: usize,
}

pub struct Payload {
    pub data: Vec<u8>,
    /// The length that the header states. The tool writes as much as fits.
    pub stated: usize,
    /// How unlikely its header is by chance, in bits.
    pub evidence: f64,
}

/// Java's SHA1PRNG, whose bytes are signed.
struct Random {
    state: [u8; 20],
    output: [u8; 20],
    used: usize,
}

impl Random {
    fn new(password: &[u8]) -> Self {
        Self { state: Sha1::digest(password).into(), output: [0; 20], used: 20 }
    }

    /// Four bytes are always in one round, until single ones are taken.
    fn take<const COUNT: usize>(&mut self) -> [i32; COUNT] {
        if self.used == 20 {
            (self.output, self.used) = (Sha1::digest(self.state).into(), 0);
            let (before, mut carry) = (self.state, 1);
            for (byte, added) in self.state.iter_mut().zip(self.output) {
                let sum = i32::from(*byte as i8) + i32::from(added as i8) + carry;
                (*byte, carry) = (sum as u8, sum >> 8);
            }
            self.state[0] = self.state[0].wrapping_add((self.state == before).into());
        }
        self.used += COUNT;
        std::array::from_fn(|index| (self.output[self.used - COUNT + index] as i8).into())
    }
}

impl Carrier {
    pub fn new(coefficients: &Coefficients) -> Self {
        let state = |(index, &value): (usize, &i16)| {
            u8::from(index > 0 && value != 0) << 1 | (value as u8 & 1) ^ u8::from(value < 0)
        };
        let states = Bits::of(
            coefficients.blocks(BlockOrder::FilledUnits).flat_map(|block| block.iter().enumerate().map(state)),
            2,
        );
        Self { usable: states.words.iter().map(|word| (word & 0xAAAA_AAAA).count_ones() as usize).sum(), states }
    }

    pub fn coefficients(&self) -> usize {
        self.states.len / 2
    }

    /// The payload, if the header that this password gives makes sense.
    pub fn open(&self, password: &[u8]) -> Option<Payload> {
        let mut random = Random::new(password);
        let unpacked =
            self.states.words.iter().flat_map(|word| (0..16).map(move |place| (word >> (2 * place) & 3) as u8));
        let mut states: Vec<u8> = unpacked.take(self.coefficients()).collect();
        for count in (1..=i32::try_from(states.len()).ok()?).rev() {
            let [a, b, c, d] = random.take();
            states.swap(count as usize - 1, (a | b << 8 | c << 16 | d << 24).rem_euclid(count) as usize);
        }
        let bits = &mut states.into_iter().filter(|state| state >> 1 == 1).map(|state| u32::from(state & 1));
        let [a, b, c, d] = random.take();
        let header = low_first(bits, 32)? ^ (a ^ b << 8 ^ c << 16 ^ d << 24) as u32;
        let (width, stated) = ((header >> 24).max(1), (header & 0xFF_FFFF) as usize);
        let group = (width <= 7).then(|| (1 << width) - 1)?;
        // A payload that was too long for the picture has the narrowest groups.
        let room = if width == 1 { 2 * self.usable } else { self.usable / group as usize * width as usize };
        (1..=room / 8).contains(&stated).then_some(())?;
        let hashes = std::iter::from_fn(|| (1..=group).try_fold(0, |hash, place| Some(hash ^ (bits.next()? * place))));
        let mut bits = hashes.flat_map(|hash| (0..width).map(move |place| hash >> place & 1));
        let data =
            (0..stated).map_while(|_| Some(low_first(&mut bits, 8)? as u8 ^ random.take::<1>()[0] as u8)).collect();
        Some(Payload { data, stated, evidence: 5.0 + 24.0 - (stated.max(32) as f64).log2() - 4.0 })
    }
}

#[cfg(test)]
mod tests {
    /// The expected bytes are what a Java runtime gives.
    #[test]
    fn random_bytes_are_javas() {
        let mut random = super::Random::new(super::DEFAULT_PASSWORD);
        random.take::<20>();
        assert_eq!(random.take().map(|byte| byte as u8), [0x15, 0x8E, 0x8B, 0x21]);
    }
}
