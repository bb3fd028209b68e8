//! Web fonts. WOFF compresses each table with zlib, and WOFF2 all of them together with Brotli.

use crate::archive::Unpacker;
use crate::bytes::{be16, be32, clip, tail};
use crate::format::Opened;
use crate::{Body, Class, Format, Options, Role};

pub(crate) static WOFF: Format = Format::new("woff", Class::Program, open);

const WOFF2_HEADER: usize = 48;

fn open(file: &[u8], options: &Options) -> Opened {
    let (Some(b"wOFF" | b"wOF2"), Some(length), Some(0)) = (file.first_chunk(), be32(file, 8), be16(file, 14)) else {
        return Ok(None);
    };
    let mut unpacker = Unpacker::for_library("woff", file.len(), options);
    // The zlib streams of WOFF are found as those of any format are.
    unpacker.contents.body = Body::Opaque(file.len().min(length as usize));
    if file.starts_with(b"wOF2") {
        let Some(packed) = woff2_tables(file) else {
            unpacker.contents.leave_out("the font's tables are not opened");
            return unpacker.finish(&[]);
        };
        unpacker.read(None, brotli_decompressor::Decompressor::new(packed, 4096));
        if let Some(tables) = unpacker.contents.members.pop() {
            unpacker.contents.add("tables", "in the font's tables", &tables.to_vec(), Role::Internal);
        }
    }
    unpacker.finish(tail(file, length as usize))
}

/// The compressed tables, which follow a directory of entries of varying size. A collection of fonts has more between.
fn woff2_tables(file: &[u8]) -> Option<&[u8]> {
    const OWN_TAG: u8 = 63;
    (clip(file, 4, 4) != b"ttcf").then_some(())?;
    let after_number = |at: usize| Some(at + tail(file, at).iter().position(|&byte| byte < 0x80)? + 1);
    let mut at = WOFF2_HEADER;
    for _ in 0..be16(file, 12)? {
        let flags = *file.get(at)?;
        at = after_number(at + if flags & 63 == OWN_TAG { 5 } else { 1 })?;
        // For `glyf` and `loca` version 0 is a transform, and for the others it is none.
        if matches!(flags & 63, 10 | 11) == (flags >> 6 == 0) {
            at = after_number(at)?;
        }
    }
    Some(clip(file, at, be32(file, 20)? as usize))
}
