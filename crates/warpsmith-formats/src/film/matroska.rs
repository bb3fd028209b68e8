//! Matroska and WebM (RFC 9559): elements, each with an id and a size.

use std::ops::Range;

use file_format::{FileFormat, Kind};

use super::tracks::{self, Track};
use crate::format::Opened;
use crate::tape::number;
use crate::{Blob, Class, Contents, Format, Member, Options, Parsed, Signature, Tape, Unseen, metadata};

pub(crate) static MATROSKA: Format = Format {
    extensions: &["mkv", "mka", "webm"],
    signatures: &[Signature::new(0, b"\x1A\x45\xDF\xA3").rare()],
    measure: |tape| segment(tape).map(|segment| Parsed::new(segment.end, 64.0)),
    ..Format::lazy("matroska", Class::Film, open)
};

const SEGMENT: usize = 0x1853_8067;
const INFO: usize = 0x1549_A966;
const TRACKS: usize = 0x1654_AE6B;
const ATTACHMENTS: usize = 0x1941_A469;
const TAGS: usize = 0x1254_C367;
const CHAPTERS: usize = 0x1043_A770;

/// The id and the contents of the element at `at`. One of unknown size runs to the end.
fn element(tape: &mut Tape, at: usize) -> Option<(usize, Range<usize>)> {
    let length = |first: u8| Some(first.leading_zeros() as usize + 1).filter(|&length| length <= 8);
    let id_length = length(tape.byte(at)?).filter(|&length| length <= 4)?;
    let (id, size_length) = (number(tape.get(at, id_length)?), length(tape.byte(at + id_length)?)?);
    let (start, all_ones) = (at + id_length + size_length, (1 << (7 * size_length)) - 1);
    let size =
        tape.get(at + id_length, size_length)?.iter().fold(0, |own, &byte| own << 8 | usize::from(byte)) & all_ones;
    Some((id, start..if size == all_ones { tape.len() } else { start + size }))
}

fn children(tape: &mut Tape, extent: Range<usize>) -> Vec<(usize, Range<usize>)> {
    std::iter::successors(Some((0, extent.start..extent.start)), |(_, last)| {
        (last.end < extent.end).then(|| element(tape, last.end))?
    })
    .skip(1)
    .map(|(id, own)| (id, own.start..own.end.min(extent.end)))
    .collect()
}

/// The contents of all elements at the end of a path of ids.
fn under(tape: &mut Tape, extent: Range<usize>, path: &[usize]) -> Vec<Range<usize>> {
    path.iter().fold(Vec::from([extent; 1]), |extents, wanted| {
        let inner = extents.into_iter().flat_map(|extent| children(tape, extent));
        inner.filter(|(id, _)| id == wanted).map(|(_, contents)| contents).collect()
    })
}

fn text(tape: &mut Tape, extent: Range<usize>, path: &[usize]) -> String {
    let own = under(tape, extent, path).into_iter().next().unwrap_or_default();
    metadata::text(tape.up_to(own.start, own.len().min(1 << 20))).into()
}

fn segment(tape: &mut Tape) -> Option<Range<usize>> {
    tape.has(0, b"\x1A\x45\xDF\xA3").then_some(())?;
    let header = element(tape, 0).filter(|(_, own)| own.len() < 1 << 10)?.1;
    element(tape, header.end).filter(|(id, _)| *id == SEGMENT).map(|(_, contents)| contents)
}

fn open(file: &Blob, _: &Options) -> Opened {
    let tape = &mut file.tape();
    let Some(segment) = segment(tape) else { return Ok(None) };
    let (end, mut found) = (segment.end.min(file.len()), Vec::new());
    let mut contents = Contents::opaque("matroska", end);
    for (id, extent) in children(tape, segment) {
        match id {
            INFO => contents.add_field(None, "Title", &text(tape, extent, &[0x7BA9]), true),
            TRACKS => {
                for entry in under(tape, extent, &[0xAE]) {
                    contents.add_field(None, "TrackName", &text(tape, entry.clone(), &[0x536E]), true);
                    let codec = text(tape, entry, &[0x86]);
                    found.extend(match codec.split_once('_') {
                        Some(("V", _)) => Some(Track::Video),
                        Some(("A", codec)) => {
                            Some(Track::Sound(["PCM", "FLAC", "ALAC"].iter().any(|own| codec.starts_with(own))))
                        }
                        Some(("S" | "D", _)) => Some(Track::Subtitles),
                        _ => None,
                    });
                }
            }
            ATTACHMENTS => {
                for entry in under(tape, extent, &[0x61A7]) {
                    let name = text(tape, entry.clone(), &[0x466E]);
                    let member = |data| Member::new(Some(format!("attachments/{name}")), file.slice(data));
                    let members = Vec::from_iter(under(tape, entry, &[0x465C]).into_iter().map(member));
                    // Films carry their covers and the fonts of their subtitles so.
                    let is_usual = |own: &Member| {
                        let kind =
                            FileFormat::from_bytes(own.ready().map(|own| own.head(64)).unwrap_or_default()).kind();
                        kind == Kind::Font || kind == Kind::Image && name.to_lowercase().contains("cover")
                    };
                    let unseen = Unseen::new("attached to the film", false);
                    let unusual = members.iter().filter(|own| !is_usual(own)).filter_map(|own| own.name.clone());
                    contents.unseen.extend(unusual.map(|name| (name, unseen.clone())));
                    contents.members.extend(members);
                }
            }
            TAGS => {
                for tag in under(tape, extent, &[0x7373, 0x67C8]) {
                    let [name, value] = [0x45A3, 0x4487].map(|id| text(tape, tag.clone(), &[id]));
                    contents.add_field(None, &name, &value, metadata::is_written(&name));
                }
            }
            CHAPTERS => {
                for chapter in under(tape, extent, &[0x45B9, 0xB6]) {
                    contents.add_field(None, "Chapter", &text(tape, chapter, &[0x80, 0x85]), true);
                }
            }
            _ => {}
        }
    }
    if found.is_empty() {
        contents.lose("it lists no picture and no sound, so what it holds is not decoded");
    }
    tracks::add(&found, file, "matroska", &mut contents);
    tracks::finish(contents, file, end)
}
