//! tar: members behind 512-byte headers, up to two blocks of zeros.

use super::Unpacker;
use crate::bytes::gaps;
use crate::format::{CUT_OFF, Opened};
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape};

pub(crate) static TAR: Format = Format {
    signatures: &[Signature::new(257, b"ustar\x0000").rare(), Signature::new(257, b"ustar  \0").rare()],
    measure,
    ..Format::lazy("tar", Class::Archive, open)
};

const BLOCK: usize = 512;

/// The position after the member whose header is at `at`, if the header's checksum holds.
fn member_end(tape: &mut Tape, at: usize) -> Option<usize> {
    const CHECKSUM: std::ops::Range<usize> = 148..156;
    /// In a block that continues the map of a sparse file, the byte that says whether another follows.
    const IS_EXTENDED: usize = 504;
    // Most candidates fail here, with no more than the name read.
    tape.byte(at + CHECKSUM.start + 2).filter(|digit| matches!(digit, b'0'..=b'7'))?;
    let header = tar::Header::from_byte_slice(tape.get(at, BLOCK)?);
    let mut summed = header.clone();
    summed.set_cksum();
    (summed.cksum().ok()? == header.cksum().ok()?).then_some(())?;
    let size = header.entry_size().ok()?.min(1 << 55) as usize;
    let mut has_more = header.entry_type().is_gnu_sparse() && header.as_gnu().is_some_and(|gnu| gnu.is_extended());
    let mut data = at + BLOCK;
    while has_more {
        has_more = tape.byte(data + IS_EXTENDED) == Some(1);
        data += BLOCK;
    }
    Some(data + size.next_multiple_of(BLOCK))
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    /// A checksum, and numbers in octal.
    const HEADER_BITS: f64 = 64.0;
    let mut parsed = Parsed::new(0, 0.0);
    while let Some(end) = member_end(tape, parsed.length) {
        parsed.length = end;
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

fn open(file: &Blob, options: &Options) -> Opened {
    let Some(parsed) = measure(&mut file.tape()) else { return Ok(None) };
    let (mut unpacker, mut stored) = (Unpacker::for_library("tar", file.len(), options), Vec::new());
    let mut archive = tar::Archive::new(file.slice(0..parsed.length).reader());
    for entry in archive.entries_with_seek().into_iter().flatten() {
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                unpacker.contents.lose(format!("the archive is damaged: {error}"));
                continue;
            }
        };
        let (name, kind) = (String::from_utf8_lossy(&entry.path_bytes()).into_owned(), entry.header().entry_type());
        let start = entry.raw_file_position() as usize;
        let data = start..start.saturating_add(entry.size() as usize);
        let has_room = if kind.is_dir() {
            unpacker.add_folder(name);
            true
        } else if kind.is_gnu_sparse() {
            unpacker.refuses(&name, entry.size()) || unpacker.read(Some(name), entry)
        } else {
            if data.end > file.len() {
                unpacker.contents.warn(format!("{name:?}: {CUT_OFF}"));
            }
            stored.push(data.clone());
            unpacker.add(Member::new(Some(name), file.slice(data)))
        };
        if !has_room {
            break;
        }
    }
    unpacker.contents.framing = Some(gaps(stored, parsed.length.min(file.len())));
    unpacker.finish_at(file, parsed.length)
}
