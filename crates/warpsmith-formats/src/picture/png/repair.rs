//! Repairs a PNG file's signature, its chunks' names, lengths, CRCs and order, its header, and its compression.

use super::chunks::{self, CRC, Chunk, Crc, HEAD, IHDR_BYTES, OnDamage, Outline, SIGNATURE};
use super::header::Header;
use super::zlib::{self, Streams};
use super::{line_ends, remains};
use crate::archive::compressed::is_zlib_header;
use crate::bytes::{be32, clip, tail};
use crate::{Class, Contents, Options, Repaired, Tape, codec, identify};

/// Where the header's fields belong.
const FIELDS_AT: usize = SIGNATURE.len() + HEAD;

pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    if let Some(restored) = super::with_line_ends_restored(file).or_else(|| line_ends::restored(file)) {
        let mut repaired = repair(&restored).unwrap_or_else(|| Repaired::of(&restored));
        repaired.changes.insert(0, "the line ends".into());
        return Some(repaired);
    }
    if let Some(bytes) = in_order(file) {
        let mut repaired = repair(&bytes).unwrap_or_else(|| Repaired::of(&bytes));
        repaired.changes.insert(0, "the order of the chunks".into());
        return Some(repaired);
    }
    let Some(fields) = fields_at(file) else {
        let (bytes, [width, height]) = remains::rebuilt(file)?;
        let change = format!("a header for the last {height} rows of a picture {width} wide that was saved over");
        return Some(Repaired { bytes, changes: vec![change] });
    };
    let mut repaired = Repaired::with_magic(file, fields, &[SIGNATURE, b"\0\0\0\x0DIHDR"].concat());
    if fields == FIELDS_AT && file.starts_with(SIGNATURE) && !repaired.changes.is_empty() {
        repaired.changes = vec!["the IHDR chunk's name or length".into()];
    }
    let mut outline = Outline::read(&mut Tape::of(&repaired.bytes), SIGNATURE.len(), OnDamage::ReadPast);
    if outline.find(b"IDAT").is_none() {
        // The name was corrupted and the CRC made to fit, so only the contents tell.
        let opens_zlib = |data: &[u8]| matches!(*data, [method, flags, ..] if is_zlib_header(method, flags));
        let corrupt = outline.chunks.iter().skip(1).find(|chunk| opens_zlib(chunk.data(&repaired.bytes)))?.kind;
        outline.chunks.iter_mut().filter(|chunk| chunk.kind == corrupt).for_each(|chunk| chunk.kind = *b"IDAT");
    }
    repair_header(&mut repaired, &outline);
    for chunk in outline.chunks.iter().filter(|chunk| chunk.crc != Crc::CutOff) {
        let (at, name) = (chunk.extent.start, chunk.kind.escape_ascii());
        repaired.set(at - HEAD, &(chunk.extent.len() as u32).to_be_bytes(), format!("the {name} chunk's length"));
        repaired.set(at - 4, &chunk.kind, format!("the {name} chunk's name"));
        // Viewers pass over an ancillary chunk with a wrong CRC.
        if chunk.is_critical() || !repaired.changes.is_empty() {
            let crc = chunks::crc(&chunk.kind, chunk.data(&repaired.bytes));
            repaired.set(chunk.extent.end, &crc.to_be_bytes(), format!("the {name} chunk's CRC"));
        }
    }
    if let Some(bytes) = with_zlib(&repaired.bytes) {
        repaired.bytes = bytes;
        repaired.changes.push("the compression of the image data".into());
    }
    repaired.if_changed()
}

/// The file with its image data as a zlib stream, if that is under another compression or under none.
fn with_zlib(file: &[u8]) -> Option<Vec<u8>> {
    let outline = Outline::read(&mut Tape::of(file), SIGNATURE.len(), OnDamage::ReadPast);
    let packed = outline.packed(file);
    (!matches!(*packed, [method, flags, ..] if is_zlib_header(method, flags))).then_some(())?;
    let header = Header::parse(outline.find(b"IHDR")?.data(file), None).ok()?;
    Contents::default().check_size(header.width, header.height).ok()?;
    let declared = header.stream_bytes();
    let unpacked = || {
        identify(&packed).filter(|(format, _)| format.class == Class::Compressed)?;
        Some(crate::open(&packed.clone().into(), &Options::default()).ok()??.members.first()?.to_vec())
    };
    let inflated = |skipped: usize| Some(codec::inflate_up_to(tail(&packed, skipped), declared, declared + 1).0);
    let stream = [unpacked(), inflated(0), inflated(2), Some(packed.clone())]
        .into_iter()
        .flatten()
        .find(|own| own.len() == declared)?;
    let mut data = Some(chunks::written(b"IDAT", &zlib::deflated(&stream)));
    let rewritten = |chunk: &Chunk| match &chunk.kind {
        b"IDAT" => data.take().unwrap_or_default(),
        kind => chunks::written(kind, chunk.data(file)),
    };
    Some([SIGNATURE, &Vec::from_iter(outline.chunks.iter().flat_map(rewritten)), tail(file, outline.end)].concat())
}

/// The file with IHDR first, PLTE before the image data and IEND last, if it is all sound chunks and not so already.
fn in_order(file: &[u8]) -> Option<Vec<u8>> {
    let (tape, mut at, mut all) = (&mut Tape::of(file), SIGNATURE.len(), Vec::new());
    while file.starts_with(SIGNATURE) && at < file.len() {
        let chunk = chunks::stated(tape, at).filter(|chunk| chunk.is_sound())?;
        let rank =
            [(b"IHDR", 0), (b"PLTE", 1), (b"IDAT", 2), (b"IEND", 3)].iter().find(|(kind, _)| **kind == chunk.kind);
        all.push((rank.map(|(_, rank)| *rank), &file[at..chunk.extent.end + CRC]));
        at = chunk.extent.end + CRC;
    }
    (!all.iter().filter_map(|(rank, _)| *rank).is_sorted()).then_some(())?;
    // Any other chunk may stand just before the image data.
    all.sort_by_key(|(rank, _)| rank.map_or(3, |rank| 2 * rank));
    all.dedup_by(|later, first| later.0 == Some(3) && first.0 == Some(3));
    Some([SIGNATURE].into_iter().chain(all.into_iter().map(|(_, bytes)| bytes)).collect::<Vec<_>>().concat())
}

/// Where the header's fields are, as its name, its CRC or a sound chunk after it shows.
fn fields_at(file: &[u8]) -> Option<usize> {
    /// A signature that went through a conversion to text has grown by a few bytes.
    const FURTHEST: usize = FIELDS_AT + 8;
    let tape = &mut Tape::of(file);
    let mut is_header = |&at: &usize| {
        let next = at + IHDR_BYTES + CRC;
        at >= 4 && tape.has(at - 4, b"IHDR")
            || be32(file, at + IHDR_BYTES) == Some(chunks::crc(b"IHDR", clip(file, at, IHDR_BYTES)))
            || chunks::is_head(tape, next) && chunks::stated(tape, next).is_some_and(|chunk| chunk.is_sound())
    };
    // Apple's chunk stands before the header, and a whole file after a few bytes is carved, not repaired.
    let is_other = |magic: &[u8]| memchr::memmem::find(clip(file, 1, FURTHEST), magic).is_some();
    [FIELDS_AT]
        .into_iter()
        .chain(0..=FURTHEST)
        .find(&mut is_header)
        .filter(|_| !is_other(b"CgBI") && !is_other(SIGNATURE))
}

fn repair_header(repaired: &mut Repaired, outline: &Outline) -> Option<()> {
    let chunk = outline.find(b"IHDR")?;
    let mut fields: [u8; IHDR_BYTES] = *chunk.data(&repaired.bytes).first_chunk()?;
    let mut wrong_crc = if let Crc::Wrong(crc) = chunk.crc { Some(crc) } else { None };
    if let Some(right) = wrong_crc.and_then(|crc| Header::format_by_crc(fields, crc)) {
        (fields, wrong_crc) = (right, None);
        repaired.set(FIELDS_AT, &fields, "the depth, colour type or interlacing");
    }
    let stated = Header::parse(&fields, wrong_crc).ok();
    let (contents, packed) = (&mut Contents::default(), outline.packed(&repaired.bytes));
    let declared =
        stated.filter(|own| contents.check_size(own.width, own.height).is_ok()).map_or(0, |own| own.stream_bytes());
    let stream = Streams::new(&repaired.bytes).image_data(&packed, declared, contents);
    let Some((stated, real)) =
        stated.and_then(|own| Some((own, own.by_crc(stream.len()).or_else(|| own.by_rows(&stream))?)))
    else {
        // A file that is cut off has no whole number of rows under any header.
        (stream.len() != declared && contents.warnings.is_empty()).then_some(())?;
        repaired.set(FIELDS_AT, &Header::by_smoothness(&stream, outline.find(b"PLTE").is_some())?, "the header");
        return Some(());
    };
    let size = format!("the size, from {}×{} to {}×{}", stated.width, stated.height, real.width, real.height);
    repaired.set(FIELDS_AT, [real.width, real.height].map(u32::to_be_bytes).as_flattened(), size);
    Some(())
}
