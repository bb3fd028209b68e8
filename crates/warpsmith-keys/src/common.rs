//! The passwords that people choose most often.

use std::collections::HashSet;
use std::sync::LazyLock;

/// Roughly the commonest first. A test checks each against the list of the `passwords` crate, which can say whether a
/// password is common but cannot list them.
const LEAKED: &str = include_str!("common.txt");

/// What the authors of puzzles choose.
const OF_PUZZLES: &str =
    "password Password secret flag stego steghide steg steganography hidden ctf key hide pass admin root";

/// Each word, and then each word as people vary it.
pub fn common_passwords() -> &'static [Vec<u8>] {
    static ALL: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
        let words = || OF_PUZZLES.split(' ').chain(LEAKED.split_whitespace());
        let lettered = || words().filter(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let varied = [("1", usize::MAX), ("123", 500), ("!", 100), ("12", 100), ("2", 100), ("1234", 50)];
        let varied =
            varied.into_iter().flat_map(|(end, count)| lettered().take(count).map(move |word| format!("{word}{end}")));
        let capitals = lettered().take(500).map(capital).chain(lettered().take(100).map(str::to_uppercase));
        let both =
            ["1", "123", "!"].into_iter().flat_map(|end| lettered().take(40).map(move |word| capital(word) + end));
        let mut seen = HashSet::new();
        let all = words().map(str::to_owned).chain(both).chain(varied).chain(capitals);
        all.filter(|word| seen.insert(word.clone())).map(String::into_bytes).collect()
    });
    &ALL
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    #[test]
    fn each_is_common_and_there_are_a_few_thousand() {
        let words: Vec<_> = super::LEAKED.split_whitespace().collect();
        let rare: Vec<_> = words.par_iter().filter(|word| !passwords::analyzer::is_common_password(word)).collect();
        assert!(rare.is_empty(), "{rare:?}");
        assert!((3000..5000).contains(&super::common_passwords().len()));
    }
}
