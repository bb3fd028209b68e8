//! Scripts that are written so that their text cannot be read. Nothing of them is run: only their strings are worked out.

use std::ops::Range;

use memchr::memmem;

use super::escapes::backslashes;
use crate::flag;

/// What aaencode writes for a backslash, and before it ends its string.
const AA_ESCAPE: &str = "(ﾟДﾟ)[ﾟεﾟ]+";
const AA_END: &str = "(ﾟДﾟ)[ﾟoﾟ]";
/// Its `u`, and its digits from 0 to f.
const AA_UNICODE: &str = "(oﾟｰﾟo)+";
const AA_DIGITS: [&str; 16] = [
    "(c^_^o)+",
    "(ﾟΘﾟ)+",
    "((o^_^o)-(ﾟΘﾟ))+",
    "(o^_^o)+",
    "(ﾟｰﾟ)+",
    "((ﾟｰﾟ)+(ﾟΘﾟ))+",
    "((o^_^o)+(o^_^o))+",
    "((ﾟｰﾟ)+(o^_^o))+",
    "((ﾟｰﾟ)+(ﾟｰﾟ))+",
    "((ﾟｰﾟ)+(ﾟｰﾟ)+(ﾟΘﾟ))+",
    "(ﾟДﾟ).ﾟωﾟﾉ+",
    "(ﾟДﾟ).ﾟΘﾟﾉ+",
    "(ﾟДﾟ)['c']+",
    "(ﾟДﾟ).ﾟｰﾟﾉ+",
    "(ﾟДﾟ).ﾟДﾟﾉ+",
    "(ﾟДﾟ)[ﾟΘﾟ]+",
];

pub(super) fn aaencode(text: &[u8]) -> Vec<u8> {
    let text: String = String::from_utf8_lossy(text).split_whitespace().collect();
    let character = |escape: &str| {
        let (radix, mut rest) = escape.strip_prefix(AA_UNICODE).map_or((8, escape), |rest| (16, rest));
        let digits = std::iter::from_fn(|| {
            let digit = AA_DIGITS.iter().position(|own| rest.starts_with(own))?;
            rest = &rest[AA_DIGITS[digit].len()..];
            Some(digit as u32)
        });
        digits.take(4).reduce(|code, digit| radix * code + digit).and_then(char::from_u32)
    };
    text.split(AA_ESCAPE).skip(1).filter_map(character).collect::<String>().into()
}

pub(super) fn aaencode_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let whole = || Some(memmem::find(text, "ﾟωﾟﾉ".as_bytes())?..memmem::rfind(text, AA_END.as_bytes())?);
    Vec::from_iter(whole().filter(|own| !own.is_empty()))
}

/// The length of `Chr(N)` at the start of a text, in any case and in its wide forms, and the character.
fn chr(text: &[u8]) -> Option<(usize, u8)> {
    text.get(..3)?.eq_ignore_ascii_case(b"chr").then_some(())?;
    let open = 3 + text[3..].iter().take(2).take_while(|own| b"wW$".contains(own)).count();
    let inner = text[open..].strip_prefix(b"(")?;
    let length = inner.iter().take(4).position(|&own| own == b')')?;
    Some((open + length + 2, str::from_utf8(&inner[..length]).ok()?.parse().ok()?))
}

/// The length and the content of the string or the `Chr(N)` that starts a text.
fn literal(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    const LONGEST: usize = 256;
    let [quote @ (b'"' | b'\''), rest @ ..] = text else { return chr(text).map(|(length, own)| (length, vec![own])) };
    let length = rest.iter().take(LONGEST).take_while(|&&own| own != b'\n').position(|own| own == quote)?;
    Some((length + 2, backslashes(&rest[..length])))
}

/// The same for two or more of them with `+`, `&` or `.` between.
fn sum(text: &[u8]) -> Option<(usize, Vec<u8>)> {
    let next = |end: usize| {
        let [b'+' | b'&' | b'.', rest @ ..] = text[end..].trim_ascii_start() else { return None };
        // Visual Basic goes on in the next line after an underscore.
        let rest = rest.trim_ascii_start();
        let rest = rest.strip_prefix(b"_").unwrap_or(rest).trim_ascii_start();
        literal(rest).map(|(length, own)| (text.len() - rest.len() + length, own))
    };
    let (first, mut joined) = literal(text)?;
    let mut end = first;
    while let Some((later, own)) = next(end) {
        end = later;
        joined.extend(own);
    }
    (end > first).then_some((end, joined))
}

/// Each sum of strings in a text, with where it stands.
fn sums(text: &[u8]) -> impl Iterator<Item = (Range<usize>, Vec<u8>)> {
    let mut end = 0;
    let starts = text.iter().enumerate().filter(|(_, own)| matches!(own, b'"' | b'\'' | b'c' | b'C'));
    starts.filter_map(move |(at, _)| {
        let (length, joined) = (at >= end).then(|| sum(&text[at..]))??;
        end = at + length;
        Some((at..end, joined))
    })
}

pub(super) fn joined_strings(text: &[u8]) -> Vec<u8> {
    Vec::from_iter(sums(text).map(|(_, joined)| joined)).join(&b'\n')
}

/// Any program adds strings, so only those count that make a flag or that spell with `Chr`.
pub(super) fn joined_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_telling = |(range, joined): &(Range<usize>, Vec<u8>)| {
        let stored = &text[range.clone()];
        let is_new =
            |own: flag::Flag| own.kind > flag::Kind::Plain && memmem::find(stored, &joined[own.range]).is_none();
        flag::find(joined).any(is_new) || (0..stored.len()).filter(|&at| chr(&stored[at..]).is_some()).count() >= 12
    };
    sums(text).filter(is_telling).map(|(range, _)| range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn aaencode_has_octal_and_wide_escapes() {
        let (zero, one, four) = ("(c^_^o)+ ", "(ﾟΘﾟ)+ ", "(ﾟｰﾟ)+ ");
        let narrow = format!("(ﾟДﾟ)[ﾟεﾟ]+{one}{four}((o^_^o) - (ﾟΘﾟ))+ ");
        let wide = format!("(ﾟДﾟ)[ﾟεﾟ]+(oﾟｰﾟo)+ {zero}{zero}(ﾟДﾟ) .ﾟДﾟﾉ+ ((ﾟｰﾟ) + (ﾟｰﾟ) + (ﾟΘﾟ))+ ");
        let script = format!("ﾟωﾟﾉ= /｀ｍ´）ﾉ ~┻━┻ (ﾟДﾟ) ['_'] (ﾟεﾟ+(ﾟДﾟ)[ﾟoﾟ]+ {narrow}{wide}(ﾟДﾟ)[ﾟoﾟ]) (ﾟΘﾟ)) ('_');");
        let [stretch] = &aaencode_stretches(script.as_bytes())[..] else { panic!() };
        assert_eq!(aaencode(script[stretch.clone()].as_bytes()), "bé".as_bytes());
    }

    #[test]
    fn ordinary_sums_are_passed_over() {
        assert!(joined_stretches(br#"say("flag{in_the_clear}" + "\n"); css = 'a{' + 'color_of_it' + '}';"#).is_empty());
    }
}
