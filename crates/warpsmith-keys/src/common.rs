//! The passwords that people choose most often, and how they vary them.

use std::sync::{Arc, LazyLock};

use crate::{Rules, Source};

/// The commonest first. `NOTICE` has their source and licence.
const RANKED: &str = include_str!("common.txt");

/// What the authors of puzzles choose.
const OF_PUZZLES: &str =
    "password Password secret flag stego steghide steg steganography hidden ctf key hide pass admin root";

/// So many are varied.
const FIRST: usize = 1000;

/// The first thousand, and then those as people vary them.
pub fn commonest_passwords() -> &'static Arc<[Vec<u8>]> {
    static ALL: LazyLock<Arc<[Vec<u8>]>> = LazyLock::new(|| {
        let words = Vec::from_iter(OF_PUZZLES.split(' ').chain(RANKED.lines().take(FIRST)));
        let lettered = Vec::from_iter(words.iter().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase())));
        let first = |count: usize| lettered.iter().take(count).map(|word| word.as_bytes());
        let both = ["1", "123", "!"]
            .into_iter()
            .flat_map(|end| first(40).map(move |word| [&capital(word), end.as_bytes()].concat()));
        let ends = [("1", FIRST), ("123", 500), ("!", 100), ("12", 100), ("2", 100), ("1234", 50)];
        let ended =
            ends.into_iter().flat_map(|(end, count)| first(count).map(move |word| [word, end.as_bytes()].concat()));
        let capitals = first(500).map(capital).chain(first(100).map(<[u8]>::to_ascii_uppercase));
        words.iter().map(|word| word.as_bytes().to_vec()).chain(both).chain(ended).chain(capitals).collect()
    });
    &ALL
}

/// All of them, the commonest first.
pub fn common_passwords() -> Source {
    Source::Lines(RANKED.as_bytes())
}

/// The next few thousand with a capital, as names are written.
pub fn capitalised_passwords() -> Source {
    static ALL: LazyLock<Arc<[Vec<u8>]>> = LazyLock::new(|| {
        let words = RANKED.lines().take(6 * FIRST).filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        words.skip(500).map(|word| capital(word.as_bytes())).collect()
    });
    Source::Words(ALL.clone())
}

/// 65,536 English words, in no order of frequency.
pub fn english_words() -> Source {
    static ALL: LazyLock<Vec<u8>> = LazyLock::new(|| {
        // The list is offered only as the passphrase that spells each number.
        let numbers = Vec::from_iter((0..=u16::MAX).flat_map(u16::to_be_bytes));
        let words = niceware::bytes_to_passphrase(&numbers).expect("each number has two bytes");
        (words.join("\n") + "\n").into_bytes()
    });
    Source::Lines(&ALL)
}

fn capital(word: &[u8]) -> Vec<u8> {
    [&word[..1].to_ascii_uppercase(), &word[1..]].concat()
}

/// Other case, leetspeak, and a digit, a sign, a number or a year at the end.
pub fn usual_rules() -> &'static Rules {
    static ALL: LazyLock<Rules> = LazyLock::new(|| {
        let alone =
            ["c", "u", "l", "r", "d", "so0", "sa@", "se3", "si1", "sa4se3si1so0", "sa4se3si1so0ss5st7", "csa@so0"];
        let ends =
            ["!", "123", "12", "1234", "1!", "123!", "01", "11", "13", "22", "69", "99", "007", ".", "*", "?", "@"];
        let ends = (0..10).map(|digit| digit.to_string()).chain(ends.map(str::to_owned));
        let ends = ends.chain((2015..=2027).map(|year| year.to_string()));
        let added = ends.map(|end| end.chars().flat_map(|sign| ['$', sign]).collect::<String>());
        let rules =
            alone.map(str::to_owned).into_iter().chain(added.flat_map(|rule| [rule.clone(), format!("c{rule}")]));
        Rules::parse(Vec::from_iter(rules).join("\n").as_bytes()).expect("they are rules")
    });
    &ALL
}

#[cfg(test)]
mod tests {
    #[test]
    fn there_are_thirty_thousand_and_the_commonest_come_first() {
        let place = |word: &str| super::commonest_passwords().iter().position(|own| own == word.as_bytes()).unwrap();
        assert!(super::RANKED.lines().count() >= 30_000);
        assert!(place("123456") < 20 && place("Password1") < 1200 && place("Dragon") < 5000);
        assert!(super::usual_rules().apply(b"harbour").any(|word| word == b"Harbour2024"));
    }
}
