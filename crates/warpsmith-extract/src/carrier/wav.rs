//! WAV, also in its RF64 form.

use super::bytes::{array, clip, le16, tail};
use super::riff::{self, Chunk};
use super::{Carrier, DecodeError, Role, Samples, Surface};

/// Integer PCM, floating point, A-law and µ-law: the codings in which each sample has bytes of its own.
const SAMPLE_CODINGS: [u16; 4] = [1, 3, 6, 7];
/// The real coding then opens the sub-format at byte 24.
const EXTENSIBLE: u16 = 0xFFFE;
const LONGEST_PCM_FORMAT: usize = 40;

fn damaged(cause: &str) -> DecodeError {
    DecodeError::damaged("WAV", cause)
}

pub(super) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    if !matches!(clip(file, 0, 4), b"RIFF" | b"RF64" | b"BW64") || clip(file, 8, 4) != b"WAVE" {
        return Ok(None);
    }
    let mut carrier = Carrier::new("wav");
    let known = |kind: &[u8; 4]| matches!(kind, b"fmt " | b"data") || role(kind) != Role::Unknown;
    let end = riff::stated_end(file).saturating_sub(riff::HEADER);
    let (chunks, mut trailer) = riff::chunks(tail(file, riff::HEADER), end, known, &mut carrier);
    let find = |kind: &[u8; 4]| chunks.iter().position(|chunk| &chunk.kind == kind);
    let format = find(b"fmt ").ok_or_else(|| damaged("it has no fmt chunk"))?;
    let frame = frame(chunks[format].data)?;
    let data = find(b"data").ok_or_else(|| damaged("it has no data chunk"))?;
    let mut bytes = chunks[data].data;
    // RF64 leaves the chunk's own length open and gives it here.
    if let Some(length) = find(b"ds64").and_then(|sizes| array(chunks[sizes].data, 8)).map(u64::from_le_bytes)
        && (1..bytes.len() as u64).contains(&length)
    {
        let (sound, rest) = bytes.split_at(length as usize);
        let (later, after) = riff::chunks(tail(rest, sound.len() % 2), rest.len(), known, &mut carrier);
        add_regions((chunks.len()..).zip(&later), &mut carrier);
        (bytes, trailer) = (sound, after);
    }

    let samples = if let Some((channels, sample_bytes)) = frame {
        let frame_bytes = usize::from(channels) * usize::from(sample_bytes);
        let (whole, partial) = bytes.split_at(bytes.len() - bytes.len() % frame_bytes);
        carrier.add("after-frames", "after the last whole frame", partial, Role::Unknown);
        carrier.add("format", "in the fmt chunk", tail(chunks[format].data, LONGEST_PCM_FORMAT), Role::Unknown);
        bytes = whole;
        Samples::Sound { channels, sample_bytes }
    } else {
        carrier.warn("the sound is compressed; its bytes are examined as stored, not its samples");
        Samples::Bytes
    };
    if bytes.is_empty() {
        carrier.warn("the recording has no samples");
    } else {
        carrier.surfaces.push(Surface { bytes: bytes.to_vec(), samples });
    }
    add_regions(chunks.iter().enumerate().filter(|&(number, _)| number != format && number != data), &mut carrier);
    let (tags, trailer) = trailer.split_at(id3_length(trailer).min(trailer.len()));
    carrier.add("id3", "in the ID3 tag", tags, Role::MetadataWithFiles);
    carrier.add_stray("trailer", "after the last chunk", trailer);
    Ok(Some(carrier))
}

/// The channels in a frame and the bytes in a sample; `None` for compressed sound.
fn frame(format: &[u8]) -> Result<Option<(u16, u8)>, DecodeError> {
    let field = |at| le16(format, at).ok_or_else(|| damaged("its fmt chunk is too short"));
    let (coding, channels, frame_bytes, bits) = (field(0)?, field(2)?, field(12)?, field(14)?);
    if !SAMPLE_CODINGS.contains(&if coding == EXTENSIBLE { field(24)? } else { coding }) {
        return Ok(None);
    }
    if channels == 0 {
        return Err(damaged("it has 0 channels"));
    }
    // A sample may lie in a wider slot, such as 24 bits in four bytes.
    let (slot, needed) = (frame_bytes / channels, bits.div_ceil(8));
    match if frame_bytes % channels == 0 && (needed..=4).contains(&slot) { slot } else { needed } {
        sample_bytes @ 1..=8 => Ok(Some((channels, sample_bytes as u8))),
        _ => Err(damaged(&format!("invalid sample size of {bits} bits"))),
    }
}

fn add_regions<'a>(chunks: impl Iterator<Item = (usize, &'a Chunk<'a>)>, carrier: &mut Carrier) {
    for (number, chunk) in chunks {
        chunk.add_to(carrier, number, role(&chunk.kind));
    }
}

fn role(kind: &[u8; 4]) -> Role {
    match kind {
        b"id3 " | b"ID3 " | b"_PMX" | b"DISP" | b"C2PA" | b"AFAn" | b"AFmd" | b"ResU" => Role::MetadataWithFiles,
        b"LIST" | b"fact" | b"cue " | b"plst" | b"smpl" | b"inst" | b"PEAK" | b"ds64" | b"CSET" => Role::Metadata,
        // Broadcast extensions.
        b"bext" | b"iXML" | b"axml" | b"cart" | b"levl" | b"chna" | b"mext" | b"umid" => Role::Metadata,
        // Space that editors reserve, often with the remains of an older header in it.
        b"JUNK" | b"junk" | b"PAD " | b"FLLR" | b"Fake" => Role::Metadata,
        // Acid, Pro Tools, Logic and other editors.
        b"acid" | b"strc" | b"minf" | b"elm1" | b"regn" | b"ovwf" | b"DGDA" | b"LGWV" | b"CDif" | b"SAUR" | b"tlst"
        | b"chan" | b"afsp" | b"Cr8r" | b"SMED" => Role::Metadata,
        _ => Role::Unknown,
    }
}

/// The length of the ID3 tag that a tagger made for MP3 has appended, if there is one.
fn id3_length(trailer: &[u8]) -> usize {
    match array::<10>(trailer, 0) {
        Some([b'T', b'A', b'G', ..]) if trailer.len() == 128 => 128,
        Some([b'I', b'D', b'3', 2..=4, _, _, size @ ..]) => {
            10 + size.iter().fold(0, |size, &byte| size << 7 | usize::from(byte & 0x7F))
        }
        _ => 0,
    }
}
