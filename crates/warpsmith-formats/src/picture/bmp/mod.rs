//! BMP, with its row padding and the gaps that its offsets leave.

mod header;
mod measure;
mod repair;
mod rle;

use super::raster::{Palette, PixelFormat, Rows};
use crate::bytes::{clip, gaps, tail};
use crate::format::Opened;
use crate::{Class, Colour, Contents, DecodeError, Format, Options, Role, Signature, Surface};
use header::{Coding, FILE_HEADER, Header};

pub(crate) static BMP: Format = Format {
    // The offset of the pixels after no palette or a full one, then the size of a version 3, 4 or 5 header.
    signatures: &[
        Signature::new(10, b"\x36\0\0\0\x28\0\0\0").masked(0xB7FB_FFFF_FFFF_FFFF),
        Signature::new(10, b"\x7A\0\0\0\x6C\0\0\0").masked(0xFFFB_FFFF_FFFF_FFFF),
        Signature::new(10, b"\x8A\0\0\0\x7C\0\0\0").masked(0xA7FB_FFFF_FFFF_FFFF),
    ],
    measure: measure::measure,
    repair: repair::repair,
    ..Format::new("bmp", Class::Picture, open)
};

/// Five bits each of red, green and blue, which 16-bit pixels have unless masks say otherwise.
const RGB555: [u32; 4] = [0x7C00, 0x03E0, 0x001F, 0];
const RGB888: [u32; 4] = [0xFF_0000, 0xFF00, 0xFF, 0];

fn damaged(cause: impl Into<String>) -> DecodeError {
    DecodeError::damaged("BMP", cause)
}

fn open(file: &[u8], _: &Options) -> Opened {
    if !header::is_bmp(file) {
        return Ok(None);
    }
    let mut contents = Contents::new("bmp");
    let mut header = Header::parse(file).ok_or_else(|| damaged("it is cut off inside the header"))?;
    settle_offset(&mut header, file.len(), &mut contents);
    let palette_bytes = header.palette_room() * header.palette_entry_bytes;
    let table = clip(file, header.palette_at, palette_bytes.min(header.pixels_at - header.palette_at));
    contents.add("palette", "in the palette", table, Role::Metadata);
    contents.add(
        "profile",
        "in the colour profile",
        clip(file, header.profile.start, header.profile.len()),
        Role::Metadata,
    );

    let data = tail(file, header.pixels_at);
    let pixel_bytes = if let Coding::Unsupported(method) = header.coding {
        contents.leave_out(format!("compression method {method} is not supported; only the container is examined"));
        let coded = if header.pixel_bytes == 0 { data } else { clip(data, 0, header.pixel_bytes) };
        contents.add("pixels", "in the compressed pixels", coded, Role::MetadataWithFiles);
        coded.len()
    } else {
        read_pixels(data, &mut header, table, &mut contents)?
    };

    // Some writers repeat the masks after a header that already holds them.
    let masks = clip(file, header::MASKS_AT, 12);
    let repeated = matches!(header.coding, Coding::Masks(_)) && tail(file, header.palette_at).starts_with(masks);
    let headers = 0..header.palette_at + table.len() + if repeated { masks.len() } else { 0 };
    let pixels = header.pixels_at..header.pixels_at + pixel_bytes;
    if header.pixel_bytes > pixel_bytes + 2 && header.pixel_bytes <= data.len() && header.coding != Coding::RunLength {
        contents.warn(format!(
            "the header states {} bytes of pixels, and its size takes {pixel_bytes}",
            header.pixel_bytes
        ));
    }
    for (number, gap) in gaps(vec![headers, pixels, header.profile.clone()], file.len()).into_iter().enumerate() {
        let bytes = &file[gap.clone()];
        if gap.end == file.len() {
            contents.add_trailer("after the pixels", bytes);
        } else {
            let place = if gap.start < header.pixels_at { "before the pixels" } else { "before the colour profile" };
            contents.add_stray(format!("gap{number}"), place, bytes);
        }
    }
    Ok(Some(contents))
}

/// Where the stated offset of the pixels cannot be trusted, takes them to follow the palette.
fn settle_offset(header: &mut Header, file_bytes: usize, contents: &mut Contents) {
    if header.false_size {
        contents
            .warn("the header's size is invalid; the usual 40 bytes are assumed, with the pixels after the palette");
    } else if !(header.palette_at..file_bytes).contains(&header.pixels_at) {
        contents.warn(format!("the pixels cannot begin at byte {}; they are read after the palette", header.pixels_at));
    } else {
        return;
    }
    let room = header.palette_room();
    let colours = if header.colours_used == 0 { room } else { header.colours_used.min(room) };
    header.pixels_at = header.palette_at + colours * header.palette_entry_bytes;
}

/// Adds the picture, and returns how many bytes of `data` it takes.
fn read_pixels(data: &[u8], header: &mut Header, table: &[u8], contents: &mut Contents) -> Result<usize, DecodeError> {
    if !header::DEPTHS.contains(&header.bits) {
        return Err(damaged(format!("invalid depth of {} bits a pixel", header.bits)));
    }
    if header.width == 0 {
        return Err(damaged("its width is 0"));
    }
    let (bytes, used, row_bytes, bits) = if header.coding == Coding::RunLength {
        contents.check_size(header.width, header.height)?;
        let (indices, used) = rle::expand(data, header, contents);
        (indices, used, header.width as usize, 8)
    } else {
        settle_height(header, data, contents);
        contents.check_size(header.width, header.height)?;
        let declared = header.row_bytes() * header.height as usize;
        let stored = clip(data, 0, declared);
        if stored.len() < declared {
            contents
                .warn(format!("the pixels end after {} of {declared} bytes: cut off, or a false height", stored.len()));
        }
        add_padding(stored, header, contents);
        (stored.to_vec(), stored.len(), header.row_bytes(), header.bits as u8)
    };
    let rows =
        Rows::top_down(bytes, header.width, row_bytes, bits.into()).ok_or_else(|| damaged("it has no pixels"))?;
    let rows = if header.top_down { rows } else { rows.upside_down() };
    contents.surfaces.push(match header.coding {
        _ if bits <= 8 => {
            let colours = table.chunks_exact(header.palette_entry_bytes).map(|bgr| [bgr[2], bgr[1], bgr[0]]);
            rows.indexed(bits, &Palette::new(colours))
        }
        Coding::Masks(masks) if masks != [0; 4] => true_colour(rows, bits, masks),
        _ => true_colour(rows, bits, if bits == 16 { RGB555 } else { RGB888 }),
    });
    Ok(used)
}

/// Replaces a height that the sizes in the header, and the data itself, show to be false.
fn settle_height(header: &mut Header, data: &[u8], contents: &mut Contents) {
    let (stated, row_bytes) = (header.height, header.row_bytes());
    // Photoshop counts its two bytes of alignment in both sizes.
    let whole_rows = |bytes: usize| {
        (bytes >= row_bytes && bytes <= data.len() && matches!(bytes % row_bytes, 0 | 2)).then_some(bytes / row_bytes)
    };
    let by_pixel_size = whole_rows(header.pixel_bytes);
    let by_file_size =
        whole_rows(header.file_bytes.saturating_sub(header.pixels_at)).filter(|_| header.profile.is_empty());
    let Some(real) = by_pixel_size.or(by_file_size).map(|rows| rows as u32) else { return };
    let declared = row_bytes.saturating_mul(stated as usize);
    if real == stated || real < stated && declared <= data.len() {
        return;
    }
    contents
        .warn(format!("the header gives a false height: it says {stated}, and its sizes show {real}, which is used"));
    header.height = real;
    // A tool that appends data may repair the file's size, so that size alone does not prove the bytes to be rows.
    if by_pixel_size.is_none() {
        contents.add_stray("after-rows", "after the last row", tail(&data[..real as usize * row_bytes], declared));
    }
}

fn add_padding(stored: &[u8], header: &Header, contents: &mut Contents) {
    let used = (header.width as usize * usize::from(header.bits)).div_ceil(8);
    let padding: Vec<u8> = stored.chunks(header.row_bytes()).flat_map(|row| tail(row, used)).copied().collect();
    if padding.iter().any(|&byte| byte != 0) {
        contents.add("padding", "in the padding of the rows", &padding, Role::Unknown);
    }
}

fn true_colour(rows: Rows, bits: u8, masks: [u32; 4]) -> Surface {
    let channels = usize::from(bits / 8);
    let whole_byte = |mask| (0..channels).find(|byte| mask == 0xFF << (8 * byte));
    let [Some(red), Some(green), Some(blue), _] = masks.map(whole_byte) else {
        return rows.masked(channels, if masks[3] == 0 { &masks[..3] } else { &masks });
    };
    // The fourth byte can carry data whether or not a mask calls it alpha.
    let alpha = (0..channels).find(|byte| ![red, green, blue].contains(byte));
    rows.direct(PixelFormat { colour: Colour::Rgb([red, green, blue]), alpha, ..PixelFormat::plain(channels, 8) })
}

/// An icon's picture as a file of its own, and the mask that follows it. Its header counts the mask's rows too.
pub(super) fn from_icon(data: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let mut file = [&b"BM"[..], &[0; FILE_HEADER - 2], data].concat();
    let mut header = Header::parse(&file).filter(|header| header.is_usual() && header.size >= header::INFO)?;
    settle_offset(&mut header, 0, &mut Contents::default());
    let height = header.height / 2;
    file.truncate(header.row_bytes().checked_mul(height as usize)?.checked_add(header.pixels_at)?);
    for (at, value) in [(2, file.len() as u32), (10, header.pixels_at as u32), (22, height), (34, 0)] {
        file.get_mut(at..at + 4)?.copy_from_slice(&value.to_le_bytes());
    }
    let mask = tail(data, file.len() - FILE_HEADER);
    Some((file, mask))
}

pub(super) fn zsteg_part(file: &[u8], name: &str) -> Option<Vec<u8>> {
    let header = Header::parse(file).filter(|_| name == "imagedata" && header::is_bmp(file))?;
    Some(clip(file, header.pixels_at, header.row_bytes().saturating_mul(header.height as usize)).to_vec())
}
