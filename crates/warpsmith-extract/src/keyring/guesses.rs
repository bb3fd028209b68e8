//! The passwords that are tried unasked: what the file itself says, common ones, and PINs.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use warpsmith_keys::{
    Mask, Rules, Source, capitalised_passwords, common_passwords, commonest_passwords, english_words, usual_rules,
};
use warpsmith_text::codes;
use warpsmith_text::transform::Transform;

use super::Odds;

/// Texts that may hold a password. They are only cut into words once there is a lock to try them on.
#[derive(Default)]
pub(crate) struct Guesses {
    /// What somebody put there, and the rest.
    texts: [Vec<String>; 2],
    /// How many of each the locks so far have been tried with.
    tried: [usize; 2],
}

/// Of each kind, in one round.
const MOST_WORDS: usize = 6000;

impl Guesses {
    pub fn add(&mut self, mut text: String, is_deliberate: bool) {
        const MOST_TEXTS: usize = 4096;
        let texts = &mut self.texts[usize::from(!is_deliberate)];
        if texts.len() >= 256 {
            text = text[..text.floor_char_boundary(256)].to_owned();
        }
        texts.extend((texts.len() < MOST_TEXTS && !text.is_empty()).then_some(text));
    }

    /// Everything, for a lock that is new, with the likeliest first. `rules` are the user's.
    pub(super) fn all(&self, odds: Odds, is_deep: bool, rules: Option<&Rules>, list: Option<&Path>) -> Vec<Source> {
        /// These are likelier than a word from a camera's settings.
        const COMMONEST: usize = 150;
        let [near, far] = self.words([0, 0]);
        let (commonest, common) = commonest_passwords().split_at(COMMONEST);
        let own: Arc<[_]> = [&[Vec::new()], &near[..], commonest, &far, common].concat().into();
        let ruled = |words: Source, rules: &Rules| Source::Ruled(words.into(), rules.clone());
        let pins = |digits: &[u32]| Vec::from_iter(digits.iter().map(|&count| Source::Mask(Mask::digits(count))));
        let mut sources = vec![Source::Words(own.clone()), common_passwords()];
        sources.extend(pins(&[4, 3, 2, 1]));
        sources.extend(
            rules
                .iter()
                .flat_map(|rules| [Source::Words(own.clone()), common_passwords()].map(|words| ruled(words, rules))),
        );
        sources.push(capitalised_passwords());
        if odds > Odds::Blind || is_deep {
            sources.push(english_words());
            sources.push(ruled(Source::Words(near.into()), usual_rules()));
            sources.extend(pins(&[6, 5]));
        }
        if odds == Odds::Signed || is_deep {
            let lists = [common_passwords(), Source::Words(far.into()), english_words()];
            sources.extend(lists.map(|words| ruled(words, usual_rules())));
        }
        if is_deep {
            sources.extend(list.map(|path| Source::List(path.into())));
            sources.extend(pins(&[8, 7]));
        }
        sources
    }

    /// What has turned up since the last call.
    pub(super) fn take_new(&mut self, is_wanted: bool) -> Vec<Source> {
        let words = if is_wanted { self.words(self.tried).concat() } else { Vec::new() };
        self.tried = self.texts.each_ref().map(Vec::len);
        vec![Source::Words(words.into())]
    }

    /// Whole texts and lines come before their words, and later texts first, since they lie nearest to the newest lock.
    fn words(&self, from: [usize; 2]) -> [Vec<Vec<u8>>; 2] {
        let mut seen = HashSet::new();
        [0, 1].map(|kind| {
            let texts = || self.texts[kind][from[kind]..].iter().rev();
            let nearest = || texts().take(64).flat_map(|text| singled_out(text));
            let all = || texts().flat_map(|text| singled_out(text).chain(words(text)));
            let cased = |piece: &str| [piece.to_owned(), piece.to_lowercase()];
            let pieces = (nearest().flat_map(cased))
                .chain(nearest().take(MOST_WORDS / 16).flat_map(decodings))
                .chain(all().flat_map(cased))
                .chain(all().take(MOST_WORDS).flat_map(decodings));
            let pieces = pieces.filter(|piece| (1..=100).contains(&piece.len()));
            pieces.filter(|word| seen.insert(word.clone())).take(MOST_WORDS).map(String::into_bytes).collect()
        })
    }
}

/// The printable texts that a word decodes to, through up to three layers, and the word backwards and under ROT13. A word
/// that is too short to be believed by itself is still worth a try.
fn decodings(word: &str) -> Vec<String> {
    if !(3..=400).contains(&word.len()) {
        return Vec::new();
    }
    let decoded = |word: &String| {
        let texts =
            codes::spelling(word.as_bytes()).filter_map(|code| String::from_utf8((code.decode)(word.as_bytes())).ok());
        let texts = texts.map(|text| text.trim_end_matches(['\r', '\n', '\0']).to_owned());
        Vec::from_iter(texts.filter(|text| text.len() >= 2 && text.bytes().all(|byte| matches!(byte, b' '..=b'~'))))
    };
    let (mut all, mut layer) = (Vec::new(), vec![word.to_owned()]);
    for _ in 0..3 {
        layer = layer.iter().flat_map(decoded).collect();
        all.extend(layer.iter().flat_map(|text| singled_out(text)).map(str::to_owned));
    }
    let rewritten = [Transform::Reverse, Transform::Shift(13)].map(|own| String::from_utf8(own.apply(word.as_bytes())));
    all.extend(rewritten.into_iter().flatten());
    all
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
            "dDBwIHMzY3JldCEK",
            "see 7430702073336372657421 below",
            "!terc3s p0t",
        ];
        for text in texts {
            let mut guesses = super::Guesses::default();
            guesses.add(text.into(), true);
            assert!(guesses.words([0, 0])[0].contains(&b"t0p s3cret!".to_vec()), "{text}");
        }
    }

    #[test]
    fn more_is_guessed_the_more_speaks_for_a_payload() {
        use super::{Guesses, Mask, Odds, Source};
        let reach = |odds| {
            let all = Guesses::default().all(odds, false, None, None);
            let is_english = |own: &Source| matches!(own, Source::Lines(all) if memchr::memmem::find(all, b"\nhomework\n").is_some());
            let has_long_pins =
                all.iter().any(|own| matches!(own, Source::Mask(own) if own.count() == Mask::digits(6).count()));
            let is_ruled = |own: &Source| matches!(own, Source::Ruled(base, _) if is_english(base));
            [all.iter().any(is_english), has_long_pins, all.iter().any(is_ruled)]
        };
        assert_eq!([Odds::Blind, Odds::Fitting, Odds::Signed].map(reach), [[false; 3], [true, true, false], [true; 3]]);
    }
}
