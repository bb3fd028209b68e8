//! PNG and APNG. Decoded here because the libraries hide the stored rows and give up at the first damage.

mod ancillary;
mod chunks;
mod filter;
mod header;
mod interlace;
mod line_ends;
mod measure;
mod remains;
mod repair;
mod zlib;

use super::raster::{Palette, Rows};
use crate::bytes::{be16, be32, tail, with_bare_line_feeds};
use crate::format::Opened;
use crate::{
    Class, Colour, Contents, DecodeError, Format, Grid, Options, Role, Showing, Signature, Surface, Tape, is_padding,
    limits,
};
use chunks::{Chunk, Crc, OnDamage, Outline};
use header::Header;
use zlib::Streams;

pub(crate) static PNG: Format = Format {
    signatures: &[Signature::new(0, chunks::SIGNATURE)],
    measure: measure::measure,
    repair: repair::repair,
    extensions: &["png", "apng"],
    ..Format::new("png", Class::Picture, open)
};

fn damaged(cause: impl Into<String>) -> DecodeError {
    DecodeError::damaged("PNG", cause)
}

/// Undoes the replacement of every LF by CR LF, the one conversion of line ends that needs no search.
fn with_line_ends_restored(file: &[u8]) -> Option<Vec<u8>> {
    file.starts_with(b"\x89PNG\r\r\n\x1a\r\n").then(|| with_bare_line_feeds(file))
}

fn open(file: &[u8], _: &Options) -> Opened {
    let Some(start) = chunks::start(file) else { return Ok(None) };
    let mut contents = Contents::new("png");
    if let Some(restored) = with_line_ends_restored(file) {
        contents.warn("the signature shows that LF was converted to CR LF; the conversion is undone");
        return read(&restored, chunks::SIGNATURE.len(), contents).map(Some);
    }
    if !file.starts_with(chunks::SIGNATURE) {
        let converted = file.starts_with(b"\x89PNG\n") || file.starts_with(b"\x89PNG\r\r");
        contents.warn(format!("the signature is damaged{}", if converted { " by a line-end conversion" } else { "" }));
    }
    read(file, start, contents).map(Some)
}

fn read(file: &[u8], start: usize, mut contents: Contents) -> Result<Contents, DecodeError> {
    let outline = Outline::read(&mut Tape::of(file), start, OnDamage::ReadPast);
    add_damage(file, &outline, &mut contents);
    let find = |kind| outline.find(kind).map(|chunk| chunk.data(file));
    let missing = if outline.chunks.is_empty() { "it is cut off inside the header" } else { "it has no IHDR chunk" };
    let first = outline.find(b"IHDR").ok_or_else(|| damaged(missing))?;
    let mut header = Header::parse(first.data(file), if let Crc::Wrong(crc) = first.crc { Some(crc) } else { None })?;
    let mut streams = Streams::new(file);
    if find(b"CgBI").is_some() {
        contents.warn("this is Apple's CgBI variant of PNG; its colours are premultiplied by alpha");
        streams.bare = true;
        if header.format.channels >= 3 {
            header.format.colour = Colour::Rgb([2, 1, 0]);
        }
    }
    let palette = match find(b"PLTE") {
        Some(table) if header.indexed => Some(Palette::from_rgb(table).with_alpha(find(b"tRNS").unwrap_or_default())),
        None if header.indexed => {
            contents.warn("the PLTE chunk is missing; the indices are read as grey");
            None
        }
        _ => None,
    };

    let fits = contents.check_size(header.width, header.height);
    let declared = if fits.is_ok() { header.stream_bytes() } else { 0 };
    if header.wrong_crc.is_none() {
        fits?;
    }
    find(b"IDAT").ok_or_else(|| damaged("it has no IDAT chunk"))?;
    let stream = streams.image_data(&outline.packed(file), declared, &mut contents);
    let header = settle_size(header, stream.len(), &mut contents)?;
    add_filter_types(&stream, &header, &mut contents);
    let Some(picture) = surface(stream, header, palette.as_ref(), "after-rows", &mut contents) else {
        let size = format!("its image data gives no pixel of a {}×{} picture", header.width, header.height);
        return Err(damaged([&[size], &contents.warnings[..]].concat().join("; ")));
    };
    let control = outline.chunks.iter().take_while(|chunk| &chunk.kind != b"IDAT").find(|chunk| &chunk.kind == b"fcTL");
    contents.surfaces.push(match control.and_then(|chunk| showing(chunk.data(file))) {
        Some(showing) => picture.shown(showing),
        None => picture,
    });
    read_animation(file, &outline.chunks, header, palette.as_ref(), &mut streams, &mut contents)?;

    streams.bare = false;
    for (number, chunk) in outline.chunks.iter().enumerate() {
        if !matches!(&chunk.kind, b"IDAT" | b"fdAT") {
            ancillary::add(number, &chunk.kind, chunk.data(file), &mut streams, &mut contents);
        }
    }
    Ok(contents)
}

/// Reports what is wrong with the chunks, and adds what lies between and after them.
fn add_damage(file: &[u8], outline: &Outline, contents: &mut Contents) {
    outline.corrections.iter().for_each(|correction| contents.warn(correction));
    let mut wrong_crcs = Vec::new();
    for chunk in &outline.chunks {
        let name = chunk.kind.escape_ascii();
        match chunk.crc {
            Crc::CutOff => contents.warn(format!("the file is cut off inside its {name} chunk")),
            // The header's CRC is judged later, when the picture's real size is known.
            Crc::Wrong(crc) if &chunk.kind != b"IHDR" => {
                contents.warn(format!("wrong CRC in the {name} chunk"));
                wrong_crcs.extend(crc.to_be_bytes());
            }
            _ => {}
        }
    }
    contents.add("crcs", "in the CRCs that are wrong", &wrong_crcs, Role::Unknown);
    for (number, gap) in &outline.gaps {
        contents.add_stray(format!("gap{number}"), "between two chunks", &file[gap.clone()]);
    }
    let rest = tail(file, outline.end);
    if outline.is_ended() {
        return contents.add_trailer("after the IEND chunk", rest);
    }
    if outline.end <= file.len() {
        contents.warn("the IEND chunk is missing; the file may be cut off");
    }
    if rest.len() >= chunks::HEAD {
        contents.add_trailer("after the last readable chunk", rest);
    }
}

/// Each row's filter is the writer's choice. Where one is invalid, the image data may be no rows at all.
fn add_filter_types(stream: &[u8], header: &Header, contents: &mut Contents) {
    if !header.interlaced {
        let types: Vec<u8> = stream.iter().copied().step_by(header.line_bytes()).take(header.height as usize).collect();
        contents.add_choices(
            "filters",
            "in the rows' filter types",
            &Vec::from_iter(types.iter().map(|&kind| char::from(kind))),
        );
        if types.iter().any(|&kind| kind > filter::PAETH) {
            contents.add("imagedata", "in the image data, before any filter is undone", stream, Role::Internal);
        }
    }
}

/// Replaces a size that the header's CRC shows to be false.
fn settle_size(stated: Header, stream_bytes: usize, contents: &mut Contents) -> Result<Header, DecodeError> {
    let repaired = stated.by_crc(stream_bytes);
    if let Some(real) = repaired {
        contents.warn(format!(
            "the header gives a false width or height: it says {}×{}, and its CRC shows {}×{}, which is used",
            stated.width, stated.height, real.width, real.height
        ));
    } else if stated.wrong_crc.is_some() {
        contents.warn("wrong CRC in the IHDR chunk");
    }
    let header = repaired.unwrap_or(stated);
    contents.check_size(header.width, header.height)?;
    Ok(header)
}

/// Adds the APNG frames that follow the default picture, and their delays.
fn read_animation(
    file: &[u8],
    chunks: &[Chunk],
    header: Header,
    palette: Option<&Palette>,
    streams: &mut Streams,
    contents: &mut Contents,
) -> Result<(), DecodeError> {
    const SEQUENCE_NUMBER: usize = 4;
    let controls = chunks.iter().filter(|chunk| &chunk.kind == b"fcTL");
    let delays = controls.filter_map(|chunk| char::from_u32(be16(chunk.data(file), 20)?.into()));
    contents.add_choices("delays", "in the frames' delays", &Vec::from_iter(delays));
    for (number, frame) in chunks.chunk_by(|_, next| &next.kind != b"fcTL").enumerate() {
        let data = frame.iter().filter(|chunk| &chunk.kind == b"fdAT");
        let pieces: Vec<_> = data.map(|chunk| tail(chunk.data(file), SEQUENCE_NUMBER)).collect();
        if pieces.is_empty() {
            continue;
        }
        let header = match (&frame[0].kind, be32(frame[0].data(file), 4), be32(frame[0].data(file), 8)) {
            (b"fcTL", Some(width), Some(height)) => header.with_size(width, height),
            _ => header,
        };
        if !contents.admit_frame(header.width, header.height)? {
            break;
        }
        let name = format!("frame{number}");
        let stream = streams.inflate(&pieces.concat(), header.stream_bytes(), &name, contents);
        let picture = surface(stream, header, palette, &format!("{name}-after-rows"), contents);
        contents
            .surfaces
            .extend(picture.map(|picture| picture.shown(showing(frame[0].data(file)).unwrap_or_default())));
    }
    Ok(())
}

/// What an fcTL chunk says. The delay is a fraction of a second, in hundredths unless it says otherwise.
fn showing(control: &[u8]) -> Option<Showing> {
    let parts = Some(be16(control, 22)?).filter(|&parts| parts > 0).map_or(100, u32::from);
    let (corner, delay_ms) = ([be32(control, 12)?, be32(control, 16)?], 1000 * u32::from(be16(control, 20)?) / parts);
    Some(Showing { corner, delay_ms, transparent_index: None, stays: *control.get(24)? == 0 })
}

pub(super) fn zsteg_part(file: &[u8], name: &str) -> Option<Vec<u8>> {
    let outline = Outline::read(&mut Tape::of(file), chunks::start(file)?, OnDamage::ReadPast);
    if let Some(which) = name.strip_prefix("chunk:") {
        let (number, kind) = which.split_once(':').map_or((which, None), |(number, kind)| (number, Some(kind)));
        let chunk = outline.chunks.get(number.parse::<usize>().ok()?)?;
        return kind.is_none_or(|kind| kind.as_bytes() == chunk.kind).then(|| chunk.data(file).to_vec());
    }
    let header = Header::parse(outline.find(b"IHDR")?.data(file), None).ok()?;
    let contents = &mut Contents::default();
    let declared = contents.check_size(header.width, header.height).map_or(0, |()| header.stream_bytes());
    let packed = outline.packed(file);
    let (stream, after_stream) = Streams::new(file).first_of(&packed, declared, "IDAT", contents);
    match name.strip_prefix("extradata:") {
        None => (name == "imagedata").then_some(stream),
        Some("imagedata") => Some(tail(&stream, declared).to_vec()),
        Some(number) => {
            let mut extras = [tail(file, outline.end), after_stream].into_iter().filter(|extra| !extra.is_empty());
            extras.nth(number.parse().ok()?).map(<[u8]>::to_vec)
        }
    }
}

/// Makes a picture of an inflated stream. What follows the last row becomes the region `excess_name`.
fn surface(
    mut stream: Vec<u8>,
    mut header: Header,
    palette: Option<&Palette>,
    excess_name: &str,
    contents: &mut Contents,
) -> Option<Surface> {
    if header.width == 0 {
        return None;
    }
    let (declared, line_bytes) = (header.stream_bytes(), header.line_bytes());
    if stream.len() < declared {
        let present = stream.len();
        contents.warn(format!("the image data ends after {present} of {declared} bytes: cut off, or a false height"));
    }
    let excess = tail(&stream, declared);
    let room = (limits::PIXELS / u64::from(header.width)).saturating_sub(header.height.into());
    let may_be_rows = !header.interlaced && !is_padding(excess);
    let lines = excess.chunks_exact(line_bytes).take(if may_be_rows { room as usize } else { 0 });
    let extra_rows = lines.take_while(|line| line[0] <= filter::PAETH).count();
    if extra_rows > 0 {
        contents.warn(format!("{extra_rows} more rows follow the stated height of {}, and are read", header.height));
        header.height += extra_rows as u32;
    }
    // Whole rows under a header that is known to be damaged are simply the rest of the picture.
    if header.wrong_crc.is_none() || excess.len() != extra_rows * line_bytes {
        contents.add_stray(excess_name, "in the image data, after the last row", excess);
    }
    stream.truncate(header.stream_bytes());
    stream.shrink_to_fit();

    let rows = if header.interlaced {
        let rows = interlace::weave(&mut stream, &header, contents);
        drop(stream);
        rows?
    } else {
        filter::undo(&mut stream, &header, contents);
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
