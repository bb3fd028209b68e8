//! Ogg: pages that carry the packets of Vorbis, Opus, Theora, Speex or FLAC.

use std::collections::HashMap;
use std::ops::Range;

use crate::bytes::{clip, tail};
use crate::format::{CUT_OFF, Opened};
use crate::{Class, Contents, Format, Options, Parsed, Role, Signature, Tape, metadata};

pub(crate) static OGG: Format = Format {
    signatures: &[Signature::new(0, b"OggS\0\x02\0\0").rare()],
    measure,
    extensions: &["ogg", "opus"],
    ..Format::new("ogg", Class::Sound, open)
};

const MAGIC: &[u8] = b"OggS\0";
const HEADER: usize = 27;

struct Page {
    is_last: bool,
    stream: usize,
    /// The sizes of its segments. One under 255 ends a packet.
    lacing: Range<usize>,
    end: usize,
}

impl Page {
    fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        tape.has(at, MAGIC).then_some(())?;
        let lacing = at + HEADER..at + HEADER + usize::from(tape.byte(at + 26)?);
        let size: usize = tape.get(lacing.start, lacing.len())?.iter().map(|&size| usize::from(size)).sum();
        Some(Self {
            is_last: tape.byte(at + 5)? & 4 != 0,
            stream: tape.le::<4>(at + 14)?,
            end: lacing.end + size,
            lacing,
        })
    }
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    const PAGE_BITS: f64 = 36.0;
    let (mut parsed, mut is_ended) = (Parsed::new(0, 0.0), false);
    while let Some(page) = Page::at(tape, parsed.length) {
        (parsed.length, is_ended) = (page.end, page.is_last);
        parsed.evidence += PAGE_BITS;
    }
    if !is_ended {
        parsed.flaw(CUT_OFF);
    }
    (parsed.evidence > PAGE_BITS).then_some(parsed)
}

fn open(file: &[u8], _: &Options) -> Opened {
    let tape = &mut Tape::of(file);
    if Page::at(tape, 0).is_none() {
        return Ok(None);
    }
    let mut contents = Contents { has_coded_sound: true, ..Contents::new("ogg") };
    // For each stream: how many packets have ended, and the second one, which holds the comments.
    let mut streams: HashMap<usize, (usize, Vec<u8>)> = HashMap::new();
    let mut at = 0;
    while let Some((start, page)) =
        memchr::memmem::find(tail(file, at), MAGIC).and_then(|found| Some((at + found, Page::at(tape, at + found)?)))
    {
        contents.add_stray("gap", "between two pages", &file[at..start]);
        let (packets, comments) = streams.entry(page.stream).or_default();
        let mut segment = page.lacing.end;
        for size in file[page.lacing].iter().map(|&size| usize::from(size)) {
            if *packets == 0 && clip(file, segment, 7) == b"\x80theora" {
                contents.leave_out("the video is not decoded, so its frames are not examined");
            }
            if *packets == 1 {
                comments.extend_from_slice(clip(file, segment, size));
                if size < 255 {
                    add_comments(&std::mem::take(comments), &mut contents);
                }
            }
            (segment, *packets) = (segment + size, *packets + usize::from(size < 255));
        }
        at = page.end;
    }
    if streams.len() > 1 && contents.gaps.is_empty() {
        contents.leave_out(format!("only the first of the file's {} streams is listened to", streams.len()));
    }
    contents.add_tags_and_trailer("after the last page", tail(file, at));
    Ok(Some(contents))
}

fn add_comments(packet: &[u8], contents: &mut Contents) {
    let named = [&b"\x03vorbis"[..], b"OpusTags", b"\x81theora"].into_iter().find_map(|name| packet.strip_prefix(name));
    // FLAC has the head of a block there, and Speex has nothing.
    let comments = named.unwrap_or_else(|| if matches!(packet, [4 | 0x84, 0, ..]) { tail(packet, 4) } else { packet });
    let region = contents.add("comments", "in the Vorbis comments", packet, Role::MetadataWithFiles);
    metadata::vorbis::read(comments, region, contents);
}
