//! The passwords that are tried unasked: what the file itself says, common ones, and PINs.

use std::collections::HashSet;

use warpsmith_keys::{Mask, Source, common_passwords};

/// Texts that may hold a password. They are only cut into words once there is a lock to try them on.
#[derive(Default)]
pub(crate) struct Guesses {
    /// What somebody put there, and the rest.
    texts: [Vec<String>; 2],
    /// How many of each the locks so far have been tried with.
    tried: [usize; 2],
}

/// Of each kind, in one round.
const MOST_WORDS: usize = 2000;

impl Guesses {
    pub fn add(&mut self, text: &[u8], is_deliberate: bool) {
        const LONGEST: usize = 16 << 10;
        const MOST_TEXTS: usize = 4096;
        let texts = &mut self.texts[usize::from(!is_deliberate)];
        if texts.len() < MOST_TEXTS {
            let longest = if texts.len() < 256 { LONGEST } else { 256 };
            texts.push(String::from_utf8_lossy(&text[..text.len().min(longest)]).into_owned());
        }
    }

    /// Everything, for a lock that is new. PINs are as long as `digits`.
    pub(super) fn all(&self, digits: u32) -> Vec<Source> {
        /// These are likelier than a word from a camera's settings.
        const COMMONEST: usize = 150;
        let [near, far] = self.words([0, 0]);
        let (commonest, common) = common_passwords().split_at(COMMONEST);
        let words = [&[Vec::new()], &near[..], commonest, &far, common].concat();
        let pins = [4, 3, 2, 1, 6, 5].into_iter().filter(|&count| count <= digits);
        [Source::Words(words)].into_iter().chain(pins.map(|count| Source::Mask(Mask::digits(count)))).collect()
    }

    /// What has turned up since the last call.
    pub(super) fn take_new(&mut self, is_wanted: bool) -> Vec<Source> {
        let words = if is_wanted { self.words(self.tried).concat() } else { Vec::new() };
        self.tried = self.texts.each_ref().map(Vec::len);
        vec![Source::Words(words)]
    }

    /// Whole texts and lines come before their words, and later texts first, since they lie nearest to the newest lock.
    fn words(&self, from: [usize; 2]) -> [Vec<Vec<u8>>; 2] {
        let mut seen = HashSet::new();
        [0, 1].map(|kind| {
            let texts = || self.texts[kind][from[kind]..].iter().rev();
            let pieces = texts()
                .take(64)
                .flat_map(|text| singled_out(text))
                .chain(texts().flat_map(|text| singled_out(text).chain(words(text))));
            let pieces = pieces.filter(|piece| (1..=100).contains(&piece.len()));
            let cased = pieces.flat_map(|piece| [piece.to_owned(), piece.to_lowercase()]);
            cased.filter(|word| seen.insert(word.clone())).take(MOST_WORDS).map(String::into_bytes).collect()
        })
    }
}

/// A short text as a whole and without an extension, what follows a colon or "is", and what stands in quotes or braces.
fn singled_out(text: &str) -> impl Iterator<Item = &str> {
    let whole = text.trim_matches(|character: char| character.is_whitespace() || character == '\0');
    let stems = [whole.rsplit_once('.'), whole.split_once('.')].into_iter().flatten().map(|(stem, _)| stem);
    let stated = whole.lines().take(50).flat_map(|line| {
        let after = [":", "=", " is "].into_iter().filter_map(|sign| Some(line.rsplit_once(sign)?.1.trim()));
        let quoted =
            [&['"'][..], &['\''], &['{', '}']].into_iter().flat_map(|signs| line.split(signs).skip(1).step_by(2));
        after.flat_map(|after| [after, after.trim_end_matches('.')]).chain(quoted)
    });
    [whole].into_iter().chain(stems).chain(stated)
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.lines().flat_map(|line| {
        let spaced = line
            .split(|character: char| character.is_whitespace() || character.is_control() || character == '\u{FFFD}');
        let bare =
            spaced.flat_map(|word| [word, word.trim_matches(|character: char| character.is_ascii_punctuation())]);
        [line.trim()].into_iter().chain(bare).chain(line.split(|character: char| !character.is_alphanumeric()))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_password_is_picked_out_however_it_is_stated() {
        let texts = [
            "pw: t0p s3cret!",
            "The key is t0p s3cret!.",
            "say \"t0p s3cret!\" at the door",
            "t0p s3cret!.tar.gz",
            "a\r\nt0p s3cret!\r\nb",
        ];
        for text in texts {
            let mut guesses = super::Guesses::default();
            guesses.add(text.as_bytes(), true);
            assert!(guesses.words([0, 0])[0].contains(&b"t0p s3cret!".to_vec()), "{text}");
        }
    }
}
