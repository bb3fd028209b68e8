//! JPEG 2000, in its container of boxes or as a bare codestream.

use memchr::memmem;

use crate::bytes::tail;
use crate::film::boxes;
use crate::format::Opened;
use crate::{Body, Class, Contents, DecodeError, Format, Options, Surface, Tape, metadata};

pub(crate) static JPEG_2000: Format =
    Format { extensions: &["jp2", "j2k", "j2c"], ..Format::new("jp2", Class::Picture, open) };

fn open(file: &[u8], _: &Options) -> Opened {
    let end = match file {
        [0xFF, 0x4F, 0xFF, 0x51, ..] => codestream_end(&mut Tape::of(file)).unwrap_or(file.len()),
        _ if file.starts_with(b"\0\0\0\x0CjP  \r\n\x87\n") => boxes::end(&mut Tape::of(file)),
        _ => return Ok(None),
    };
    let mut contents = Contents { body: Body::Opaque(end), ..Contents::new("jp2") };
    let damaged = |error: hayro_jpeg2000::DecodeError| DecodeError::damaged("JPEG 2000", error.to_string());
    let image = hayro_jpeg2000::Image::new(&file[..end], &Default::default()).map_err(damaged)?;
    let (width, height) = (image.width(), image.height());
    contents.check_size(width, height)?;
    let samples = image.decode(&mut Default::default()).map_err(damaged)?.data_u8().unwrap_or_default();
    let pixels = width as usize * height as usize;
    if let Some(channels @ 1..=4) = samples.len().checked_div(pixels).filter(|_| samples.len().is_multiple_of(pixels)) {
        // The last of the coding parameters names the wavelet, and only that of number 1 can be undone exactly.
        let is_lossy = memmem::find(file, b"\xFF\x52\0").is_some_and(|at| file.get(at + 13) == Some(&0));
        contents.surfaces.push(Surface::picture(width, height, channels, samples).lossy_if(is_lossy));
    }
    metadata::find_packets(&file[..end], &mut contents);
    contents.add_trailer("after the end of the picture", tail(file, end));
    Ok(Some(contents))
}

/// Segments state their lengths, and so does each part of a tile with its data.
fn codestream_end(tape: &mut Tape) -> Option<usize> {
    let mut at = 2;
    loop {
        at += match tape.array(at)? {
            [0xFF, 0xD9] => return Some(at + 2),
            [0xFF, 0x90] => tape.be::<4>(at + 6).filter(|&length| length > 0)?,
            [0xFF, _] => 2 + tape.be::<2>(at + 2)?,
            _ => return None,
        };
    }
}
