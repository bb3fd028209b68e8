//! ZIP: entries, each behind a local header, then a central directory that lists them again, then an end record.

mod entry;

use super::codec::{Output, Stop};
use super::{CUT_OFF, Parsed, Tape, evidence};
use entry::{CENTRAL_HEADER, Entry};

const END_RECORD: &[u8] = b"PK\x05\x06";
const ZIP64_END_RECORD: &[u8] = b"PK\x06\x06";
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
const DIGITAL_SIGNATURE: &[u8] = b"PK\x05\x05";

/// A record's magic and its few constrained fields.
const RECORD_BITS: f64 = 32.0;

/// How far past the last entry the directory is looked for. Android packages keep their signatures there.
const LONGEST_GAP: usize = 1 << 18;

pub(super) struct Archive {
    pub entries: Vec<Entry>,
    /// What the headers alone show.
    outline: Parsed,
    has_directory: bool,
}

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    let Archive { entries, outline: mut parsed, has_directory } = Archive::read(tape)?;
    let mut output = Output::discarding(parsed.length.min(tape.len()));
    let mut confirmed = has_directory || entries.len() > 1 || entries.first()?.has_plain_name(tape);
    for entry in &entries {
        match entry.extract(tape, &mut output) {
            Ok(Stop::End) => {
                parsed.evidence += evidence::of_value(entry.crc);
                confirmed |= entry.crc != 0;
            }
            Ok(bomb) if bomb.is_bomb() => {
                parsed.damage = bomb.damage();
                return Some(parsed);
            }
            Ok(stop) => parsed.flaw(format!("{} in {:?}", stop.damage()?, entry.name(tape))),
            Err(_) => {}
        }
    }
    confirmed.then(|| if has_directory { parsed } else { parsed.broken_off(tape, CUT_OFF) })
}

impl Archive {
    pub fn read(tape: &mut Tape) -> Option<Self> {
        let (first, mut at) = Entry::local(tape, 0)?;
        let mut entries = vec![first];
        while let Some((entry, end)) = Entry::local(tape, at) {
            entries.push(entry);
            at = end;
        }
        let local_bits = RECORD_BITS * entries.len() as f64;
        // A wrong size in the last header may have led past the directory, so that entry's data is searched too.
        let starts = [at, entries.last()?.data.start];
        if let Some(mut archive) = starts.into_iter().find_map(|from| Self::find_directory(tape, from, at)) {
            archive.outline.evidence += local_bits;
            return Some(archive);
        }
        let mut outline = Parsed::new(at, local_bits + evidence::of_bytes(tape.up_to(4, 6)));
        while let Some((_, end)) = Entry::central(tape, outline.length) {
            outline.length = end;
            outline.evidence += RECORD_BITS;
        }
        outline.flaw("cut off before the end of the directory");
        Some(Self { entries, outline, has_directory: false })
    }

    /// Reads the first directory between `from` and a little past `entries_end`.
    fn find_directory(tape: &mut Tape, from: usize, entries_end: usize) -> Option<Self> {
        let start = tape.find(from..entries_end + LONGEST_GAP, CENTRAL_HEADER)?;
        let (mut listed, mut at) = (Vec::new(), start);
        while let Some((entry, end)) = Entry::central(tape, at) {
            listed.push(entry);
            at = end;
        }
        if tape.has(at, DIGITAL_SIGNATURE) {
            at += 6 + tape.le::<2>(at + 4)?;
        }
        let mut stated_start = None;
        if tape.has(at, ZIP64_END_RECORD) {
            stated_start = tape.le::<8>(at + 48);
            at += 12 + tape.le::<8>(at + 4)?;
        }
        if tape.has(at, ZIP64_LOCATOR) {
            at += 20;
        }
        (tape.has(at, END_RECORD) && !listed.is_empty()).then_some(())?;
        let stated_start = stated_start.or_else(|| tape.le::<4>(at + 16))?;
        let mut outline = Parsed::new(at + 22 + tape.le::<2>(at + 20)?, RECORD_BITS * (listed.len() + 1) as f64);

        // Offsets count from the start of whatever the archive was once appended to. A directory that claims to start
        // earlier than it does belongs to an archive stored inside this one.
        let shift = stated_start.checked_sub(start)?;
        let count = listed.len();
        let entries: Vec<_> = listed.into_iter().filter_map(|listing| listing.locate(tape, shift)).collect();
        if entries.len() < count {
            outline.flaw(format!("{} of {count} entries are missing", count - entries.len()));
        }
        (!entries.is_empty()).then_some(Self { entries, outline, has_directory: true })
    }
}
