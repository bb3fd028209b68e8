//! WebP: the samples of lossless pictures and frames, and the container of any.

use std::io::Cursor;

use image_webp::{DecodingError, WebPDecoder};

use super::bytes::{clip, tail};
use super::raster::{PixelFormat, Rows};
use super::riff::{self, Chunk};
use super::{Carrier, DecodeError, Role};

/// The position, size and timing that precede a frame's own chunks.
const FRAME_HEADER: usize = 16;

pub(super) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    if !file.starts_with(b"RIFF") || clip(file, 8, 4) != b"WEBP" {
        return Ok(None);
    }
    let mut carrier = Carrier::new("webp");
    let end = riff::stated_end(file).saturating_sub(riff::HEADER);
    let (outer, trailer) = riff::chunks(tail(file, riff::HEADER), end, is_picture, &mut carrier);
    if outer.is_empty() {
        return Err(DecodeError::damaged("WebP", "it has no readable chunk"));
    }
    let mut chunks = Vec::new();
    for chunk in outer {
        if &chunk.kind == b"ANMF" {
            let body = tail(chunk.data, FRAME_HEADER);
            let (inner, rest) = riff::chunks(body, body.len(), is_picture, &mut carrier);
            chunks.extend(inner);
            // What is left of the frame stands in for it.
            chunks.push(Chunk { data: rest, ..chunk });
        } else {
            chunks.push(chunk);
        }
    }
    let mut full = false;
    for (number, chunk) in chunks.iter().enumerate() {
        match &chunk.kind {
            b"VP8L" => full = full || !add_lossless(chunk.data, &mut carrier)?,
            b"VP8 " | b"ALPH" => carrier.warn("lossy WebP does not keep its samples; only the container is examined"),
            b"ANMF" => chunk.add_excess_to(&mut carrier, number, 0),
            b"ANIM" => chunk.add_excess_to(&mut carrier, number, 6),
            b"VP8X" => chunk.add_excess_to(&mut carrier, number, 10),
            b"ICCP" => chunk.add_to(&mut carrier, number, Role::Metadata),
            b"EXIF" | b"XMP " | b"PSAI" | b"C2PA" => chunk.add_to(&mut carrier, number, Role::MetadataWithFiles),
            _ => chunk.add_to(&mut carrier, number, Role::Unknown),
        }
    }
    carrier.add_stray("trailer", "after the last chunk", trailer);
    Ok(Some(carrier))
}

fn is_picture(kind: &[u8; 4]) -> bool {
    matches!(kind, b"VP8L" | b"VP8 " | b"ALPH" | b"ANMF")
}

/// Adds one VP8L stream's picture. Returns whether there is room for more.
fn add_lossless(stream: &[u8], carrier: &mut Carrier) -> Result<bool, DecodeError> {
    // As a file of its own, a frame comes out as stored and is not blended with those before it.
    let length = stream.len() as u32;
    let file = [b"RIFF", &(length + 12).to_le_bytes()[..], b"WEBPVP8L", &length.to_le_bytes(), stream].concat();
    let unreadable = |error: DecodingError| format!("a lossless picture is damaged and is not examined: {error}");
    let mut decoder = match WebPDecoder::new(Cursor::new(file)) {
        Ok(decoder) => decoder,
        Err(error) => {
            carrier.warn(unreadable(error));
            return Ok(true);
        }
    };
    let (width, height) = decoder.dimensions();
    if !carrier.admit_frame(width, height)? {
        return Ok(false);
    }
    let format = PixelFormat::plain(if decoder.has_alpha() { 4 } else { 3 }, 8);
    let mut bytes = vec![0; format.row_bytes(width) * height as usize];
    if let Err(error) = decoder.read_image(&mut bytes) {
        // A frame that fails counts against no limit, so later ones could repeat its cost without end.
        carrier.warn(unreadable(error) + "; nor are any frames after it");
        return Ok(false);
    }
    let rows = Rows::top_down(bytes, width, format.row_bytes(width), format.pixel_bits());
    carrier.surfaces.extend(rows.map(|rows| rows.direct(format)));
    Ok(true)
}
