//! JPEG: marked segments and entropy-coded scans, from SOI to EOI.

use super::{Parsed, Tape};

const HUFFMAN_TABLES: u8 = 0xC4;
const END_OF_IMAGE: u8 = 0xD9;
const START_OF_SCAN: u8 = 0xDA;
const QUANTISATION_TABLES: u8 = 0xDB;

const MAGIC_BITS: f64 = 12.0;
/// A marker just where the segment before it ends.
const MARKER_BITS: f64 = 8.0;
/// A segment whose contents account for its length, or that starts with a known name.
const CONTENT_BITS: f64 = 16.0;
/// A zero or the next restart marker after FF, amid varied bytes.
const STUFFING_BITS: f64 = 4.0;

/// How many FF bytes may pad a marker.
const LONGEST_FILL: usize = 64;
/// How many segments may come before the first with checkable contents.
const MOST_UNCHECKED: usize = 256;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    tape.has(0, b"\xFF\xD8\xFF").then_some(())?;
    let mut parsed = Parsed::new(2, MAGIC_BITS);
    let (mut segments, mut checked, mut has_frame, mut has_scan) = (0, 0, false, false);
    while let Some((marker, at)) = marker_at(tape, parsed.length) {
        if marker == END_OF_IMAGE {
            parsed.length = at;
            parsed.evidence += MARKER_BITS;
            if has_scan {
                return Some(parsed);
            }
            break;
        }
        let Some(length) = tape.be::<2>(at).and_then(|length| length.checked_sub(2)) else { break };
        match check_segment(tape, marker, at + 2, length) {
            Some(true) => {
                checked += 1;
                has_frame |= is_frame(marker);
                parsed.evidence += MARKER_BITS + CONTENT_BITS;
            }
            None if checked > 0 || segments < MOST_UNCHECKED => parsed.evidence += MARKER_BITS,
            _ => break,
        }
        segments += 1;
        parsed.length = at + 2 + length;
        if marker == START_OF_SCAN {
            if !has_frame {
                break;
            }
            has_scan = true;
            skip_scan(tape, &mut parsed);
        }
    }
    (checked >= 3 || (checked == 2 && has_frame)).then(|| parsed.broken_off(tape, "cut off before the end marker"))
}

/// The marker at `at`, unless it is one that cannot start a segment or end the image, and the position after it.
fn marker_at(tape: &mut Tape, at: usize) -> Option<(u8, usize)> {
    let fill = (0..LONGEST_FILL).find(|gone| tape.byte(at + gone) != Some(0xFF)).filter(|&fill| fill > 0)?;
    let marker = tape.byte(at + fill).filter(|marker| matches!(marker, 0xC0..=0xCF | 0xD9..=0xEF | 0xFE))?;
    Some((marker, at + fill + 1))
}

fn is_frame(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF)
}

/// Whether a segment's contents are valid, or nothing if any would do.
fn check_segment(tape: &mut Tape, marker: u8, at: usize, length: usize) -> Option<bool> {
    const NAMES: [&[u8]; 6] = [b"JFIF\0", b"Exif\0", b"ICC_PROFILE", b"Adobe", b"Photoshop", b"http://ns."];
    match marker {
        QUANTISATION_TABLES => Some(tables_fill(tape, at, length, |tape, at| {
            // The high half of the first byte tells 8-bit values from 16-bit ones.
            tape.byte(at).filter(|id| id & 0xEC == 0).map(|id| 1 + (64 << (id >> 4)))
        })),
        HUFFMAN_TABLES => Some(tables_fill(tape, at, length, |tape, at| {
            let [id, counts @ ..] = tape.array::<17>(at)?;
            let symbols: usize = counts.into_iter().map(usize::from).sum();
            (id & 0xEC == 0 && symbols <= 256).then_some(17 + symbols)
        })),
        START_OF_SCAN => Some(matches!(tape.byte(at), Some(count @ 1..=4) if length == 4 + 2 * usize::from(count))),
        _ if is_frame(marker) => Some((9..=18).contains(&length) && tape.get(at, length).is_some_and(is_frame_header)),
        _ => NAMES.iter().any(|name| tape.has(at, name)).then_some(true),
    }
}

/// Whether tables, each of the size that `table_size` finds, fill a segment exactly.
fn tables_fill(tape: &mut Tape, at: usize, length: usize, table_size: fn(&mut Tape, usize) -> Option<usize>) -> bool {
    let mut gone = 0;
    while gone < length
        && let Some(size) = table_size(tape, at + gone)
    {
        gone += size;
    }
    gone == length
}

fn is_frame_header(header: &[u8]) -> bool {
    let [2..=16, _, _, _, _, count, components @ ..] = header else { return false };
    let is_component = |&[_, sampling, table]: &[u8; 3]| {
        (1..=4).contains(&(sampling >> 4)) && (1..=4).contains(&(sampling & 15)) && table < 4
    };
    components.len() == 3 * usize::from(*count) && components.as_chunks().0.iter().all(is_component)
}

/// Moves past entropy-coded data, in which FF is followed only by zero or a restart marker.
fn skip_scan(tape: &mut Tape, parsed: &mut Parsed) {
    let mut last_context = None;
    while let Some(at) = tape.find(parsed.length..usize::MAX, &[0xFF]) {
        // Fill bytes may stand before a restart marker too.
        let fill = (1..LONGEST_FILL).find(|gone| tape.byte(at + gone) != Some(0xFF)).unwrap_or(1);
        if !matches!((fill, tape.byte(at + fill)), (1, Some(0)) | (_, Some(0xD0..=0xD7))) {
            parsed.length = at;
            return;
        }
        let context = tape.array::<2>(at - 2);
        if context != last_context && !matches!(context, Some([_, 0 | 0xFF])) {
            parsed.evidence += STUFFING_BITS;
        }
        last_context = context;
        parsed.length = at + fill + 1;
    }
    parsed.length = tape.len();
}
