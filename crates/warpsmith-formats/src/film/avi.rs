//! AVI: lists of RIFF chunks. A large file goes on in further RIFF chunks.

use std::ops::Range;

use super::tracks::{self, Track};
use crate::format::Opened;
use crate::{Blob, Class, Contents, Format, Options, Parsed, Signature, Tape, metadata};

pub(crate) static AVI: Format =
    Format { signatures: &[Signature::new(8, b"AVI LIST").rare()], measure, ..Format::lazy("avi", Class::Film, open) };

fn measure(tape: &mut Tape) -> Option<Parsed> {
    (tape.has(0, b"RIFF") && tape.has(8, b"AVI LIST")).then_some(())?;
    // A writer that cannot seek back leaves no size.
    let mut end =
        tape.le::<4>(4).filter(|size| (12..u32::MAX as usize).contains(size)).map_or(tape.len(), |size| 8 + size);
    while tape.has(end, b"RIFF") && tape.has(end + 8, b"AVIX") {
        end += 8 + tape.le::<4>(end + 4)?;
    }
    Some(Parsed::new(end, 80.0))
}

/// Each with its name and contents. A list goes by the name of its kind.
fn chunks(tape: &mut Tape, extent: Range<usize>) -> Vec<([u8; 4], Range<usize>)> {
    let (mut chunks, mut at) = (Vec::new(), extent.start);
    while let (Some(name), Some(size), true) =
        (tape.array(at), tape.le::<4>(at + 4), at + 8 <= extent.end && chunks.len() < 1024)
    {
        let end = extent.end.min(at + 8 + size);
        chunks.push(
            tape.array(at + 8).filter(|_| &name == b"LIST").map_or((name, at + 8..end), |kind| (kind, at + 12..end)),
        );
        at += 8 + size.next_multiple_of(2);
    }
    chunks
}

fn open(file: &Blob, _: &Options) -> Opened {
    const PCM: usize = 1;
    let tape = &mut file.tape();
    let Some(end) = measure(tape).map(|parsed| parsed.length.min(file.len())) else { return Ok(None) };
    let (mut contents, mut found) = (Contents::opaque("avi", end), Vec::new());
    for (list, extent) in chunks(tape, 12..end).into_iter().filter(|(list, _)| matches!(list, b"hdrl" | b"INFO")) {
        for (name, own) in chunks(tape, extent) {
            if &list == b"INFO" {
                let value = metadata::text(tape.up_to(own.start, own.len().min(1 << 20))).into_owned();
                contents.add_field(None, name.escape_ascii().to_string(), &value, !matches!(&name, b"ISFT" | b"ICRD"));
            } else if let (b"strl", [(_, header), (_, format), ..]) = (&name, &chunks(tape, own)[..]) {
                found.extend(match &tape.array(header.start).unwrap_or_default() {
                    b"vids" | b"iavs" => Some(Track::Video),
                    b"auds" => Some(Track::Sound(tape.le::<2>(format.start) == Some(PCM))),
                    b"txts" => Some(Track::Subtitles),
                    _ => None,
                });
            }
        }
    }
    if found.is_empty() {
        contents.lose("it lists no picture and no sound, so what it holds is not decoded");
    }
    tracks::add(&found, file, "avi", &mut contents);
    tracks::finish(contents, file, end)
}
