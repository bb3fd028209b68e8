//! Writes the headers of hiding tools into carriers, as the tools do, so that a search for keys has something to find.

use std::collections::HashSet;

use md5::{Digest, Md5};

/// Each bit of some bytes, the lowest of a byte first.
pub fn bits_of(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().flat_map(|byte| (0..8).map(move |place| byte >> place & 1)).collect()
}

pub fn steghide_seed(password: &[u8]) -> u32 {
    let digest = Md5::digest(password);
    (0..16).fold(0, |seed, at| seed ^ u32::from(digest[at]) << (8 * (at % 4)))
}

/// The first `count` places of steghide's shuffle.
pub fn steghide_places(mut state: u32, samples: usize, count: usize) -> Vec<usize> {
    let mut list: Vec<u32> = (0..samples as u32).collect();
    for at in 0..count {
        state = state.wrapping_mul(1_367_208_549).wrapping_add(1);
        list.swap(at, at + (f64::from(state) / 4_294_967_296.0 * (samples - at) as f64) as usize);
    }
    list[..count].iter().map(|&place| place as usize).collect()
}

/// Makes the sum of each `group` of selected values spell the next `width` bits: the magic number, and then `rest`.
pub fn steghide(values: &mut [u8], [group, width]: [usize; 2], seed: u32, rest: &[u8]) {
    let bits = [&bits_of(&[0x8D, 0x68, 0x73]), rest].concat();
    let places = steghide_places(seed, values.len(), group * bits.len().div_ceil(width));
    for (symbol, places) in bits.chunks(width).zip(places.chunks(group)) {
        let (wanted, modulus) = (symbol[0] + 2 * symbol.get(1).unwrap_or(&0), 1 << width);
        while places.iter().map(|&place| values[place] % modulus).sum::<u8>() % modulus != wanted {
            let last = &mut values[places[group - 1]];
            *last = *last / modulus * modulus + (*last % modulus + 1) % modulus;
        }
    }
}

#[derive(Clone)]
struct Arc4 {
    state: Vec<u8>,
    i: u8,
    j: u8,
}

impl Arc4 {
    fn new(prefix: &str, key: &[u8]) -> Self {
        let mut generator = Self { state: (0..=255).collect(), i: 0, j: 0 };
        generator.stir(&Md5::digest([prefix.as_bytes(), key].concat()));
        generator
    }

    fn stir(&mut self, key: &[u8]) {
        for count in 0..=255 {
            let at = usize::from(self.i.wrapping_add(count));
            self.j = self.j.wrapping_add(self.state[at]).wrapping_add(key[usize::from(count) % key.len()]);
            self.state.swap(at, self.j.into());
        }
        self.i = self.i.wrapping_sub(1);
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        let next = |_| {
            self.i = self.i.wrapping_add(1);
            self.j = self.j.wrapping_add(self.state[usize::from(self.i)]);
            self.state.swap(self.i.into(), self.j.into());
            self.state[usize::from(self.state[usize::from(self.i)].wrapping_add(self.state[usize::from(self.j)]))]
        };
        (0..count).map(next).collect()
    }
}

/// Writes OutGuess's header into the lowest bits: its seed and length, with the Golay code if it `is_corrected`.
pub fn outguess(samples: &mut [u8], key: &[u8], is_old: bool, is_corrected: bool, header: [u8; 4]) {
    let mut mask = Arc4::new(if is_old { "" } else { "Encryption" }, key);
    let mut walk = if is_old { mask.clone() } else { Arc4::new("Seeding", key) };
    if is_old {
        let start = walk.bytes(16);
        walk.stir(&start);
    }
    let mut bits = bits_of(&header);
    if is_corrected {
        bits.extend(bits_of(&[0, 1]));
        // The code's words are the multiples of its generator.
        let words =
            (0..4096u32).map(|factor| (0..12).fold(0, |word, bit| word ^ ((factor >> bit & 1) * (0xC75 << bit))));
        let words: Vec<Vec<u8>> = words.map(|word: u32| bits_of(&word.to_le_bytes())[..23].to_vec()).collect();
        bits =
            bits.chunks(12).flat_map(|data| words.iter().find(|word| word[11..] == *data).unwrap().clone()).collect();
    }
    let mut place = usize::from(walk.bytes(4)[3] % 32);
    for (bit, pad) in bits.iter().zip(bits_of(&mask.bytes(12))) {
        samples[place] = samples[place] & !1 | (bit ^ pad);
        place += 1 + usize::from(walk.bytes(4)[3] % 32);
    }
}

/// Writes bytes into RGB pixels where OpenStego's RandomLSB puts them at one bit to a colour.
pub fn openstego(pixels: &mut [u8], [width, height]: [u64; 2], password: &[u8], bytes: &[u8]) {
    let hex: String = Md5::digest(password).iter().map(|byte| format!("{byte:02x}")).collect();
    let mut state = u128::from_str_radix(&hex[..15], 16).unwrap() ^ 0x5_DEEC_E66D;
    let mut below = |bound: u64| loop {
        state = (state * 0x5_DEEC_E66D + 11) % (1 << 48);
        let draw = (state >> 17) as u64;
        if bound.is_power_of_two() {
            return (draw * bound) >> 31;
        } else if draw / bound * bound + bound <= 1 << 31 {
            return draw % bound;
        }
    };
    let mut used = HashSet::new();
    for bit in bytes.iter().flat_map(|byte| (0..8).rev().map(move |place| byte >> place & 1)) {
        let mut draws = std::iter::repeat_with(|| [width, height, 3, 1].map(&mut below));
        let [x, y, from_blue, _] = draws.find(|&place| used.insert(place)).unwrap();
        let sample = &mut pixels[(3 * (y * width + x) + 2 - from_blue) as usize];
        *sample = *sample & !1 | bit;
    }
}

/// Encrypts with ZIP's old cipher.
pub fn zipcrypto(password: &[u8], plain: &[u8]) -> Vec<u8> {
    let crc = |crc: u32, byte: u8| {
        (0..8).fold(crc ^ u32::from(byte), |crc, _| if crc % 2 == 1 { (crc / 2) ^ 0xEDB8_8320 } else { crc / 2 })
    };
    let (mut keys, mut stored) = ([305_419_896u32, 591_751_049, 878_082_192], Vec::new());
    for &byte in password.iter().chain(plain) {
        let temporary = (keys[2] | 2) % 65536;
        stored.push(byte ^ ((temporary * (temporary ^ 1)) >> 8) as u8);
        keys[0] = crc(keys[0], byte);
        keys[1] = keys[1].wrapping_add(keys[0] % 256).wrapping_mul(134_775_813).wrapping_add(1);
        keys[2] = crc(keys[2], (keys[1] >> 24) as u8);
    }
    stored.split_off(password.len())
}

#[cfg(test)]
mod tests {
    /// These are what steghide itself selects.
    #[test]
    fn steghides_places_are_the_tools() {
        assert_eq!(super::steghide_seed(b"test"), 0xCB42_57A3);
        assert_eq!(super::steghide_places(0xCB42_57A3, 100_000, 4), [27_190, 59_582, 8540, 48_318]);
    }
}
