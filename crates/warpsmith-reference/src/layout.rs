//! Reads and writes one layout of a picture, bit by bit.

/// 8-bit samples, row by row: grey, grey and alpha, RGB or RGBA, by the number of channels.
#[derive(Clone, Debug)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub samples: Vec<u8>,
}

/// A layout's name, taken apart. Names are trusted to be well formed.
struct Name<'a>(Vec<&'a str>);

impl Name<'_> {
    fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    /// Each channel's letter, with the bits that are read of it, in the order in which they are read.
    fn channels(&self) -> Vec<(char, Vec<usize>)> {
        let bits = |mask: u32| {
            let mut bits: Vec<usize> = (0..8).filter(|bit| mask >> bit & 1 == 1).collect();
            if !self.has("lowfirst") {
                bits.reverse();
            }
            bits
        };
        let first: Vec<char> = self.0[0].chars().collect();
        if first.len() == 6 && first[2] != 'x' {
            return first.chunks(2).map(|pair| (pair[0], bits((1 << pair[1].to_digit(10).unwrap()) - 1))).collect();
        }
        let number = self.0[0][1..].trim_end_matches('p');
        let mask = match number.strip_prefix("0x") {
            Some(hex) => u32::from_str_radix(hex, 16).unwrap(),
            None => (1 << number.parse::<u32>().unwrap()) - 1,
        };
        self.0[1].chars().map(|letter| (letter, bits(mask))).collect()
    }

    /// The pixels' indices, in the order in which they are read.
    fn pixels(&self, picture: &Picture) -> Vec<usize> {
        let order = self.0.iter().find(|word| matches!(&*word.to_lowercase(), "xy" | "yx")).unwrap();
        let (mut xs, mut ys): (Vec<_>, Vec<_>) = ((0..picture.width).collect(), (0..picture.height).collect());
        if order.contains('X') {
            xs.reverse();
        }
        if order.contains('Y') {
            ys.reverse();
        }
        let pixels: Vec<usize> = if order.to_lowercase() == "xy" {
            ys.iter().flat_map(|y| xs.iter().map(move |x| y * picture.width + x)).collect()
        } else {
            xs.iter().flat_map(|x| ys.iter().map(move |y| y * picture.width + x)).collect()
        };
        let is_prime = |n: usize| n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor));
        pixels
            .into_iter()
            .enumerate()
            .filter(|(n, _)| !self.has("prime") || is_prime(*n))
            .map(|(_, pixel)| pixel)
            .collect()
    }
}

impl Picture {
    /// For each bit of the layout's stream, the sample that holds it and which bit of that it is.
    fn places(&self, name: &Name) -> Vec<(usize, usize)> {
        let (channels, pixels) = (name.channels(), name.pixels(self));
        let sample = |pixel: usize, letter: char| {
            let lane = match letter {
                'a' => self.channels - 1,
                _ if self.channels < 3 => 0,
                _ => "rgb".find(letter).unwrap(),
            };
            pixel * self.channels + lane
        };
        let mut places = Vec::new();
        if name.has("planar") {
            for (letter, bits) in &channels {
                for &pixel in &pixels {
                    places.extend(bits.iter().map(|&bit| (sample(pixel, *letter), bit)));
                }
            }
            return places;
        }

        let aligned = name.0[0].ends_with('p');
        let mut waiting = Vec::new();
        for &pixel in &pixels {
            for (letter, bits) in &channels {
                let skip = match waiting.len() {
                    have if !aligned || have + bits.len() <= 8 => 0,
                    have @ ..8 => have + bits.len() - 8,
                    have => have - 8,
                };
                waiting.extend(bits.iter().skip(skip).map(|&bit| (sample(pixel, *letter), bit)));
            }
            if waiting.len() >= 8 {
                places.extend(waiting.drain(..waiting.len() / 8 * 8));
                if aligned {
                    waiting.clear();
                }
            }
        }
        places.append(&mut waiting);
        places
    }

    /// The layout's stream.
    pub fn bits(&self, name: &str) -> Vec<bool> {
        let name = Name(name.split(',').collect());
        let bit = |(sample, bit): (usize, usize)| (self.samples[sample] >> bit & 1 == 1) != name.has("inverted");
        self.places(&name).into_iter().map(bit).collect()
    }

    /// The layout's whole bytes, from bit `offset` on.
    pub fn bytes(&self, name: &str, offset: usize) -> Vec<u8> {
        let bits = self.bits(name);
        bits[offset.min(bits.len())..].chunks_exact(8).map(|bits| byte(bits, name.contains("msb"))).collect()
    }

    /// Writes `payload` into the layout at bit `offset`, as far as there is room.
    pub fn hide(&mut self, name: &str, offset: usize, payload: &[u8]) {
        let name = Name(name.split(',').collect());
        let weights = if name.has("msb") { [1, 2, 4, 8, 16, 32, 64, 128] } else { [128, 64, 32, 16, 8, 4, 2, 1] };
        let bits = payload.iter().flat_map(|byte| weights.map(|weight| (byte & weight != 0) != name.has("inverted")));
        for ((sample, bit), set) in self.places(&name).into_iter().skip(offset).zip(bits) {
            self.samples[sample] = self.samples[sample] & !(1 << bit) | u8::from(set) << bit;
        }
    }
}

/// Eight bits as a byte: the first is its highest, or with `msb` its lowest.
pub(crate) fn byte(bits: &[bool], msb: bool) -> u8 {
    (0..8).filter(|&index| bits[index]).map(|index| if msb { 1 << index } else { 128 >> index }).sum()
}

#[cfg(test)]
mod tests {
    use super::Picture;

    /// Worked out by hand from the description of layouts.
    #[test]
    fn a_small_picture_in_several_layouts() {
        let picture = Picture { width: 2, height: 2, channels: 3, samples: (0x11..=0x1C).collect() };
        let cases: [(&str, &[u8]); 8] = [
            ("b8,g,lsb,yx", &[0x12, 0x18, 0x15, 0x1B]),
            ("b4,bgr,lsb,Xy", &[0x65, 0x43, 0x21, 0xCB, 0xA9, 0x87]),
            ("b4,r,msb,xy", &[0x28, 0x5E]),
            ("b4,r,lsb,xy,lowfirst,inverted", &[0x7D, 0x1A]),
            ("b2,rgb,lsb,xy,planar", &[0x4E, 0x93, 0xE4]),
            ("b8,r,lsb,xy,prime", &[0x17, 0x1A]),
            ("b3p,rgb,lsb,xy", &[0x2B, 0x96, 0xE1, 0x4C]),
            ("r3g2b3,lsb,xy", &[0x33, 0x8E, 0xE1, 0x5C]),
        ];
        for (name, bytes) in cases {
            assert_eq!(picture.bytes(name, 0), bytes, "{name}");
        }
    }
}
