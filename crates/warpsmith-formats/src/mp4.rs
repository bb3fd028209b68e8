//! MP4 and its kin (MOV, M4A, HEIF, AVIF): a row of sized boxes that starts with `ftyp`.

use std::ops::Range;

use crate::bytes::{clip, tail};
use crate::format::Opened;
use crate::{Class, Contents, Format, Options, Parsed, Signature, Tape, metadata};

pub(crate) static MP4: Format = Format {
    signatures: &[Signature::new(4, b"ftyp").masked(0xFFFF_FFFF_8080_8080)],
    measure,
    extensions: &["mp4", "m4a", "heic", "avif"],
    ..Format::new("mp4", Class::Film, open)
};

/// A known name where the box before it ends, or where its parent's contents start.
const BOX_BITS: f64 = 26.0;

const TOP_LEVEL: [&[u8; 4]; 18] = [
    b"moov", b"mdat", b"free", b"skip", b"wide", b"meta", b"moof", b"mfra", b"uuid", b"pdin", b"styp", b"sidx",
    b"ssix", b"prft", b"emsg", b"udta", b"pnot", b"junk",
];
const CONTAINERS: [&[u8; 4]; 7] = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"moof", b"traf"];
const DEEPEST: usize = 5;

fn measure(tape: &mut Tape) -> Option<Parsed> {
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

/// The boxes that follow each other from the start of `within`, as far as their names are printable and they fit.
fn boxes(tape: &mut Tape, within: Range<usize>) -> Vec<([u8; 4], Range<usize>)> {
    let (mut boxes, mut at) = (Vec::new(), within.start);
    while let Some((name, contents)) = box_at(tape, at)
        && name.iter().all(|byte| matches!(byte, b' '..=b'~' | 0xA9))
        && (contents.end <= within.end || TOP_LEVEL.contains(&&name))
        && at < within.end
    {
        at = contents.end;
        boxes.push((name, contents));
    }
    boxes
}

/// The position after the last box of a file, whatever its vendor calls it.
pub(crate) fn boxes_end(tape: &mut Tape) -> usize {
    boxes(tape, 0..tape.len()).last().map_or(0, |(_, contents)| contents.end.min(tape.len()))
}

fn open(file: &[u8], _: &Options) -> Opened {
    let tape = &mut Tape::of(file);
    if !tape.has(4, b"ftyp") || boxes(tape, 0..file.len()).len() < 2 {
        return Ok(None);
    }
    let end = boxes_end(tape);
    let mut contents = Contents::opaque("mp4", end);
    add_tags(file, 0..end, DEEPEST, &mut contents);
    let mut handlers = Vec::new();
    find_handlers(tape, 0..end, DEEPEST, &mut handlers);
    let count = |kinds: &[&[u8; 4]]| handlers.iter().filter(|own| kinds.contains(own)).count();
    if count(&[b"vide", b"auxv"]) > 0 {
        contents.leave_out("the video is not decoded, so its frames are not examined");
    } else if count(&[b"pict"]) > 0 {
        contents.leave_out("the HEIF or AVIF picture is not decoded, so its samples are not examined");
    } else if count(&[b"soun"]) == 0 {
        contents.lose("it lists no picture and no sound, so what it holds is not decoded");
    }
    if count(&[b"soun"]) > 1 {
        contents.leave_out("only the first sound track is listened to");
    }
    contents.has_coded_sound = count(&[b"soun"]) > 0;
    metadata::find_packets(&file[..end], &mut contents);
    contents.add_trailer("after the end of the mp4 file", tail(file, end));
    Ok(Some(contents))
}

/// Gathers what kind each track is of, and each collection of still pictures.
fn find_handlers(tape: &mut Tape, within: Range<usize>, depth: usize, handlers: &mut Vec<[u8; 4]>) {
    for (name, inner) in boxes(tape, within) {
        match &name {
            b"hdlr" => handlers.extend(tape.array::<4>(inner.start + 8)),
            b"moov" | b"trak" | b"mdia" if depth > 0 => find_handlers(tape, inner, depth - 1, handlers),
            b"meta" if depth == DEEPEST => find_handlers(tape, inner.start + 4..inner.end, 0, handlers),
            _ => {}
        }
    }
}

/// Adds the tags of iTunes and QuickTime, which lie in the movie's user data.
fn add_tags(file: &[u8], within: Range<usize>, depth: usize, contents: &mut Contents) {
    for (name, inner) in boxes(&mut Tape::of(file), within) {
        let data = clip(file, inner.start, inner.len());
        let (name, is_written) = match &name {
            b"moov" | b"udta" | b"ilst" | b"meta" if depth > 0 => {
                // In an MP4 file, but not in QuickTime's, `meta` starts with a version.
                let version = if &name == b"meta" && data.starts_with(&[0; 4]) { 4 } else { 0 };
                add_tags(file, inner.start + version..inner.end, depth - 1, contents);
                continue;
            }
            b"\xA9nam" => ("Title", true),
            b"\xA9ART" | b"\xA9aut" => ("Artist", true),
            b"\xA9alb" => ("Album", true),
            b"\xA9cmt" => ("Comment", true),
            b"\xA9lyr" => ("Lyrics", true),
            b"\xA9des" | b"desc" | b"ldes" => ("Description", true),
            b"\xA9too" | b"\xA9swr" => ("Encoder", false),
            b"\xA9day" => ("Date", false),
            _ => continue,
        };
        let value = tail(data, if clip(data, 4, 4) == b"data" { 16 } else { 4 });
        contents.add_field(None, name, &metadata::text(value), is_written);
    }
}
