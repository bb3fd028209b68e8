//! Codes that have a sign for each letter.

use std::ops::Range;

use super::bases::words;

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

/// Each number from 1 to 26 as that letter, with 0 and 27 as a space. Braces and underscores stay.
pub(super) fn letter_numbers(text: &[u8]) -> Vec<u8> {
    let letter = |piece: &[u8]| match str::from_utf8(piece).map(str::parse::<u8>) {
        Ok(Ok(number @ 1..=26)) => vec![b'a' + number - 1],
        Ok(Ok(0 | 27)) => vec![b' '],
        _ if piece[0].is_ascii_digit() => vec![b'?'],
        _ if piece.contains(&b'/') || piece.windows(2).any(|pair| pair == b"  ") => vec![b' '],
        _ => piece.iter().copied().filter(|byte| byte.is_ascii_alphabetic() || b"{}_".contains(byte)).collect(),
    };
    text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).flat_map(letter).collect()
}

/// The values of groups of five symbols, in which `1`, `B` and `b` stand for a one.
fn quintets(text: &[u8]) -> Vec<usize> {
    let bits: Vec<_> = words(text, |byte| b"01ABab".contains(byte)).flatten().map(|own| b"1Bb".contains(own)).collect();
    bits.chunks_exact(5).map(|bits| bits.iter().fold(0, |value, &bit| value << 1 | usize::from(bit))).collect()
}

/// Bacon's own alphabet has no J and no V.
pub(super) const BACON_24: &[u8] = b"ABCDEFGHIKLMNOPQRSTUWXYZ";
pub(super) const BACON_26: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ";

pub(super) fn bacon(text: &[u8], alphabet: &[u8]) -> Vec<u8> {
    quintets(text).into_iter().map(|value| alphabet.get(value).copied().unwrap_or(b'?')).collect()
}

/// The teleprinter code ITA2 (ITU-T S.1), which is written with either end first.
pub(super) fn baudot(text: &[u8], is_lowest_first: bool) -> Vec<u8> {
    const LETTERS: &[u8; 32] = b"\0E\nA SIU\rDRJNFCKTZLWHYPQOBG\0MXV\0";
    const FIGURES: &[u8; 32] = b"\x003\n- '87\r$4\0,!:(5+)2#6019?&\0./=\0";
    let mut page = LETTERS;
    let letter = |value: usize| {
        let value = if is_lowest_first { value.reverse_bits() >> (usize::BITS - 5) } else { value };
        page = [(27, FIGURES), (31, LETTERS)].into_iter().find(|shift| shift.0 == value).map_or(page, |shift| shift.1);
        Some(page[value]).filter(|&letter| letter != 0)
    };
    quintets(text).into_iter().filter_map(letter).collect()
}

/// The dots of each Braille pattern as a byte, with dot 1 as the lowest bit.
pub(super) fn braille_bytes(text: &[u8]) -> Vec<u8> {
    let cell = |sign: char| if sign == ' ' { Some(0) } else { u8::try_from(u32::from(sign).checked_sub(0x2800)?).ok() };
    String::from_utf8_lossy(text).chars().filter_map(cell).collect()
}

/// Uncontracted English Braille, with its signs for capitals and numbers and the unified code's for braces and underscores.
pub(super) fn braille(text: &[u8]) -> Vec<u8> {
    /// North American Braille ASCII, by the value of the dots.
    const CELLS: &[u8; 64] = b" a1b'k2l@cif/msp\"e3h9o6r^djg>ntq,*5<-u8v.%[$+x!&;:4\\0z7(_?w]#y)=";
    let cells: Vec<u8> = braille_bytes(text).into_iter().map(|dots| CELLS[usize::from(dots & 63)]).collect();
    let (mut letters, mut rest, mut is_number) = (Vec::new(), &cells[..], false);
    while let [first, ..] = rest {
        let (letter, taken) = match rest {
            [b'#' | b';', ..] => (None, 1),
            [digit @ b'a'..=b'j', ..] if is_number => (Some(b'0' + (digit - b'a' + 1) % 10), 1),
            [b',', small @ b'a'..=b'z', ..] => (Some(small.to_ascii_uppercase()), 2),
            [b'_', b'<', ..] => (Some(b'{'), 2),
            [b'_', b'>', ..] => (Some(b'}'), 2),
            [b'.', b'-', ..] => (Some(b'_'), 2),
            _ => (Some(memchr::memchr(*first, b"123468").map_or(*first, |at| b",;:.!?"[at])), 1),
        };
        is_number = *first == b'#' || is_number && letter.is_some_and(|letter| letter.is_ascii_digit());
        letters.extend(letter);
        rest = &rest[taken..];
    }
    letters
}

/// The rows of Braille patterns, with the spaces between them.
pub(super) fn braille_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let cells = memchr::memchr_iter(0xE2, text).filter(|&at| matches!(text.get(at + 1), Some(0xA0..=0xA3)));
    let mut stretches = super::joined(cells.map(|at| at..text.len().min(at + 3)), 2);
    stretches.retain(|stretch| stretch.len() >= 24);
    stretches
}
