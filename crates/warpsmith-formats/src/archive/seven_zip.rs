//! 7z: a start header that points to the closing header, each with a CRC.

use std::io::Cursor;

use sevenz_rust2::{ArchiveReader, Error, Password};

use super::Unpacker;
use crate::bytes::tail;
use crate::format::Opened;
use crate::{Format, Options, Parsed, Signature, Tape, evidence, limits};

pub(crate) static SEVEN_ZIP: Format = Format {
    signatures: &[Signature::new(0, b"7z\xBC\xAF\x27\x1C\0")],
    measure,
    ..Format::new("7z", |file, options| read(file, None, options))
};

const MAGIC: &[u8] = b"7z\xBC\xAF\x27\x1C";
const START_HEADER: usize = 32;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    tape.has(0, MAGIC).then_some(())?;
    let (closing, size) = (START_HEADER + tape.le::<8>(12)?, tape.le::<8>(20).filter(|&size| size > 0)?);
    let mut parsed = Parsed::new(closing + size, evidence::of_bytes(MAGIC));
    let mut confirmed = false;
    for (name, stated_at, start, count) in [("start", 8, 12, 20), ("closing", 28, closing, size)] {
        // Under a wrong CRC, a position past the tape is no reason to ask for more of it.
        (confirmed || start + count <= tape.len()).then_some(())?;
        let stated = tape.le::<4>(stated_at)?;
        match tape.crc32(start, count) {
            Some(crc) if crc == stated => {
                parsed.evidence += evidence::of_value(crc);
                confirmed |= evidence::of_value(crc) > 0.0;
            }
            Some(_) => parsed.flaw(format!("wrong CRC in the {name} header")),
            None => {}
        }
    }
    confirmed.then_some(parsed)
}

/// With a password, it gives the members that come before the first fault.
pub(crate) fn read(file: &[u8], password: Option<&str>, options: &Options) -> Opened {
    let Some(end) = SEVEN_ZIP.measure(&mut Tape::of(file)).and_then(|parsed| parsed.end_among(file.len())) else {
        return Ok(None);
    };
    let mut unpacker = Unpacker::for_library("7z", file, options);
    let memory_kib = (limits::DECODER_BYTES >> 10) as usize;
    let outcome = match ArchiveReader::new_with_memory_limit(
        Cursor::new(file),
        password.map_or_else(Password::empty, Password::new),
        memory_kib,
    ) {
        Ok(mut reader) => {
            unpacker.check_stated(reader.archive().files.iter().map(|entry| entry.size))?;
            reader.set_thread_count(1);
            let mut go_on = true;
            reader.for_each_entries(|entry, data| {
                go_on = go_on && (entry.is_directory || unpacker.read(Some(entry.name.clone()), data));
                if password.is_some() && !unpacker.contents.warnings.is_empty() {
                    unpacker.contents.members.pop_if(|member| member.name.as_ref() == Some(&entry.name));
                    go_on = false;
                }
                Ok(go_on)
            })
        }
        Err(error) => Err(error),
    };
    unpacker.contents.members.retain(|member| password.is_none() || !member.bytes.is_empty());
    match outcome {
        Ok(()) => {}
        Err(Error::PasswordRequired | Error::MaybeBadPassword(_)) => {
            unpacker.contents.is_locked = true;
        }
        Err(error) => unpacker.contents.leave_out(format!("the 7z archive is not opened in full: {error}")),
    }
    unpacker.finish(tail(file, end))
}
