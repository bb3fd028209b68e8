//! MP4 and its kin (MOV, M4A, HEIF, AVIF): a row of sized boxes that starts with `ftyp`.

use std::ops::Range;

use super::boxes::{self, TOP_LEVEL};
use super::heif;
use super::tracks::{self, Track};
use crate::bytes::{clip, tail};
use crate::format::Opened;
use crate::{Blob, Class, Contents, Format, Options, Parsed, Signature, Tape, limits, metadata};

pub(crate) static MP4: Format = Format {
    signatures: &[Signature::new(4, b"ftyp").masked(0xFFFF_FFFF_8080_8080)],
    measure,
    extensions: &["mp4", "m4a", "mov", "heic", "avif"],
    ..Format::lazy("mp4", Class::Film, open)
};

/// A known name where the box before it ends, or where its parent's contents start.
const BOX_BITS: f64 = 26.0;

const CONTAINERS: [&[u8; 4]; 7] = [b"moov", b"trak", b"mdia", b"minf", b"stbl", b"moof", b"traf"];
const DEEPEST: usize = 5;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    const LONGEST_FILE_TYPE: usize = 512;

    tape.has(4, b"ftyp").then_some(())?;
    let size = tape.be::<4>(0).filter(|size| (12..=LONGEST_FILE_TYPE).contains(size) && size.is_multiple_of(4))?;
    let mut parsed = Parsed::new(size, BOX_BITS);
    let (mut has_index, mut needs_data, mut has_data) = (false, false, false);
    while let Some((name, contents)) = boxes::at(tape, parsed.length).filter(|(name, _)| TOP_LEVEL.contains(&name)) {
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

/// Checks that boxes fill `contents`, but for the four zeros that QuickTime may end them with.
fn check_children(tape: &mut Tape, contents: Range<usize>, depth: usize, parsed: &mut Parsed) {
    let mut at = contents.start;
    while at + 8 <= contents.end.min(tape.len()) {
        let Some((name, inner)) = boxes::at(tape, at).filter(|(_, inner)| inner.end <= contents.end) else {
            return parsed.flaw("a box does not fit its parent");
        };
        at = inner.end;
        if CONTAINERS.contains(&&name) && depth > 0 {
            parsed.evidence += BOX_BITS;
            check_children(tape, inner, depth - 1, parsed);
        }
    }
}

fn open(file: &Blob, _: &Options) -> Opened {
    let tape = &mut file.tape();
    // QuickTime's older files have no `ftyp`.
    let top = if matches!(&tape.array(4).unwrap_or_default(), b"ftyp" | b"moov" | b"mdat" | b"wide") {
        boxes::within(tape, 0..file.len())
    } else {
        Vec::new()
    };
    let Some((_, last)) = top.last().filter(|_| top.len() >= 2) else { return Ok(None) };
    let end = last.end.min(file.len());
    let mut contents = Contents::opaque("mp4", end);
    add_tags(tape, 0..end, DEEPEST, &mut contents);
    let mut found = Vec::new();
    for media in boxes::under(tape, 0..end, &[b"moov", b"trak", b"mdia"]) {
        let mut word = |path: &[&[u8; 4]], at| {
            boxes::under(tape, media.clone(), path).first().and_then(|own| tape.array(own.start + at))
        };
        let (handler, codec) =
            (word(&[b"hdlr"], 8).unwrap_or_default(), word(&[b"minf", b"stbl", b"stsd"], 12).unwrap_or_default());
        let is_first_sound = !found.iter().any(|own| matches!(own, Track::Heard | Track::Sound(_)));
        found.extend(match &handler {
            b"vide" | b"auxv" | b"pict" => Some(Track::Video),
            // These are decoded with no help from FFmpeg.
            b"soun" if is_first_sound && matches!(&codec, b"mp4a" | b"Opus") && file.len() <= limits::SURELY_WHOLE => {
                Some(Track::Heard)
            }
            b"soun" => Some(Track::Sound(matches!(&codec, b"alac" | b"fLaC" | b"sowt" | b"twos" | b"lpcm" | b"ipcm"))),
            b"sbtl" | b"subt" => Some(Track::Subtitles),
            _ => None,
        });
    }
    let pictures = boxes::under(tape, 0..end, &[b"meta"]).into_iter().find(|own| tape.has(own.start + 20, b"pict"));
    match pictures {
        Some(meta) => heif::add(file, meta, &mut contents),
        None if found.is_empty() => contents.lose("it lists no picture and no sound, so what it holds is not decoded"),
        None => {}
    }
    tracks::add(&found, file, "mov", &mut contents);
    tracks::finish(contents, file, end)
}

/// Adds the tags of iTunes and QuickTime, which lie in the movie's user data.
fn add_tags(tape: &mut Tape, within: Range<usize>, depth: usize, contents: &mut Contents) {
    for (name, inner) in boxes::within(tape, within) {
        let (name, is_written) = match &name {
            b"moov" | b"udta" | b"ilst" | b"meta" if depth > 0 => {
                // In an MP4 file, but not in QuickTime's, `meta` starts with a version.
                let version = if &name == b"meta" && tape.has(inner.start, &[0; 4]) { 4 } else { 0 };
                add_tags(tape, inner.start + version..inner.end, depth - 1, contents);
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
        let data = tape.up_to(inner.start, inner.len().min(limits::IN_MEMORY));
        let value = tail(data, if clip(data, 4, 4) == b"data" { 16 } else { 4 });
        contents.add_field(None, name, &metadata::text(value), is_written);
    }
}
