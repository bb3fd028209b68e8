//! What speaks for a reading besides its pixels: flags are mostly English words, with digits for some of their letters.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

/// Shorter runs are words by chance, and longer ones are tokens or several words.
const LENGTHS: Range<usize> = 3..15;

/// Where the words of a text may stand.
pub(crate) fn places(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let is_letter = |own: &u8| own.is_ascii_alphanumeric() || b"@$".contains(own);
    let runs = text.chunk_by(move |a, b| is_letter(a) == is_letter(b));
    let places = runs.scan(0, |end, run| Some(std::mem::replace(end, *end + run.len())..*end));
    places.filter(move |own| is_letter(&text[own.start]) && LENGTHS.contains(&own.len()))
}

/// How much likelier a run of letters is for being a word, as a natural logarithm. It is far less than the odds of a word
/// against letters of chance, since the networks have learnt some spelling and people misspell their flags on purpose.
pub(crate) fn worth(run: &[u8]) -> f32 {
    let plain = |one: u8| {
        let letter = |own: &u8| match own.to_ascii_lowercase() {
            b'1' => one,
            b'@' => b'a',
            b'$' => b's',
            digit @ b'0'..=b'9' => b"oizeasgtbg"[usize::from(digit - b'0')],
            letter => letter,
        };
        String::from_iter(run.iter().map(letter).map(char::from))
    };
    // A number or a digest spells nothing.
    let is_spelt = run.iter().any(|own| own.is_ascii_alphabetic() && !own.is_ascii_hexdigit());
    if is_spelt && [b'i', b'l'].into_iter().any(|one| is_word(&plain(one))) {
        (0.7 * (run.len() as f32 - 2.0)).min(4.0)
    } else {
        0.0
    }
}

fn is_word(word: &str) -> bool {
    static COMMONEST: LazyLock<HashSet<String>> =
        LazyLock::new(|| top_english_words::get_words().into_iter().collect());
    let is_listed = |word: &str| COMMONEST.contains(word) || niceware::passphrase_to_bytes(&[word]).is_ok();
    is_listed(word) || word.strip_suffix('s').is_some_and(is_listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_counts_however_it_is_spelt_and_a_digest_does_not() {
        let text = b"ctf{t3chn0l0gy_1s_H@rb0urs_qzxj_deface}";
        let words = places(text).map(|own| &text[own]).filter(|own| worth(own) > 0.0);
        assert_eq!(Vec::from_iter(words), [&b"t3chn0l0gy"[..], b"H@rb0urs"]);
    }
}
