//! AIFF and AIFF-C.

use crate::bytes::{array, be16, be32, clip, tail};
use crate::format::Opened;
use crate::iff::IFF;
use crate::{Class, Coding, Contents, DecodeError, Format, Options, Parsed, Role, Signature, Sound, Tape, metadata};

pub(crate) static AIFF: Format = Format {
    signatures: &[Signature::new(8, b"AIFFCOMM").rare(), Signature::new(8, b"AIFCFVER").rare()],
    measure,
    ..Format::new("aiff", Class::Sound, open)
};

fn has_magic(head: &[u8]) -> bool {
    head.starts_with(b"FORM") && matches!(clip(head, 8, 4), b"AIFF" | b"AIFC")
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    has_magic(tape.up_to(0, 12)).then_some(())?;
    IFF.measure(tape, |tape, chunk| {
        Some(&chunk.kind == b"COMM" && common(tape.up_to(chunk.extent.start, chunk.extent.len().min(22))).is_some())
    })
}

/// What the `COMM` chunk says: the samples unless they are compressed, and whether they are big-endian.
fn common(data: &[u8]) -> Option<(Option<Sound>, bool)> {
    let (channels @ 1.., bits @ 1..=64) = (be16(data, 0)?, be16(data, 6)?) else { return None };
    // The rate is an 80-bit float: a biased exponent, and a mantissa whose first bit is its integer part.
    let rate = be32(data, 10)?.unbounded_shr(16414u32.checked_sub(be16(data, 8)?.into())?);
    let compression = array::<4>(data, 18).map(|name| name.map(|letter| letter.to_ascii_lowercase()));
    let (coding, sample_bytes) = match compression.as_ref().unwrap_or(b"none") {
        b"none" | b"twos" | b"sowt" | b"in24" | b"in32" => (Coding::Signed, bits.div_ceil(8) as u8),
        b"raw " => (Coding::Unsigned, 1),
        b"fl32" => (Coding::Float, 4),
        b"fl64" => (Coding::Float, 8),
        b"alaw" => (Coding::ALaw, 1),
        b"ulaw" => (Coding::MuLaw, 1),
        _ => return Some((None, true)),
    };
    Some((Some(Sound { channels, sample_bytes, rate, coding }), compression != Some(*b"sowt")))
}

fn open(file: &[u8], _: &Options) -> Opened {
    if !has_magic(file) {
        return Ok(None);
    }
    let mut contents = Contents::new("aiff");
    let (chunks, end) = IFF.read(file, |kind| matches!(kind, b"COMM" | b"SSND" | b"ID3 " | b"PEAK"), &mut contents);
    let header = chunks.iter().find(|chunk| &chunk.kind == b"COMM").and_then(|chunk| common(chunk.data(file)));
    let (sound, big_endian) = header.ok_or_else(|| DecodeError::damaged("AIFF", "it has no valid COMM chunk"))?;
    for (number, chunk) in chunks.iter().enumerate() {
        let data = chunk.data(file);
        let name = match &chunk.kind {
            b"NAME" => Some("Title"),
            b"AUTH" => Some("Artist"),
            b"ANNO" => Some("Comment"),
            b"(c) " => Some("Copyright"),
            _ => None,
        };
        let role = match &chunk.kind {
            b"SSND" if contents.surfaces.is_empty() => {
                // The samples follow an offset, a block size, and as many bytes as the offset says.
                let offset = be32(data, 0).unwrap_or(0) as usize;
                contents.add_stray("before-samples", "before the samples", clip(data, 8, offset));
                contents.add_sound(tail(data, 8 + offset), sound, big_endian);
                continue;
            }
            b"COMM" | b"FVER" => continue,
            b"ID3 " | b"id3 " | b"APPL" => Role::MetadataWithFiles,
            b"COMT" | b"MARK" | b"INST" | b"MIDI" | b"AESD" | b"CHAN" | b"PEAK" | b"FLLR" | b"basc" | b"trns"
            | b"cate" | b"LGWV" => Role::Metadata,
            _ if name.is_some() => Role::Metadata,
            _ => Role::Unknown,
        };
        let region = chunk.add_to(&mut contents, file, number, role);
        if let Some(name) = name {
            contents.add_field(region, name, &metadata::text(data), true);
        } else if chunk.kind.eq_ignore_ascii_case(b"id3 ") {
            metadata::id3::read(data, region, &mut contents);
        }
    }
    contents.add_tags_and_trailer("after the last chunk", tail(file, end));
    Ok(Some(contents))
}
