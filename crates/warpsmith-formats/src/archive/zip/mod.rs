//! ZIP: entries, each behind a local header, then a central directory that lists them again, then an end record.

mod entry;
pub(crate) mod locked;
mod repair;

use std::collections::HashMap;
use std::ops::Range;

use super::Unpacker;
use crate::bytes::gaps;
use crate::codec::{Output, Stop};
use crate::document::office;
use crate::format::{CUT_OFF, Opened};
use crate::{Blob, Class, Format, Member, Options, Parsed, Role, Signature, Tape, evidence, metadata};
use entry::{CENTRAL_HEADER, Entry, Listing, Unopened};

pub(crate) static ZIP: Format = Format {
    signatures: &[Signature::new(0, b"PK\x03\x04\0").masked(0xFFFF_FFFF_8000_0000)],
    measure,
    repair: repair::repair,
    extensions: &["zip", "docx", "xlsx", "pptx", "odt", "ods", "odp", "jar", "epub"],
    ..Format::lazy("zip", Class::Archive, open)
};

const FIRST_VOLUME: &[u8] = b"PK\x07\x08";
const END_RECORD: &[u8] = b"PK\x05\x06";
const ZIP64_END_RECORD: &[u8] = b"PK\x06\x06";
const ZIP64_LOCATOR: &[u8] = b"PK\x06\x07";
const DIGITAL_SIGNATURE: &[u8] = b"PK\x05\x05";

/// A record's magic and its few constrained fields.
const RECORD_BITS: f64 = 32.0;

/// How far past the last entry the directory is looked for. Android packages keep their signatures there.
const LONGEST_GAP: usize = 1 << 18;

struct Archive {
    /// Those that the directory lists, and then any that it leaves out.
    entries: Vec<Entry>,
    /// What the headers alone show.
    outline: Parsed,
    /// From the first central header to the end record's comment, if all that is there.
    directory: Option<Range<usize>>,
    unlisted: usize,
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    let Archive { entries, outline: mut parsed, directory, .. } = Archive::read(tape)?;
    let has_directory = directory.is_some();
    let mut output = Output::discarding(parsed.length.min(tape.len()));
    let mut confirmed = has_directory || entries.len() > 1 || entries.first()?.has_plain_name(tape);
    for entry in &entries {
        match entry.verify(tape, &mut output) {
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

fn open(file: &Blob, options: &Options) -> Opened {
    let tape = &mut file.tape();
    let Some(archive) = Archive::read(tape) else { return Ok(None) };
    // With its end record, even a damaged archive has an end that can be believed.
    let whole =
        Parsed { damage: archive.outline.damage.clone().filter(|_| archive.directory.is_none()), ..archive.outline };
    let Some(end) = whole.end_among(file.len()) else { return Ok(None) };
    let (mut unpacker, mut stored) = (Unpacker::new("zip", file.len(), options), Vec::new());
    // Entries that are marked as encrypted are tried together, so that many which overlap cannot take for ever.
    let mut trial = Output::discarding(file.len());
    for entry in &archive.entries {
        let (name, contents) = (entry.name(tape), &mut unpacker.contents);
        let comment = metadata::text(tape.up_to(entry.comment.start, entry.comment.len()));
        contents.add_field(None, format!("Comment on {name}"), &comment, true);
        match entry.check_readable(tape, &mut trial) {
            Ok(()) => {
                if entry.is_marked_encrypted() {
                    contents.warn(format!("{name:?} is marked as encrypted but is not, and is read"));
                }
                stored.push(entry.data.clone());
                let (own, file) = (entry.clone(), file.clone());
                if !unpacker.add(Member::packed(name, entry.size(), move |budget| own.unpack(&file, budget))) {
                    break;
                }
            }
            Err(Unopened::Encrypted) if entry.is_empty() => unpacker.add_folder(name),
            Err(Unopened::Encrypted) => contents.locked.push(name),
            Err(Unopened::Method(method)) => {
                contents.leave_out(format!("{name:?}: left out: compression method {method} is not supported"));
            }
        }
    }
    unpacker.contents.framing = Some(gaps(stored, end));
    let contents = &mut unpacker.contents;
    archive.outline.damage.iter().for_each(|damage| contents.warn(damage));
    if archive.directory.is_none() && tape.has(0, FIRST_VOLUME) {
        contents.leave_out("it is the first volume of a split archive, and the others do not lie beside it");
    }
    for entry in &archive.entries[archive.entries.len() - archive.unlisted..] {
        contents.hints.push(format!("the archive's directory leaves out the member {:?}", entry.name(tape)));
    }
    if let Some(directory) = &archive.directory {
        contents.add_comment(
            "comment",
            "in the archive's comment",
            tape.up_to(directory.end, end.saturating_sub(directory.end)),
        );
        let used = archive.entries.iter().map(|entry| entry.header..entry.data.end + entry.descriptor_room());
        let used = used.chain(tape.has(0, FIRST_VOLUME).then_some(0..FIRST_VOLUME.len()));
        for (number, gap) in gaps(used.collect(), directory.start).into_iter().enumerate() {
            let gap = tape.up_to(gap.start, gap.len());
            let role = if gap.ends_with(b"APK Sig Block 42") { Role::Internal } else { Role::Unknown };
            contents.add(format!("gap{number}"), "between the archive's members", gap, role);
        }
    }
    office::read(contents, options.budget.min(crate::limits::unpacked_bytes(file.len() as u64)));
    unpacker.finish_at(file, end)
}

impl Archive {
    fn read(tape: &mut Tape) -> Option<Self> {
        let start = if tape.has(0, FIRST_VOLUME) { FIRST_VOLUME.len() } else { 0 };
        let (first, mut at) = Entry::local(tape, start)?;
        let mut entries = vec![first];
        while let Some((entry, end)) = Entry::local(tape, at) {
            entries.push(entry);
            at = end;
        }
        let local_bits = RECORD_BITS * entries.len() as f64;
        // A wrong size in the last header may have led past the directory, so that entry's data is searched too.
        let starts = [at, entries.last()?.data.start];
        if let Some(mut archive) = starts
            .into_iter()
            .find_map(|from| Self::find_directory(tape, from, at, if start > 0 { &entries } else { &[] }))
        {
            archive.outline.evidence += local_bits;
            let listed: HashMap<_, _> =
                archive.entries.iter().map(|entry| (entry.header, entry.data.clone())).collect();
            if entries.iter().any(|entry| listed.get(&entry.header).is_some_and(|data| *data != entry.data)) {
                archive.outline.flaw("a member's own header and the directory disagree on its size");
            }
            entries.retain(|entry| !listed.contains_key(&entry.header));
            archive.unlisted = entries.len();
            archive.entries.extend(entries);
            return Some(archive);
        }
        let mut outline = Parsed::new(at, local_bits + evidence::of_bytes(tape.up_to(4, 6)));
        while let Some((_, end)) = Entry::central(tape, outline.length) {
            outline.length = end;
            outline.evidence += RECORD_BITS;
        }
        outline.flaw("cut off before the end of the directory");
        Some(Self { entries, outline, directory: None, unlisted: 0 })
    }

    /// Reads the first directory between `from` and a little past `entries_end`. `split` has the local entries of an
    /// archive in volumes.
    fn find_directory(tape: &mut Tape, from: usize, entries_end: usize, split: &[Entry]) -> Option<Self> {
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
        let shift = if split.is_empty() { stated_start.checked_sub(start)? } else { 0 };
        let (count, mut locals) = (listed.len(), split.iter().map(|entry| (entry.name(tape), entry.header)).collect());
        let locate = |listing: Listing| {
            if split.is_empty() { listing.locate(tape, shift) } else { listing.locate_among(tape, &mut locals) }
        };
        let entries: Vec<_> = listed.into_iter().filter_map(locate).collect();
        if entries.len() < count {
            outline.flaw(format!("{} of {count} entries are missing", count - entries.len()));
        }
        (!entries.is_empty()).then_some(Self { entries, outline, directory: Some(start..at + 22), unlisted: 0 })
    }
}
