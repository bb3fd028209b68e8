//! Codes that write only some characters in another way. They hide something only where a character needed no escape.

use std::ops::Range;

use memchr::{memchr_iter, memmem};

/// A flag lies within this many bytes of any of its characters, even if each is written as six.
const REACH: usize = 300;

pub(super) fn percent(text: &[u8]) -> Vec<u8> {
    percent_encoding::percent_decode(text).collect()
}

pub(super) fn html(text: &[u8]) -> Vec<u8> {
    html_escape::decode_html_entities(&String::from_utf8_lossy(text)).into_owned().into()
}

pub(super) fn quoted_printable(text: &[u8]) -> Vec<u8> {
    quoted_printable::decode(text, quoted_printable::ParseMode::Robust).unwrap_or_default()
}

/// The escapes that C, Python and JavaScript have in their strings. No library takes all of them.
pub(super) fn backslashes(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = text {
        text = match escape(text) {
            Some((code @ ..256, length)) if text[1] != b'u' || code < 128 => {
                bytes.push(code as u8);
                &text[length..]
            }
            Some((code, length)) => {
                bytes.extend(char::from_u32(code).unwrap_or('?').encode_utf8(&mut [0; 4]).bytes());
                &text[length..]
            }
            None => {
                bytes.push(*first);
                rest
            }
        };
    }
    bytes
}

fn number(digits: &[u8], radix: u32) -> Option<u32> {
    digits
        .iter()
        .try_fold(0u32, |value, &digit| value.checked_mul(radix)?.checked_add(char::from(digit).to_digit(radix)?))
}

/// The code of the escape that starts the text, and its length.
fn escape(text: &[u8]) -> Option<(u32, usize)> {
    let hex = |length: usize| Some((number(text.get(2..length)?, 16)?, length));
    match text.strip_prefix(b"\\")? {
        [b'x', ..] => hex(4),
        [b'u', b'{', rest @ ..] => {
            let digits = rest.iter().take(7).position(|&byte| byte == b'}')?;
            Some((number(&rest[..digits], 16)?, digits + 4))
        }
        [b'u', ..] => hex(6),
        [b'U', ..] => hex(10),
        rest @ [b'0'..=b'7', ..] => {
            let digits = rest.iter().take(3).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
            Some((number(&rest[..digits], 8)?, digits + 1))
        }
        [letter, ..] => memchr::memchr(*letter, b"nrt\\\"'/").map(|at| (b"\n\r\t\\\"'/"[at].into(), 2)),
        [] => None,
    }
}

fn is_telling(code: u32) -> bool {
    u8::try_from(code).is_ok_and(|byte| byte.is_ascii_alphanumeric() || byte == b'{')
}

/// The text around these places, as far as it is printable and stays on their lines.
fn around(text: &[u8], places: impl Iterator<Item = usize>) -> Vec<Range<usize>> {
    let is_kept = |at: &usize| matches!(text[*at], b' '..=b'~') || is_in_soft_break(text, *at);
    let widen = |inner: Range<usize>| {
        let before = (inner.start.saturating_sub(REACH)..inner.start).rev().take_while(is_kept).count();
        inner.start - before..inner.end + (inner.end..text.len().min(inner.end + REACH)).take_while(is_kept).count()
    };
    let mut stretches = super::joined(super::joined(places.map(|at| at..at + 1), 8).into_iter().map(widen), 0);
    stretches.retain(|stretch| stretch.len() >= 12);
    stretches
}

fn is_in_soft_break(text: &[u8], at: usize) -> bool {
    matches!(text[at.saturating_sub(2)..=at], [.., b'=', b'\r' | b'\n'] | [b'=', b'\r', b'\n'])
}

fn hex_after(text: &[u8], at: usize) -> Option<u32> {
    number(text.get(at + 1..at + 3)?, 16)
}

pub(super) fn percent_stretches(text: &[u8]) -> Vec<Range<usize>> {
    // A format string such as `%32d` has one escape by chance, and an address has several.
    let is_beside_another = |at: usize| matches!(text.get(at + 3), Some(b'%'));
    let is_escape =
        |&at: &usize| hex_after(text, at).is_some_and(|own| own == 0x7B || is_telling(own) && is_beside_another(at));
    around(text, memchr_iter(b'%', text).filter(is_escape))
}

pub(super) fn html_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_escape = |&at: &usize| {
        let rest = &text[at + 1..text.len().min(at + 10)];
        match &rest[..memchr::memchr(b';', rest).unwrap_or(0)] {
            [b'#', b'x' | b'X', digits @ ..] => number(digits, 16).is_some_and(is_telling),
            [b'#', digits @ ..] => number(digits, 10).is_some_and(is_telling),
            name => name == b"lbrace" || name == b"lcub",
        }
    };
    around(text, memchr_iter(b'&', text).filter(is_escape))
}

pub(super) fn backslash_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_escape = |&at: &usize| escape(&text[at..]).is_some_and(|(code, length)| length > 3 && is_telling(code));
    around(text, memchr_iter(b'\\', text).filter(is_escape))
}

pub(super) fn quoted_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_in_braces = |at: usize| {
        memmem::rfind(&text[at.saturating_sub(76)..at], b"{").is_some_and(|brace| {
            text[at.saturating_sub(76) + brace..at].iter().all(|byte| byte.is_ascii_graphic() && *byte != b'}')
        })
    };
    let is_escape = |&at: &usize| match hex_after(text, at) {
        Some(code) => {
            code == 0x7B || is_telling(code) && text.get(at + 3) == Some(&b'=') && hex_after(text, at + 3).is_some()
        }
        None => matches!(text.get(at + 1), Some(b'\r' | b'\n')) && is_in_braces(at),
    };
    around(text, memchr_iter(b'=', text).filter(is_escape))
}
