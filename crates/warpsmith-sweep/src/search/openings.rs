//! Looks at the start of every layout, where a message too short for the sweep's windows can still be believed.

use warpsmith_types::sweep::View;

use super::{Candidate, files, framing, text};
use crate::encodings;
use crate::evidence::{Threshold, layout_cost};
use crate::layout::Reading;

/// Room for a length prefix and a word.
const HEAD_BYTES: usize = 16;

/// Layouts up to this cost are also tried for files with no signature of their own, and for rare frames.
const COMMON_LAYOUT: f64 = 14.0;

/// The candidates at the start of each view of one stream.
pub(super) fn candidates(stream: &Reading, threshold: Threshold) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let ends =
        [stream.read(0, HEAD_BYTES), stream.read(stream.bits().saturating_sub(8 * HEAD_BYTES as u64), HEAD_BYTES)];
    for view in stream.layout.views() {
        let backward = view.has(View::BACKWARD);
        let mut head = ends[usize::from(backward)].clone();
        if backward {
            head.reverse();
        }
        for byte in &mut head {
            *byte = if view.has(View::MSB) == backward { *byte } else { byte.reverse_bits() };
            *byte = if view.has(View::INVERTED) { !*byte } else { *byte };
        }
        let is_common = !view.has(View::INVERTED) && layout_cost(&stream.layout.through(view)) <= COMMON_LAYOUT;
        let (word, letters) = (word_in(&head, if is_common { 4 } else { 7 }), wide_letters_in(&head));
        let are_digits = head.iter().all(|&byte| text::is_digit_or_gap(byte)) && variety(&head) > 1;
        if !is_common && word.is_none() && letters.is_none() && !are_digits {
            continue;
        }

        let reading = stream.through(view);
        let mut texts = text::Reader::new(&reading, threshold);
        word.into_iter().for_each(|byte| texts.try_utf8(8 * byte as u64));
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
    let (mut best, mut start) = (0..0, 0);
    while start + shortest.max(best.len() + 1) <= head.len() {
        let end = start + encodings::leading_text(&head[start..]).len();
        if end - start > best.len() {
            best = start..end;
        }
        start = end + 1;
    }
    (best.len() >= shortest && variety(&head[best.clone()]) >= 4).then(|| best.start + best.len() / 2)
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
