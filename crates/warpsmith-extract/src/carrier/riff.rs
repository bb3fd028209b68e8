//! The chunk structure that WAV and WebP share.

use super::bytes::{array, clip, le32, tail};
use super::collect::name_part;
use super::{Carrier, Role};

/// `RIFF`, the file's size and its type.
pub(super) const HEADER: usize = 12;
/// A chunk's type and length.
const HEAD: usize = 8;

pub(super) struct Chunk<'a> {
    pub kind: [u8; 4],
    pub data: &'a [u8],
}

impl Chunk<'_> {
    pub fn add_to(&self, carrier: &mut Carrier, number: usize, role: Role) {
        let name = format!("chunk{number}-{}", name_part(&self.kind));
        carrier.add(name, format!("in the chunk \"{}\"", self.kind.escape_ascii()), self.data, role);
    }

    /// Adds whatever follows the `longest` bytes that this type of chunk may have.
    pub fn add_excess_to(&self, carrier: &mut Carrier, number: usize, longest: usize) {
        let name = format!("chunk{number}-{}", name_part(&self.kind));
        let place = format!("in the chunk \"{}\", past the {longest} bytes it may hold", self.kind.escape_ascii());
        carrier.add_stray(name, &place, tail(self.data, longest));
    }
}

/// Where the file's header says that it ends.
pub(super) fn stated_end(file: &[u8]) -> usize {
    HEAD + le32(file, 4).unwrap_or(0) as usize
}

/// Splits `body` into chunks and what follows them. The file's stated size is often wrong, so past `end` a chunk is
/// still accepted if its type is `known`; only such a chunk may be cut off.
pub(super) fn chunks<'a>(
    body: &'a [u8],
    end: usize,
    known: impl Fn(&[u8; 4]) -> bool,
    carrier: &mut Carrier,
) -> (Vec<Chunk<'a>>, &'a [u8]) {
    let head = |at: usize| {
        let (kind, length) = (array::<4>(body, at)?, le32(body, at + 4)? as usize);
        let printable = kind.iter().all(|byte| matches!(byte, b' '..=b'~'));
        (known(&kind) || printable && at + HEAD + length <= end.min(body.len())).then_some((kind, length))
    };
    let mut chunks = Vec::new();
    let mut at = 0;
    while let Some((kind, mut length)) = head(at) {
        at += HEAD;
        let present = body.len() - at;
        // A recorder that cannot seek back leaves the length at 0 or near the largest number.
        if &kind == b"data" && (length == 0 && head(at).is_none() || length > present && length >= 0x7FFF_0000) {
            length = present;
        } else if length > present {
            let kind = kind.escape_ascii();
            carrier.warn(format!("the file is cut off: the chunk \"{kind}\" has {present} of its {length} bytes"));
        }
        chunks.push(Chunk { kind, data: clip(body, at, length) });
        at += length;
        // Not every writer adds the byte that makes a chunk's length even.
        if length % 2 == 1 && (body.get(at) == Some(&0) || head(at).is_none() && (at < end || head(at + 1).is_some())) {
            at += 1;
        }
    }
    (chunks, tail(body, at))
}
