//! Sun's AU: six big-endian words, a comment, and the samples.

use crate::bytes::{be32, clip, tail};
use crate::format::Opened;
use crate::{Class, Coding, Contents, Format, Options, Sound};

pub(crate) static AU: Format = Format::new("au", Class::Sound, open);

const HEADER: usize = 24;

fn open(file: &[u8], _: &Options) -> Opened {
    let word = |index: usize| be32(file, 4 * index).map(|word| word as usize);
    let (true, Some(start @ HEADER..), Some(length), Some(encoding @ 1..=27), Some(rate), Some(channels @ 1..=0xFFFF)) =
        (file.starts_with(b".snd"), word(1), word(2), word(3), word(4), word(5))
    else {
        return Ok(None);
    };
    let layout = match encoding {
        1 => Some((Coding::MuLaw, 1)),
        2..=5 => Some((Coding::Signed, encoding as u8 - 1)),
        6 => Some((Coding::Float, 4)),
        7 => Some((Coding::Float, 8)),
        27 => Some((Coding::ALaw, 1)),
        _ => None,
    };
    let (channels, rate) = (channels as u16, rate as u32);
    let mut contents = Contents::new("au");
    contents.add_comment("comment", "in the header's comment", clip(file, HEADER, start - HEADER));
    // A writer that cannot seek back states the largest length, or none.
    let data = clip(file, start, if length == 0 { usize::MAX } else { length });
    contents.add_sound(data, layout.map(|(coding, sample_bytes)| Sound { channels, sample_bytes, rate, coding }), true);
    contents.add_trailer("after the samples", tail(file, start + data.len()));
    Ok(Some(contents))
}
