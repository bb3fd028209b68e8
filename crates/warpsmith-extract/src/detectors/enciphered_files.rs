//! Tries the short chains of codes and ciphers on bytes of no known kind.

use warpsmith_formats::{Parsed, Role};
use warpsmith_text::transform::Transform;

use super::Detector;
use super::chains::{self, Aim, BRIEF, Solved};
use crate::Error;
use crate::judge::Case;
use crate::search::{Claim, Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "enciphered-files",
    "Restores a file of unknown type, or a trailer, that is a known file, a text or a code under XOR with a key of up to \
     16 bytes, with a number added to each byte, backwards, or with its bytes or their halves swapped. The key may also stand in a short header before it. \
     Reads the password that macOS keeps for logging in, in `kcpassword`.",
    |node| matches!(node.kind, Kind::Data | Kind::Region(Role::Unknown | Role::Vendor)),
    run,
);

/// It lies under a fixed key, and ends with a zero. Padding fills the last block of twelve bytes.
fn mac_password(file: &Node) -> Option<Node> {
    const KEY: [u8; 11] = [0x7D, 0x89, 0x52, 0x23, 0xD2, 0xBC, 0xDD, 0xEA, 0xA3, 0xB9, 0x1F];
    let (stored, cipher) = (Some(file.bytes()).filter(|own| own.len() <= 256)?, Transform::Xor(KEY.into()));
    let plain = cipher.apply(stored);
    let length = plain.iter().take_while(|byte| matches!(byte, b' '..=b'~')).count();
    let is_ended =
        plain.get(length).map_or(length >= 24, |&next| next == 0 && length >= 6 && plain.len() - length <= 12);
    is_ended.then(|| file.stretch(0..length).transformed(&cipher).ok())?
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if let Some(password) = mac_password(node) {
        out.report(password, Claim::text(Claim::SURE));
        return Ok(());
    }
    if chains::solve(node, BRIEF, Aim::Anything, out)? == Solved::Yes {
        return Ok(());
    }
    let bytes = node.bytes();
    for (start, cipher) in warpsmith_text::chains::with_key_in_header(bytes).take(64) {
        let head = cipher.apply(&bytes[start..bytes.len().min(start + (1 << 16))]);
        // The key was not chosen, but only its place and its length.
        let is_file = |(_, parsed): &(_, Parsed)| Case::Deciphered.holds(parsed.evidence - 16.0, &node.origin);
        let is_whole = |(_, parsed): &(_, Parsed)| parsed.damage.is_none() || start + head.len() < bytes.len();
        if let Some((_, parsed)) = warpsmith_formats::identify(&head).filter(is_file).filter(is_whole) {
            let file = node.stretch(start..bytes.len()).transformed(&cipher)?;
            let claim = Claim::of(&file, parsed.evidence);
            out.report(file, claim);
            break;
        }
    }
    Ok(())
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
        let loader = [&b"MARK\x01\xBC_M-\x01\0\0"[..], &Xor(b"\x01\xBC_M".into()).apply(&small_png(2))].concat();
        assert_finds(&loader, small_png(2), "xor");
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

    #[test]
    fn the_password_of_a_mac_is_read() {
        // `hunter2` and a zero under the key, and padding.
        assert_finds(b"\x15\xFC\x3C\x57\xB7\xCE\xEF\xEA\x41\x9C\x07\xE3", "hunter2", "xor");
    }
}
