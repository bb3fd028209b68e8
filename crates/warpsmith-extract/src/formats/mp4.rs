//! MP4 and its kin (MOV, M4A, HEIF, AVIF): a row of sized boxes that starts with `ftyp`.

use std::ops::Range;

use super::{Parsed, Tape};

/// A known name where the box before it ends, or where its parent's contents start.
const BOX_BITS: f64 = 26.0;

const TOP_LEVEL: [&[u8; 4]; 18] = [
    b"moov", b"mdat", b"free", b"skip", b"wide", b"meta", b"moof", b"mfra", b"uuid", b"pdin", b"styp", b"sidx",
    b"ssix", b"prft", b"emsg", b"udta", b"pnot", b"junk",
];
const CONTAINERS: [&[u8; 4]; 7] = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"moof", b"traf"];
const DEEPEST: usize = 5;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    const LONGEST_FILE_TYPE: usize = 512;

    tape.has(4, b"ftyp").then_some(())?;
    let size = tape.be::<4>(0).filter(|size| (12..=LONGEST_FILE_TYPE).contains(size) && size.is_multiple_of(4))?;
    let mut parsed = Parsed::new(size, BOX_BITS);
    let (mut has_index, mut needs_data, mut has_data) = (false, false, false);
    while let Some((name, contents)) = box_at(tape, parsed.length).filter(|(name, _)| TOP_LEVEL.contains(&name)) {
        has_index |= matches!(&name, b"moov" | b"meta");
        needs_data |= &name == b"moov";
        has_data |= &name == b"mdat";
        parsed.length = contents.end;
        parsed.evidence += BOX_BITS;
        if CONTAINERS.contains(&&name) {
            check_children(tape, contents, DEEPEST, &mut parsed);
        }
    }
    (parsed.length > size).then_some(())?;
    if parsed.length <= tape.len() && (!has_index || (needs_data && !has_data)) {
        parsed.flaw(if has_index { "no mdat box" } else { "no moov box" });
    }
    Some(parsed)
}

/// The name and contents of the box at `at`.
fn box_at(tape: &mut Tape, at: usize) -> Option<([u8; 4], Range<usize>)> {
    let name = tape.array(at + 4)?;
    let (header, size) = match tape.be::<4>(at)? {
        // The box runs to the end of the file.
        0 => (8, tape.len() - at),
        1 => (16, tape.be::<8>(at + 8)?),
        size => (8, size),
    };
    (size >= header).then_some((name, at + header..at + size))
}

/// Checks that boxes fill `contents`, but for the four zeros that QuickTime may end them with.
fn check_children(tape: &mut Tape, contents: Range<usize>, depth: usize, parsed: &mut Parsed) {
    let mut at = contents.start;
    while at + 8 <= contents.end.min(tape.len()) {
        let Some((name, inner)) = box_at(tape, at).filter(|(_, inner)| inner.end <= contents.end) else {
            return parsed.flaw("a box does not fit its parent");
        };
        at = inner.end;
        if CONTAINERS.contains(&&name) && depth > 0 {
            parsed.evidence += BOX_BITS;
            check_children(tape, inner, depth - 1, parsed);
        }
    }
}
