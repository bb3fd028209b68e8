//! Tries the short chains of codes and ciphers on a text.

use super::Detector;
use super::chains::{self, Aim, BRIEF, Solved};
use crate::Error;
use crate::search::{Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "rewrites",
    "Reads a comment, a text file or a hidden text backwards, under ROT13 and other shifts, ROT47, Atbash, XOR, \
     Vigenère and affine ciphers, rail fences and columns, and through a few codes. Does the same for each long word of \
     a short text.",
    |node| node.is_written() && node.bytes().len() >= 8,
    run,
);

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    const LONGEST_WORDED: usize = 1 << 16;
    const MOST_WORDS: usize = 6;
    let is_hidden = node.origin.parent.is_some() && node.origin.part.is_none();
    let (whole, text) = (chains::trimmed(node), node.bytes());
    if chains::solve(&whole, BRIEF, Aim::Anything, out)? == Solved::Yes || text.len() > LONGEST_WORDED && !is_hidden {
        return Ok(());
    }
    // A word that is too long for any language, and is not a name made of words.
    let is_opaque = |word: &&[u8]| {
        (20..whole.bytes().len()).contains(&word.len())
            && (word.ends_with(b"}")
                || str::from_utf8(word).is_ok_and(|own| warpsmith_text::language::bits_a_character(own) > 5.6))
    };
    let bare = text
        .split(u8::is_ascii_whitespace)
        .map(|word| word.strip_prefix(b"\"").and_then(|own| own.strip_suffix(b"\"")).unwrap_or(word));
    // Marks around a long run of base64 are no part of it.
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
    let runs = text.split(|byte| !is_base64(byte)).filter(|run| (200..whole.bytes().len()).contains(&run.len()));
    let mut words: Vec<_> = bare.filter(is_opaque).chain(runs).take(2 * MOST_WORDS + 1).collect();
    words.sort_by_key(|word| (word.as_ptr(), word.len()));
    words.dedup();
    for word in words.iter().filter(|_| words.len() <= MOST_WORDS) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        let aim = if is_hidden { Aim::Anything } else { Aim::Flag };
        let work = if out.scene.extractor.is_deep() { 100 * BRIEF } else { BRIEF };
        let word = node.stretch(start..start + word.len()).among_choices(words.len());
        if chains::solve(&word, work, aim, out)? == Solved::CutShort && is_hidden {
            out.examine(word.taken_for(Kind::Puzzle(0)));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use data_encoding::BASE64;
    use warpsmith_tests::payloads::sentence;

    use crate::detectors::testing::{assert_finds, assert_quiet};
    use warpsmith_text::transform::Transform::*;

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
    fn so_does_one_word_of_a_note() {
        let word = String::from_utf8(Reverse.apply(BASE64.encode(b"flag{one_word_of_a_note}").as_bytes())).unwrap();
        assert_finds(
            format!("Here it is: {word}\nBurn this.\n").as_bytes(),
            "flag{one_word_of_a_note}",
            "reverse base64",
        );
    }

    #[test]
    fn a_list_that_repeats_itself_is_not_read_backwards() {
        let endings = ["ion", "ions", "", "s", "ed", "ing", "ive", "ively"];
        let words =
            ["react", "subtract", "interact"].map(|stem| endings.map(|ending| format!("{stem}{ending}\n")).concat());
        assert_quiet(words.concat().as_bytes());
    }
}
