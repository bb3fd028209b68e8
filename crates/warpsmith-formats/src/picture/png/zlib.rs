//! The zlib streams of one PNG file, which share one allowance against compression bombs.

use std::io::Read;

use crate::archive::compressed::is_zlib_header;
use crate::bytes::tail;
use crate::codec::{self, Stop};
use crate::{Contents, Role, limits};

/// How much is kept of what a bomb holds beyond its declared size.
const BOMB_SAMPLE: usize = 1 << 16;

/// Image data as a PNG file holds it.
pub(super) fn deflated(stream: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    let mut encoder = flate2::read::ZlibEncoder::new(stream, flate2::Compression::fast());
    encoder.read_to_end(&mut packed).expect("memory gives any read");
    packed
}

pub(super) struct Streams {
    /// How much may still come out beyond the declared sizes of the pictures.
    allowance: u64,
    /// Apple's CgBI variant stores image data without the zlib header and checksum.
    pub bare: bool,
}

impl Streams {
    pub fn new(file: &[u8]) -> Self {
        Self { allowance: limits::unpacked_bytes(file.len() as u64), bare: false }
    }

    /// Inflates the picture's own stream. Others may have been put before it, and are too short for the picture.
    pub fn image_data(&mut self, mut packed: &[u8], declared: usize, contents: &mut Contents) -> Vec<u8> {
        const MOST_BEFORE: usize = 16;
        for number in 0.. {
            let (bytes, rest) = self.first_of(packed, declared, "IDAT", contents);
            let is_followed = matches!(*rest, [method, flags, ..] if is_zlib_header(method, flags));
            if bytes.len() >= declared || !is_followed || number == MOST_BEFORE {
                contents.add_stray("IDAT-after-zlib", "after the zlib stream in IDAT", rest);
                return bytes;
            }
            contents.add("IDAT-before-zlib", "in a zlib stream before the picture's own", &bytes, Role::Stray);
            packed = rest;
        }
        unreachable!("the loop ends after `MOST_BEFORE` streams")
    }

    /// Inflates the stream in `packed`, which should give `declared` bytes (0 if unknown). `name` names its chunks.
    pub fn inflate(&mut self, packed: &[u8], declared: usize, name: &str, contents: &mut Contents) -> Vec<u8> {
        let (bytes, rest) = self.first_of(packed, declared, name, contents);
        contents.add_stray(format!("{name}-after-zlib"), &format!("after the zlib stream in {name}"), rest);
        bytes
    }

    /// What the first stream holds, and what follows it.
    pub fn first_of<'a>(
        &mut self,
        packed: &'a [u8],
        declared: usize,
        name: &str,
        contents: &mut Contents,
    ) -> (Vec<u8>, &'a [u8]) {
        let limit = declared + limits::unpacked_bytes(packed.len() as u64).min(self.allowance) as usize;
        let deflated = tail(packed, if self.bare { 0 } else { 2 });
        let (mut bytes, decoded) = codec::inflate_up_to(deflated, declared, limit);
        self.allowance -= bytes.len().saturating_sub(declared) as u64;
        match decoded.stop {
            Stop::End if self.bare => {}
            Stop::End => {
                if !deflated[decoded.end..].starts_with(&simd_adler32::adler32(&bytes.as_slice()).to_be_bytes()) {
                    contents.warn(format!("wrong or missing Adler-32 checksum in {name}"));
                }
                return (bytes, tail(deflated, decoded.end + 4));
            }
            Stop::CutOff => contents.warn(format!("the zlib stream in {name} is cut off")),
            Stop::Broken | Stop::WrongChecksum => {
                contents.lose(format!("the zlib stream in {name} is corrupt after {} bytes", bytes.len()));
            }
            Stop::Bomb { .. } => {
                bytes.truncate(declared + BOMB_SAMPLE);
                bytes.shrink_to_fit();
                contents.leave_out(format!(
                    "{name} expands past the limit of {limit} bytes, like a compression bomb; only the first {} are examined",
                    bytes.len()
                ));
            }
        }
        (bytes, &[])
    }
}
