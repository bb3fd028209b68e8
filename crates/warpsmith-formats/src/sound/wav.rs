//! WAV, also in its RIFX, RF64 and Wave64 forms.

use crate::bytes::{array, clip, le32, tail};
use crate::format::Opened;
use crate::iff::{Chunk, Dialect, IFF, RIFF, WAVE64};
use crate::{
    Class, Coding, Contents, DecodeError, Format, Member, Options, Parsed, Repaired, Role, Signature, Sound, Tape,
    metadata,
};

pub(crate) static WAV: Format = Format {
    // The first chunk is usually "fmt ", but may be "JUNK", "bext" or "LIST".
    signatures: &[Signature::new(8, b"WAVEfmt ").masked(0xFFFF_FFFF_C0C0_C080)],
    measure,
    repair,
    ..Format::new("wav", Class::Sound, open)
};

const PCM: u32 = 1;
const MPEG: [u32; 2] = [0x50, 0x55];
/// The real coding then opens the sub-format at byte 24.
const EXTENSIBLE: u32 = 0xFFFE;
const LONGEST_PCM_FORMAT: usize = 40;

fn damaged(cause: &str) -> DecodeError {
    DecodeError::damaged("WAV", cause)
}

fn dialect(head: &[u8]) -> Option<Dialect> {
    match (clip(head, 0, 4), clip(head, 8, 4)) {
        (b"RIFF" | b"RF64" | b"BW64", b"WAVE") => Some(RIFF),
        (b"RIFX", b"WAVE") => Some(IFF),
        (b"riff", b"\xA5\xD6\x28\xDB") if clip(head, 24, 4) == b"wave" => Some(WAVE64),
        _ => None,
    }
}

/// The fields of the `fmt ` chunk.
struct Header {
    coding: u32,
    channels: u16,
    rate: u32,
    frame_bytes: u16,
    bits: u16,
}

impl Header {
    fn parse(data: &[u8], dialect: Dialect) -> Option<Self> {
        let field = |at: usize, size: usize| {
            let (bytes, push) = (data.get(at..at + size)?.iter(), |sum: u32, &byte: &u8| sum << 8 | u32::from(byte));
            Some(if dialect.big_endian { bytes.fold(0, push) } else { bytes.rfold(0, push) })
        };
        let coding = if field(0, 2)? == EXTENSIBLE { field(24, 4)? } else { field(0, 2)? };
        let (channels, frame_bytes, bits) = (field(2, 2)? as u16, field(12, 2)? as u16, field(14, 2)? as u16);
        Some(Self { coding, channels, rate: field(4, 4)?, frame_bytes, bits })
    }

    /// `None` for a coding in which a sample has no bytes of its own.
    fn sound(&self) -> Result<Option<Sound>, DecodeError> {
        let &Self { channels, rate, frame_bytes, bits, .. } = self;
        let coding = match self.coding {
            PCM if bits <= 8 => Coding::Unsigned,
            PCM => Coding::Signed,
            3 => Coding::Float,
            6 => Coding::ALaw,
            7 => Coding::MuLaw,
            _ => return Ok(None),
        };
        if channels == 0 {
            return Err(damaged("it has 0 channels"));
        }
        // A sample may lie in a wider slot, such as 24 bits in four bytes.
        let (slot, needed) = (frame_bytes / channels, bits.div_ceil(8));
        match if frame_bytes % channels == 0 && (needed..=4).contains(&slot) { slot } else { needed } {
            sample_bytes @ 1..=8 => Ok(Some(Sound { channels, sample_bytes: sample_bytes as u8, rate, coding })),
            _ => Err(damaged(&format!("invalid sample size of {bits} bits"))),
        }
    }
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    let dialect = dialect(tape.up_to(0, 28))?;
    dialect.measure(tape, |tape, chunk| {
        (&chunk.kind == b"fmt " && (16..=256).contains(&chunk.extent.len())).then_some(())?;
        let Header { coding, channels, rate, frame_bytes, bits } =
            Header::parse(tape.up_to(chunk.extent.start, chunk.extent.len()), dialect)?;
        let in_range = (1..=64).contains(&channels) && (1..1 << 24).contains(&rate) && bits <= 64;
        Some(in_range && (coding != PCM || frame_bytes == channels * bits.div_ceil(8)))
    })
}

/// Puts back the four names of the usual header, if the numbers between them agree with each other.
fn repair(file: &[u8]) -> Option<Repaired> {
    let Header { coding: PCM, channels, rate, frame_bytes, bits } = Header::parse(file.get(20..36)?, RIFF)? else {
        return None;
    };
    let is_sound =
        le32(file, 28) == rate.checked_mul(frame_bytes.into()) && Some(frame_bytes) == channels.checked_mul(bits / 8);
    (is_sound && rate > 0 && frame_bytes > 0 && le32(file, 16) == Some(16)).then_some(())?;
    let mut repaired = Repaired::of(file);
    repaired.set(0, b"RIFF", "the signature");
    repaired.set(8, b"WAVEfmt ", "the signature");
    if memchr::memmem::find(clip(file, 36, 1 << 12), b"data").is_none() {
        repaired.set(36, b"data", "the data chunk's name");
    }
    repaired.if_changed()
}

fn open(file: &[u8], _: &Options) -> Opened {
    let Some(dialect) = dialect(file) else { return Ok(None) };
    let mut contents = Contents::new("wav");
    let known = |kind: &[u8; 4]| matches!(kind, b"fmt " | b"data") || role(kind) != Role::Unknown;
    let (mut chunks, mut end) = dialect.read(file, known, &mut contents);
    let find = |kind: &[u8; 4]| chunks.iter().position(|chunk| &chunk.kind == kind);
    let format = find(b"fmt ").ok_or_else(|| damaged("it has no fmt chunk"))?;
    let header = Header::parse(chunks[format].data(file), dialect);
    let header = header.ok_or_else(|| damaged("its fmt chunk is too short"))?;
    let sound = header.sound()?;
    let data = find(b"data").ok_or_else(|| damaged("it has no data chunk"))?;
    // RF64 leaves the chunk's own length open and gives it here.
    if let Some(length) = find(b"ds64").and_then(|sizes| array(chunks[sizes].data(file), 8)).map(u64::from_le_bytes)
        && (1..chunks[data].data(file).len() as u64).contains(&length)
    {
        let extent = &mut chunks[data].extent;
        extent.end = extent.start + length as usize;
        let later;
        (later, end) = dialect.chunks(file, extent.end.next_multiple_of(2)..file.len(), known, &mut contents);
        chunks.extend(later);
    }

    if MPEG.contains(&header.coding) {
        contents.members.push(Member::new(None, chunks[data].data(file)));
    } else {
        contents.add_sound(chunks[data].data(file), sound, dialect.big_endian);
    }
    if sound.is_some() {
        contents.add("format", "in the fmt chunk", tail(chunks[format].data(file), LONGEST_PCM_FORMAT), Role::Unknown);
    }
    for (number, chunk) in chunks.iter().enumerate().filter(|&(number, _)| number != format && number != data) {
        let region = chunk.add_to(&mut contents, file, number, role(&chunk.kind));
        match &chunk.kind {
            b"id3 " | b"ID3 " => metadata::id3::read(chunk.data(file), region, &mut contents),
            b"_PMX" => metadata::xml::read(chunk.data(file), region, &mut contents),
            b"LIST" if chunk.data(file).starts_with(b"INFO") => add_info(file, chunk, dialect, region, &mut contents),
            _ => {}
        }
    }
    contents.add_tags_and_trailer("after the last chunk", tail(file, end));
    Ok(Some(contents))
}

fn add_info(file: &[u8], list: &Chunk, dialect: Dialect, region: Option<usize>, contents: &mut Contents) {
    let body = list.extent.start + 4..list.extent.end;
    for item in (Dialect { wide: false, ..dialect }).chunks(file, body, |_| false, contents).0 {
        let (name, is_written) = match &item.kind {
            b"INAM" => ("Title", true),
            b"IART" => ("Artist", true),
            b"ICMT" => ("Comment", true),
            b"IPRD" => ("Album", true),
            b"ISBJ" => ("Subject", true),
            b"IKEY" => ("Keywords", true),
            b"IGNR" => ("Genre", true),
            b"ICOP" => ("Copyright", true),
            b"ISFT" => ("Software", false),
            b"ICRD" => ("Date", false),
            other => (&*metadata::text(other).into_owned(), false),
        };
        contents.add_field(region, name, &metadata::text(item.data(file)), is_written);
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
