//! Text as bytes: its encodings, and the base64 and hex that may wrap something else.

use std::ops::Range;
use std::sync::LazyLock;

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, HEXLOWER_PERMISSIVE};

use crate::evidence::{repeated_bytes, text_costs};
use crate::formats;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
    /// Only where a tool's frame vouches for it.
    Utf32Le,
    /// Only where a tool's frame vouches for it.
    Latin1,
}

impl Encoding {
    /// Each character with its length in bytes. What is not valid, or is not found in writing, is `None`.
    pub fn decode(self, bytes: &[u8]) -> Vec<(Option<char>, usize)> {
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let characters = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
            characters.map(|decoded| decoded.map_or((None, 2), |c| (Some(c), 2 * c.len_utf16()))).collect()
        };
        let mut characters: Vec<_> = match self {
            Self::Utf8 => (bytes.utf8_chunks())
                .flat_map(|chunk| {
                    let invalid = chunk.invalid().iter().map(|_| (None, 1));
                    chunk.valid().chars().map(|c| (Some(c), c.len_utf8())).chain(invalid)
                })
                .collect(),
            Self::Utf16Le => utf16(u16::from_le_bytes),
            Self::Utf16Be => utf16(u16::from_be_bytes),
            Self::Utf32Le => {
                bytes.as_chunks().0.iter().map(|&unit| (char::from_u32(u32::from_le_bytes(unit)), 4)).collect()
            }
            Self::Latin1 => bytes.iter().map(|&byte| (Some(char::from(byte)), 1)).collect(),
        };
        for (character, _) in &mut characters {
            *character = character.filter(|&c| is_written(c));
        }
        characters
    }

    /// What [`decode`](Self::decode) gives, each with its cost as text. What is no character is costed as a space.
    pub fn costed(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = ((Option<char>, usize), f32)> + use<> {
        let decoded = self.decode(bytes);
        let costs = text_costs(&decoded.iter().map(|(character, _)| character.unwrap_or(' ')).collect::<Vec<_>>());
        decoded.into_iter().zip(costs)
    }

    /// The text, if all of `bytes` is text in this encoding.
    pub fn text(self, bytes: &[u8]) -> Option<String> {
        if self == Self::Utf8 {
            return Some(leading_text(bytes)).filter(|text| text.len() == bytes.len()).map(str::to_owned);
        }
        let characters = self.decode(bytes);
        let whole = characters.iter().map(|(_, length)| length).sum::<usize>() == bytes.len();
        characters.into_iter().map(|(character, _)| character).collect::<Option<_>>().filter(|_| whole)
    }

    /// The text, with a replacement character for whatever is not.
    pub fn lossy(self, bytes: &[u8]) -> String {
        self.decode(bytes).into_iter().map(|(character, _)| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

fn is_written(character: char) -> bool {
    let is_unassigned = matches!(character, '\u{E000}'..='\u{F8FF}' | '\u{FFFE}' | '\u{FFFF}' | '\u{F0000}'..);
    !character.is_control() && !is_unassigned || matches!(character, '\t' | '\n' | '\r')
}

/// The UTF-8 text that `bytes` starts with.
pub(crate) fn leading_text(bytes: &[u8]) -> &str {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    &valid[..valid.find(|character| !is_written(character)).unwrap_or(valid.len())]
}

/// How many bits cheaper the start of `bytes` is as UTF-8 text than as mere bytes; 0 if it is not text.
pub(crate) fn legibility(bytes: &[u8]) -> f64 {
    let beginning = &bytes[..bytes.len().min(512)];
    let text = leading_text(beginning);
    // The beginning may end inside a character.
    if text.len() + 3 < beginning.len() {
        return 0.0;
    }
    let gain = |text: &str| {
        let cost: f32 = text_costs(&text.chars().collect::<Vec<_>>()).iter().sum();
        repeated_bytes(text.as_bytes()) - f64::from(cost)
    };
    // Real text may go on to repeat itself.
    gain(text).max(gain(&text[..text.floor_char_boundary(24)])).max(0.0)
}

/// A way to write bytes as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Armour {
    Hex,
    Base32,
    Base64,
}

/// A stretch of text that decodes to a file or to more text.
pub(crate) struct Armoured {
    pub armour: Armour,
    pub range: Range<usize>,
    pub decoded: Vec<u8>,
    /// How unlikely it is that the decoded bytes make sense by chance.
    pub evidence: f64,
}

/// Letters that the carrier may have added at either end of unframed text.
const STRAY_LETTERS: usize = 7;
const SHORTEST: usize = 12;
const LEAST_EVIDENCE: f64 = 22.0;

impl Armour {
    pub fn name(self) -> &'static str {
        match self {
            Self::Hex => "hex",
            Self::Base32 => "base32",
            Self::Base64 => "base64",
        }
    }

    fn allows(self, byte: u8) -> bool {
        match self {
            Self::Hex => byte.is_ascii_hexdigit() || b" \r\n".contains(&byte),
            Self::Base32 => matches!(byte, b'A'..=b'Z' | b'2'..=b'7' | b'\r' | b'\n'),
            Self::Base64 => byte.is_ascii_alphanumeric() || b"+/-_\r\n".contains(&byte),
        }
    }

    /// Decodes as many of the symbols as make whole bytes.
    fn decode(self, symbols: &[u8]) -> Vec<u8> {
        // Unframed text may end anywhere, and base64 comes in two alphabets.
        static LENIENT: LazyLock<[data_encoding::Encoding; 2]> = LazyLock::new(|| {
            [(BASE32_NOPAD, "", ""), (BASE64_NOPAD, "-_", "+/")].map(|(strict, from, to)| {
                let mut lenient = strict.specification();
                (lenient.check_trailing_bits, lenient.translate.from, lenient.translate.to) =
                    (false, from.into(), to.into());
                lenient.encoding().expect("the specification is valid")
            })
        });
        let encoding = match self {
            Self::Hex => &HEXLOWER_PERMISSIVE,
            Self::Base32 => &LENIENT[0],
            Self::Base64 => &LENIENT[1],
        };
        let usable = encoding.decode_len(symbols.len()).map_or_else(|error| error.position, |_| symbols.len());
        encoding.decode(&symbols[..usable]).unwrap_or_default()
    }

    /// What `word` holds, allowing for a few letters at its start that do not belong to it.
    fn open(self, word: &[u8]) -> Option<(Vec<u8>, f64)> {
        let symbols: Vec<u8> = word.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let attempt = |skip: usize| {
            let mut decoded = self.decode(symbols.get(skip..)?);
            let (length, evidence) = match formats::identify(&decoded) {
                Some((_, parsed)) => (parsed.length, parsed.evidence),
                None => {
                    let length = leading_text(&decoded).len();
                    (length, if length + STRAY_LETTERS >= decoded.len() { legibility(&decoded[..length]) } else { 0.0 })
                }
            };
            decoded.truncate(length);
            (evidence >= LEAST_EVIDENCE).then_some((decoded, evidence))
        };
        (0..=STRAY_LETTERS).find_map(attempt).filter(|_| symbols.len() >= SHORTEST)
    }
}

/// The runs of `text[within]` that are long enough to be armour and hold only bytes that are `allowed`.
fn runs(text: &[u8], within: Range<usize>, allowed: impl Fn(u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut start = within.start;
    text[within].split(move |&byte| !allowed(byte)).filter_map(move |run| {
        let range = start..start + run.len();
        start = range.end + 1;
        (run.len() >= SHORTEST).then_some(range)
    })
}

/// Each stretch of `text` that is hex, base32 or base64 of a file or of more text.
pub(crate) fn armoured(text: &[u8]) -> impl Iterator<Item = Armoured> {
    let in_run = move |run: Range<usize>, armour: Armour| {
        runs(text, run, move |byte| armour.allows(byte)).filter_map(move |range| {
            armour.open(&text[range.clone()]).map(|(decoded, evidence)| Armoured { armour, range, decoded, evidence })
        })
    };
    let printable = runs(text, 0..text.len(), |byte| (b'\n'..=b'z').contains(&byte));
    printable.flat_map(move |run| {
        [Armour::Hex, Armour::Base32, Armour::Base64].into_iter().flat_map(move |armour| in_run(run.clone(), armour))
    })
}

#[cfg(test)]
mod tests {
    use data_encoding::{BASE32, BASE64, BASE64_MIME, BASE64URL, HEXUPPER};

    use super::*;

    #[test]
    fn armour_is_opened_whatever_letters_stand_beside_it() {
        let message = "Is the ferry late again?? >>> Bring the second ledger, and tell nobody where you found it.";
        let cases =
            [(HEXUPPER, "hex"), (BASE32, "base32"), (BASE64, "base64"), (BASE64URL, "base64"), (BASE64_MIME, "base64")];
        for ((encoding, name), before) in
            cases.into_iter().flat_map(|case| ["", "A", "key: ", "#7AB"].map(|before| (case.clone(), before)))
        {
            let text = format!("{before}{}", encoding.encode(message.as_bytes()));
            let found: Vec<_> = armoured(text.as_bytes()).collect();
            assert_eq!(found.len(), 1, "{text}");
            assert_eq!(found[0].armour.name(), name);
            assert!(found[0].decoded.ends_with(message.as_bytes()), "{text}");
        }
    }

    #[test]
    fn long_words_and_digests_are_not_armour() {
        let text = b"internationalisation 9f86d081884c7d659a2feaa0c55ad015 SuperSecretMessage";
        assert_eq!(armoured(text).count(), 0);
    }
}
