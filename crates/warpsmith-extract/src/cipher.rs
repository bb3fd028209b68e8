//! The simple ciphers and reorderings of puzzles, each of which is a step.

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};

use crate::Error;
use crate::pipeline::{Origin, Step};

/// A way to turn bytes into others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cipher {
    /// With a key that repeats, and is never empty.
    Xor(Vec<u8>),
    /// To each byte.
    Add(u8),
    /// Moves each letter along the alphabet.
    Shift(u8),
    Rot47,
    Atbash,
    Reverse,
    /// Reverses each group of so many bytes.
    Swap(usize),
    Nibbles,
    /// Takes every other byte.
    Unspace,
}

impl Cipher {
    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        let each = |change: &dyn Fn(u8) -> u8| bytes.iter().map(|&byte| change(byte)).collect();
        let letters = |change: &dyn Fn(u8) -> u8| {
            each(&|byte| {
                if byte.is_ascii_alphabetic() { byte & 0x60 | (1 + change((byte & 0x1F) - 1) % 26) } else { byte }
            })
        };
        match self {
            Self::Xor(key) => bytes.iter().zip(key.iter().cycle()).map(|(byte, key)| byte ^ key).collect(),
            Self::Add(number) => each(&|byte| byte.wrapping_add(*number)),
            Self::Shift(places) => letters(&|letter| letter + places % 26),
            Self::Atbash => letters(&|letter| 25 - letter),
            Self::Rot47 => each(&|byte| if byte.is_ascii_graphic() { b'!' + (byte - b'!' + 47) % 94 } else { byte }),
            Self::Reverse => bytes.iter().rev().copied().collect(),
            Self::Swap(size) => bytes.chunks(*size).flat_map(|group| group.iter().rev().copied()).collect(),
            Self::Unspace => bytes.iter().step_by(2).copied().collect(),
            Self::Nibbles => each(&|byte| byte.rotate_left(4)),
        }
    }

    /// The origin of what it gives, which has paid for the key.
    pub fn after(&self, origin: &Origin) -> Origin {
        let (step, key_bits, how) = match self {
            Self::Xor(key) => (Step::with("xor", HEXLOWER.encode(key)), 8 * key.len(), "under XOR"),
            Self::Add(number) => (Step::with("add", number), 8, "with a number added to each byte"),
            Self::Shift(13) => (Step::new("rot13"), 1, "under ROT13"),
            Self::Shift(places) => (Step::with("shift", places), 5, "with its letters shifted"),
            Self::Rot47 => (Step::new("rot47"), 2, "under ROT47"),
            Self::Atbash => (Step::new("atbash"), 2, "under Atbash"),
            Self::Reverse => (Step::new("reverse"), 1, "backwards"),
            Self::Swap(size) => (Step::with("swap", size), 2, "with its bytes swapped"),
            Self::Unspace => (Step::new("unspace"), 1, "with its letters set apart"),
            Self::Nibbles => (Step::new("nibbles"), 2, "with the halves of each byte swapped"),
        };
        let next = origin.derived(step, 1, how);
        Origin { cost: next.cost + key_bits as f64, ..next }
    }

    pub fn replay(step: &Step, bytes: &[u8]) -> Option<Result<Vec<u8>, Error>> {
        let argument = step.argument();
        let cipher = match step.name {
            "xor" => HEXLOWER_PERMISSIVE.decode(argument.as_bytes()).ok().filter(|key| !key.is_empty()).map(Self::Xor),
            "add" => argument.parse().ok().map(Self::Add),
            "shift" => argument.parse().ok().map(Self::Shift),
            "swap" => argument.parse().ok().filter(|&size| size > 0).map(Self::Swap),
            "rot13" => Some(Self::Shift(13)),
            "rot47" => Some(Self::Rot47),
            "atbash" => Some(Self::Atbash),
            "reverse" => Some(Self::Reverse),
            "unspace" => Some(Self::Unspace),
            "nibbles" => Some(Self::Nibbles),
            _ => return None,
        };
        let wanted = if step.name == "xor" { "needs a key in hex, as in xor:a7" } else { "needs a small whole number" };
        Some(cipher.map(|cipher| cipher.apply(bytes)).ok_or_else(|| step.refuse(wanted)))
    }
}

#[cfg(test)]
mod tests {
    use super::Cipher::*;

    #[test]
    fn each_gives_what_its_name_says() {
        let cases: [(_, &[u8]); 9] = [
            (Xor(vec![1, 32]), b"@Z \x1b0"),
            (Add(255), b"@y :0"),
            (Shift(13), b"Nm!;1"),
            (Rot47, b"pKPj`"),
            (Atbash, b"Za!;1"),
            (Reverse, b"1;!zA"),
            (Swap(2), b"zA;!1"),
            (Unspace, b"A!1"),
            (Nibbles, b"\x14\xa7\x12\xb3\x13"),
        ];
        for (cipher, expected) in cases {
            assert_eq!(cipher.apply(b"Az!;1"), expected, "{cipher:?}");
        }
    }
}
