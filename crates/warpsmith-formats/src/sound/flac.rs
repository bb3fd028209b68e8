//! FLAC: blocks of metadata, then frames that decode to the very samples that were stored.

use std::io::Cursor;

use claxon::frame::FrameReader;

use crate::bytes::{array, be32, clip, tail};
use crate::format::Opened;
use crate::{Class, Coding, Contents, DecodeError, Format, Options, Role, Sound, is_padding, limits, metadata};

pub(crate) static FLAC: Format = Format::new("flac", Class::Sound, open);

const PADDING: u8 = 1;
const APPLICATION: u8 = 2;
const COMMENTS: u8 = 4;
const PICTURE: u8 = 6;

fn open(file: &[u8], _: &Options) -> Opened {
    let Some([b'f', b'L', b'a', b'C', 0 | 0x80, 0, 0, 34]) = file.first_chunk() else { return Ok(None) };
    let info = array(file, 18).ok_or_else(|| DecodeError::damaged("FLAC", "it is cut off inside the header"))?;
    // 20 bits of rate, 3 of channels, 5 of depth and 36 of length.
    let info = u64::from_be_bytes(info);
    let (channels, sample_bytes) = ((info >> 41 & 7) as u16 + 1, ((info >> 36 & 31) as u8 + 1).div_ceil(8));
    let sound = Sound { channels, sample_bytes, rate: (info >> 44) as u32, coding: Coding::Signed };

    let mut contents = Contents::new("flac");
    let mut at = 4;
    for number in 0.. {
        let Some(head) = be32(file, at) else { break };
        let (kind, data) = ((head >> 24) as u8 & 0x7F, clip(file, at + 4, head as usize & 0xFF_FFFF));
        let name = format!("block{number}");
        match kind {
            PADDING if !is_padding(data) => _ = contents.add(name, "in a padding block", data, Role::Metadata),
            0 | PADDING | 3 | 5 => {}
            APPLICATION => _ = contents.add(name, "in an application block", data, Role::MetadataWithFiles),
            COMMENTS => {
                let region = contents.add(name, "in the Vorbis comments", data, Role::MetadataWithFiles);
                metadata::vorbis::read(data, region, &mut contents);
            }
            PICTURE => _ = metadata::vorbis::read_picture(data, &mut contents),
            _ => _ = contents.add(name, format!("in a block of type {kind}"), data, Role::Unknown),
        }
        at += 4 + data.len();
        if head >> 31 == 1 {
            break;
        }
    }

    let frames = tail(file, at);
    let (samples, used, stop) = decode(frames, sound, info & ((1 << 36) - 1));
    contents.add_sound(&samples, Some(sound), false);
    match stop {
        None => contents.add_tags_and_trailer("after the last frame", &frames[used..]),
        Some(error) => {
            contents.lose(format!("the sound is read only up to byte {}: {error}", at + used));
            contents.add("unread", "in or after a frame that is damaged", &frames[used..], Role::Unknown);
        }
    }
    Ok(Some(contents))
}

/// The samples, the bytes that they took, and what ended them before the `stated` number of frames.
fn decode(frames: &[u8], sound: Sound, stated: u64) -> (Vec<u8>, usize, Option<String>) {
    let limit = limits::unpacked_bytes(frames.len() as u64);
    let (mut samples, mut buffer, mut cursor, mut made) = (Vec::new(), Vec::new(), Cursor::new(frames), 0);
    while stated == 0 || made < stated {
        let used = cursor.position() as usize;
        let block = match FrameReader::new(&mut cursor).read_next_or_eof(buffer) {
            Ok(Some(block)) if block.channels() == u32::from(sound.channels) => block,
            Err(error) if stated > 0 || made == 0 || tail(frames, used).starts_with(b"\xFF") => {
                return (samples, used, Some(error.to_string()));
            }
            Ok(Some(_)) => return (samples, used, Some("the number of channels changes".into())),
            _ => return (samples, used, (stated > 0).then(|| crate::format::CUT_OFF.into())),
        };
        for index in 0..block.duration() {
            for channel in 0..block.channels() {
                samples.extend_from_slice(&block.sample(channel, index).to_le_bytes()[..sound.sample_bytes.into()]);
            }
        }
        if samples.len() as u64 > limit {
            return (samples, cursor.position() as usize, Some(DecodeError::Bomb { limit }.to_string()));
        }
        made += u64::from(block.duration());
        buffer = block.into_buffer();
    }
    (samples, cursor.position() as usize, None)
}
