//! Tries the rewritings of text that need no key.

use warpsmith_formats::Role;
use warpsmith_text::language::{self, legibility};

use super::Detector;
use crate::Error;
use crate::cipher::Cipher;
use crate::pipeline::{Artifact, Claim, Context, Kind};

pub(super) static DETECTOR: Detector = Detector::new(
    "rewrites",
    "Reads a comment, a text file or a hidden text backwards, with spaced letters joined, and under ROT13, ROT47, Atbash and every shift. Reports \
     what turns into writing, and decodes what turns into base64 or the like.",
    |artifact| artifact.is_text() && artifact.origin.is_deliberate && (8..=LONGEST).contains(&artifact.len()),
    run,
);

const LONGEST: usize = 1 << 20;
const HEAD: usize = 512;
/// Text that costs fewer bits a character than this is as it was written.
const PLAIN_ENGLISH: f64 = 4.2;
/// How many bits better the text must read, beyond what the choice cost.
const LEAST_GAIN: f64 = 20.0;

fn run(text: &Artifact, context: &mut Context) -> Result<(), Error> {
    let head = &text[..text.len().min(HEAD)];
    if text
        .trim_ascii_end()
        .iter()
        .skip(1)
        .step_by(2)
        .all(|&between| between == text[1] && !between.is_ascii_alphanumeric())
    {
        context.examine(Artifact::new(
            Cipher::Unspace.apply(text),
            Kind::Region(Role::Text),
            Cipher::Unspace.after(&text.origin),
        ));
    }
    if !text.is_ascii()
        || language::bits_a_character(&String::from_utf8_lossy(head)) < PLAIN_ENGLISH
            && head.contains(&b' ')
            && head.iter().any(u8::is_ascii_alphabetic)
    {
        return Ok(());
    }
    let usual = [Cipher::Shift(13), Cipher::Reverse, Cipher::Rot47, Cipher::Atbash];
    let shifts = (1..26).filter(|&places| places != 13).map(Cipher::Shift);
    let before = legibility(head);
    let weigh = |cipher: Cipher| {
        let (plain, origin) = (cipher.apply(head), cipher.after(&text.origin));
        let [old, new] = [head, &plain].map(String::from_utf8_lossy);
        let reads_better = language::bits_a_character(&new) < language::bits_a_character(&old);
        let is_meant = reads_better && language::is_writing(&new) || !context.wanted().flags_in(&plain).is_empty();
        is_meant.then(|| (legibility(&plain) - before - origin.cost, cipher, origin))
    };
    let best = usual.clone().into_iter().chain(shifts).filter_map(weigh).max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((gain, cipher, origin)) = best.filter(|(gain, ..)| *gain >= LEAST_GAIN) {
        context.report(cipher.apply(text), &origin, Claim::text(gain));
        return Ok(());
    }
    // Source code and tables are most of what is neither writing nor encoded, and have many spaces.
    let longest_word = text.split(u8::is_ascii_whitespace).map(<[u8]>::len).max().unwrap_or(0);
    for cipher in usual.into_iter().filter(|_| text.len() <= 4096 || longest_word >= 60) {
        context.examine(Artifact::new(cipher.apply(text), Kind::Guess, cipher.after(&text.origin)));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;
    use warpsmith_tests::payloads::sentence;

    use crate::cipher::Cipher::*;
    use crate::detectors::testing::{assert_finds, assert_quiet};

    #[test]
    fn writing_comes_back() {
        for (cipher, step) in
            [(Shift(13), "rot13"), (Shift(7), "shift"), (Rot47, "rot47"), (Atbash, "atbash"), (Reverse, "reverse")]
        {
            assert_finds(&cipher.apply(&sentence(80, 1)), sentence(80, 1), step);
        }
    }

    #[test]
    fn so_does_base64() {
        for (cipher, steps) in [(Shift(13), "rot13 base64"), (Reverse, "reverse base64"), (Rot47, "rot47 base64")] {
            assert_finds(
                &cipher.apply(BASE64.encode(b"flag{rewritten_base64}").as_bytes()),
                "flag{rewritten_base64}",
                steps,
            );
        }
    }

    #[test]
    fn spaced_letters_are_joined() {
        assert_finds(b"f l a g { r o o m _ t o _ b r e a t h e }\r\n", "flag{room_to_breathe}", "unspace");
    }

    #[test]
    fn a_list_that_repeats_itself_is_not_read_backwards() {
        let endings = ["ion", "ions", "", "s", "ed", "ing", "ive", "ively"];
        let words =
            ["react", "subtract", "interact"].map(|stem| endings.map(|ending| format!("{stem}{ending}\n")).concat());
        assert_quiet(words.concat().as_bytes());
    }
}
