//! TGA. Read here because the libraries turn indices into colours and do not tell where the pixels end.

use super::raster::{Palette, PixelFormat, Rows};
use crate::bytes::{clip, le16, le32, tail};
use crate::format::Opened;
use crate::{Class, Colour, Contents, Format, Options, Role};

pub(crate) static TGA: Format = Format::new("tga", Class::Picture, open);

const HEADER: usize = 18;
const FOOTER: &[u8] = b"TRUEVISION-XFILE.\0";
const RUN_LENGTH: u8 = 8;
const TOP_FIRST: u8 = 0x20;

/// The format has no magic, so a file is only taken for one if its pixels are all there and are much of it.
fn open(file: &[u8], _: &Options) -> Opened {
    let Some(&[id_bytes, has_map @ (0 | 1), kind, _, _, _, _, map_bits, .., bits, descriptor @ ..0x40]) =
        file.first_chunk::<HEADER>()
    else {
        return Ok(None);
    };
    let field = |at| usize::from(le16(file, at).unwrap_or(0));
    let (first_colour, colours, width, height) = (field(3), field(5) * usize::from(has_map), field(12), field(14));
    let is_valid = match (kind & !RUN_LENGTH, has_map) {
        (1, 1) => bits == 8 && matches!(map_bits, 15 | 16 | 24 | 32) && colours > 0,
        (2, _) => matches!(bits, 15 | 16 | 24 | 32),
        (3, 0) => matches!(bits, 8 | 16),
        _ => false,
    };
    if !is_valid || width == 0 || height == 0 || descriptor & 0x0F > 8 || has_map == 0 && field(5) > 256 {
        return Ok(None);
    }
    let (pixel, entry) = (usize::from(bits).div_ceil(8), usize::from(map_bits).div_ceil(8));
    let map = clip(file, HEADER + usize::from(id_bytes), colours * entry);
    let start = HEADER + usize::from(id_bytes) + map.len();
    let length = width * height * pixel;
    let data = tail(file, start);
    let stored = if kind & RUN_LENGTH == 0 {
        Some(length).filter(|&length| length <= data.len())
    } else {
        packets(data, pixel, length, |_, _| {})
    };
    let footer = memchr::memmem::rfind(file, FOOTER);
    let Some(stored) = stored.filter(|&stored| footer.is_some() || 4 * (start + stored) >= file.len()) else {
        return Ok(None);
    };

    let mut contents = Contents::new("tga");
    contents.check_size(width as u32, height as u32)?;
    let mut bytes = Vec::with_capacity(length);
    if kind & RUN_LENGTH == 0 {
        bytes.extend_from_slice(&data[..length]);
    } else {
        packets(data, pixel, length, |data, times| (0..times).for_each(|_| bytes.extend_from_slice(data)));
        bytes.truncate(length);
    }
    let Some(rows) = Rows::top_down(bytes, width as u32, width * pixel, 8 * pixel) else { return Ok(None) };
    let rows = if descriptor & TOP_FIRST == 0 { rows.upside_down() } else { rows };
    contents.surfaces.push(match (kind & !RUN_LENGTH, pixel) {
        (1, _) => {
            let unused = std::iter::repeat_n([0; 3], first_colour);
            rows.indexed(8, &Palette::new(unused.chain(map.chunks_exact(entry).map(colour))))
        }
        (3, _) => rows.direct(PixelFormat::plain(pixel, 8)),
        (_, 2) => rows.masked(2, &[0x7C00, 0x03E0, 0x001F]),
        _ => rows.direct(PixelFormat { colour: Colour::Rgb([2, 1, 0]), ..PixelFormat::plain(pixel, 8) }),
    });
    contents.add_comment("id", "in the picture's ID field", clip(file, HEADER, id_bytes.into()));
    contents.add("palette", "in the palette", map, Role::Metadata);

    let mut rest = &data[stored..];
    // The footer starts with the offsets of the extension area and of the developers' directory.
    if let Some(footer) = footer.filter(|&at| at >= start + stored + 8) {
        let is_used = [8, 4].iter().any(|back| le32(file, footer - back) != Some(0));
        let areas = &file[start + stored..footer - 8];
        match is_used {
            true => _ = contents.add("extension", "in the extension area", areas, Role::MetadataWithFiles),
            false => contents.add_stray("gap", "before the footer", areas),
        }
        rest = &file[footer + FOOTER.len()..];
    }
    contents.add_trailer("after the pixels", rest);
    Ok(Some(contents))
}

fn colour(entry: &[u8]) -> [u8; 3] {
    match *entry {
        [blue, green, red, ..] => [red, green, blue],
        _ => [10, 5, 0].map(|shift| (le16(entry, 0).unwrap_or(0) >> shift << 3) as u8),
    }
}

/// Shows each packet's pixels and how often they repeat, until they make `length` bytes. Gives the bytes that took.
fn packets(data: &[u8], pixel: usize, length: usize, mut each: impl FnMut(&[u8], usize)) -> Option<usize> {
    let (mut at, mut made) = (0, 0);
    while made < length {
        let head = *data.get(at)?;
        let count = usize::from(head & 0x7F) + 1;
        let (pixels, times) = if head < 0x80 { (count, 1) } else { (1, count) };
        each(data.get(at + 1..at + 1 + pixels * pixel)?, times);
        (at, made) = (at + 1 + pixels * pixel, made + count * pixel);
    }
    Some(at)
}
