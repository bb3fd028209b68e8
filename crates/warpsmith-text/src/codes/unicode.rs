//! ASCII text that is written with other characters.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use super::joined;

/// Where characters pass the test, at least `fewest` of them with no more than `gap` bytes between two.
fn stretches(text: &[u8], fewest: usize, gap: usize, test: impl Fn(char) -> bool) -> Vec<Range<usize>> {
    let Some(text) = text.utf8_chunks().next().map(|chunk| chunk.valid()).filter(|text| !text.is_ascii()) else {
        return Vec::new();
    };
    let places =
        text.char_indices().filter(|&(_, own)| !own.is_ascii() && test(own)).map(|(at, own)| at..at + own.len_utf8());
    let mut found = joined(places, gap);
    found.retain(|range| text[range.clone()].chars().filter(|own| !own.is_ascii()).count() >= fewest);
    found
}

/// Mathematical, wide, circled and other forms of letters as the plain ones.
pub(super) fn plain_letters(text: &[u8]) -> Vec<u8> {
    String::from_utf8_lossy(text).nfkc().collect::<String>().into()
}

pub(super) fn dressed_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_dressed = |own: char| own > '\u{FF}' && own.nfkc().all(|plain| plain.is_ascii_graphic());
    // Such forms have no braces, or none are used.
    let widened = |range: Range<usize>| {
        range.start..range.end + text[range.end..].iter().take(16).take_while(|own| own.is_ascii_graphic()).count()
    };
    joined(stretches(text, 6, 16, is_dressed).into_iter().map(widened), 0)
}

/// Each character as the two bytes of its code, as where bytes were taken for UTF-16. Zeros are left out.
pub(super) fn character_pairs(text: &[u8]) -> Vec<u8> {
    String::from_utf8_lossy(text).encode_utf16().flat_map(u16::to_be_bytes).filter(|&byte| byte != 0).collect()
}

pub(super) fn paired_stretches(text: &[u8]) -> Vec<Range<usize>> {
    let is_pair = |own: char| matches!(u32::from(own).to_be_bytes(), [0, 0, b' '..=b'~', 0 | b'\n' | b' '..=b'~']);
    // Rules and boxes are drawn with such characters too, but with only a few of them.
    let is_varied =
        |range: &Range<usize>| text[range.clone()].chunks(3).collect::<rustc_hash::FxHashSet<_>>().len() >= 8;
    stretches(text, 8, 0, is_pair).into_iter().filter(is_varied).collect()
}
