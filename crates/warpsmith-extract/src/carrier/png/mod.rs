//! PNG and APNG. Decoded here because the libraries hide the stored rows and give up at the first damage.

mod ancillary;
mod chunks;
mod filter;
mod header;
mod interlace;
mod zlib;

use super::bytes::{be32, tail};
use super::collect::is_filler;
use super::raster::{Palette, Rows};
use super::{Carrier, Colour, DecodeError, Grid, Surface};
use crate::limits;
use chunks::Chunk;
use header::Header;
use zlib::Streams;

/// The signature after every LF in the file was replaced by CR LF, the one line-end conversion that can be undone.
const WIDENED_SIGNATURE: &[u8] = b"\x89PNG\r\r\n\x1a\r\n";

fn damaged(cause: impl Into<String>) -> DecodeError {
    DecodeError::damaged("PNG", cause)
}

pub(super) fn decode(file: &[u8]) -> Result<Option<Carrier>, DecodeError> {
    let Some(start) = chunks::start(file) else { return Ok(None) };
    let mut carrier = Carrier::new("png");
    if file.starts_with(WIDENED_SIGNATURE) {
        carrier.warn("the signature shows that LF was converted to CR LF; the conversion is undone");
        let kept = (0..file.len()).filter(|&at| !file[at..].starts_with(b"\r\n"));
        let restored: Vec<u8> = kept.map(|at| file[at]).collect();
        return read(&restored, chunks::SIGNATURE.len(), carrier).map(Some);
    }
    if !file.starts_with(chunks::SIGNATURE) {
        let converted = file.starts_with(b"\x89PNG\n") || file.starts_with(b"\x89PNG\r\r");
        carrier.warn(format!("the signature is damaged{}", if converted { " by a line-end conversion" } else { "" }));
    }
    read(file, start, carrier).map(Some)
}

fn read(file: &[u8], start: usize, mut carrier: Carrier) -> Result<Carrier, DecodeError> {
    let chunks = chunks::read(file, start, &mut carrier);
    let find = |kind: &[u8; 4]| chunks.iter().find(|chunk| &chunk.kind == kind);
    let missing = if chunks.is_empty() { "it is cut off inside the header" } else { "it has no IHDR chunk" };
    let mut header = Header::parse(find(b"IHDR").ok_or_else(|| damaged(missing))?)?;
    let mut streams = Streams::new(file);
    if find(b"CgBI").is_some() {
        carrier.warn("this is Apple's CgBI variant of PNG; its colours are premultiplied by alpha");
        streams.bare = true;
        if header.format.channels >= 3 {
            header.format.colour = Colour::Rgb([2, 1, 0]);
        }
    }
    let palette = match find(b"PLTE") {
        Some(table) if header.indexed => {
            Some(Palette::from_rgb(table.data).with_alpha(find(b"tRNS").map_or(&[], |alphas| alphas.data)))
        }
        None if header.indexed => {
            carrier.warn("the PLTE chunk is missing; the indices are read as grey");
            None
        }
        _ => None,
    };

    let fits = carrier.check_size(header.width, header.height);
    let declared = if fits.is_ok() { header.stream_bytes() } else { 0 };
    if header.wrong_crc.is_none() {
        fits?;
    }
    let pieces: Vec<_> = chunks.iter().filter(|chunk| &chunk.kind == b"IDAT").map(|chunk| chunk.data).collect();
    if pieces.is_empty() {
        return Err(damaged("it has no IDAT chunk"));
    }
    let stream = streams.inflate(&pieces, declared, "IDAT", &mut carrier);
    let header = settle_size(header, stream.len(), &mut carrier)?;
    let Some(picture) = surface(stream, header, palette.as_ref(), "after-rows", &mut carrier) else {
        let size = format!("its image data gives no pixel of a {}×{} picture", header.width, header.height);
        return Err(damaged([&[size], &carrier.warnings[..]].concat().join("; ")));
    };
    carrier.surfaces.push(picture);
    read_animation(&chunks, header, palette.as_ref(), &mut streams, &mut carrier)?;

    streams.bare = false;
    for (number, chunk) in chunks.iter().enumerate().filter(|(_, chunk)| !matches!(&chunk.kind, b"IDAT" | b"fdAT")) {
        ancillary::add(number, chunk, &mut streams, &mut carrier);
    }
    Ok(carrier)
}

/// Replaces a size that the header's CRC shows to be false.
fn settle_size(stated: Header, stream_bytes: usize, carrier: &mut Carrier) -> Result<Header, DecodeError> {
    let repaired = stated.repaired(stream_bytes);
    if let Some(real) = repaired {
        carrier.warn(format!(
            "the header gives a false width or height: it says {}×{}, and its CRC shows {}×{}, which is used",
            stated.width, stated.height, real.width, real.height
        ));
    } else if stated.wrong_crc.is_some() {
        carrier.warn("wrong CRC in the IHDR chunk");
    }
    let header = repaired.unwrap_or(stated);
    carrier.check_size(header.width, header.height)?;
    Ok(header)
}

/// Adds the APNG frames that follow the default picture.
fn read_animation(
    chunks: &[Chunk],
    header: Header,
    palette: Option<&Palette>,
    streams: &mut Streams,
    carrier: &mut Carrier,
) -> Result<(), DecodeError> {
    const SEQUENCE_NUMBER: usize = 4;
    for (number, frame) in chunks.chunk_by(|_, next| &next.kind != b"fcTL").enumerate() {
        let data = frame.iter().filter(|chunk| &chunk.kind == b"fdAT");
        let pieces: Vec<_> = data.map(|chunk| tail(chunk.data, SEQUENCE_NUMBER)).collect();
        if pieces.is_empty() {
            continue;
        }
        let header = match (&frame[0].kind, be32(frame[0].data, 4), be32(frame[0].data, 8)) {
            (b"fcTL", Some(width), Some(height)) => header.with_size(width, height),
            _ => header,
        };
        if !carrier.admit_frame(header.width, header.height)? {
            break;
        }
        let name = format!("frame{number}");
        let stream = streams.inflate(&pieces, header.stream_bytes(), &name, carrier);
        let picture = surface(stream, header, palette, &format!("{name}-after-rows"), carrier);
        carrier.surfaces.extend(picture);
    }
    Ok(())
}

/// Makes a picture of an inflated stream. What follows the last row becomes the region `excess_name`.
fn surface(
    mut stream: Vec<u8>,
    mut header: Header,
    palette: Option<&Palette>,
    excess_name: &str,
    carrier: &mut Carrier,
) -> Option<Surface> {
    if header.width == 0 {
        return None;
    }
    let (declared, line_bytes) = (header.stream_bytes(), header.line_bytes());
    if stream.len() < declared {
        let present = stream.len();
        carrier.warn(format!("the image data ends after {present} of {declared} bytes: cut off, or a false height"));
    }
    let excess = tail(&stream, declared);
    let room = (limits::PIXELS / u64::from(header.width)).saturating_sub(header.height.into());
    let may_be_rows = !header.interlaced && !is_filler(excess);
    let lines = excess.chunks_exact(line_bytes).take(if may_be_rows { room as usize } else { 0 });
    let extra_rows = lines.take_while(|line| line[0] <= filter::PAETH).count();
    if extra_rows > 0 {
        carrier.warn(format!("{extra_rows} more rows follow the stated height of {}, and are read", header.height));
        header.height += extra_rows as u32;
    }
    // Whole rows under a header that is known to be damaged are simply the rest of the picture.
    if header.wrong_crc.is_none() || excess.len() != extra_rows * line_bytes {
        carrier.add_stray(excess_name, "in the image data, after the last row", excess);
    }
    stream.truncate(header.stream_bytes());
    stream.shrink_to_fit();

    let rows = if header.interlaced {
        let rows = interlace::weave(&mut stream, &header, carrier);
        drop(stream);
        rows?
    } else {
        filter::undo(&mut stream, &header, carrier);
        without_filter_bytes(stream, &header)?
    };
    Some(match palette {
        Some(palette) => rows.indexed(header.format.depth, palette),
        None => rows.direct(header.format),
    })
}

/// Describes unfiltered lines as rows, stepping over the filter bytes rather than moving the picture.
fn without_filter_bytes(mut lines: Vec<u8>, header: &Header) -> Option<Rows> {
    let (line_bytes, bits) = (header.line_bytes(), header.format.pixel_bits());
    // A pixel that is cut in two was not unfiltered, and a filter byte alone makes no row.
    let partial = lines.len() % line_bytes;
    let pixel_bytes = bits.div_ceil(8);
    let useless = if partial > pixel_bytes { (partial - 1) % pixel_bytes } else { partial };
    lines.truncate(lines.len() - useless);
    if lines.len() < line_bytes {
        return Rows::top_down(tail(&lines, 1).to_vec(), header.width, line_bytes - 1, bits);
    }
    let rows = Rows::top_down(lines, header.width, line_bytes, bits)?;
    Some(Rows { stored: Grid { origin: 1, width: rows.stored.width - 1, ..rows.stored }, ..rows })
}
