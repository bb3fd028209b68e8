//! Repairs a ZIP archive from its end record and its directory, which say where each magic and size belongs.

use memchr::memmem;

use super::END_RECORD;
use super::entry::{CENTRAL_HEADER, Entry, LOCAL_HEADER};
use crate::bytes::{clip, le16, le32, tail};
use crate::codec::{Output, Stop};
use crate::{Repaired, Tape};

const END_BYTES: usize = 22;

/// The end record, if its sizes lead back to a directory: where it is, where the directory is, and how many bytes are
/// missing from the file's start.
fn end_record(file: &[u8]) -> Option<(usize, usize, usize)> {
    let last = file.len().checked_sub(END_BYTES)?;
    let searched = last.saturating_sub(u16::MAX.into());
    let by_magic = memmem::rfind(&file[searched..], END_RECORD).map(|at| searched + at);
    by_magic.into_iter().chain([last]).find_map(|end| {
        let (size, stated) = (le32(file, end + 12)? as usize, le32(file, end + 16)? as usize);
        let directory = end.checked_sub(size).filter(|_| size >= 46 && le16(file, end + 8) == le16(file, end + 10))?;
        let missing = stated.checked_sub(directory).filter(|&missing| missing <= LOCAL_HEADER.len())?;
        Some((end, directory, missing))
    })
}

pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    let Some((end, directory, missing)) = end_record(file) else { return first_magic(file) };
    let mut repaired = Repaired::with_magic(file, 0, &LOCAL_HEADER[..missing]);
    let (end, mut at) = (end + missing, directory + missing);
    repaired.set(end, END_RECORD, "the end record's signature");
    while at < end && !tail(&repaired.bytes, at).starts_with(b"PK\x06") {
        repaired.set(at, CENTRAL_HEADER, "a directory entry's signature");
        let (listing, next) = Entry::central(&mut Tape::of(&repaired.bytes), at)?;
        let (header, name) = (listing.entry.header, listing.entry.name);
        // The name stands in both headers, which shows that this is the member's.
        if clip(&repaired.bytes, header + 30, name.len()) == clip(&repaired.bytes, name.start, name.len()) {
            repaired.set(header, LOCAL_HEADER, "a member's signature");
            repaired.set(header + 26, &(name.len() as u16).to_le_bytes(), "the length of a member's name");
            // A streamed member has zeros for its sizes, and a large one has them elsewhere.
            let sizes: [u8; 8] = *repaired.bytes.get(at + 20..)?.first_chunk()?;
            let is_plain = |at: usize| le32(&repaired.bytes, at).is_some_and(|size| size != u32::MAX);
            if le16(&repaired.bytes, header + 6)? & 8 == 0 && is_plain(header + 18) && is_plain(at + 20) {
                let local = Entry::local(&mut Tape::of(&repaired.bytes), header);
                if local.is_some_and(|(entry, _)| is_sound(&entry, &repaired.bytes)) {
                    let sizes = repaired.bytes[header + 18..header + 26].to_vec();
                    repaired.set(at + 20, &sizes, "a member's size in the directory");
                } else {
                    repaired.set(header + 18, &sizes, "a member's size");
                }
            }
        }
        at = next;
    }
    repaired.if_changed()
}

fn is_sound(entry: &Entry, file: &[u8]) -> bool {
    let is_followed = tail(file, entry.data.end).starts_with(b"PK");
    is_followed
        && !matches!(entry.verify(&mut Tape::of(file), &mut Output::discarding(file.len())), Ok(stop) if stop != Stop::End)
}

/// With no directory to go by, only a CRC that holds can vouch for the first header.
fn first_magic(file: &[u8]) -> Option<Repaired> {
    let head = [LOCAL_HEADER, clip(file, LOCAL_HEADER.len(), 1024)].concat();
    let (entry, _) = Entry::local(&mut Tape::of(&head), 0).filter(|_| !file.starts_with(LOCAL_HEADER))?;
    let holds = matches!(entry.verify(&mut Tape::of(file), &mut Output::discarding(file.len())), Ok(Stop::End));
    (holds && entry.crc != 0).then(|| Repaired::with_magic(file, LOCAL_HEADER.len(), LOCAL_HEADER))
}
