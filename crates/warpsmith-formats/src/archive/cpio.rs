//! cpio, with the headers of System V, of POSIX and of the first Unix.

use std::ops::Range;

use super::Unpacker;
use crate::bytes::gaps;
use crate::format::{CUT_OFF, Opened};
use crate::{Blob, Class, Format, Member, Options, Parsed, Signature, Tape, metadata};

pub(crate) static CPIO: Format = Format {
    signatures: &[
        Signature::new(0, b"070701").rare(),
        Signature::new(0, b"070702").rare(),
        Signature::new(0, b"070707").rare(),
    ],
    measure: |tape| walk(tape, |_| {}),
    ..Format::lazy("cpio", Class::Archive, open)
};

struct Entry {
    name: String,
    mode: usize,
    data: Range<usize>,
    end: usize,
}

impl Entry {
    fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        let magic = tape.array::<6>(at)?;
        let mut written = |start, digits, radix| {
            usize::from_str_radix(str::from_utf8(tape.get(at + start, digits)?).ok()?, radix).ok()
        };
        let (header, alignment, mode, name, size) = match &magic {
            b"070701" | b"070702" => (110, 4, written(14, 8, 16)?, written(94, 8, 16)?, written(54, 8, 16)?),
            b"070707" => (76, 1, written(18, 6, 8)?, written(59, 6, 8)?, written(65, 11, 8)?),
            [0xC7, 0x71, ..] | [0x71, 0xC7, ..] => {
                let mut word = |index: usize| {
                    if magic[0] == 0xC7 { tape.le::<2>(at + 2 * index) } else { tape.be::<2>(at + 2 * index) }
                };
                (26, 2, word(3)?, word(10)?, word(11)? << 16 | word(12)?)
            }
            _ => return None,
        };
        let (0, bytes) = tape.get(at + header, Some(name).filter(|name| (2..=4096).contains(name))?)?.split_last()?
        else {
            return None;
        };
        let (own, start) =
            (metadata::text(bytes).trim_end_matches('\0').to_owned(), (header + name).next_multiple_of(alignment));
        let end = at + (start + size).next_multiple_of(alignment);
        (!own.contains('\0')).then_some(Self { name: own, mode, data: at + start..at + start + size, end })
    }
}

fn walk(tape: &mut Tape, mut each: impl FnMut(Entry)) -> Option<Parsed> {
    let mut parsed = Parsed::new(0, 0.0);
    while let Some(entry) = Entry::at(tape, parsed.length) {
        (parsed.length, parsed.evidence) = (entry.end, parsed.evidence + 40.0);
        if entry.name == "TRAILER!!!" {
            return Some(parsed);
        }
        each(entry);
    }
    parsed.flaw(CUT_OFF);
    // The oldest magic has only two bytes.
    (parsed.evidence > if tape.has(0, b"0707") { 0.0 } else { 40.0 }).then_some(parsed)
}

fn open(file: &Blob, options: &Options) -> Opened {
    const DIRECTORY: usize = 4;
    let (mut unpacker, mut stored) = (Unpacker::new("cpio", file.len(), options), Vec::new());
    let add = |Entry { name, mode, data, .. }| match mode >> 12 {
        DIRECTORY => unpacker.add_folder(name),
        _ => stored.extend(unpacker.add(Member::new(Some(name), file.slice(data.clone()))).then_some(data)),
    };
    let Some(Parsed { length, damage, .. }) = walk(&mut file.tape(), add) else { return Ok(None) };
    unpacker.contents.framing = Some(gaps(stored, length.min(file.len())));
    damage.iter().for_each(|damage| unpacker.contents.warn(damage));
    // Linux starts from several archives in a row, with zeros between them.
    let next = length + file.slice(length..usize::MAX).head(1 << 12).iter().take_while(|&&byte| byte == 0).count();
    let rest = file.slice(next..usize::MAX);
    if crate::identify_on(&mut rest.tape())
        .is_some_and(|(format, _)| *format == CPIO || format.class == Class::Compressed)
    {
        unpacker.add(Member::new(Some("[next archive]".into()), rest));
        return unpacker.finish(&[]);
    }
    unpacker.finish_at(file, length)
}
