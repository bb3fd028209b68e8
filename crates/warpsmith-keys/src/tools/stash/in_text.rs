//! The tools for text.

use sha2::Sha512;

use super::{Carrier, Stash, ciphers, high_first, low_first};
use crate::Lock;

fn text(carrier: Carrier<'_>) -> Option<&str> {
    if let Carrier::Bytes(bytes) = carrier { str::from_utf8(bytes).ok() } else { None }
}

pub(super) fn stegcloak(carrier: Carrier) -> Option<Stash> {
    const SIGNS: [char; 6] = ['\u{200C}', '\u{200D}', '\u{2061}', '\u{2062}', '\u{2063}', '\u{2064}'];
    const PLACE: &str = "in zero-width characters";
    const ROUNDS: u32 = 10_000;
    let run = text(carrier)?
        .split(|own| !SIGNS.contains(&own))
        .find(|own| own.len() >= 3 * 12 && own.contains(&SIGNS[2..]))?;
    let mut ranks = run.chars().filter_map(|own| SIGNS.iter().position(|&sign| sign == own));
    // The first says which two of the four digits the last two signs stand for twice over.
    let doubled = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]][ranks.next()?];
    let digits =
        Vec::from_iter(ranks.flat_map(|rank| if rank < 4 { vec![rank as u8] } else { vec![doubled[rank - 4]; 2] }));
    let (&mode, digits) = digits.split_first().filter(|(mode, digits)| **mode < 3 && digits.len() % 4 == 0)?;
    let bytes = Vec::from_iter(high_first(digits.iter().copied(), 2));
    if mode == 2 {
        let text = expanded(&bytes)?;
        let evidence = 8.0 + 1.4 * text.len() as f64 + 16.0;
        return Some(Stash::plain(PLACE, text, evidence));
    }
    Some(Stash::sealed(PLACE, &bytes, 6_000_000, move |sealed, password| {
        let (salt, rest) = sealed.split_at_checked(8)?;
        let (signature, sealed) = rest.split_at_checked(if mode == 0 { 32 } else { 0 })?;
        let key = pbkdf2::pbkdf2_hmac_array::<Sha512, 48>(password, salt, ROUNDS);
        let packed = ciphers::aes_ctr(&key[16..], &key[..16], sealed)?;
        (mode == 1 || ciphers::is_signed(&key[16..], &packed, signature)).then_some(())?;
        Some((expanded(&packed)?, if mode == 0 { Lock::PROOF } else { 0.0 }))
    }))
}

/// Undoes a complement and LZ-UTF8, in which a copy looks like the start of a character that does not go on.
fn expanded(packed: &[u8]) -> Option<Vec<u8>> {
    let (mut bytes, mut text) = (packed.iter().map(|own| !own).peekable(), Vec::new());
    while let Some(first) = bytes.next() {
        let Some(second) = bytes.next_if(|second| first >= 0xC0 && second.is_ascii()) else {
            text.push(first);
            continue;
        };
        let distance = if first < 0xE0 { second.into() } else { u16::from_be_bytes([second, bytes.next()?]) };
        for from in (text.len().checked_sub(distance.into())?..).take(usize::from(first & 31)) {
            text.push(*text.get(from)?);
        }
    }
    warpsmith_formats::is_text(&text).then_some(text).filter(|own| str::from_utf8(own).is_ok())
}

/// Each of some small letters stands for 0, and its twin for 1.
pub(super) fn look_alikes(carrier: Carrier) -> Option<Stash> {
    const PLAIN: &str = "abcdefghijlnopqrsuvwxyz";
    const TWINS: &str = "\u{430}\u{42C}\u{3F2}\u{501}\u{435}\u{AB35}\u{261}\u{4BB}\u{456}\u{3F3}1\u{578}\u{3BF}\u{440}\u{51B}\u{AB81}\u{455}\u{57D}\u{1D20}\u{51D}\u{445}\u{443}\u{1D22}";
    let bits = text(carrier)?
        .chars()
        .filter_map(|own| if PLAIN.contains(own) { Some(0) } else { TWINS.contains(own).then_some(1) });
    let message = Vec::from_iter(low_first(bits, 1).take_while(|&byte| byte != 0));
    // No writing mixes Latin, Greek, Cyrillic and Armenian so.
    let scripts = ['\u{3FF}', '\u{52F}', '\u{58F}', char::MAX].map(|last| {
        text(carrier).into_iter().flat_map(str::chars).take(1 << 16).any(|own| {
            !own.is_ascii()
                && TWINS.contains(own)
                && ['\u{3FF}', '\u{52F}', '\u{58F}', char::MAX].into_iter().find(|&end| own <= end) == Some(last)
        })
    });
    let is_text = str::from_utf8(&message)
        .is_ok_and(|own| own.len() >= 4 && !own.contains(|own: char| own.is_control() && own != '\n'));
    (is_text && scripts.iter().filter(|&&own| own).count() >= 3)
        .then(|| Stash::plain("in look-alike letters", message, 32.0))
}
