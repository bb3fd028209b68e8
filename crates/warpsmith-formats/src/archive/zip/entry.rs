//! One entry of a ZIP archive: its two headers, and its data.

use std::collections::HashMap;
use std::io::{BufRead, Read};
use std::ops::Range;

use crate::codec::{self, Output, Stop, Trust};
use crate::{Blob, Tape, Unpacked, evidence, limits};

pub(super) const LOCAL_HEADER: &[u8] = b"PK\x03\x04";
pub(super) const CENTRAL_HEADER: &[u8] = b"PK\x01\x02";
const DESCRIPTOR: &[u8] = b"PK\x07\x08";

const ENCRYPTED: usize = 1;
const SIZES_FOLLOW_DATA: usize = 8;

const STORED: usize = 0;
const DEFLATED: usize = 8;
const DEFLATED_64: usize = 9;
const BZIP2: usize = 12;
const LZMA: usize = 14;
const ZSTD: usize = 93;
const XZ: usize = 95;
const PPMD: usize = 98;

/// Stands in a 32-bit field whose value is in the ZIP64 extra field.
const SEE_ZIP64: usize = 0xFFFF_FFFF;

/// Why an entry's data cannot be tried.
pub(super) enum Unopened {
    Encrypted,
    Method(usize),
}

#[derive(Clone)]
pub(super) struct Entry {
    /// Where its local header is.
    pub(super) header: usize,
    pub(super) name: Range<usize>,
    pub(super) comment: Range<usize>,
    unpacked: usize,
    flags: usize,
    method: usize,
    pub(super) crc: usize,
    pub(super) data: Range<usize>,
}

/// An entry as the central directory has it, whose data has yet to be found.
pub(super) struct Listing {
    pub(super) entry: Entry,
}

impl Entry {
    /// The entry whose local header is at `at`, and the position after its data and descriptor.
    pub(super) fn local(tape: &mut Tape, at: usize) -> Option<(Self, usize)> {
        const NEWEST_VERSION: u8 = 63;
        const LONGEST_NAME: usize = 1024;

        (tape.has(at, LOCAL_HEADER) && tape.byte(at + 4)? <= NEWEST_VERSION).then_some(())?;
        let flags = tape.le::<2>(at + 6)?;
        let method = tape.le::<2>(at + 8).filter(|method| matches!(method, 0..=20 | 93..=99))?;
        let name = at + 30..at + 30 + tape.le::<2>(at + 26).filter(|length| (1..=LONGEST_NAME).contains(length))?;
        (!tape.up_to(name.start, name.len().min(16)).contains(&0)).then_some(())?;
        let start = name.end + tape.le::<2>(at + 28)?;
        let [unpacked, size] = widen([tape.le::<4>(at + 22)?, tape.le::<4>(at + 18)?], tape, name.end..start);
        let (crc, data) = (tape.le::<4>(at + 14)?, start..start + size);
        let mut entry = Self { header: at, name, comment: 0..0, unpacked, flags, method, crc, data };
        let end = if flags & SIZES_FOLLOW_DATA == 0 { entry.data.end } else { entry.read_descriptor(tape) };
        Some((entry, end))
    }

    /// Ends the data at the first descriptor that states its own distance from the data's start, and returns the
    /// position after it. With no such descriptor the data runs to the end of the tape.
    fn read_descriptor(&mut self, tape: &mut Tape) -> usize {
        /// The CRC and two sizes, of 32 or of 64 bits.
        const LENGTHS: [usize; 2] = [12, 20];
        let start = self.data.start;
        let mut from = start;
        // A descriptor need have no magic, so it is found by the header that follows it.
        while let Some(next) = tape.find(from..usize::MAX, b"PK") {
            from = next + 2;
            let is_header = tape.has(next, LOCAL_HEADER) || tape.has(next, CENTRAL_HEADER);
            let marked = tape.has(next, DESCRIPTOR).then_some((next, next + DESCRIPTOR.len()));
            let bare = LENGTHS.into_iter().filter(|_| is_header).filter_map(|length| next.checked_sub(length));
            for (end, fields) in marked.into_iter().chain(bare.map(|fields| (fields, fields))) {
                if end >= start && tape.le::<4>(fields + 4) == Some(end - start) {
                    self.crc = tape.le::<4>(fields).unwrap_or(0);
                    self.data.end = end;
                    let length = LENGTHS.into_iter().find(|length| tape.has(fields + length, b"PK"));
                    return fields + length.unwrap_or(LENGTHS[0]);
                }
            }
        }
        self.data.end = tape.len().max(start);
        self.data.end
    }

    /// The central header at `at`, and the position after it.
    pub(super) fn central(tape: &mut Tape, at: usize) -> Option<(Listing, usize)> {
        tape.has(at, CENTRAL_HEADER).then_some(())?;
        let name = at + 46..at + 46 + tape.le::<2>(at + 28)?;
        let extra = name.end..name.end + tape.le::<2>(at + 30)?;
        let end = extra.end + tape.le::<2>(at + 32)?;
        let narrow = [tape.le::<4>(at + 24)?, tape.le::<4>(at + 20)?, tape.le::<4>(at + 42)?];
        let comment = extra.end..end;
        let [unpacked, size, header] = widen(narrow, tape, extra);
        let (flags, method, crc) = (tape.le::<2>(at + 8)?, tape.le::<2>(at + 10)?, tape.le::<4>(at + 16)?);
        Some((Listing { entry: Self { header, name, comment, unpacked, flags, method, crc, data: 0..size } }, end))
    }

    pub fn name(&self, tape: &mut Tape) -> String {
        String::from_utf8_lossy(tape.up_to(self.name.start, self.name.len())).into_owned()
    }

    /// Whether the name is text that a picture is unlikely to supply.
    pub(super) fn has_plain_name(&self, tape: &mut Tape) -> bool {
        tape.get(self.name.start, self.name.len()).is_some_and(|name| {
            str::from_utf8(name).is_ok_and(|name| name.len() >= 3 && !name.contains(char::is_control))
                && evidence::period(name).is_none()
        })
    }

    pub fn is_marked_encrypted(&self) -> bool {
        self.flags & ENCRYPTED != 0
    }

    /// The most that a descriptor after the data takes.
    pub fn descriptor_room(&self) -> usize {
        if self.flags & SIZES_FOLLOW_DATA == 0 { 0 } else { 24 }
    }

    /// How many bytes it says that it holds, or else how many it takes.
    pub fn size(&self) -> u64 {
        if self.is_empty() { 0 } else { self.unpacked.max(self.data.len()) as u64 }
    }

    /// Whether it says that it holds nothing, as a folder does.
    pub fn is_empty(&self) -> bool {
        self.unpacked == 0 && self.crc == 0 && self.data.len() <= 32
    }

    /// Decodes the data only to check it. The mark of encryption is believed if that fails.
    pub fn verify(&self, tape: &mut Tape, output: &mut Output) -> Result<Stop, Unopened> {
        match self.decode(tape, output) {
            Ok(stop) if stop == Stop::End || stop.is_bomb() => Ok(stop),
            _ if self.is_marked_encrypted() => Err(Unopened::Encrypted),
            outcome => outcome,
        }
    }

    /// Decodes nothing unless the entry is marked as encrypted.
    pub fn check_readable(&self, tape: &mut Tape, trial: &mut Output) -> Result<(), Unopened> {
        match self.method {
            _ if self.is_marked_encrypted() => match self.verify(tape, trial) {
                Ok(Stop::End) => Ok(()),
                _ => Err(Unopened::Encrypted),
            },
            STORED | DEFLATED | DEFLATED_64 | BZIP2 | LZMA | ZSTD | XZ | PPMD => Ok(()),
            _ if self.data.is_empty() => Ok(()),
            method => Err(Unopened::Method(method)),
        }
    }

    /// The contents of an entry that is readable.
    pub fn unpack(&self, file: &Blob, budget: u64) -> Unpacked {
        if self.method == STORED {
            // Its bytes stay where they lie, and cost nothing.
            let stop = self.decode(&mut file.tape(), &mut Output::discarding(file.len())).unwrap_or(Stop::Broken);
            return Unpacked { bytes: file.slice(self.data.clone()), warning: stop.damage(), ..Unpacked::default() };
        }
        let mut output = Output::keeping(self.data.len(), budget);
        let stop = self.decode(&mut file.tape(), &mut output).unwrap_or(Stop::Broken);
        output.finish(stop)
    }

    fn decode(&self, tape: &mut Tape, output: &mut Output) -> Result<Stop, Unopened> {
        let mut crc = crc32fast::Hasher::new();
        let stop = match self.method {
            _ if self.data.is_empty() => Stop::End,
            DEFLATED => codec::inflate(tape, self.data.clone(), Trust::Vouched, output, |bytes| crc.update(bytes)).stop,
            STORED | DEFLATED_64 | BZIP2 | LZMA | ZSTD | XZ | PPMD => {
                let present = self.data.len().min(tape.len().saturating_sub(self.data.start));
                let packed = tape.cursor(self.data.start).take(present as u64);
                let read = |decoder| codec::drain(decoder, |_| present, 0..usize::MAX, output, |b| crc.update(b)).stop;
                match self.decoder(packed).map_or(Stop::Broken, read) {
                    Stop::End | Stop::Broken if present < self.data.len() => Stop::CutOff,
                    stop => stop,
                }
            }
            method => return Err(Unopened::Method(method)),
        };
        Ok(if stop == Stop::End && crc.finalize() as usize != self.crc { Stop::WrongChecksum } else { stop })
    }

    fn decoder<'a>(&self, mut packed: impl BufRead + 'a) -> Option<Box<dyn Read + 'a>> {
        const HAS_END_MARK: usize = 2;
        Some(match self.method {
            STORED => Box::new(packed),
            DEFLATED_64 => Box::new(deflate64::Deflate64Decoder::with_buffer(packed)),
            BZIP2 => Box::new(bzip2::bufread::BzDecoder::new(packed)),
            ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(packed).ok()?),
            XZ => Box::new(lzma_rust2::XzReader::new(packed, false)),
            PPMD => {
                let mut header = [0; 2];
                packed.read_exact(&mut header).ok()?;
                let settings = u16::from_le_bytes(header);
                let (order, memory) = (u32::from(settings & 15) + 1, (u32::from(settings >> 4 & 0xFF) + 1) << 20);
                // A model that never fills up decodes the same whatever its size, and no byte adds this much to it.
                let memory = (memory as usize).min((1 << 20) + 2048 * self.unpacked.min(1 << 20)) as u32;
                let decoder = ppmd_rust::Ppmd8Decoder::new(packed, order, memory, (settings >> 12).into()).ok()?;
                Box::new(decoder.take(self.unpacked as u64))
            }
            _ => {
                let mut header = [0; 9];
                packed.read_exact(&mut header).ok()?;
                let [_, _, 5, 0, properties, a, b, c, d] = header else { return None };
                let size = if self.flags & HAS_END_MARK == 0 { self.unpacked as u64 } else { u64::MAX };
                let dictionary = u32::from_le_bytes([a, b, c, d]).min(limits::DECODER_BYTES as u32);
                Box::new(lzma_rust2::LzmaReader::new_with_props(packed, size, properties, dictionary, None).ok()?)
            }
        })
    }
}

impl Listing {
    /// In volumes that have been joined, offsets count from starts that are no longer known. So its own header is found
    /// among `locals` by its name.
    pub(super) fn locate_among(self, tape: &mut Tape, locals: &mut HashMap<String, usize>) -> Option<Entry> {
        let header = locals.remove(&self.entry.name(tape))?;
        Self { entry: Entry { header, ..self.entry } }.locate(tape, 0)
    }

    /// Finds the data behind the local header, in an archive whose offsets are too large by `shift`.
    pub(super) fn locate(self, tape: &mut Tape, shift: usize) -> Option<Entry> {
        let at = self.entry.header.checked_sub(shift).filter(|&at| tape.has(at, LOCAL_HEADER))?;
        let start = at + 30 + tape.le::<2>(at + 26)? + tape.le::<2>(at + 28)?;
        Some(Entry { header: at, data: start..start + self.entry.data.len(), ..self.entry })
    }
}

/// Replaces each field that points to the ZIP64 extra field by its value there.
fn widen<const N: usize>(mut fields: [usize; N], tape: &mut Tape, mut extra: Range<usize>) -> [usize; N] {
    const ZIP64_ID: usize = 1;
    while fields.contains(&SEE_ZIP64)
        && extra.len() >= 4
        && let (Some(id), Some(length)) = (tape.le::<2>(extra.start), tape.le::<2>(extra.start + 2))
    {
        if id == ZIP64_ID {
            for (index, field) in fields.iter_mut().filter(|field| **field == SEE_ZIP64).enumerate() {
                *field = tape.le::<8>(extra.start + 4 + 8 * index).unwrap_or(SEE_ZIP64);
            }
            break;
        }
        extra.start += 4 + length;
    }
    fields
}
