//! The simple ciphers and reorderings of puzzles.

use crate::charsets::Charset;
use crate::codes::Code;

/// A way to turn bytes into others.
#[derive(Clone, Debug, PartialEq)]
pub enum Transform {
    /// With a key that repeats, and is never empty.
    Xor(Vec<u8>),
    /// To each byte.
    Add(u8),
    /// Moves each letter along the alphabet.
    Shift(u8),
    /// Multiplies each letter's number by the first, and adds the second.
    Affine(u8, u8),
    /// Moves each letter back by the next letter of a key, which is never empty.
    Vigenere(Vec<u8>),
    Rot47,
    Atbash,
    Reverse,
    /// Reverses each group of so many bytes.
    Swap(usize),
    Nibbles,
    /// Takes the first of every so many bytes.
    Every(usize),
    /// Undoes a zigzag over so many rails.
    RailFence(usize),
    /// Undoes writing in rows of this width and reading in columns.
    Columns(usize),
    /// Does that.
    Rows(usize),
    Decode(&'static Code),
    /// To UTF-8.
    Charset(Charset),
}

/// Changes a letter's number in the alphabet, and keeps its case.
pub(crate) fn with_letter(byte: u8, change: impl FnOnce(u32) -> u32) -> u8 {
    if byte.is_ascii_alphabetic() { byte & 0x60 | (1 + (change(u32::from(byte & 0x1F) - 1) % 26) as u8) } else { byte }
}

pub(crate) fn rot47(byte: u8) -> u8 {
    if byte.is_ascii_graphic() { b'!' + (byte - b'!' + 47) % 94 } else { byte }
}

impl Transform {
    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let each = |change: &dyn Fn(u8) -> u8| {
            let table: [u8; 256] = std::array::from_fn(|byte| change(byte as u8));
            bytes.iter().map(|&byte| table[usize::from(byte)]).collect()
        };
        let by_columns =
            |width: usize| (0..width.min(bytes.len())).flat_map(move |first| (first..bytes.len()).step_by(width));
        match self {
            Self::Xor(key) => bytes.iter().zip(key.iter().cycle()).map(|(byte, key)| byte ^ key).collect(),
            Self::Add(number) => each(&|byte| byte.wrapping_add(*number)),
            Self::Shift(places) => Self::Affine(1, *places).apply(bytes),
            Self::Atbash => Self::Affine(25, 25).apply(bytes),
            &Self::Affine(times, plus) => {
                each(&|byte| with_letter(byte, |own| own * u32::from(times) + u32::from(plus)))
            }
            Self::Vigenere(key) => {
                let mut key = key.iter().cycle().map(|letter| u32::from(letter & 0x1F));
                bytes.iter().map(|&byte| with_letter(byte, |own| own + 53 - key.next().unwrap_or(1))).collect()
            }
            Self::Rot47 => each(&rot47),
            Self::Reverse => bytes.iter().rev().copied().collect(),
            Self::Swap(size) => bytes.chunks(*size).flat_map(|group| group.iter().rev().copied()).collect(),
            Self::Every(step) => bytes.iter().step_by(*step).copied().collect(),
            Self::Nibbles => each(&|byte| byte.rotate_left(4)),
            Self::RailFence(rails) => {
                let (cycle, mut places) =
                    (rails.saturating_sub(1).saturating_mul(2).max(1), Vec::from_iter(0..bytes.len()));
                places.sort_by_key(|place| (place % cycle).min(cycle - place % cycle));
                scattered(bytes, places.into_iter())
            }
            Self::Columns(width) => scattered(bytes, by_columns(*width)),
            Self::Rows(width) => by_columns(*width).map(|place| bytes[place]).collect(),
            Self::Decode(code) => (code.decode)(bytes),
            Self::Charset(charset) => charset.lossy(bytes).into(),
        }
    }

    /// The bits that it takes to name it with its key.
    pub fn cost(&self) -> f64 {
        match self {
            Self::Xor(key) => 1.0 + 8.0 * key.len() as f64,
            Self::Add(_) => 9.0,
            Self::Affine(..) => 10.0,
            Self::Vigenere(key) => 3.0 + 4.7 * key.len() as f64,
            Self::Shift(13) | Self::Reverse | Self::Every(2) => 1.0,
            Self::Shift(_) | Self::RailFence(_) => 5.0,
            Self::Rot47 | Self::Atbash | Self::Swap(_) | Self::Nibbles => 2.0,
            Self::Every(size) | Self::Columns(size) | Self::Rows(size) => 3.0 + 1.5 * (*size as f64).log2(),
            Self::Decode(_) | Self::Charset(_) => 0.0,
        }
    }
}

/// Each byte at the place that is given for it.
fn scattered(bytes: &[u8], places: impl Iterator<Item = usize>) -> Vec<u8> {
    let mut plain = vec![0; bytes.len()];
    places.zip(bytes).for_each(|(place, &byte)| plain[place] = byte);
    plain
}

#[cfg(test)]
mod tests {
    use super::Transform::*;

    #[test]
    fn each_gives_what_its_name_says() {
        let cases: [(_, &[u8]); 14] = [
            (Xor(vec![1, 32]), b"@Z \x1b0"),
            (Add(255), b"@y :0"),
            (Shift(13), b"Nm!;1"),
            (Affine(5, 8), b"Id!;1"),
            (Vigenere(b"bC".into()), b"Zx!;1"),
            (Rot47, b"pKPj`"),
            (Atbash, b"Za!;1"),
            (Reverse, b"1;!zA"),
            (Swap(2), b"zA;!1"),
            (Every(2), b"A!1"),
            (Nibbles, b"\x14\xa7\x12\xb3\x13"),
            (RailFence(3), b"A!1;z"),
            (Columns(2), b"A;z1!"),
            (Rows(2), b"A!1z;"),
        ];
        for (transform, expected) in cases {
            assert_eq!(transform.apply(b"Az!;1"), expected, "{transform:?}");
        }
    }
}
