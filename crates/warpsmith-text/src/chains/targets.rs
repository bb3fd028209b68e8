//! What a deciphered text may turn out to be: text in some code, or the start of a file.

use std::sync::LazyLock;

use super::substitution::Alphabet;
use crate::codes::Code;

/// A code, as all of a text is written in it.
pub(super) struct Target {
    pub code: &'static Code,
    pub alphabet: Alphabet,
    /// Whether a text of that alphabet, or its start, is spelt as the code asks.
    pub is_spelt: fn(&[u8]) -> bool,
    /// Under how many substitutions it is looked for. A rare code with a wide alphabet would fit under thousands.
    pub most_substitutions: usize,
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| b" ,\r\n".contains(byte)).filter(|word| !word.is_empty())
}

/// In lines or groups of one length, with padding only at their ends.
fn is_in_blocks(text: &[u8]) -> bool {
    let mut lengths = text.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).map(<[u8]>::len).peekable();
    let first = lengths.peek().copied().unwrap_or(0);
    let is_even = std::iter::from_fn(|| Some((lengths.next()?, lengths.peek().is_none())))
        .all(|(own, is_last)| own == first || is_last && own < first);
    is_even
        && text.first() != Some(&b'=')
        && !text.array_windows().any(|[a, b]| *a == b'=' && b.is_ascii_alphanumeric())
}

fn is_ascii85(text: &[u8]) -> bool {
    let text = text.strip_prefix(b"<~").unwrap_or(text);
    !text.strip_suffix(b"~>").unwrap_or(text).contains(&b'~')
}

/// Bytes as numbers with no zero before them, or all of one width.
fn is_numbers(text: &[u8], most: &[u8; 3]) -> bool {
    let is_byte = |word: &[u8]| word.len() < 3 || word.len() == 3 && word <= &most[..];
    // The start of a text may end within a number.
    let whole = || words(&text[..text.iter().rposition(|byte| !byte.is_ascii_digit()).unwrap_or(0)]);
    whole().nth(4).is_some()
        && words(text).all(is_byte)
        && (whole().all(|word| word.len() == 1 || word[0] != b'0') || whole().all(|word| word.len() == 3))
}

fn is_percent(text: &[u8]) -> bool {
    let mut pieces = text.split(|&byte| byte == b'%').skip(1);
    pieces.clone().nth(1).is_some() && pieces.all(|piece| piece.iter().take(2).all(u8::is_ascii_hexdigit))
}

fn is_quintets(text: &[u8]) -> bool {
    words(text).all(|word| word.len() % 5 == 0)
        || text.len() > 100 && words(text).next().is_some_and(|own| own.len() % 5 == 0)
}

fn is_letter_numbers(text: &[u8]) -> bool {
    let mut numbers = text.split(|byte| !byte.is_ascii_digit());
    numbers.all(|own| own.len() < 2 && own != b"0" || own.len() == 2 && own <= &b"26"[..] && own != b"00")
}

impl Target {
    /// Whether so many bytes account for all of the text. A decoder that stops early or passes over a group makes
    /// something short, but has not explained the rest.
    pub fn is_explained(&self, text: &[u8], decoded: usize) -> bool {
        let (bytes, symbols) = match self.code.name {
            "binary" | "binary7" => (1, 8),
            "hex" => (1, 2),
            "base32" | "base32hex" => (5, 8),
            "base45" => (2, 3),
            "base64" => (3, 4),
            "ascii85" | "base85" | "z85" | "base91" => (4, 5),
            _ => (1, 6),
        };
        let is_symbol = |byte: &&u8| !byte.is_ascii_whitespace() && (**byte != b'=' || symbols == 5);
        let length = text.iter().filter(is_symbol).count().saturating_sub(if text.starts_with(b"<~") { 4 } else { 0 });
        decoded >= (length * bytes / symbols).saturating_sub(usize::from(symbols == 5)).max(6)
    }
}

pub(super) static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    const DIGITS: &str = "0123456789";
    const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    let graphic =
        |left_out: &str| (b'!'..=b'~').map(char::from).filter(|own| !left_out.contains(*own)).collect::<String>();
    let target = |name, symbols: &[&str], is_spelt, most_substitutions| {
        let symbols = symbols.concat() + "\r\n";
        let (code, alphabet) =
            (Code::named(name).expect("it is a code"), Alphabet::new(|own| symbols.contains(char::from(own))));
        Target { code, alphabet, is_spelt, most_substitutions }
    };
    let is_word: fn(&[u8]) -> bool = |text| words(text).nth(1).is_none();
    let is_long_word: fn(&[u8]) -> bool = |text| words(text).nth(1).is_none() && text.len() <= 1024;
    vec![
        target("binary", &["01 "], is_in_blocks, 3),
        target("binary7", &["01"], is_word, 1),
        target(
            "morse",
            &[".-/ "],
            |text| text.contains(&b' ') && text.contains(&b'.') && words(text).all(|word| word.len() < 8),
            1,
        ),
        target("bacon", &["01ABab "], is_quintets, 1),
        target("bacon24", &["01ABab "], is_quintets, 1),
        target("baudot", &["01 "], is_quintets, 1),
        target("baudot-lsb", &["01 "], is_quintets, 1),
        target("decimal", &[DIGITS, " ,"], |text| is_numbers(text, b"255"), 3),
        target("decimal", &[DIGITS], is_word, 0),
        target("octal", &["01234567 "], |text| is_numbers(text, b"377"), 2),
        target("integer", &[DIGITS], is_long_word, 1),
        target("letter-numbers", &[DIGITS, " ,-/{}_"], is_letter_numbers, 0),
        target("hex", &[DIGITS, "abcdef "], is_in_blocks, 3),
        target("hex", &[DIGITS, "ABCDEF "], is_in_blocks, 3),
        target("percent", &[DIGITS, "ABCDEF%"], |text| text.chunks(3).all(|own| own[0] == b'%') && is_percent(text), 3),
        target("percent", &[DIGITS, "abcdef%"], |text| text.chunks(3).all(|own| own[0] == b'%') && is_percent(text), 3),
        target("percent", &[DIGITS, UPPER, LOWER, "%._~-/+"], is_percent, 2),
        target("base32", &[UPPER, "234567="], is_in_blocks, 3),
        target("base32", &[LOWER, "234567="], is_in_blocks, 1),
        target("base32hex", &[DIGITS, &UPPER[..22], "="], is_in_blocks, 1),
        target("base36", &[DIGITS, UPPER], is_long_word, 0),
        target("base36", &[DIGITS, LOWER], is_long_word, 0),
        target("base45", &[DIGITS, UPPER, " $%*+-./:"], |_| true, 0),
        target("base58", &[&DIGITS[1..], &UPPER.replace(['I', 'O'], ""), &LOWER.replace('l', "")], is_long_word, 1),
        target("base62", &[DIGITS, UPPER, LOWER], is_long_word, 0),
        target("base64", &[DIGITS, UPPER, LOWER, "+/="], is_in_blocks, 3),
        target(
            "base64",
            &[DIGITS, UPPER, LOWER, "-_="],
            |text| is_in_blocks(text) && text.iter().any(|own| b"-_".contains(own)),
            1,
        ),
        target("ascii85", &[&graphic("vwxy{|}")], is_ascii85, 3),
        target("base85", &[&graphic("\"',./:[\\]")], |_| true, 1),
        target("z85", &[&graphic("\"',;\\_`|~")], |_| true, 1),
        target("base91", &[&graphic("'\\-")], |_| true, 1),
    ]
});

/// Text as flags and sentences are written.
pub(super) static PRINTABLE: LazyLock<Alphabet> =
    LazyLock::new(|| Alphabet::new(|byte| matches!(byte, b' '..=b'~' | b'\t' | b'\r' | b'\n')));

/// How files begin, as far as most of them agree. A key may be as long as that. Of several for one format, the shortest
/// is the start of all.
pub(super) const OPENINGS: [&[u8]; 19] = [
    b"\x1F\x8B\x08",
    b"BZh91AY&SY",
    b"PK\x03\x04",
    b"\x89PNG\r\n\x1a\n\0\0\0\x0DIHDR",
    b"\xFF\xD8\xFF",
    b"\xFD7zXZ\0\0",
    b"\x78\x9C",
    b"GIF89a",
    b"%PDF-1.",
    b"7z\xBC\xAF\x27\x1C\0\x04",
    b"Rar!\x1A\x07",
    b"\x7FELF\x02\x01\x01\0\0\0\0\0\0\0\0\0",
    b"RIFF",
    b"BM",
    b"MZ\x90\0\x03\0\0\0\x04\0\0\0\xFF\xFF\0\0",
    b"\xFF\xD8\xFF\xE0\0\x10JFIF\0\x01",
    b"PK\x03\x04\x14\0\0\0\x08\0",
    b"PK\x03\x04\x0A\0\0\0\0\0",
    b"PK\x03\x04\x14\0",
];
