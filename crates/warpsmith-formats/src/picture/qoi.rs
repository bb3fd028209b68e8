//! QOI, the Quite OK Image format.

use super::raster::{PixelFormat, Rows};
use crate::bytes::be32;
use crate::format::Opened;
use crate::{Class, Contents, DecodeError, Format, Options};

pub(crate) static QOI: Format = Format::new("qoi", Class::Picture, open);

/// One byte stands for at most this many pixels.
const LONGEST_RUN: u64 = 62;

fn open(file: &[u8], _: &Options) -> Opened {
    let (true, Some(width), Some(height), Some([3 | 4, 0 | 1])) =
        (file.starts_with(b"qoif"), be32(file, 4), be32(file, 8), file.get(12..14))
    else {
        return Ok(None);
    };
    let mut contents = Contents::new("qoi");
    contents.check_size(width, height)?;
    let damaged = |error: qoi::Error| DecodeError::damaged("QOI", error.to_string());
    let mut decoder = qoi::Decoder::from_stream(file).map_err(damaged)?;
    if u64::from(width) * u64::from(height) > LONGEST_RUN * file.len() as u64 {
        return Err(DecodeError::damaged("QOI", "it is far too short for its size"));
    }
    let format = PixelFormat::plain(decoder.channels().as_u8().into(), 8);
    let mut bytes = vec![0; decoder.required_buf_len()];
    if let Err(error) = decoder.decode_to_buf(&mut bytes) {
        contents.lose(format!("the picture is damaged, and is read as far as it goes: {error}"));
    }
    let rows = Rows::top_down(bytes, width, format.row_bytes(width), format.pixel_bits());
    contents.surfaces.extend(rows.map(|rows| rows.direct(format)));
    contents.add_trailer("after the end marker", decoder.into_reader());
    Ok(Some(contents))
}
