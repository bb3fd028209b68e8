//! The chunks of the Interchange File Format and its descendants: RIFF, RIFX, AIFF and Wave64.

use std::ops::Range;

use crate::bytes::{clip, tail};
use crate::contents::name_part;
use crate::{Contents, Parsed, Role, Tape, evidence};

/// How one of these formats writes a chunk's head.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dialect {
    pub big_endian: bool,
    /// Wave64 has a GUID that starts with the type, a 64-bit length that counts the head, and 8-byte alignment.
    pub wide: bool,
}

pub(crate) const RIFF: Dialect = Dialect { big_endian: false, wide: false };
pub(crate) const IFF: Dialect = Dialect { big_endian: true, wide: false };
pub(crate) const WAVE64: Dialect = Dialect { big_endian: false, wide: true };

pub(crate) struct Chunk {
    pub kind: [u8; 4],
    /// It may reach past the file's end.
    pub extent: Range<usize>,
}

impl Chunk {
    pub fn data<'a>(&self, file: &'a [u8]) -> &'a [u8] {
        clip(file, self.extent.start, self.extent.len())
    }

    pub fn add_to(&self, contents: &mut Contents, file: &[u8], number: usize, role: Role) -> Option<usize> {
        let name = format!("chunk{number}-{}", name_part(&self.kind));
        contents.add(name, format!("in the chunk \"{}\"", self.kind.escape_ascii()), self.data(file), role)
    }

    /// Adds whatever follows the `longest` bytes that this type of chunk may have.
    pub fn add_excess_to(&self, contents: &mut Contents, file: &[u8], number: usize, longest: usize) {
        let name = format!("chunk{number}-{}", name_part(&self.kind));
        let place = format!("in the chunk \"{}\", past the {longest} bytes it may hold", self.kind.escape_ascii());
        contents.add_stray(name, &place, tail(self.data(file), longest));
    }
}

/// A chunk as RIFF stores it.
pub(crate) fn riff_chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [kind, &(data.len() as u32).to_le_bytes()[..], data, &[0][..data.len() % 2]].concat()
}

impl Dialect {
    /// The chunk whose head is at `at`, if its type is printable.
    fn chunk_at(self, tape: &mut Tape, at: usize) -> Option<Chunk> {
        let kind = tape.array::<4>(at).filter(|kind| kind.iter().all(|byte| matches!(byte, b' '..=b'~' | 0xA9)))?;
        let (start, length) = match self {
            Self { wide: true, .. } => (at + 24, tape.le::<8>(at + 16)?.checked_sub(24)?),
            Self { big_endian: true, .. } => (at + 8, tape.be::<4>(at + 4)?),
            _ => (at + 8, tape.le::<4>(at + 4)?),
        };
        Some(Chunk { kind, extent: start..start + length })
    }

    /// Where the outer chunk says that the others lie: after its head and the file's type.
    fn body(self, tape: &mut Tape) -> Range<usize> {
        let start = if self.wide { 40 } else { 12 };
        start..self.chunk_at(tape, 0).map_or(start, |outer| outer.extent.end)
    }

    /// Walks the chunks from the start of `body` on, until `each` says to stop, and gives the position after the last.
    /// The file's stated size is often wrong, so past the body's end a chunk is still accepted if its type is `known`.
    fn walk(
        self,
        tape: &mut Tape,
        body: Range<usize>,
        known: impl Fn(&[u8; 4]) -> bool,
        mut each: impl FnMut(&mut Tape, Chunk) -> bool,
    ) -> usize {
        let head = |tape: &mut Tape, at: usize| {
            self.chunk_at(tape, at).filter(|chunk| known(&chunk.kind) || chunk.extent.end <= body.end.min(tape.len()))
        };
        let mut at = body.start;
        while let Some(mut chunk) = head(tape, at) {
            let Range { start, end } = chunk.extent;
            // A recorder that cannot seek back leaves the length at 0 or near the largest number.
            let is_open = start == end && head(tape, end).is_none() || end > tape.len() && end - start >= 0x7FFF_0000;
            if matches!(&chunk.kind, b"data" | b"SSND") && is_open {
                chunk.extent.end = tape.len();
            }
            at = chunk.extent.end;
            let is_odd = chunk.extent.len() % 2 == 1;
            if !each(tape, chunk) {
                break;
            }
            // Not every writer adds the byte that makes a chunk's length even.
            if self.wide {
                at = at.next_multiple_of(8);
            } else if is_odd
                && (tape.byte(at) == Some(0)
                    || head(tape, at).is_none() && (at < body.end || head(tape, at + 1).is_some()))
            {
                at += 1;
            }
        }
        at
    }

    /// The chunks of a whole file, and the position after them.
    pub fn read(self, file: &[u8], known: impl Fn(&[u8; 4]) -> bool, contents: &mut Contents) -> (Vec<Chunk>, usize) {
        self.chunks(file, self.body(&mut Tape::of(file)), known, contents)
    }

    /// The chunks in `body`, and the position after them.
    pub fn chunks(
        self,
        file: &[u8],
        body: Range<usize>,
        known: impl Fn(&[u8; 4]) -> bool,
        contents: &mut Contents,
    ) -> (Vec<Chunk>, usize) {
        let mut chunks = Vec::new();
        let end = self.walk(&mut Tape::of(file), body, known, |_, chunk| {
            if chunk.extent.end > file.len() {
                let (kind, present, length) = (chunk.kind.escape_ascii(), chunk.data(file).len(), chunk.extent.len());
                contents.warn(format!("the file is cut off: the chunk \"{kind}\" has {present} of its {length} bytes"));
            }
            chunks.push(chunk);
            true
        });
        (chunks, end)
    }

    /// Measures a file whose magic has been seen. `is_format` says whether a chunk is a valid format header.
    pub fn measure(self, tape: &mut Tape, is_format: impl Fn(&mut Tape, &Chunk) -> Option<bool>) -> Option<Parsed> {
        const MAGIC_BITS: f64 = 60.0;
        /// A format header whose fields agree, or the chunks' ending just where the file does.
        const AGREEMENT_BITS: f64 = 24.0;
        /// A printable name where the chunk before it ends.
        const CHUNK_BITS: f64 = 5.0;
        /// How many chunks may come before the format header.
        const MOST_UNCONFIRMED: usize = 8;

        let body = self.body(tape);
        let mut parsed = Parsed::new(body.end, MAGIC_BITS);
        // Writers that cannot seek leave a size too small to hold any data.
        let limit = if body.end <= 44 && tape.has(8, b"WAVE") { usize::MAX } else { body.end };
        let (mut end, mut chunks, mut confirmed) = (body.start, 0, false);
        self.walk(
            tape,
            body,
            |_| true,
            |tape, chunk| {
                if chunk.extent.start > limit || chunk.extent.end > limit.saturating_add(1) && &chunk.kind != b"data" {
                    return false;
                }
                if !confirmed && is_format(tape, &chunk) == Some(true) {
                    confirmed = true;
                    parsed.evidence += AGREEMENT_BITS;
                }
                parsed.evidence += CHUNK_BITS;
                (end, chunks) = (chunk.extent.end, chunks + 1);
                end < limit && (confirmed || chunks < MOST_UNCONFIRMED)
            },
        );
        confirmed.then_some(())?;
        // The byte that pads the last chunk to an even size may be left out.
        if parsed.length == end || parsed.length == end.next_multiple_of(2) {
            parsed.evidence += evidence::of_value(parsed.length).min(AGREEMENT_BITS);
        } else {
            parsed.flaw("the chunks do not add up to the stated size");
            if parsed.length > tape.len() || parsed.length < end {
                parsed.length = end;
            }
        }
        Some(parsed)
    }
}
