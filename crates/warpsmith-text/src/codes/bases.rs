//! Bytes written as the digits of some base.

use std::sync::LazyLock;

use data_encoding::{BASE32_NOPAD, BASE32HEX_NOPAD, BASE64_NOPAD, HEXLOWER_PERMISSIVE};
use num_bigint::BigUint;

pub(super) const BASE58: &[u8] = b"123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";
/// The alphabet of RFC 1924, git and Python's `b85encode`.
pub(super) const BASE85: &[u8] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
pub(super) const Z85: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";
pub(super) const BASE36: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyz";
pub(super) const BASE45: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ $%*+-./:";
pub(super) const BASE62: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
const BASE64: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
/// Joachim Henke's basE91.
const BASE91: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789!#$%&()*+,./:;<=>?@[]^_`{|}~\"";

/// Converting one number takes quadratic time.
const LONGEST_NUMBER: usize = 4096;

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/-_".contains(&byte)
}

pub(super) fn digits(text: &[u8], alphabet: &[u8]) -> Vec<u8> {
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

pub(super) fn base32(text: &[u8]) -> Vec<u8> {
    static ENCODING: LazyLock<data_encoding::Encoding> = LazyLock::new(|| lenient(&BASE32_NOPAD, "", ""));
    padded(text, |text| blocks(&ENCODING, text.iter().map(u8::to_ascii_uppercase).filter(u8::is_ascii_alphanumeric)))
}

pub(super) fn base64(text: &[u8]) -> Vec<u8> {
    static ENCODING: LazyLock<data_encoding::Encoding> = LazyLock::new(|| lenient(&BASE64_NOPAD, "-_", "+/"));
    padded(text, |text| blocks(&ENCODING, text.iter().copied().filter(|&byte| is_base64(byte))))
}

pub(super) fn hex(text: &[u8]) -> Vec<u8> {
    let is_prefix = |at: usize| matches!(text[at..], [b'0', b'x' | b'X', ..]);
    let digits = (0..text.len()).filter(|&at| text[at].is_ascii_hexdigit() && !is_prefix(at));
    blocks(&HEXLOWER_PERMISSIVE, digits.map(|at| text[at]))
}

pub(super) fn words(text: &[u8], is_symbol: fn(&u8) -> bool) -> impl Iterator<Item = &[u8]> {
    text.split(move |byte| !is_symbol(byte)).filter(|word| !word.is_empty())
}

/// One byte for each word. A rare word that is none becomes `?`, and more of them end the bytes.
pub(super) fn numbers(text: &[u8], radix: u32) -> Vec<u8> {
    let bytes =
        || words(text, u8::is_ascii_digit).map(|word| u8::from_str_radix(str::from_utf8(word).ok()?, radix).ok());
    let (good, bad) =
        bytes().fold((0, 0), |(good, bad), byte| if byte.is_some() { (good + 1, bad) } else { (good, bad + 1) });
    bytes().map_while(|byte| byte.or((10 * bad <= good).then_some(b'?'))).collect()
}

pub(super) fn binary(text: &[u8], width: usize) -> Vec<u8> {
    let lengths = || words(text, u8::is_ascii_digit).map(<[u8]>::len);
    // Words of their own may have lost their leading zeros.
    if lengths().all(|length| length <= 8) && lengths().any(|length| length > 4) {
        return numbers(text, 2);
    }
    digits(text, b"01").chunks_exact(width).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit)).collect()
}

pub(super) fn decimal(mut text: &[u8]) -> Vec<u8> {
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

pub(super) fn number(text: &[u8], alphabet: &[u8]) -> Vec<u8> {
    let digits = Some(digits(text, alphabet)).filter(|digits| digits.len() <= LONGEST_NUMBER).unwrap_or_default();
    BigUint::from_radix_be(&digits, alphabet.len() as u32).unwrap_or_default().to_bytes_be()
}

/// Five digits make four bytes, and a last group of fewer is filled with the highest digit.
pub(super) fn base85(digits: Vec<u8>) -> Vec<u8> {
    let group = |digits: &[u8]| {
        let value = (0..5).fold(0, |value, at| 85 * value + u64::from(digits.get(at).copied().unwrap_or(84)));
        Some(u32::try_from(value).ok()?.to_be_bytes().into_iter().take(digits.len() - 1))
    };
    digits.chunks(5).map_while(group).flatten().collect()
}

pub(super) fn ascii85(text: &[u8]) -> Vec<u8> {
    let symbols = text.strip_prefix(b"<~").unwrap_or(text).iter().take_while(|&&symbol| symbol != b'~');
    let digits = symbols.flat_map(|&symbol| match symbol {
        b'!'..=b'u' => std::iter::repeat_n(symbol - b'!', 1),
        _ => std::iter::repeat_n(0, if symbol == b'z' { 5 } else { 0 }),
    });
    base85(digits.collect())
}

pub(super) fn base32hex(text: &[u8]) -> Vec<u8> {
    static ENCODING: LazyLock<data_encoding::Encoding> = LazyLock::new(|| lenient(&BASE32HEX_NOPAD, "", ""));
    padded(text, |text| blocks(&ENCODING, text.iter().map(u8::to_ascii_uppercase).filter(u8::is_ascii_alphanumeric)))
}

/// Three digits make two bytes, with the lowest digit first (RFC 9285).
pub(super) fn base45(text: &[u8]) -> Vec<u8> {
    let group = |digits: &[u8]| {
        let value = digits.iter().rev().fold(0, |value, &digit| 45 * value + u32::from(digit));
        Some(u16::try_from(value).ok()?.to_be_bytes().into_iter().skip(3 - digits.len()))
    };
    digits(text, BASE45).chunks(3).map_while(group).flatten().collect()
}

/// Two digits hold 13 bits, or 14 where those still fit.
pub(super) fn base91(text: &[u8]) -> Vec<u8> {
    let (mut bytes, mut held, mut bits) = (Vec::new(), 0u32, 0);
    for pair in digits(text, BASE91).chunks(2) {
        let value = pair.iter().rev().fold(0, |value, &digit| 91 * value + u32::from(digit));
        held |= value << bits;
        bits = if pair.len() == 1 { 8 } else { bits + if value & 8191 > 88 { 13 } else { 14 } };
        while bits >= 8 {
            bytes.push(held as u8);
            (held, bits) = (held >> 8, bits - 8);
        }
    }
    bytes
}

/// The bits that base64 leaves unused before its padding, of all messages in the text.
pub(super) fn spare_bits(text: &[u8]) -> Vec<u8> {
    let spare = |at: usize| {
        let last = memchr::memchr(*text.get(at.checked_sub(1)?)?, BASE64)?;
        let count = if text.get(at + 1) == Some(&b'=') { 4 } else { 2 };
        Some((0..count).rev().map(move |bit| (last >> bit & 1) as u8))
    };
    let bits: Vec<u8> = memchr::memchr_iter(b'=', text).filter_map(spare).flatten().collect();
    let mut bytes: Vec<u8> =
        bits.chunks_exact(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit)).collect();
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    bytes
}
