//! tar: members behind 512-byte headers, up to two blocks of zeros.

use super::Unpacker;
use crate::bytes::tail;
use crate::format::{CUT_OFF, Opened};
use crate::{Format, Options, Parsed, Signature, Tape};

pub(crate) static TAR: Format = Format {
    signatures: &[Signature::new(257, b"ustar\x0000").rare(), Signature::new(257, b"ustar  \0").rare()],
    measure,
    ..Format::new("tar", open)
};

const BLOCK: usize = 512;

/// The size of the member whose header is at `at`, if the header's checksum holds.
fn size_at(tape: &mut Tape, at: usize) -> Option<usize> {
    const CHECKSUM: std::ops::Range<usize> = 148..156;
    // Most candidates fail here, with no more than the name read.
    tape.byte(at + CHECKSUM.start + 2).filter(|digit| matches!(digit, b'0'..=b'7'))?;
    let header = tar::Header::from_byte_slice(tape.get(at, BLOCK)?);
    let mut summed = header.clone();
    summed.set_cksum();
    (summed.cksum().ok()? == header.cksum().ok()?).then_some(header.entry_size().ok()?.min(1 << 55) as usize)
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    /// A checksum, and numbers in octal.
    const HEADER_BITS: f64 = 64.0;
    let mut parsed = Parsed::new(0, 0.0);
    while let Some(size) = size_at(tape, parsed.length) {
        parsed.length += BLOCK + size.next_multiple_of(BLOCK);
        parsed.evidence += HEADER_BITS;
    }
    (parsed.evidence > 0.0).then_some(())?;
    if tape.has(parsed.length, &[0; 2 * BLOCK]) {
        parsed.length += 2 * BLOCK;
    } else if parsed.length != tape.len() {
        parsed.flaw(CUT_OFF);
    }
    Some(parsed)
}

fn open(file: &[u8], options: &Options) -> Opened {
    let Some(parsed) = measure(&mut Tape::of(file)) else { return Ok(None) };
    let mut unpacker = Unpacker::for_library("tar", file, options);
    let mut archive = tar::Archive::new(&file[..parsed.length.min(file.len())]);
    for entry in archive.entries().into_iter().flatten() {
        match entry {
            Ok(entry) if entry.header().entry_type().is_dir() => {}
            Ok(entry) => {
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                if !unpacker.read(Some(name), entry) {
                    break;
                }
            }
            Err(error) => unpacker.contents.warn(format!("the archive is damaged: {error}")),
        }
    }
    unpacker.finish(tail(file, parsed.length))
}
