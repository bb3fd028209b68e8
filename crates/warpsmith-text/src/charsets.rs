//! Text as bytes.

use crate::language::text_costs;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    Utf8,
    Utf16Le,
    Utf16Be,
    /// Only where a tool's frame vouches for it.
    Utf32Le,
    /// Only where a tool's frame vouches for it.
    Latin1,
    /// Only where a tool's frame vouches for it.
    Utf32Be,
}

impl Charset {
    pub const ALL: [Self; 6] = [Self::Utf8, Self::Utf16Le, Self::Utf16Be, Self::Utf32Le, Self::Latin1, Self::Utf32Be];

    pub fn name(self) -> &'static str {
        ["utf-8", "utf-16le", "utf-16be", "utf-32le", "latin-1", "utf-32be"][self as usize]
    }

    /// Each character with its length in bytes. What is not valid, or is not found in writing, is `None`.
    pub fn decode(self, bytes: &[u8]) -> Vec<(Option<char>, usize)> {
        let utf16 = |unit: fn([u8; 2]) -> u16| {
            let characters = char::decode_utf16(bytes.as_chunks().0.iter().copied().map(unit));
            characters.map(|decoded| decoded.map_or((None, 2), |c| (Some(c), 2 * c.len_utf16()))).collect()
        };
        let utf32 =
            |unit: fn([u8; 4]) -> u32| bytes.as_chunks().0.iter().map(|&own| (char::from_u32(unit(own)), 4)).collect();
        let mut characters: Vec<_> = match self {
            Self::Utf8 => (bytes.utf8_chunks())
                .flat_map(|chunk| {
                    let invalid = chunk.invalid().iter().map(|_| (None, 1));
                    chunk.valid().chars().map(|c| (Some(c), c.len_utf8())).chain(invalid)
                })
                .collect(),
            Self::Utf16Le => utf16(u16::from_le_bytes),
            Self::Utf16Be => utf16(u16::from_be_bytes),
            Self::Utf32Le => utf32(u32::from_le_bytes),
            Self::Utf32Be => utf32(u32::from_be_bytes),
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

/// The order of UTF-16 in which all these bytes are Latin text, after any byte order mark.
pub fn wide_order(bytes: &[u8]) -> Option<Charset> {
    let is_latin = |unit: u16| matches!(unit, 0x09..=0x0D | 0x20..=0xFF | 0xFEFF);
    let is_all = |unit: fn([u8; 2]) -> u16| bytes.as_chunks().0.iter().all(|&pair| is_latin(unit(pair)));
    let orders = [(Charset::Utf16Le, u16::from_le_bytes as fn(_) -> _), (Charset::Utf16Be, u16::from_be_bytes)];
    orders.into_iter().find(|&(_, unit)| bytes.len() >= 4 && is_all(unit)).map(|(order, _)| order)
}

fn is_written(character: char) -> bool {
    let is_unassigned = matches!(character, '\u{E000}'..='\u{F8FF}' | '\u{FFFE}' | '\u{FFFF}' | '\u{F0000}'..);
    !character.is_control() && !is_unassigned || matches!(character, '\t' | '\n' | '\r')
}

/// The UTF-8 text that `bytes` starts with.
pub fn leading_text(bytes: &[u8]) -> &str {
    let valid = bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    &valid[..valid.find(|character| !is_written(character)).unwrap_or(valid.len())]
}
