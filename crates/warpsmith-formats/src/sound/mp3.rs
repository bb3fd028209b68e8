//! MP3: an optional ID3v2 tag, frames that each give their own length, then optional APE and ID3v1 tags.

use crate::bytes::{clip, tail};
use crate::format::{CUT_OFF, Opened};
use crate::metadata::id3;
use crate::{Body, Class, Contents, Format, Member, Options, Parsed, Role, Signature, Tape, evidence, is_padding};

/// MPEG audio, which has no checksum to show.
pub static MP3: Format = Format {
    signatures: &[
        Signature::new(0, b"ID3\0\0\0\0\0").masked(0xFFFF_FFF8_FF0F_F080),
        // The encoder's tag follows the first frame's side information, which has one of three sizes.
        Signature::new(13, b"Info\0\0\0"),
        Signature::new(21, b"Info\0\0\0"),
        Signature::new(36, b"Info\0\0\0"),
        Signature::new(13, b"Xing\0\0\0"),
        Signature::new(21, b"Xing\0\0\0"),
        Signature::new(36, b"Xing\0\0\0"),
        // An untagged first frame at 128 kbit/s and 44.1 kHz: an original, with no data in earlier frames.
        Signature::new(0, b"\xFF\xFB\x90\x04\0\0").masked(0xFFFF_FF0F_FFF0_0000),
    ],
    measure,
    ..Format::new("mp3", Class::Sound, open)
};

/// A header like the first where the last frame ends, before varied bytes. Its sync bits are a run and count little.
const FRAME_BITS: f64 = 14.0;
/// A tag's name and its constrained fields.
const TAG_BITS: f64 = 28.0;

const LONGEST_ICON_ROW: usize = 192;
const LEAST_FRAMES: usize = 3;
const LEAST_BITS: f64 = 3.0 * FRAME_BITS;
/// How many flat or repeating frames may open a stream that has nothing else to show.
const MOST_UNPROVEN_FRAMES: usize = 64;

#[derive(Clone, Copy)]
struct Frame {
    length: usize,
    /// The version, layer and sampling rate, which stay the same throughout a file.
    stream_kind: [u8; 2],
    /// Where an encoder's tag would be.
    tag_offset: usize,
}

impl Frame {
    fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        const MPEG1_LAYER2: [usize; 14] = [32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384];
        const MPEG1_LAYER3: [usize; 14] = [32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320];
        const MPEG2: [usize; 14] = [8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160];
        const MPEG1_RATES: [usize; 3] = [44_100, 48_000, 32_000];

        let [0xFF, kind @ 0xE0..=0xFF, rates, mode] = tape.array(at)? else { return None };
        // By version and layer: the bit rates in kbit/s, the samples in a frame, and what divides the sampling rate.
        let (bit_rates, samples, divisor) = match (kind >> 3 & 3, kind >> 1 & 3) {
            (3, 1) => (MPEG1_LAYER3, 1152, 1),
            (3, 2) => (MPEG1_LAYER2, 1152, 1),
            (2, 1) => (MPEG2, 576, 2),
            (2, 2) => (MPEG2, 1152, 2),
            (0, 1) => (MPEG2, 576, 4),
            _ => return None,
        };
        let bit_rate = bit_rates.get(usize::from(rates >> 4).checked_sub(1)?)? * 1000;
        let rate = MPEG1_RATES.get(usize::from(rates >> 2 & 3))? / divisor;
        let is_mono = mode >> 6 == 3;
        let side_information = match (divisor == 1, is_mono) {
            (true, false) => 32,
            (false, true) => 9,
            _ => 17,
        };
        Some(Self {
            length: samples / 8 * bit_rate / rate + usize::from(rates >> 1 & 1),
            stream_kind: [kind & 0xFE, rates & 0x0C],
            tag_offset: 4 + side_information,
        })
    }
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    let start = after_id3v2(tape)?;
    let first = Frame::at(tape, start)?;
    // The rows of an icon can begin like very short frames, but go on with one pixel over and over.
    let is_one_colour = |body: [u8; 9]| body[0] != 0 && matches!(evidence::period(&body), Some(1 | 3));
    if start == 0 && first.length <= LONGEST_ICON_ROW && tape.array(4).is_some_and(is_one_colour) {
        return None;
    }
    let mut parsed = Parsed::new(start, if start > 0 { TAG_BITS } else { 0.0 });
    // Silence is the same frame over and over, so only a tag that names a field can vouch for it.
    if start > 0 && has_field_name(tape, 0) {
        parsed.evidence += evidence::of_bytes(tape.up_to(id3::HEADER, 3)) + FRAME_BITS;
    }
    let mut stated_frames = 0;
    let tag = start + first.tag_offset;
    if tape.has(tag, b"Info\0\0\0") || tape.has(tag, b"Xing\0\0\0") {
        parsed.evidence += TAG_BITS + FRAME_BITS;
        if tape.byte(tag + 7)? & 1 != 0 {
            stated_frames = tape.be::<4>(tag + 8)?;
        }
    }

    let (mut frames, mut last_sample) = (0, None);
    while let Some(frame) = Frame::at(tape, parsed.length).filter(|frame| frame.stream_kind == first.stream_kind) {
        let sample = tape.array::<64>(parsed.length + 4);
        if frames > 0 && sample != last_sample && sample.is_some_and(|sample| evidence::is_varied(&sample)) {
            parsed.evidence += FRAME_BITS;
        }
        last_sample = sample;
        frames += 1;
        parsed.length += frame.length;
        (frames < MOST_UNPROVEN_FRAMES || parsed.evidence > 0.0).then_some(())?;
    }
    (frames >= LEAST_FRAMES && parsed.evidence >= LEAST_BITS).then_some(())?;
    if frames < stated_frames {
        return Some(parsed.broken_off(tape, CUT_OFF));
    }
    if tape.has(parsed.length, b"APETAGEX") {
        parsed.length += 32 + tape.le::<4>(parsed.length + 12).unwrap_or(0);
    }
    if tape.has(parsed.length, b"TAG") {
        parsed.length += 128;
    }
    Some(parsed)
}

/// Whether the ID3v2 tag at `at` opens with a field's name.
fn has_field_name(tape: &mut Tape, at: usize) -> bool {
    matches!(tape.array(at + id3::HEADER), Some([b'A'..=b'Z', b'A'..=b'Z', b'A'..=b'Z' | b'0'..=b'9']))
}

/// The position after the ID3v2 tags at the start, if there are any, and the zeros that pad them.
fn after_id3v2(tape: &mut Tape) -> Option<usize> {
    const HAS_EXTENDED_HEADER: u8 = 0x40;
    const LONGEST_PADDING: usize = 4096;

    let mut at = 0;
    while let Some(size) = id3::length(tape.get(at, id3::HEADER)?) {
        let flags = tape.byte(at + 5).filter(|flags| flags & 0x0F == 0)?;
        // A chance size would send the parser far ahead, so a long tag must start with a field's name.
        let is_named = has_field_name(tape, at);
        (size <= LONGEST_PADDING
            || is_named
            || (flags & HAS_EXTENDED_HEADER != 0 && tape.has(at + id3::HEADER, &[0; 3])))
        .then_some(())?;
        at += size;
        at = (at..at + LONGEST_PADDING).find(|&at| tape.byte(at) != Some(0))?;
    }
    Some(at)
}

/// The end of the row of frames at `at`, if it is long enough to be more than chance or reaches the file's end.
fn frames_end(tape: &mut Tape, mut at: usize) -> Option<usize> {
    let (first, mut frames) = (Frame::at(tape, at)?, 0);
    while let Some(frame) = Frame::at(tape, at).filter(|frame| frame.stream_kind == first.stream_kind) {
        (at, frames) = (at + frame.length, frames + 1);
    }
    (frames >= LEAST_FRAMES || at == tape.len()).then_some(at.min(tape.len()))
}

fn open(file: &[u8], _: &Options) -> Opened {
    let tape = &mut Tape::of(file);
    let mut at = id3::length(file).unwrap_or(0).min(file.len());
    if at == 0 && measure(tape).is_none() {
        return Ok(None);
    }
    let mut contents = Contents::new("mp3");
    contents.add_tags_and_trailer("before the sound", &file[..at]);
    if tail(file, at).starts_with(b"fLaC") {
        contents.members.push(Member::new(None, &file[at..]));
        return Ok(Some(Contents { format: "flac", ..contents }));
    }
    contents.has_coded_sound = true;
    // Files that were cut or joined have bytes between their frames.
    let start = at;
    while let Some((next, end)) =
        memchr::memchr_iter(0xFF, &file[at..]).find_map(|found| Some((at + found, frames_end(tape, at + found)?)))
    {
        if !is_padding(&file[at..next]) {
            contents.add("gap", "between two frames", &file[at..next], Role::MetadataWithFiles);
        }
        at = end;
    }
    if at == start && !is_padding(clip(file, at, 4096)) {
        contents.body = Body::Opaque(file.len());
    } else {
        // The last frame is often cut short, or is followed by the start of another.
        contents.add_tags_and_trailer_as(Role::Vendor, "after the last frame", &file[at..]);
    }
    Ok(Some(contents))
}
