//! RAR 4 and 5: blocks, each a header with a CRC and then data, up to an end block.

use std::cell::RefCell;
use std::io::{self, Write};
use std::rc::Rc;

use rars::{ArchiveReadOptions, ArchiveReader, ErrorKind, ExtractionDecision, ExtractionErrorAction};

use super::Unpacker;
use crate::bytes::tail;
use crate::format::Opened;
use crate::{Class, DecodeError, Format, Options, Parsed, Signature, Tape, evidence, limits, metadata};

pub(crate) static RAR: Format = Format {
    signatures: &[Signature::new(0, b"Rar!\x1A\x07\0").masked(0xFFFF_FFFF_FFFF_FE00)],
    measure,
    ..Format::new("rar", Class::Archive, |file, options| read(file, None, options))
};

const MAGIC_4: &[u8] = b"Rar!\x1A\x07\0";
const MAGIC_5: &[u8] = b"Rar!\x1A\x07\x01\0";

#[derive(PartialEq)]
enum Kind {
    Ordinary,
    /// The headers after this one are encrypted.
    Encryption,
    End,
}

struct Block {
    kind: Kind,
    end: usize,
    /// What the CRC is worth, if it is right.
    checksum_bits: Option<f64>,
}

fn measure(tape: &mut Tape) -> Option<Parsed> {
    let magic = [MAGIC_4, MAGIC_5].into_iter().find(|magic| tape.has(0, magic))?;
    let block_at = if magic == MAGIC_4 { block_4 } else { block_5 };
    let mut parsed = Parsed::new(magic.len(), evidence::of_bytes(magic));
    let (mut at, mut after_wrong_crc) = (parsed.length, false);
    while let Some(block) = block_at(tape, at) {
        at = block.end;
        let Some(bits) = block.checksum_bits else {
            // One wrong CRC is stepped over, and counts only if a sound block follows.
            if std::mem::replace(&mut after_wrong_crc, true) {
                break;
            }
            continue;
        };
        if std::mem::take(&mut after_wrong_crc) {
            parsed.flaw("wrong CRC in a header");
        }
        parsed.length = at;
        parsed.evidence += bits;
        match block.kind {
            Kind::Ordinary => continue,
            Kind::Encryption => {
                parsed.length = tape.len();
                return Some(parsed.broken_off(tape, "the headers are encrypted, so the length is unknown"));
            }
            Kind::End => return Some(parsed),
        }
    }
    // Before version 2.9 there was no end block, so this need not be damage, but it cannot be told from a cut.
    (parsed.length > magic.len()).then(|| parsed.broken_off(tape, "no end block"))
}

fn block_4(tape: &mut Tape, at: usize) -> Option<Block> {
    const MAIN: u8 = 0x73;
    const FILE: u8 = 0x74;
    const OLD_SERVICE: u8 = 0x77;
    const SERVICE: u8 = 0x7A;
    const END: u8 = 0x7B;
    const MAIN_HAS_COMMENT: usize = 0x02;
    const MAIN_ENCRYPTS: usize = 0x80;
    const FILE_HAS_COMMENT: usize = 0x08;
    const FILE_IS_LARGE: usize = 0x100;
    const HAS_DATA: usize = 0x8000;
    const UNIX_OWNER: usize = 0x101;
    const MAIN_SIZE: usize = 13;

    let kind =
        tape.byte(at + 2).filter(|&kind| (MAIN..=END).contains(&kind) && (kind == MAIN) == (at == MAGIC_4.len()))?;
    let (flags, size) = (tape.le::<2>(at + 3)?, tape.le::<2>(at + 5).filter(|&size| size >= 7)?);
    let mut data = if flags & HAS_DATA == 0 { 0 } else { tape.le::<4>(at + 7)? };
    if matches!(kind, FILE | SERVICE) && flags & FILE_IS_LARGE != 0 {
        data += tape.le::<4>(at + 32)?.min(1 << 16) << 32;
    }
    (kind != MAIN || size <= MAIN_SIZE + 1 || (flags & MAIN_HAS_COMMENT != 0 && flags < 0x400)).then_some(())?;
    // Old versions put comments inside a header but outside its CRC, and an owner's name the other way round.
    let covered = match kind {
        MAIN if flags & MAIN_HAS_COMMENT != 0 => MAIN_SIZE,
        FILE if flags & FILE_HAS_COMMENT != 0 => 32 + tape.le::<2>(at + 26)?,
        OLD_SERVICE if tape.le::<2>(at + 11)? == UNIX_OWNER => size + data,
        _ => size,
    };
    let is_sound = tape.crc32(at + 2, covered - 2)? & 0xFFFF == tape.le::<2>(at)?;
    let kind = match kind {
        MAIN if flags & MAIN_ENCRYPTS != 0 => Kind::Encryption,
        END => Kind::End,
        _ => Kind::Ordinary,
    };
    Some(Block { kind, end: at + size + data, checksum_bits: is_sound.then(|| evidence::of_bytes(tape.up_to(at, 3))) })
}

fn block_5(tape: &mut Tape, at: usize) -> Option<Block> {
    const HAS_EXTRA: usize = 1;
    const HAS_DATA: usize = 2;
    const LONGEST_HEADER: usize = 2 << 20;

    let mut next = at + 4;
    let size = varint(tape, &mut next).filter(|size| (2..=LONGEST_HEADER).contains(size))?;
    let header_end = next + size;
    let kind = match varint(tape, &mut next)? {
        1..=3 => Kind::Ordinary,
        4 => Kind::Encryption,
        5 => Kind::End,
        _ => return None,
    };
    let flags = varint(tape, &mut next).filter(|&flags| flags < 0x80)?;
    if flags & HAS_EXTRA != 0 {
        varint(tape, &mut next).filter(|&extra| extra < size)?;
    }
    let data = if flags & HAS_DATA == 0 { 0 } else { varint(tape, &mut next)? };
    let stated = tape.le::<4>(at)?;
    let is_sound = tape.crc32(at + 4, header_end - at - 4)? == stated;
    Some(Block { kind, end: header_end + data, checksum_bits: is_sound.then(|| evidence::of_value(stated)) })
}

/// Reads a number stored seven bits a byte, the lowest first. Writers pad some with zero digits.
fn varint(tape: &mut Tape, at: &mut usize) -> Option<usize> {
    const MOST_DIGITS: usize = 10;
    const MOST_SIGNIFICANT_DIGITS: usize = 7;
    let mut value = 0;
    for index in 0..MOST_DIGITS {
        let byte = tape.byte(*at)?;
        *at += 1;
        (index < MOST_SIGNIFICANT_DIGITS || byte & 0x7F == 0).then_some(())?;
        value |= usize::from(byte & 0x7F) << (7 * index);
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// The library wants a writer of its own for each member.
#[derive(Clone, Default)]
struct Shared(Rc<RefCell<Vec<u8>>>);

impl Write for Shared {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// With a password, it gives the members that the password opens.
pub(crate) fn read(file: &[u8], password: Option<&[u8]>, options: &Options) -> Opened {
    if let Some(opened) = read_volumes(file, password, options) {
        return opened;
    }
    let Some(end) = RAR.measure(&mut Tape::of(file)).and_then(|parsed| parsed.end_among(file.len())) else {
        return Ok(None);
    };
    let mut unpacker = Unpacker::for_library("rar", file.len(), options);
    let limit = unpacker.output.limit();
    let options = ArchiveReadOptions::with_optional_password(password)
        .with_max_total_output_bytes(limit.max(1 << 30))
        .with_max_reader_workspace_bytes(limits::DECODER_BYTES);
    let (mut members, mut failures, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    match ArchiveReader::read_with_options(&file[..end], options) {
        Ok(archive) => {
            let comment = archive.comment_with_options(options).ok().flatten().unwrap_or_default();
            unpacker.contents.add_field(None, "Comment", &metadata::text(&comment), true);
            let mut room = limit;
            let encrypted =
                archive.members().filter(|member| member.meta.is_encrypted && member.meta.unpacked_size > 0);
            unpacker.contents.locked = encrypted.map(|member| member.meta.name_lossy()).collect();
            let each = |member: &rars::ArchiveMember| {
                let name = member.meta.name_lossy();
                if member.meta.is_directory {
                    unpacker.add_folder(name.clone());
                }
                let is_unasked = password.is_some() != member.meta.is_encrypted
                    || password.is_some() && member.meta.unpacked_size == 0;
                if member.meta.is_directory || member.meta.is_redirection || is_unasked {
                    return Ok(ExtractionDecision::Skip);
                }
                let Some(left) = room.checked_sub(member.meta.unpacked_size) else {
                    unpacker.contents.leave_out(format!("{name:?}: {}", DecodeError::Bomb { limit }));
                    return Ok(ExtractionDecision::Skip);
                };
                let bytes = Shared::default();
                room = left;
                members.push((name, bytes.clone()));
                Ok(ExtractionDecision::Extract(Box::new(bytes)))
            };
            let outcome = archive.extract_with_control_and_errors(options, each, |member, error| {
                failures.push(error.clone());
                refused.push(member.meta.name_lossy());
                // A wrong password is slow to refuse, and few archives have more than a handful.
                let gives_up = password.is_some() && refused.len() >= 4;
                Ok(if gives_up { ExtractionErrorAction::Abort } else { ExtractionErrorAction::Continue })
            });
            members.pop_if(|_| password.is_some() && outcome.is_err());
            members.retain(|(name, _)| password.is_none() || !refused.contains(name));
            failures.extend(outcome.err());
            super::rar_streams::add(&archive, password, &mut unpacker);
        }
        Err(error) => failures.push(error),
    }
    for error in failures {
        match (error.kind(), error.root_cause()) {
            (_, rars::Error::TotalOutputLimitExceeded { .. }) => {
                unpacker.contents.leave_out(DecodeError::Bomb { limit }.to_string())
            }
            (ErrorKind::PasswordRequired | ErrorKind::BadPassword, _) if unpacker.contents.locked.is_empty() => {
                unpacker.contents.locked.push(String::new());
            }
            // The old format has nothing but a member's checksum to refuse a password with.
            _ if !unpacker.contents.locked.is_empty() && password.is_some() => {}
            (ErrorKind::PasswordRequired | ErrorKind::BadPassword, _) => {}
            (ErrorKind::ChecksumMismatch, _) => unpacker.contents.warn(error.to_string()),
            _ => unpacker.contents.leave_out(format!("the RAR archive is not opened in full: {error}")),
        }
    }
    let opened = std::collections::HashSet::<_>::from_iter(members.iter().map(|(name, _)| name));
    unpacker.contents.locked.retain(|name| !opened.contains(name));
    _ = members.into_iter().all(|(name, bytes)| unpacker.read(Some(name), &bytes.0.take()[..]));
    unpacker.finish(tail(file, end))
}

/// Gives nothing unless the file is the volumes of one archive, end to end.
fn read_volumes(file: &[u8], password: Option<&[u8]>, options: &Options) -> Option<Opened> {
    file.starts_with(b"Rar!").then_some(())?;
    // Zeros may fill a volume up to its size.
    let next = |&at: &usize| {
        let end = at + RAR.measure(&mut Tape::of(tail(file, at)))?.length;
        Some(end + tail(file, end).iter().take_while(|&&byte| byte == 0).count())
    };
    let starts: Vec<_> = std::iter::successors(Some(0), next).collect();
    (starts.len() > 2).then_some(())?;
    let mut unpacker = Unpacker::for_library("rar", file.len(), options);
    let options = ArchiveReadOptions::with_optional_password(password)
        .with_max_total_output_bytes(unpacker.output.limit())
        .with_max_reader_workspace_bytes(limits::DECODER_BYTES);
    let volumes =
        starts.array_windows().map(|&[start, end]| ArchiveReader::read_with_options(&file[start..end], options));
    let volumes: Vec<_> = volumes.collect::<Result<_, _>>().ok()?;
    volumes.iter().flat_map(|volume| volume.members()).any(|member| member.meta.is_split_after).then_some(())?;
    let mut members = Vec::new();
    let outcome = rars::extract_volumes_to_with_options(&volumes, options, |entry| {
        let bytes = Shared::default();
        members.extend((!entry.is_directory).then(|| (entry.name_lossy(), bytes.clone())));
        Ok(Box::new(bytes))
    });
    match outcome.map_err(|error| (error.kind(), error)) {
        Err((ErrorKind::PasswordRequired | ErrorKind::BadPassword, _)) => unpacker.contents.locked.push(String::new()),
        Err(_) if password.is_some() => unpacker.contents.locked.push(String::new()),
        Err((_, error)) => unpacker.contents.leave_out(format!("the RAR volumes are not opened in full: {error}")),
        Ok(()) => {}
    }
    members.retain(|_| unpacker.contents.locked.is_empty());
    _ = members.into_iter().all(|(name, bytes)| unpacker.read(Some(name), &bytes.0.take()[..]));
    Some(unpacker.finish(tail(file, starts[starts.len() - 1])))
}
