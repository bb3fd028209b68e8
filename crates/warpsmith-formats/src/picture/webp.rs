//! WebP: its container, and each frame as it is stored.

use std::io::Cursor;

use image_webp::{DecodingError, WebPDecoder};

use super::raster::{PixelFormat, Rows};
use crate::bytes::{clip, le, le16, tail};
use crate::format::Opened;
use crate::iff::{self, Chunk, RIFF};
use crate::{Class, Contents, DecodeError, Format, Options, Parsed, Role, Showing, Signature, Tape, metadata};

pub(crate) static WEBP: Format =
    Format { signatures: &[Signature::new(8, b"WEBPVP8")], measure, ..Format::new("webp", Class::Picture, open) };

/// The position, size and timing that precede a frame's own chunks.
const FRAME_HEADER: usize = 16;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    (tape.has(0, b"RIFF") && tape.has(8, b"WEBP")).then_some(())?;
    RIFF.measure(tape, |tape, chunk| {
        let at = chunk.extent.start;
        match &chunk.kind {
            b"VP8 " => Some(tape.has(at + 3, b"\x9D\x01\x2A")),
            // A signature byte, the dimensions, and version 0.
            b"VP8L" => Some(tape.byte(at)? == 0x2F && tape.byte(at + 4)? < 0x20),
            b"VP8X" => Some(chunk.extent.len() == 10 && tape.has(at + 1, &[0; 3])),
            _ => None,
        }
    })
}

fn open(file: &[u8], _: &Options) -> Opened {
    if !file.starts_with(b"RIFF") || clip(file, 8, 4) != b"WEBP" {
        return Ok(None);
    }
    let mut contents = Contents::new("webp");
    let (outer, end) = RIFF.read(file, is_picture, &mut contents);
    if outer.is_empty() {
        return Err(DecodeError::damaged("WebP", "it has no readable chunk"));
    }
    let (mut chunks, mut showings) = (Vec::new(), Vec::new());
    for chunk in outer {
        if &chunk.kind == b"ANMF" {
            let frame_end = chunk.extent.end.min(file.len());
            let start = frame_end.min(chunk.extent.start + FRAME_HEADER);
            showings.push(showing(chunk.data(file)));
            let (inner, rest) = RIFF.chunks(&file[..frame_end], start..frame_end, is_picture, &mut contents);
            chunks.extend(inner);
            // What is left of the frame stands in for it.
            chunks.push(Chunk { extent: rest.min(frame_end)..frame_end, ..chunk });
        } else {
            chunks.push(chunk);
        }
    }
    let (mut full, mut alpha) = (false, None);
    for (number, chunk) in chunks.iter().enumerate() {
        let data = chunk.data(file);
        match &chunk.kind {
            b"VP8L" => full = full || !add_picture(&[(b"VP8L", data)], &mut contents)?,
            b"ALPH" => alpha = Some(data),
            b"VP8 " => {
                full = full
                    || match alpha.take().zip(canvas_with_alpha(data)) {
                        Some((alpha, canvas)) => {
                            !add_picture(&[(b"VP8X", &canvas), (b"ALPH", alpha), (b"VP8 ", data)], &mut contents)?
                        }
                        None => !add_picture(&[(b"VP8 ", data)], &mut contents)?,
                    };
            }
            b"ANMF" => chunk.add_excess_to(&mut contents, file, number, 0),
            b"ANIM" => chunk.add_excess_to(&mut contents, file, number, 6),
            b"VP8X" => chunk.add_excess_to(&mut contents, file, number, 10),
            b"ICCP" => _ = chunk.add_to(&mut contents, file, number, Role::Metadata),
            b"EXIF" | b"XMP " | b"PSAI" | b"C2PA" => {
                let region = chunk.add_to(&mut contents, file, number, Role::MetadataWithFiles);
                match &chunk.kind {
                    b"EXIF" => metadata::exif::read(data, region, &mut contents),
                    b"XMP " => metadata::xml::read(data, region, &mut contents),
                    _ => {}
                }
            }
            _ => _ = chunk.add_to(&mut contents, file, number, Role::Unknown),
        }
    }
    if showings.len() == contents.surfaces.len() {
        let frames = std::mem::take(&mut contents.surfaces).into_iter().zip(showings);
        contents.surfaces = frames.map(|(frame, showing)| frame.shown(showing)).collect();
    }
    contents.add_trailer("after the last chunk", tail(file, end));
    Ok(Some(contents))
}

/// From the start of an ANMF chunk, which counts its corner in pairs of pixels.
fn showing(frame: &[u8]) -> Showing {
    const IS_DISPOSED: usize = 1;
    let [x, y, delay_ms] = [0, 3, 12].map(|at| le(frame, at, 3) as u32);
    Showing { corner: [2 * x, 2 * y], delay_ms, transparent_index: None, stays: le(frame, 15, 1) & IS_DISPOSED == 0 }
}

fn is_picture(kind: &[u8; 4]) -> bool {
    matches!(kind, b"VP8L" | b"VP8 " | b"ALPH" | b"ANMF")
}

/// The VP8X chunk that announces alpha, for a picture of the size of this lossy frame.
fn canvas_with_alpha(frame: &[u8]) -> Option<Vec<u8>> {
    const HAS_ALPHA: u8 = 0x10;
    let side = |at| Some((u32::from(le16(frame, at)? & 0x3FFF).checked_sub(1)?).to_le_bytes());
    Some([&[HAS_ALPHA, 0, 0, 0][..], &side(6)?[..3], &side(8)?[..3]].concat())
}

/// Adds the picture that these chunks make. Returns whether there is room for more.
fn add_picture(chunks: &[(&[u8; 4], &[u8])], contents: &mut Contents) -> Result<bool, DecodeError> {
    // As a file of its own, a frame comes out as stored and is not blended with those before it.
    let body: Vec<u8> = chunks.iter().flat_map(|(kind, data)| iff::riff_chunk(kind, data)).collect();
    let file = iff::riff_chunk(b"RIFF", &[b"WEBP", &body[..]].concat());
    let unreadable = |error: DecodingError| format!("a picture is damaged and is not examined: {error}");
    let mut decoder = match WebPDecoder::new(Cursor::new(file)) {
        Ok(decoder) => decoder,
        Err(error) => {
            contents.lose(unreadable(error));
            return Ok(true);
        }
    };
    let (width, height) = decoder.dimensions();
    if !contents.admit_frame(width, height)? {
        return Ok(false);
    }
    let format = PixelFormat::plain(if decoder.has_alpha() { 4 } else { 3 }, 8);
    let mut bytes = vec![0; format.row_bytes(width) * height as usize];
    if let Err(error) = decoder.read_image(&mut bytes) {
        // A frame that fails counts against no limit, so later ones could repeat its cost without end.
        contents.lose(unreadable(error) + "; nor are any frames after it");
        return Ok(false);
    }
    let rows = Rows::top_down(bytes, width, format.row_bytes(width), format.pixel_bits());
    contents.surfaces.extend(rows.map(|rows| rows.direct(format).lossy_if(decoder.is_lossy())));
    Ok(true)
}
