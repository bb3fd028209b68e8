//! Repairs a JPEG file's first bytes, the markers and lengths of the segments that a decoder needs, and its size.

use super::decode::decode;
use super::segments::{APP0, BASELINE_FRAME, HUFFMAN_TABLES, Outline, QUANTISATION_TABLES, START_OF_SCAN, Segment};
use crate::bytes::{be16, clip};
use crate::{Contents, Repaired, Tape};

/// How far into a file with a corrupt start the first sound segment is looked for.
const FURTHEST: usize = 64;

pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    let mut repaired = with_start(file)?;
    repair_segments(&mut repaired);
    repair_size(&mut repaired);
    repaired.if_changed()
}

fn with_start(file: &[u8]) -> Option<Repaired> {
    let tape = &mut Tape::of(file);
    if file.starts_with(b"\xFF\xD8") && Segment::at(tape, 2).is_some() {
        return Some(Repaired::of(file));
    }
    // A whole file after a few bytes is carved, not repaired.
    let find = |needle: &[u8], within: usize| memchr::memmem::find(clip(file, 0, within + needle.len()), needle);
    if find(b"\xFF\xD8\xFF", FURTHEST).is_some_and(|at| at > 0) {
        return None;
    }
    if let Some(at) = find(b"JFIF\0", 12) {
        return Some(Repaired::with_magic(file, at, b"\xFF\xD8\xFF\xE0\0\x10"));
    }
    if let Some(at) = find(b"Exif\0\0", 12).filter(|&at| at >= 2) {
        return Some(Repaired::with_magic(file, at - 2, b"\xFF\xD8\xFF\xE1"));
    }
    let is_sound = |&at: &usize| Segment::at(tape, at).is_some_and(|segment| segment.check(tape) == Some(true));
    match (0..FURTHEST).find(is_sound) {
        Some(at) => Some(Repaired::with_magic(file, at, b"\xFF\xD8")),
        // The first segment's marker is gone, and its length still leads to the second.
        None => Segment::at(tape, 4 + usize::from(be16(file, 4)?))
            .map(|_| Repaired::with_magic(file, 4, b"\xFF\xD8\xFF\xE1")),
    }
}

fn repair_segments(repaired: &mut Repaired) -> Option<()> {
    let mut at = 2;
    loop {
        let (segment, is_repaired) = meant(&mut Tape::of(&repaired.bytes), at)?;
        if is_repaired {
            repaired.set(at, &[0xFF, segment.marker], "a segment's marker");
            repaired.set(at + 2, &(segment.extent.len() as u16 + 2).to_be_bytes(), "a segment's length");
        }
        if segment.marker == START_OF_SCAN {
            return Some(());
        }
        at = segment.end;
    }
}

fn repair_size(repaired: &mut Repaired) -> Option<()> {
    let outline = Outline::read(&repaired.bytes, 0);
    let (frame, (width, height)) =
        (outline.segments.iter().find(|segment| segment.is_frame())?, outline.size(&repaired.bytes)?);
    let [real_width, real_height] = decode(&repaired.bytes, &outline, &mut Contents::default()).ok()??.true_size?;
    let change = format!("the size, from {width}×{height} to {real_width}×{real_height}");
    repaired.set(frame.extent.start + 1, [real_height, real_width].map(u16::to_be_bytes).as_flattened(), change);
    Some(())
}

/// The segment that was meant to stand at `at`, and whether that differs from the stated one.
fn meant(tape: &mut Tape, at: usize) -> Option<(Segment, bool)> {
    /// Two Huffman tables of each kind, at their largest.
    const LONGEST: usize = 4 * (17 + 256);
    let fits = |tape: &mut Tape, segment: &Segment| {
        let is_followed = segment.marker == START_OF_SCAN || tape.byte(segment.end) == Some(0xFF);
        is_followed && !segment.extent.is_empty() && segment.check(tape) == Some(true)
    };
    let mut stated = Segment::at(tape, at);
    if let Some(segment) = stated.take_if(|segment| segment.check(tape).is_none() || fits(tape, segment)) {
        return Some((segment, false));
    }
    let with = |marker, length: usize| Segment { marker, extent: at + 4..at + 4 + length, end: at + 4 + length };
    let (marker, length) = (tape.byte(at + 1)?, tape.be::<2>(at + 2)?.saturating_sub(2));
    let renamed =
        [QUANTISATION_TABLES, HUFFMAN_TABLES, BASELINE_FRAME, START_OF_SCAN].map(|marker| with(marker, length));
    let lengths = match marker {
        ..APP0 => 1..LONGEST,
        // Of the application segments only JFIF's has a length that is known.
        APP0 => 14..15,
        _ => 0..0,
    };
    let repaired =
        renamed.into_iter().chain(lengths.map(|length| with(marker, length))).find(|segment| fits(tape, segment));
    repaired.map(|segment| (segment, true)).or(stated.map(|segment| (segment, false)))
}
