//! Splits a PNG file into its chunks, and finds its way back to them after damage.

use crate::carrier::Carrier;
use crate::carrier::bytes::{array, be32, clip, tail};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
pub(super) const IHDR_BYTES: usize = 13;
const CRITICAL: [&[u8; 4]; 4] = [b"IHDR", b"PLTE", b"IDAT", b"IEND"];
/// The length and type before a chunk's data.
const HEAD: usize = 8;
const CRC: usize = 4;
/// A search for the next chunk may cost a pass over the file, so only this many are made.
const SEARCHES: usize = 16;

pub(super) struct Chunk<'a> {
    pub kind: [u8; 4],
    pub data: &'a [u8],
    /// The stored CRC, where it does not match.
    pub wrong_crc: Option<u32>,
}

/// Where the first chunk begins, if the file is a PNG. A damaged signature may have lost or gained bytes.
pub(super) fn start(file: &[u8]) -> Option<usize> {
    if file.starts_with(SIGNATURE) {
        return Some(SIGNATURE.len());
    }
    // The last byte of the length is 13, a carriage return, and so is damaged along with the signature.
    (0..=12).find(|&at| matches!(array(file, at), Some([0, 0, 0, _, b'I', b'H', b'D', b'R'])))
}

pub(super) fn crc(kind: &[u8; 4], data: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(kind);
    hasher.update(data);
    hasher.finalize()
}

/// Reads the chunks up to IEND. What lies between and after them goes to `carrier`.
pub(super) fn read<'a>(file: &'a [u8], mut at: usize, carrier: &mut Carrier) -> Vec<Chunk<'a>> {
    let mut chunks: Vec<Chunk> = Vec::new();
    let mut searches = 0..SEARCHES;
    while let (Some(length), Some(kind)) = (be32(file, at), array(file, at + 4)) {
        let mut length = length as usize;
        let intact = |length| be32(file, at + HEAD + length) == Some(crc(&kind, clip(file, at + HEAD, length)));
        let mut kind = kind;
        let mut wrong_crc = None;
        if !intact(length) {
            let name = kind.escape_ascii().to_string();
            let end = at + HEAD + length + CRC;
            if end != file.len() && !is_head(file, end) {
                let next = searches.next().and_then(|_| next_critical(file, at + 1));
                if !is_head(file, at) {
                    let Some(next) = next else { break };
                    carrier.add_stray(format!("gap{}", chunks.len()), "between two chunks", &file[at..next]);
                    at = next;
                    continue;
                }
                let found = match &kind {
                    b"IHDR" => Some(IHDR_BYTES),
                    b"IEND" => Some(0),
                    _ => next.and_then(|next| next.checked_sub(at + HEAD + CRC)),
                };
                if let Some(found) = found.filter(|&found| found != length) {
                    carrier.warn(format!("the {name} chunk claims {length} bytes and has {found}"));
                    length = found;
                }
            }
            let data = clip(file, at + HEAD, length);
            match be32(file, at + HEAD + length) {
                None => carrier.warn(format!("the file is cut off inside its {name} chunk")),
                Some(stored) if stored == crc(&kind, data) => {}
                Some(stored) => match CRITICAL.into_iter().find(|kind| crc(kind, data) == stored) {
                    Some(real) => {
                        carrier.warn(format!("the CRC shows that the chunk {name} is {}", real.escape_ascii()));
                        kind = *real;
                    }
                    None => wrong_crc = Some(stored),
                },
            }
            // The header's CRC is judged later, when the picture's real size is known.
            if wrong_crc.is_some() && &kind != b"IHDR" {
                carrier.warn(format!("wrong CRC in the {name} chunk"));
            }
        }
        chunks.push(Chunk { kind, data: clip(file, at + HEAD, length), wrong_crc });
        at += HEAD + length + CRC;
        if &kind == b"IEND" {
            carrier.add_stray("trailer", "after the IEND chunk", tail(file, at));
            return chunks;
        }
    }
    if at <= file.len() {
        carrier.warn("the IEND chunk is missing; the file may be cut off");
    }
    if tail(file, at).len() >= HEAD {
        carrier.add_stray("trailer", "after the last readable chunk", tail(file, at));
    }
    chunks
}

fn is_head(file: &[u8], at: usize) -> bool {
    let below_2_gib = |length| length < 1 << 31;
    be32(file, at).is_some_and(below_2_gib)
        && array::<4>(file, at + 4).is_some_and(|kind| kind.iter().all(u8::is_ascii_alphabetic))
}

/// Where the next critical chunk begins, at `from` or later.
fn next_critical(file: &[u8], from: usize) -> Option<usize> {
    tail(file, from + 4).array_windows().position(|kind| CRITICAL.contains(&kind)).map(|found| from + found)
}
