//! Looks at the start of every layout, where a message too short for the sweep's windows can still be believed.

use warpsmith_text::charsets;
use warpsmith_types::sweep::View;

use super::long_text::LongText;
use super::{Candidate, files, framing, text};
use crate::evidence::Threshold;
use crate::layout::Reading;

/// Room for a length prefix and a word.
const HEAD_BYTES: usize = 16;

/// The candidates at the start of each view of one stream. `common_views` has a bit for each that tools choose.
pub(super) fn candidates(
    stream: &Reading,
    common_views: u8,
    threshold: Threshold,
    long_text: Option<&LongText>,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let length = stream.bytes_from(0).min(HEAD_BYTES);
    let (mut end, mut is_flat) = ([0; HEAD_BYTES], false);
    for view in stream.layout.views() {
        let backward = view.has(View::BACKWARD);
        if view.0 % View::BACKWARD == 0 {
            stream.fill(if backward { stream.bits() - 8 * length as u64 } else { 0 }, &mut end[..length]);
            if backward {
                end[..length].reverse();
            }
            is_flat = end[..length].iter().all(|&byte| byte == end[0]);
        }
        if is_flat {
            continue;
        }
        let mut bytes = u128::from_le_bytes(end);
        bytes = if view.has(View::MSB) == backward { bytes } else { bytes.reverse_bits().swap_bytes() };
        let bytes = if view.has(View::INVERTED) { !bytes } else { bytes }.to_le_bytes();
        let head = &bytes[..length];
        // These are also tried for files with no signature of their own, and for rare frames.
        let is_common = common_views >> view.0 & 1 == 1;
        let (word, letters) = (word_in(head, if is_common { 4 } else { 7 }), wide_letters_in(head));
        let are_digits = head.iter().all(|&byte| text::is_digit_or_gap(byte)) && variety(head) > 1;
        if !is_common && word.is_none() && letters.is_none() && !are_digits {
            continue;
        }

        let reading = stream.through(view);
        let mut texts = text::Reader::new(&reading, threshold, long_text);
        word.into_iter().for_each(|byte| texts.try_utf8(8 * byte as u64, || true));
        letters.into_iter().for_each(|byte| texts.try_utf16(8 * byte as u64));
        if are_digits {
            texts.try_digits(0);
        }
        candidates.extend(texts.finish());
        if is_common {
            candidates.extend(framing::unusual_text(&reading));
            let file = warpsmith_formats::identify_on(&mut reading.tape(0))
                .map(|(format, parsed)| Candidate::file(&reading, 0, format, parsed));
            candidates.extend(file.and_then(|file| files::confirm(&reading, file, threshold)));
        }
    }
    candidates
}

/// The middle of the longest run of UTF-8 text, if that has at least `shortest` bytes and is more than a pattern.
fn word_in(head: &[u8], shortest: usize) -> Option<usize> {
    if !may_hold_word(head, shortest) {
        return None;
    }
    let (mut best, mut start) = (0..0, 0);
    while start + shortest.max(best.len() + 1) <= head.len() {
        let end = start + charsets::leading_text(&head[start..]).len();
        if end - start > best.len() {
            best = start..end;
        }
        start = end + 1;
    }
    (best.len() >= shortest && variety(&head[best.clone()]) >= 4).then(|| best.start + best.len() / 2)
}

/// Whether so many bytes in a row are each printable, or fit their neighbour as a part of a longer character.
fn may_hold_word(head: &[u8], shortest: usize) -> bool {
    let (mut printable, mut leads, mut continuations) = (0u32, 0u32, 0u32);
    for (index, &byte) in head.iter().enumerate() {
        printable |= u32::from(matches!(byte, b'\t'..=b'\r' | b' '..=b'~')) << index;
        leads |= u32::from(matches!(byte, 0xC2..=0xF4)) << index;
        continuations |= u32::from(matches!(byte, 0x80..=0xBF)) << index;
    }
    let fitting = printable | leads & continuations >> 1 | continuations & (leads | continuations) << 1;
    (1..shortest).fold(fitting, |runs, _| runs & runs >> 1) != 0
}

fn variety<'a>(bytes: impl IntoIterator<Item = &'a u8>) -> u32 {
    bytes.into_iter().fold(0u64, |seen, byte| seen | 1 << (byte % 64)).count_ones()
}

/// The first high byte of five letters of UTF-16 in an alphabet.
fn wide_letters_in(head: &[u8]) -> Option<usize> {
    head.windows(10).position(|window| {
        let (letters, _) = window.as_chunks::<2>();
        letters.iter().all(|&[high, low]| high < 0x10 && (high > 0 || low >= b' '))
            && variety(letters.iter().map(|[_, low]| low)) >= 4
    })
}
