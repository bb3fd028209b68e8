//! PCX, with a palette or in 24 bits.

use std::io::Cursor;

use super::raster::{Palette, PixelFormat, Rows};
use crate::bytes::tail;
use crate::format::Opened;
use crate::{Class, Contents, DecodeError, Format, Options, Role};

pub(crate) static PCX: Format = Format::new("pcx", Class::Picture, open);

/// A palette of 256 colours follows the rows, behind this byte.
const PALETTE_MARK: u8 = 0x0C;
const PALETTE_BYTES: usize = 768;

fn open(file: &[u8], _: &Options) -> Opened {
    let Some([0x0A, 0 | 2..=5, 0 | 1, 1 | 2 | 4 | 8]) = file.first_chunk() else { return Ok(None) };
    let mut cursor = Cursor::new(file);
    let Ok(mut reader) = pcx::Reader::new(&mut cursor) else { return Ok(None) };
    let mut contents = Contents::new("pcx");
    let (width, height) = (u32::from(reader.width()), u32::from(reader.height()));
    contents.check_size(width, height)?;
    let format = PixelFormat::plain(if reader.is_paletted() { 1 } else { 3 }, 8);
    let (mut bytes, mut row) = (Vec::new(), vec![0; format.row_bytes(width)]);
    for y in 0..height {
        let read =
            if reader.is_paletted() { reader.next_row_paletted(&mut row) } else { reader.next_row_rgb(&mut row) };
        if read.is_err() {
            contents.warn(format!("the file is cut off after {y} of {height} rows"));
            break;
        }
        bytes.extend_from_slice(&row);
    }
    let colours = reader.palette_length().map(usize::from);
    // The library leaves the last row's padding unread.
    let mut rest = tail(file, cursor.position() as usize);
    let before_palette = rest.len().checked_sub(1 + PALETTE_BYTES).filter(|&at| at < 8 && rest[at] == PALETTE_MARK);
    rest = &rest[before_palette.unwrap_or_else(|| rest.iter().take(3).take_while(|&&byte| byte == 0).count())..];
    let table = match (colours, rest) {
        (Some(256), [PALETTE_MARK, after @ ..]) if after.len() >= PALETTE_BYTES => {
            rest = &after[PALETTE_BYTES..];
            &after[..PALETTE_BYTES]
        }
        (Some(2), _) => &[0, 0, 0, 255, 255, 255],
        (Some(..=16), _) => &file[16..64],
        _ => &[],
    };
    let rows = Rows::top_down(bytes, width, row.len(), format.pixel_bits());
    let rows = rows.ok_or_else(|| DecodeError::damaged("PCX", "it has no whole row"))?;
    contents.surfaces.push(if table.is_empty() {
        rows.direct(format)
    } else {
        rows.indexed(8, &Palette::from_rgb(table))
    });
    contents.add("palette", "in the palette", table, Role::Metadata);
    // Some writers add a palette to a picture that has no use for one.
    let unused = rest.strip_prefix(&[PALETTE_MARK]).filter(|palette| palette.len() == PALETTE_BYTES);
    contents.add_trailer("after the last row", if unused.is_some() { &[] } else { rest });
    Ok(Some(contents))
}
