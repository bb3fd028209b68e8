//! Base64 and similar encodings, which write bytes as text: how each is decoded, and where a text holds one.

use std::ops::Range;
use std::sync::LazyLock;

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, HEXLOWER_PERMISSIVE};
use num_bigint::BigUint;

use crate::charsets::leading_text;
use crate::language::legibility;

/// A way to write bytes as text.
pub struct Code {
    /// As a step names it.
    pub name: &'static str,
    is_symbol: fn(u8) -> bool,
    spelling: Spelling,
    /// Gives as many bytes as the text makes, and passes over what stands between its symbols.
    pub decode: fn(&[u8]) -> Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    /// A few symbols make a few bytes. Up to this many letters may stand before the first that belongs to it.
    Blocks(usize),
    /// All the symbols make one number, so no part of them decodes alone.
    Number,
    /// Each byte or letter is a word, with up to this many other characters between two words.
    Words(usize),
}

const BASE58: &[u8] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
/// The alphabet of RFC 1924, git and Python's `b85encode`.
const BASE85: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
const Z85: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/// Letters that a carrier may have added at either end of unframed text.
const STRAY_LETTERS: usize = 7;
const SHORTEST: usize = 12;
/// Converting one number takes quadratic time.
const LONGEST_NUMBER: usize = 4096;
/// A text's beginning is tried before all of it is.
const HEAD: usize = 512;

const fn code(name: &'static str, is_symbol: fn(u8) -> bool, spelling: Spelling, decode: fn(&[u8]) -> Vec<u8>) -> Code {
    Code { name, is_symbol, spelling, decode }
}

/// Those with the fewest symbols come first, since text in one of them fits the later ones too.
pub static CODES: [Code; 15] = [
    code("morse", |byte| b".-_".contains(&byte), Spelling::Words(3), morse),
    code("binary", |byte| b"01".contains(&byte), Spelling::Words(4), |text| binary(text, 8)),
    code("binary7", |byte| b"01".contains(&byte), Spelling::Blocks(0), |text| binary(text, 7)),
    code("decimal", |byte| byte.is_ascii_digit(), Spelling::Words(4), decimal),
    code("octal", |byte| matches!(byte, b'0'..=b'7'), Spelling::Words(4), |text| numbers(text, 8)),
    code("hex", |byte| byte.is_ascii_hexdigit(), Spelling::Blocks(STRAY_LETTERS), hex),
    code("hex", |byte| byte.is_ascii_hexdigit(), Spelling::Words(4), hex),
    code("integer", |byte| byte.is_ascii_digit(), Spelling::Number, |text| number(text, b"0123456789")),
    code("base32", |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'), Spelling::Blocks(STRAY_LETTERS), base32),
    code("base32", |byte| matches!(byte, b'a'..=b'z' | b'2'..=b'7'), Spelling::Blocks(0), base32),
    code("base64", is_base64, Spelling::Blocks(STRAY_LETTERS), base64),
    code("base58", |byte| byte.is_ascii_alphanumeric(), Spelling::Number, |text| number(text, BASE58)),
    code("ascii85", |byte| matches!(byte, b'!'..=b'u' | b'z' | b'~'), Spelling::Blocks(0), ascii85),
    code("base85", |byte| is_in(byte, b"\"',./:[\\]"), Spelling::Blocks(0), |text| base85(digits(text, BASE85))),
    code("z85", |byte| is_in(byte, b"\"',;\\_`|~"), Spelling::Blocks(0), |text| base85(digits(text, Z85))),
];

/// Whether a byte is in the alphabet of all printable characters but `left_out`.
fn is_in(byte: u8, left_out: &[u8]) -> bool {
    byte.is_ascii_graphic() && !left_out.contains(&byte)
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte)
}

fn digits(text: &[u8], alphabet: &[u8]) -> Vec<u8> {
    text.iter().filter_map(|&symbol| memchr::memchr(symbol, alphabet)).map(|digit| digit as u8).collect()
}

/// Decodes as many of the symbols as make whole bytes.
fn blocks(encoding: &data_encoding::Encoding, symbols: impl Iterator<Item = u8>) -> Vec<u8> {
    let symbols: Vec<u8> = symbols.collect();
    let usable = encoding.decode_len(symbols.len()).map_or_else(|error| error.position, |_| symbols.len());
    encoding.decode(&symbols[..usable]).unwrap_or_default()
}

/// Unframed text may end anywhere, so bits that are left over are no error.
fn lenient(strict: &data_encoding::Encoding, from: &str, to: &str) -> data_encoding::Encoding {
    let mut lenient = strict.specification();
    (lenient.check_trailing_bits, lenient.translate.from, lenient.translate.to) = (false, from.into(), to.into());
    lenient.encoding().expect("the specification is valid")
}

/// Padding ends a message, so what follows it is decoded afresh.
fn padded(text: &[u8], decode: impl Fn(&[u8]) -> Vec<u8>) -> Vec<u8> {
    text.split(|&symbol| symbol == b'=').flat_map(decode).collect()
}

fn base32(text: &[u8]) -> Vec<u8> {
    static ENCODING: LazyLock<data_encoding::Encoding> = LazyLock::new(|| lenient(&BASE32_NOPAD, "", ""));
    padded(text, |text| blocks(&ENCODING, text.iter().map(u8::to_ascii_uppercase).filter(u8::is_ascii_alphanumeric)))
}

fn base64(text: &[u8]) -> Vec<u8> {
    static ENCODING: LazyLock<data_encoding::Encoding> = LazyLock::new(|| lenient(&BASE64_NOPAD, "-_", "+/"));
    padded(text, |text| blocks(&ENCODING, text.iter().copied().filter(|&byte| is_base64(byte))))
}

fn hex(text: &[u8]) -> Vec<u8> {
    let is_prefix = |at: usize| matches!(text[at..], [b'0', b'x' | b'X', ..]);
    let digits = (0..text.len()).filter(|&at| text[at].is_ascii_hexdigit() && !is_prefix(at));
    blocks(&HEXLOWER_PERMISSIVE, digits.map(|at| text[at]))
}

fn words(text: &[u8], is_symbol: fn(&u8) -> bool) -> impl Iterator<Item = &[u8]> {
    text.split(move |byte| !is_symbol(byte)).filter(|word| !word.is_empty())
}

/// One byte for each word. A rare word that is none becomes `?`, and more of them end the bytes.
fn numbers(text: &[u8], radix: u32) -> Vec<u8> {
    let bytes =
        || words(text, u8::is_ascii_digit).map(|word| u8::from_str_radix(str::from_utf8(word).ok()?, radix).ok());
    let (good, bad) =
        bytes().fold((0, 0), |(good, bad), byte| if byte.is_some() { (good + 1, bad) } else { (good, bad + 1) });
    bytes().map_while(|byte| byte.or((10 * bad <= good).then_some(b'?'))).collect()
}

fn binary(text: &[u8], width: usize) -> Vec<u8> {
    let lengths = || words(text, u8::is_ascii_digit).map(<[u8]>::len);
    // Words of their own may have lost their leading zeros.
    if lengths().all(|length| length <= 8) && lengths().any(|length| length > 4) {
        return numbers(text, 2);
    }
    digits(text, b"01").chunks_exact(width).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

fn decimal(mut text: &[u8]) -> Vec<u8> {
    if !text.iter().all(u8::is_ascii_digit) {
        return numbers(text, 10);
    }
    // With nothing between them, the codes of text have three digits just where they start with 0 or 1.
    let next = || {
        let word;
        (word, text) = text.split_at_checked(if *text.first()? <= b'1' { 3 } else { 2 })?;
        numbers(word, 10).pop()
    };
    std::iter::from_fn(next).collect()
}

fn number(text: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let digits = Some(digits(text, alphabet)).filter(|digits| digits.len() <= LONGEST_NUMBER).unwrap_or_default();
    BigUint::from_radix_be(&digits, alphabet.len() as u32).unwrap_or_default().to_bytes_be()
}

/// Five digits make four bytes, and a last group of fewer is filled with the highest digit.
fn base85(digits: Vec<u8>) -> Vec<u8> {
    let group = |digits: &[u8]| {
        let value = (0..5).fold(0, |value, at| 85 * value + u64::from(digits.get(at).copied().unwrap_or(84)));
        Some(u32::try_from(value).ok()?.to_be_bytes().into_iter().take(digits.len() - 1))
    };
    digits.chunks(5).map_while(group).flatten().collect()
}

fn ascii85(text: &[u8]) -> Vec<u8> {
    let symbols = text.strip_prefix(b"<~").unwrap_or(text).iter().take_while(|&&symbol| symbol != b'~');
    let digits = symbols.flat_map(|&symbol| match symbol {
        b'!'..=b'u' => std::iter::repeat_n(symbol - b'!', 1),
        _ => std::iter::repeat_n(0, if symbol == b'z' { 5 } else { 0 }),
    });
    base85(digits.collect())
}

/// The character that these dots and dashes stand for, by ITU-R M.1677 and the signs that amateurs have added.
pub fn morse_letter(signs: &[u8]) -> Option<u8> {
    const TABLE: &str = "A.- B-... C-.-. D-.. E. F..-. G--. H.... I.. J.--- K-.- L.-.. M-- N-. O--- P.--. Q--.- R.-. S... T- \
        U..- V...- W.-- X-..- Y-.-- Z--.. 0----- 1.---- 2..--- 3...-- 4....- 5..... 6-.... 7--... 8---.. 9----. ..-.-.- ,--..-- \
        ?..--.. '.----. !-.-.-- /-..-. (-.--. )-.--.- &.-... :---... ;-.-.-. =-...- +.-.-. --....- _..--.- \".-..-. $...-..- \
        @.--.-. {----.-- }-----.-";
    let is_it =
        |entry: &&str| entry.bytes().skip(1).eq(signs.iter().map(|&sign| if sign == b'_' { b'-' } else { sign }));
    TABLE.split(' ').find(is_it).and_then(|entry| entry.bytes().next())
}

/// Stands for signs that make no letter, and for a stretch that was lost. Morse has no code for it.
pub const MORSE_GAP: u8 = b'#';

/// Signs that make no letter become [`MORSE_GAP`].
pub fn morse(text: &[u8]) -> Vec<u8> {
    let pieces = text.chunk_by(|a, b| b".-_".contains(a) == b".-_".contains(b));
    let letter = |piece: &[u8]| match piece[0] {
        b'.' | b'-' | b'_' => Some(morse_letter(piece).unwrap_or(MORSE_GAP)),
        _ => piece.iter().find(|byte| b"{}".contains(byte)).copied().or((piece.len() > 1).then_some(b' ')),
    };
    pieces.filter_map(letter).collect()
}

/// A stretch of text, and what it decodes to.
pub struct Encoded {
    pub code: &'static Code,
    pub range: Range<usize>,
    pub decoded: Vec<u8>,
    /// How many of the decoded bytes make sense. The few others came of letters that stood beside the stretch.
    pub length: usize,
    /// How unlikely it is that they do so by chance.
    pub evidence: f64,
}

impl Code {
    /// The stretches that may be in this code: words of equal length that follow each other, or any that stand close.
    fn stretches(&self, text: &[u8]) -> Vec<Range<usize>> {
        let is_symbol: [bool; 256] = std::array::from_fn(|byte| (self.is_symbol)(byte as u8));
        let (mut stretches, mut at) = (Vec::new(), 0);
        // The stretch so far, its symbols, its words, and the length of its last word.
        let (mut open, mut symbols, mut count, mut last) = (0..0, 0, 0, 0);
        for piece in text.chunk_by(|&a, &b| is_symbol[usize::from(a)] == is_symbol[usize::from(b)]) {
            let word = at..at + piece.len();
            at = word.end;
            if !is_symbol[usize::from(piece[0])] {
                continue;
            }
            let between = &text[open.end..word.start];
            let joins = match self.spelling {
                Spelling::Number => false,
                Spelling::Words(room) => {
                    between.len() <= room && between.iter().all(|byte| b" \t\r\n,;:/|\\x%&#{}".contains(byte))
                }
                Spelling::Blocks(_) => {
                    let is_last = word.len() < last && (count > 1 || last >= 32 && between.contains(&b'\n'));
                    (word.len() == last || is_last) && between.iter().all(u8::is_ascii_whitespace)
                }
            };
            if !joins || count == 0 {
                stretches.extend(Some(open).filter(|_| symbols >= SHORTEST));
                (open, symbols, count) = (word.clone(), 0, 0);
            }
            // A short word ends a row of equal ones, except after a first line that something was put before.
            last = if count > 1 && word.len() < last { 0 } else { word.len() };
            (open.end, symbols, count) = (word.end, symbols + word.len(), count + 1);
        }
        stretches.extend(Some(open).filter(|_| symbols >= SHORTEST));
        stretches
    }

    /// What the stretch holds, allowing for a few letters at its start that do not belong to it.
    fn open(&'static self, text: &[u8], stretch: Range<usize>) -> Option<Encoded> {
        let most_skipped = if let Spelling::Blocks(letters) = self.spelling { letters } else { 0 };
        (0..=most_skipped.min(stretch.len() - SHORTEST)).find_map(|skipped| {
            let range = stretch.start + skipped..stretch.end;
            let symbols = &text[range.clone()];
            let head_length = if self.spelling == Spelling::Number { symbols.len() } else { symbols.len().min(HEAD) };
            let head = (self.decode)(&symbols[..head_length]);
            let is_wide = head.len() >= 16 && crate::charsets::wide_order(&head[..16]).is_some();
            let is_text = head.len() >= 8 && leading_text(&head).len() + STRAY_LETTERS >= head.len().max(15);
            // Rulers and dotted lines are no Morse.
            let is_text =
                is_text && (self.name != "morse" || 8 * memchr::memchr_iter(MORSE_GAP, &head).count() <= head.len());
            (is_text || is_wide || head.len() >= 16 && warpsmith_formats::may_begin_file(&head)).then_some(())?;
            let decoded = if head_length == symbols.len() { head } else { (self.decode)(symbols) };
            let (sensible, evidence) = match warpsmith_formats::identify(&decoded) {
                Some((_, parsed)) => (parsed.length, parsed.evidence),
                None if is_text => (leading_text(&decoded).len(), legibility(leading_text(&decoded).as_bytes())),
                None => (decoded.len(), 0.0),
            };
            let length = if sensible + STRAY_LETTERS >= decoded.len() { sensible } else { decoded.len() };
            Some(Encoded { code: self, range, decoded, length, evidence })
        })
    }
}

/// Each stretch of `text` that decodes to a file or to more text, in order. Of those that overlap, the best is kept.
pub fn find(text: &[u8]) -> Vec<Encoded> {
    let is_binary = |byte: &u8| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace();
    let (mut start, mut found): (_, Vec<Encoded>) = (0, Vec::new());
    while let Some(shortest) = text.get(start..start + SHORTEST) {
        // Looking from the far end passes over most of a binary file unread.
        if let Some(last) = shortest.iter().rposition(is_binary) {
            start += last + 1;
            continue;
        }
        let (offset, run) = (start, text[start..].split(is_binary).next().unwrap_or_default());
        start += run.len() + 1;
        for code in &CODES {
            let stretches = code.stretches(run).into_iter().map(|stretch| offset + stretch.start..offset + stretch.end);
            found.extend(stretches.filter_map(|stretch| code.open(text, stretch)));
        }
    }
    found.sort_by_key(|encoded| encoded.range.start);
    let mut kept: Vec<Encoded> = Vec::new();
    for encoded in found {
        match kept.last_mut().filter(|last| encoded.range.start < last.range.end) {
            Some(last) if encoded.evidence > last.evidence + 4.0 => *last = encoded,
            Some(_) => {}
            None => kept.push(encoded),
        }
    }
    kept
}

/// The codes that all of `text` is written in, however it is spaced, and whatever it decodes to.
pub fn fitting(text: &[u8]) -> impl Iterator<Item = &'static Code> {
    let symbols = || text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && *byte != b'=');
    CODES.iter().filter(move |code| symbols().nth(SHORTEST - 1).is_some() && symbols().all(code.is_symbol))
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, BASE64_MIME, BASE64URL, HEXUPPER};

    use super::*;

    const MESSAGE: &str = "Is the ferry late again?? >>> Bring the second ledger, and tell nobody where you found it.";

    #[track_caller]
    fn assert_finds(text: &str, name: &str, expected: &str) {
        let found = find(text.as_bytes());
        let summary: Vec<_> =
            found.iter().map(|found| (found.code.name, found.decoded.ends_with(expected.as_bytes()))).collect();
        assert_eq!(summary, [(name, true)], "{text}");
    }

    #[test]
    fn a_code_is_opened_whatever_letters_stand_beside_it() {
        let cases =
            [(HEXUPPER, "hex"), (BASE32, "base32"), (BASE64, "base64"), (BASE64URL, "base64"), (BASE64_MIME, "base64")];
        for (encoding, name) in cases {
            for before in ["", "A", "key: ", "#7AB", "a line of prose before it\n"] {
                assert_finds(&format!("{before}{}", encoding.encode(MESSAGE.as_bytes())), name, MESSAGE);
            }
        }
    }

    #[test]
    fn spaces_between_symbols_and_numbers_in_any_dress() {
        let listed = |each: fn(u8) -> String, between| MESSAGE.bytes().map(each).collect::<Vec<_>>().join(between);
        let base64 = BASE64.encode(MESSAGE.as_bytes());
        for group in [1, 4, 5] {
            let spaced: Vec<_> = base64.as_bytes().chunks(group).map(String::from_utf8_lossy).collect();
            assert_finds(&format!("Here: {}", spaced.join(" ")), "base64", MESSAGE);
        }
        assert_finds(&listed(|byte| format!("{byte:#04x}"), ", "), "hex", MESSAGE);
        assert_finds(&listed(|byte| format!("\\x{byte:02x}"), ""), "hex", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:08b}"), ""), "binary", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:b}"), " "), "binary", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:07b}"), ""), "binary7", MESSAGE);
        assert_finds(&listed(|byte| format!("{byte:o}"), " "), "octal", MESSAGE);
        for between in [" ", ",", ";&#", ""] {
            assert_finds(&listed(|byte| byte.to_string(), between), "decimal", MESSAGE);
        }
    }

    /// The texts are what Python's `base64` and `base58` packages and its integers give.
    #[test]
    fn other_bases() {
        let expected = "meet at the north gate";
        assert_finds("<~D.R:#+CT@7FD,5.DJsQ;BHUqrFCb~>", "ascii85", expected);
        assert_finds("ZDnP2AYpVMbZBKDZf|mQXdq`{bY%", "base85", expected);
        assert_finds("Wh6XxecEwiDiP2N2BkiB1Zd2rj2MqE", "base58", expected);
        assert_finds("40929932551226987360008125693016347857153059201315941", "integer", expected);
        assert_finds("-- . . - / .- - / - .... . / --. .- - .", "morse", "MEET AT THE GATE");
    }

    #[test]
    fn long_words_and_digests_are_in_no_code() {
        assert_eq!(find(b"internationalisation 9f86d081884c7d659a2feaa0c55ad015 SuperSecretMessage").len(), 0);
    }
}
