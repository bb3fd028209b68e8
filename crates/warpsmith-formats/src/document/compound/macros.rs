//! The source of VBA macros (MS-OVBA).

use super::{Streams, decoded};
use crate::bytes::{clip, le, tail};
use crate::{Contents, Role, metadata};

/// Each chunk gives at most so many bytes.
const CHUNK: usize = 4096;
/// Of all modules together.
const MOST_SOURCE: usize = 32 << 20;

pub(super) fn read(streams: &Streams, contents: &mut Contents) {
    const NAME_OF_STREAM: usize = 0x32;
    const OFFSET: usize = 0x31;
    const VERSION: usize = 0x09;
    let mut room = MOST_SOURCE;
    for (path, packed) in streams.0.iter().filter(|(path, _)| path.to_ascii_lowercase().ends_with("vba/dir")) {
        let (directory, storage) = (expanded(packed, &mut room), &path[..path.len() - 3]);
        let (mut at, mut name) = (0, String::new());
        while at + 6 <= directory.len() {
            // One record states a size that it does not have.
            let (kind, size) = (le(&directory, at, 2), le(&directory, at + 2, 4));
            let record = clip(&directory, at + 6, if kind == VERSION { 6 } else { size });
            at += 6 + record.len();
            if kind == NAME_OF_STREAM {
                name = decoded(record, true);
            } else if kind == OFFSET
                && let Some(module) = streams.0.get(&format!("{storage}{name}"))
            {
                let source = expanded(tail(module, le(record, 0, 4)), &mut room);
                // The editor hides these lines, and a module that nobody has written in has no others.
                let source = metadata::text(&source);
                let written = Vec::from_iter(source.lines().filter(|line| !line.starts_with("Attribute VB_")));
                if written.iter().any(|line| !line.trim().is_empty() && !line.starts_with("Option ")) {
                    let place = format!("in the source of the macro {name:?}");
                    contents.add("macro", place, written.join("\n").trim().as_bytes(), Role::HiddenText);
                }
            }
        }
    }
    if room < CHUNK {
        contents.leave_out(format!("macros past {} MiB of source are left out", MOST_SOURCE >> 20));
    }
}

/// Undoes the format's own compression, as far as it is sound.
fn expanded(packed: &[u8], room: &mut usize) -> Vec<u8> {
    let (mut all, mut rest) = (Vec::new(), packed.strip_prefix(&[1]).unwrap_or_default());
    while rest.len() > 2 && *room >= CHUNK {
        let header = le(rest, 0, 2);
        let chunk = clip(rest, 2, (header & 0xFFF) + 1);
        let own = if header & 0x8000 == 0 { chunk.to_vec() } else { expanded_chunk(chunk) };
        *room -= own.len().clamp(64, CHUNK);
        all.extend(own);
        rest = tail(rest, 2 + chunk.len());
    }
    all
}

fn expanded_chunk(chunk: &[u8]) -> Vec<u8> {
    let (mut own, mut bytes) = (Vec::new(), chunk.iter().copied());
    while let Some(flags) = bytes.next() {
        for is_copy in (0..8).map(|bit| flags >> bit & 1 == 1) {
            let Some(low) = bytes.next().filter(|_| own.len() < CHUNK) else { return own };
            if !is_copy {
                own.push(low);
                continue;
            }
            // The distance takes as many bits as it could need.
            let token = usize::from(low) | usize::from(bytes.next().unwrap_or(0)) << 8;
            let length_bits = 16 - own.len().next_power_of_two().ilog2().max(4);
            let Some(start) = own.len().checked_sub((token >> length_bits) + 1) else { return own };
            for from in (start..).take((token & ((1 << length_bits) - 1)) + 3) {
                own.push(own[from]);
            }
        }
    }
    own
}
