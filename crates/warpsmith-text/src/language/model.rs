//! What a string costs to describe if a person or a program wrote it.
//!
//! Several styles of text are costed side by side, and a string may change style at a price.

use std::sync::LazyLock;

use warpsmith_types::sweep::{ByteCosts, COST_PER_BIT, TextCosts};

use super::letter_pairs::{AFTER, EDGE, SINGLE};
use crate::flag;

#[derive(Clone, Copy)]
enum Style {
    Prose,
    /// `l1k3_th15`, as flags are written.
    Leet,
    Digits,
    LowerHex,
    UpperHex,
    Base32,
    Base64,
    /// A password: any printable ASCII.
    Jumble,
}

/// Each style, and what it costs to start in it.
const STYLES: [(Style, f32); 8] = [
    (Style::Prose, 0.6),
    (Style::Leet, 4.5),
    (Style::Digits, 5.0),
    (Style::LowerHex, 4.5),
    (Style::UpperHex, 5.5),
    (Style::Base32, 6.0),
    (Style::Base64, 3.5),
    (Style::Jumble, 4.0),
];

/// What a change of style costs on top of starting the new one.
const CHANGE: f32 = 7.0;

/// These cost the same in any style.
const CLOSING_BRACE: f32 = 3.0;
const RULER: f32 = 1.2;

/// What each character of `text` costs, in bits, given those before it.
pub fn text_costs(text: &[char]) -> Vec<f32> {
    let mut costs = Vec::with_capacity(text.len());
    // How much dearer than the cheapest it is to have reached this point in each style.
    let mut behind = STYLES.map(|(_, start)| start);
    let (mut last_foreign, mut alphabets, mut in_braces) = (None, 0, false);
    for (index, &character) in text.iter().enumerate() {
        let before = |back: usize| index.checked_sub(back).map_or(' ', |index| text[index]);
        let change = if before(1) == '{' { 0.0 } else { CHANGE };
        let in_any_style = match character {
            '}' if in_braces => CLOSING_BRACE,
            '\t' | '\n' | '\r' => f32::INFINITY,
            _ if character.is_ascii_control() => 16.0,
            _ if !character.is_ascii() => {
                foreign_cost(last_foreign.replace(character), before(1), character)
                    + alphabet_cost(&mut alphabets, character)
            }
            // A ruler or an indentation.
            _ if index >= 3 && (1..=3).all(|back| before(back) == character) => RULER,
            _ => f32::INFINITY,
        };
        let by_style = style_costs(before(2), before(1), character);
        behind = std::array::from_fn(|style| {
            least(behind[style], STYLES[style].1 + change) + least(by_style[style], in_any_style)
        });
        let cheapest = behind.into_iter().fold(f32::INFINITY, least);
        behind.iter_mut().for_each(|behind| *behind -= cheapest);
        costs.push(cheapest);

        in_braces = character == '{' || (in_braces && character != '}');
        if character == '{'
            && let Some((length, cost)) = flag::known_name_ending(&text[..index])
        {
            costs[index - length..].fill(cost / (length + 1) as f32);
        }
    }
    costs
}

/// `f32::min` without its care for NaN, which makes it several times slower.
fn least(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// What a character costs in each style. Ruling out a duplicate of a long message asks this millions of times.
fn style_costs(second_last: char, last: char, character: char) -> [f32; STYLES.len()] {
    const ASCII: usize = 128;
    // All that matters of the second last character is whether it is a capital.
    static TABLE: LazyLock<Vec<[f32; STYLES.len()]>> = LazyLock::new(|| {
        let ascii = |index: usize| char::from((index % ASCII) as u8);
        let costs = |index: usize| {
            STYLES.map(|(style, _)| style.cost([' ', 'A'][index / ASCII / ASCII], ascii(index / ASCII), ascii(index)))
        };
        (0..2 * ASCII * ASCII).map(costs).collect()
    });
    // No style knows a character outside ASCII, any more than it knows NUL.
    let index = |character: char| if character.is_ascii() { character as usize } else { 0 };
    TABLE[(usize::from(second_last.is_ascii_uppercase()) * ASCII + index(last)) * ASCII + index(character)]
}

impl Style {
    fn cost(self, second_last: char, last: char, character: char) -> f32 {
        let within = |members: bool, cost: f32| match character {
            _ if members => cost,
            ' ' | '\r' | '\n' => 6.0,
            '\t' => 10.0,
            _ => f32::INFINITY,
        };
        match self {
            Self::Prose => prose_cost(second_last, last, character),
            Self::Leet => leet_cost(last, character),
            Self::Digits => within(character.is_ascii_digit(), 3.4),
            Self::LowerHex => within(matches!(character, '0'..='9' | 'a'..='f'), 4.1),
            Self::UpperHex => within(matches!(character, '0'..='9' | 'A'..='F'), 4.1),
            Self::Base32 => within(matches!(character, '2'..='7' | 'A'..='Z' | '='), 5.1),
            Self::Base64 => within(character.is_ascii_alphanumeric() || matches!(character, '+' | '/' | '='), 6.05),
            Self::Jumble => within(character.is_ascii_graphic() || character == ' ', 6.65),
        }
    }
}

fn letter(character: char) -> Option<usize> {
    character.is_ascii_alphabetic().then(|| character.to_ascii_lowercase() as usize - 'a' as usize)
}

fn pair_cost(first: usize, second: usize) -> f32 {
    f32::from(AFTER[first][second]) / 4.0
}

/// The cost of a character that is not a letter, once it is known not to be one.
fn separator_cost(character: char) -> f32 {
    match character {
        ' ' => 0.6,
        '.' | ',' => 4.3,
        '_' | '\n' => 5.0,
        ':' | '-' | '!' | '\'' => 6.3,
        '?' | '/' | '"' | '\r' | '{' => 7.3,
        '0'..='9' | '(' | ')' | '=' => 8.0,
        ';' | '@' | '\t' | '<' | '>' => 9.0,
        _ if character.is_ascii_graphic() => 10.5,
        _ => f32::INFINITY,
    }
}

fn prose_cost(second_last: char, last: char, character: char) -> f32 {
    let upper = character.is_ascii_uppercase();
    match (letter(last), letter(character)) {
        // A capital inside a word starts another, as in `camelCase`.
        (Some(first), Some(second)) if upper && last.is_ascii_lowercase() => {
            pair_cost(first, EDGE) + 4.0 + pair_cost(EDGE, second)
        }
        (Some(first), Some(second)) => {
            let case =
                match (second_last.is_ascii_uppercase() && last.is_ascii_uppercase(), last.is_ascii_uppercase(), upper)
                {
                    (true, _, true) => 0.2,
                    (true, _, false) => 3.0,
                    (false, true, true) => 2.0,
                    (false, true, false) => 0.4,
                    (false, false, _) => 0.0,
                };
            case + pair_cost(first, second)
        }
        (Some(first), None) => pair_cost(first, EDGE) + 0.1 + separator_cost(character),
        (None, Some(second)) => {
            let a_letter = match last {
                ' ' | '_' | '\n' | '{' => 0.2,
                '0'..='9' => 3.0,
                _ => 1.6,
            };
            a_letter + pair_cost(EDGE, second) + if upper { 2.0 } else { 0.4 }
        }
        (None, None) => match (last, character) {
            ('0'..='9', '0'..='9') => 4.2,
            (_, '0'..='9') => 7.5,
            ('\r', '\n') => 0.2,
            (' ' | '_' | '\n' | '{' | '\r', _) => 3.8 + separator_cost(character),
            ('0'..='9', _) => 1.6 + separator_cost(character),
            _ => 0.8 + separator_cost(character),
        },
    }
}

fn leet_cost(last: char, character: char) -> f32 {
    let read = |character| match character {
        '0' => Some(('o', 1.6)),
        '1' => Some(('i', 1.6)),
        '3' => Some(('e', 1.6)),
        '4' | '@' => Some(('a', 2.4)),
        '5' | '$' => Some(('s', 2.8)),
        '7' => Some(('t', 2.2)),
        'a'..='z' => Some((character, 0.8)),
        'A'..='Z' => Some((character, 2.6)),
        _ => None,
    };
    let first = read(last).and_then(|(last, _)| letter(last)).unwrap_or(EDGE);
    match (character, read(character)) {
        ('_', _) => pair_cost(first, EDGE) + 0.3,
        (_, Some((meant, spelling))) => {
            letter(meant).map_or(f32::INFINITY, |second| pair_cost(first, second) + spelling)
        }
        _ => f32::INFINITY,
    }
}

/// What a character costs more if it brings in yet another alphabet. Writing keeps to a few, but a gradient read as
/// UTF-16 wanders through them all. `seen` has a bit for each block of 128 characters.
fn alphabet_cost(seen: &mut u64, character: char) -> f32 {
    const USUAL: u32 = 2;
    let ('\u{370}'..='\u{1DFF}') = character else { return 0.0 };
    let before = *seen;
    *seen |= 1 << (character as u32 >> 7);
    if *seen != before && before.count_ones() >= USUAL { 24.0 } else { 0.0 }
}

/// The cost of a character outside ASCII: low if it is of the same script as the last such character.
fn foreign_cost(last_foreign: Option<char>, last: char, character: char) -> f32 {
    let east_asian = |character| match character {
        '\u{3000}'..='\u{3002}' | '\u{FF01}' | '\u{FF0C}' | '\u{FF1A}' | '\u{FF1F}' => Some(7.0),
        '\u{3040}'..='\u{30FF}' => Some(9.0),
        '\u{4E00}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7A3}' => Some(15.0),
        _ => None,
    };
    let shares =
        |low_bits: u32| last_foreign.is_some_and(|other| other as u32 >> low_bits == character as u32 >> low_bits);
    match character {
        // Accented Latin letters, and typographic quotes and dashes, are at home among ASCII.
        'À'..='ÿ' | '\u{2013}'..='\u{2026}' if last.is_ascii() => 12.5,
        '\u{80}'..='\u{24F}' | '\u{1EA0}'..='\u{1EFF}' => 15.5,
        // Phonetic signs and loose accents make no script of their own.
        '\u{250}'..='\u{36F}' => 20.0,
        _ if let Some(cost) = east_asian(character) => {
            cost + if last_foreign.and_then(east_asian).is_some() { 0.0 } else { 7.0 }
        }
        _ if shares(5) => 6.2,
        _ if shares(7) => 8.6,

        '\u{1F300}'..='\u{1FAFF}' => 19.0,
        _ => 11.0 + (character as u32 as f32).log2(),
    }
}

/// The table of [`TextCosts`], which never asks more than [`text_costs`] does.
pub fn least_costs() -> Vec<u64> {
    let entry = |costs: [f32; 8]| u64::from_le_bytes(costs.map(|cost| (cost * TextCosts::PER_BIT as f32) as u8));
    let of_pair = |(last, character): (char, char)| {
        let [plain, capital] = [' ', 'A'].map(|second_last| style_costs(second_last, last, character));
        let in_any_style = if character == '}' { CLOSING_BRACE } else { f32::INFINITY };
        std::array::from_fn(|style| plain[style].min(capital[style]).min(in_any_style))
    };
    let of_block = |block: u32| {
        let (characters, mut costs) = ((128 * block..128 * (block + 1)).filter_map(char::from_u32), [f32::INFINITY; 8]);
        for own in characters {
            let before = [Some('中'), char::from_u32(own as u32 ^ 32), Some(own)];
            costs
                .iter_mut()
                .zip(before)
                .for_each(|(cost, before)| *cost = least(*cost, foreign_cost(before, ' ', own)));
        }
        costs
    };
    let pairs = ('\0'..='\x7F').flat_map(|last| ('\0'..='\x7F').map(move |character| (last, character)));
    let others = [STYLES.map(|(_, start)| start + CHANGE), [RULER; 8]];
    let blocks = (0..TextCosts::BLOCKS - 1).chain(['😀' as u32 / 128]).map(of_block);
    pairs.map(of_pair).chain(others).chain(blocks).map(entry).collect()
}

/// The sweep's rougher model, which costs each byte alone.
pub fn byte_costs(byte: u8) -> ByteCosts {
    const NEVER: f32 = 40.0;
    let (character, single) = (char::from(byte), |index: usize| f32::from(SINGLE[index]) / 4.0);
    let prose = match byte {
        _ if let Some(index) = letter(character) => single(index),
        b'0'..=b'9' => 7.0,
        b'_' | b'{' | b'}' => 6.0,
        b' '..=b'~' | b'\t' | b'\n' | b'\r' => single(EDGE) + separator_cost(character),
        0x80..=0xBF => 5.0,
        0xC2..=0xF4 => 4.0,
        _ => NEVER,
    };
    let parts = |bits: f32| (bits * COST_PER_BIT as f32).round() as u16;
    let in_case = |is_wrong: bool| parts(prose + if is_wrong { 4.0 } else { 0.0 });
    ByteCosts {
        prose: in_case(byte.is_ascii_uppercase()),
        capitals: in_case(byte.is_ascii_lowercase()),
        hex: parts(if byte.is_ascii_hexdigit() || byte == b' ' { 4.25 } else { 16.0 }),
        not_token: u8::from(!byte.is_ascii_alphanumeric() && !b"+/=_{}\r\n".contains(&byte)),
        balance: match byte.leading_ones() {
            0 => 1,
            1 => 0,
            length => length as u8,
        },
    }
}

#[cfg(test)]
mod tests {
    fn bits_a_character(text: &str) -> f32 {
        let text: Vec<char> = text.chars().collect();
        super::text_costs(&text).iter().sum::<f32>() / text.len() as f32
    }

    #[test]
    fn writing_is_cheap_and_printable_noise_is_not() {
        let ranges = [
            ("Meet me at the old harbour before dawn.", 3.0..4.3),
            ("Der Schlüssel liegt unter der Matte.", 3.0..4.8),
            ("flag{h1dd3n_1n_pl41n_s1gh7}", 3.0..5.0),
            ("9f86d081884c7d659a2feaa0c55ad015", 4.0..4.4),
            ("Ключ лежит под третьим камнем", 5.0..8.0),
            ("ᢗᢒᢛᦏᦍ᥀᱃᱁ᲠᲨᵇೣಠཟ༢ຳܨܴޞޛ", 20.0..40.0),
            ("k]#Q~^x|7&Z`w{;V%j*q", 6.5..7.2),
        ];
        for (text, range) in ranges {
            assert!(range.contains(&bits_a_character(text)), "{text}: {}", bits_a_character(text));
        }
    }
}
