//! Undoes a simple cipher over a whole file, by what it does to a known magic, a flag's name, or writing.

use warpsmith_formats::{Role, Tape};
use warpsmith_text::charsets;
use warpsmith_text::language::{self, legibility};
use warpsmith_sweep::search::Content;

use super::{Detector, enciphered_flags};
use crate::Error;
use crate::cipher::Cipher;
use crate::pipeline::{Artifact, Claim, Context, Kind};

pub(super) static DETECTOR: Detector = Detector::new(
    "enciphered-files",
    "Restores a file of unknown type, or a trailer, that is a known file or text under XOR with a key of up to 16 bytes, \
     with a number added to each byte, backwards, or with its bytes or their halves swapped.",
    |artifact| {
        matches!(artifact.kind, Kind::Data | Kind::Region(Role::Unknown | Role::Vendor))
            || artifact.is_text() && artifact.origin.is_deliberate && artifact.len() <= LONGEST_TEXT
    },
    run,
);

/// How files begin, as far as most of them agree. A key may be as long as that.
const OPENINGS: [&[u8]; 15] = [
    b"\x89PNG\r\n\x1a\n\0\0\0\x0DIHDR",
    b"\xFF\xD8\xFF\xE0\0\x10JFIF\0\x01",
    b"\xFF\xD8\xFF\xE1",
    b"\xFF\xD8\xFF\xDB\0",
    b"GIF89a",
    b"%PDF-1.",
    b"PK\x03\x04\x14\0\0\0\x08\0",
    b"PK\x03\x04\x0A\0\0\0\0\0",
    b"PK\x03\x04\x14\0",
    b"\x1F\x8B\x08",
    b"7z\xBC\xAF\x27\x1C\0\x04",
    b"Rar!\x1A\x07\x01\0",
    b"\x7FELF\x02\x01\x01\0\0\0\0\0\0\0\0\0",
    b"RIFF",
    b"BM",
];

const HEAD: usize = 512;
/// Text under a key of several bytes is looked for in no more than this.
const LONGEST_TEXT: usize = 4096;
/// What a result must show beyond what its key cost.
const MARGIN: f64 = 32.0;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let head = &artifact[..artifact.len().min(HEAD)];
    // At least `length` of the first bytes that a cipher gives, if there are that many.
    let start = |cipher: &Cipher, length: usize| {
        let length = artifact.len().min(length.next_multiple_of(8));
        cipher.apply(if *cipher == Cipher::Reverse {
            &artifact[artifact.len() - length..]
        } else {
            &artifact[..length]
        })
    };
    let reorderings = [Cipher::Reverse, Cipher::Swap(2), Cipher::Swap(4), Cipher::Swap(8), Cipher::Nibbles];
    let by_openings = OPENINGS.iter().flat_map(|opening| {
        let keys = (1..=opening.len()).filter_map(|length| key_for(artifact, opening, 0, length));
        keys.chain([Cipher::Add(opening[0].wrapping_sub(artifact[0]))])
    });
    for cipher in reorderings.clone().into_iter().chain(by_openings).filter(|cipher| start(cipher, HEAD) != head) {
        let mut tape = Tape::lazy(artifact.len(), |bytes, end| *bytes = start(&cipher, end));
        let origin = cipher.after(&artifact.origin);
        let identified = warpsmith_formats::identify_on(&mut tape);
        if let Some((format, parsed)) = identified.filter(|(_, parsed)| parsed.evidence >= MARGIN + origin.cost) {
            let claim = Claim::new(Content::File { format, damage: parsed.damage }, parsed.evidence - origin.cost);
            context.report(cipher.apply(artifact), &origin, claim);
            return Ok(());
        }
    }

    // Bytes that read as writing already are not enciphered.
    if charsets::Charset::Utf8.text(head).is_some_and(|text| language::bits_a_character(&text) < 5.5) {
        return Ok(());
    }
    let mut ciphers: Vec<_> =
        (1..=u8::MAX).flat_map(|key| [Cipher::Xor(vec![key]), Cipher::Add(key)]).chain(reorderings).collect();
    for crib in enciphered_flags::cribs(context).iter().filter(|_| artifact.len() <= LONGEST_TEXT) {
        let places = (0..artifact.len()).flat_map(|at| (2..=crib.len()).map(move |length| (at, length)));
        // A key as long as the crib fits anywhere, so it is only tried at the start.
        let places = places.filter(|&(at, length)| at < 8 || length + 1 < crib.len());
        ciphers.extend(places.filter_map(|(at, length)| key_for(artifact, crib, at, length)));
    }
    let before = legibility(head);
    let weigh = |cipher: Cipher| {
        let plain = start(&cipher, HEAD);
        let text =
            Some(charsets::leading_text(&plain)).filter(|text| text.len() + 1 >= plain.len() && text.is_ascii())?;
        let origin = cipher.after(&artifact.origin);
        // One text in base64 or hex reads as well as another, so only what holds a flag or is writing counts.
        let is_meant = language::is_writing(text)
            || context.wanted().flags_in(&plain).into_iter().any(|flag| {
                flag.kind == warpsmith_text::flag::Kind::Known && enciphered_flags::is_flag_like(&plain[flag.range])
            })
            || warpsmith_text::codes::find(&plain).iter().any(|found| found.evidence >= MARGIN);
        let evidence = legibility(text.as_bytes()) - before - origin.cost;
        let cost = language::bits_a_character(text) * text.len() as f64 + origin.cost;
        (is_meant && evidence >= MARGIN).then_some((cost, evidence, cipher, origin))
    };
    let best = ciphers.into_iter().filter_map(weigh).min_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((_, evidence, cipher, origin)) = best {
        context.report(cipher.apply(artifact), &origin, Claim::text(evidence));
    }
    Ok(())
}

/// The key of `length` bytes that turns the bytes at `at` into `plain`, if one does.
fn key_for(bytes: &[u8], plain: &[u8], at: usize, length: usize) -> Option<Cipher> {
    let stored = bytes.get(at..at + plain.len())?;
    let stream = |index: usize| stored[index] ^ plain[index];
    (length..plain.len()).all(|index| stream(index) == stream(index - length)).then_some(())?;
    let mut key: Vec<u8> = (0..length).map(stream).collect();
    key.rotate_right(at % length);
    key.iter().any(|&byte| byte != 0).then_some(Cipher::Xor(key))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{noise, sentence, small_png, zip};

    use crate::cipher::Cipher::*;
    use crate::detectors::testing::{assert_finds, assert_quiet};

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
