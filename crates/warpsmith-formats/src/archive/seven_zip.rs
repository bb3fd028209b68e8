//! 7z: a start header that points to the closing header, each with a CRC.

use std::io::{self, Read};

use sevenz_rust2::{Archive, ArchiveEntry, BlockDecoder, EncoderMethod, Error, Password};

use super::Unpacker;
use crate::codec::{self, Stop};
use crate::format::Opened;
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape, evidence, limits};

pub(crate) static SEVEN_ZIP: Format = Format {
    signatures: &[Signature::new(0, b"7z\xBC\xAF\x27\x1C\0")],
    measure,
    ..Format::lazy("7z", Class::Archive, |file, options| read(file, None, options))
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

/// With a password, it gives the members that the password opens. Each block may have a password of its own.
pub(crate) fn read(file: &Blob, password: Option<&str>, options: &Options) -> Opened {
    let Some(end) = SEVEN_ZIP.measure(&mut file.tape()).and_then(|parsed| parsed.end_among(file.len())) else {
        return Ok(None);
    };
    let mut unpacker = Unpacker::for_library("7z", file.len(), options);
    let (key, source) = (password.map_or_else(Password::empty, Password::new), &mut io::BufReader::new(file.reader()));
    let memory_kib = (limits::DECODER_BYTES >> 10) as usize;
    let archive = match Archive::read_with_memory_limit(source, &key, memory_kib) {
        Ok(archive) => archive,
        Err(error) => {
            match error {
                Error::PasswordRequired | Error::MaybeBadPassword(_) => unpacker.contents.locked.push(String::new()),
                _ if password.is_some() => unpacker.contents.locked.push(String::new()),
                error => unpacker.contents.leave_out(format!("the 7z archive is not opened: {error}")),
            }
            return unpacker.finish_at(file, end);
        }
    };
    let mut blocks = archive.stream_map.file_block_index.iter().zip(&archive.files).peekable();
    let mut has_room = true;
    while let Some((block, entry)) = blocks.next().filter(|_| has_room) {
        let Some(index) = *block else {
            has_room = add_empty(entry, password.is_some(), &mut unpacker);
            continue;
        };
        while blocks.next_if(|(next, _)| *next == block).is_some() {}
        let mut coders = archive.blocks[index].ordered_coder_iter();
        let is_encrypted = coders.any(|(_, coder)| coder.encoder_method_id() == EncoderMethod::ID_AES256_SHA256);
        let decoder = BlockDecoder::new_with_memory_limit(1, memory_kib, index, &archive, &key, source);
        let mut unread = Vec::from_iter(decoder.entries().iter().rev().map(|entry| entry.name.clone()));
        let mut each = |entry: &ArchiveEntry, data: &mut dyn Read| {
            if !entry.has_stream {
                has_room = add_empty(entry, password.is_some(), &mut unpacker);
            } else if !unpacker.refuses(&entry.name, entry.size) {
                let stop = codec::drain(&mut *data, |_| 0, 0..usize::MAX, &mut unpacker.output, |_| {}).stop;
                if is_encrypted && stop != Stop::End && !stop.is_bomb() {
                    unpacker.output.finish(stop);
                    return Ok(false);
                }
                has_room = unpacker.add_decoded(Some(entry.name.clone()), stop);
            }
            unread.pop();
            // The next member of a solid block lies behind what is left of this one.
            let may_skip = has_room && !unread.is_empty() && entry.size <= LONGEST_SKIP;
            Ok(may_skip && io::copy(data, &mut io::sink()).is_ok())
        };
        let outcome = if is_encrypted == password.is_some() { decoder.for_each_entries(&mut each) } else { Ok(true) };
        match (outcome, unread.last()) {
            _ if is_encrypted => unpacker.contents.locked.extend(unread),
            (Err(error), _) => unpacker.contents.leave_out(format!("the 7z archive is not opened in full: {error}")),
            (_, Some(next)) if password.is_none() => {
                unpacker.contents.leave_out(format!("{next:?} and the rest of its block are not unpacked"));
            }
            _ => {}
        }
    }
    unpacker.finish_at(file, end)
}

/// A member that is too large is still decoded up to this size, to get at those behind it.
const LONGEST_SKIP: u64 = 2 << 30;

/// Says whether there is room for more.
fn add_empty(entry: &ArchiveEntry, has_password: bool, unpacker: &mut Unpacker) -> bool {
    // An empty member says nothing about a password, so there it is only a name.
    if entry.is_directory || has_password {
        unpacker.add_folder(entry.name.clone());
        return true;
    }
    unpacker.add(Member::new(Some(entry.name.clone()), Vec::new()))
}
