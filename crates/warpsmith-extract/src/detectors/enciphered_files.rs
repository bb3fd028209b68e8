//! Tries the short chains of codes and ciphers on bytes of no known kind.

use warpsmith_formats::Role;

use super::Detector;
use super::chains::{self, Aim, BRIEF};
use crate::Error;
use crate::search::{Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "enciphered-files",
    "Restores a file of unknown type, or a trailer, that is a known file, a text or a code under XOR with a key of up to \
     16 bytes, with a number added to each byte, backwards, or with its bytes or their halves swapped.",
    |node| matches!(node.kind, Kind::Data | Kind::Region(Role::Unknown | Role::Vendor)),
    run,
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    chains::solve(node, BRIEF, Aim::Anything, out).map(drop)
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, sentence, small_png, zip};

    use crate::detectors::testing::{assert_finds, assert_quiet};
    use warpsmith_text::transform::Transform::*;

    #[test]
    fn a_file_is_restored() {
        let cases = [
            (Xor(b"a key of 13 b".into()), "xor"),
            (Add(77), "add"),
            (Swap(4), "swap"),
            (Nibbles, "nibbles"),
            (Reverse, "reverse"),
        ];
        for (cipher, step) in cases {
            assert_finds(&cipher.apply(&small_png(1)), small_png(1), step);
        }
        let archive = zip("notes.txt", &sentence(99, 1));
        assert_finds(&Xor(b"tide".into()).apply(&archive), &archive, "xor");
    }

    #[test]
    fn text_is_restored_with_one_byte_or_by_a_flags_name() {
        assert_finds(&Xor(vec![0x9C]).apply(&sentence(60, 2)), sentence(60, 2), "xor");
        for (text, key) in [
            ("flag{a_short_key_repeats_itself}", &b"\x13k3y!"[..]),
            ("The answer is flag{in_the_middle}.", b"\x81\x02\x7f"),
        ] {
            assert_finds(&Xor(key.into()).apply(text.as_bytes()), text, "xor");
        }
    }

    #[test]
    fn noise_is_not() {
        (0..40).for_each(|seed| assert_quiet(&[&[0x80, 1][..], &noise(10 + 7 * seed as usize, seed)].concat()));
    }
}
