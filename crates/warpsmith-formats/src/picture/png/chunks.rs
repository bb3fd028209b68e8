//! Splits a PNG file into its chunks, and finds its way back to them after damage.

use std::ops::Range;

use crate::Tape;
use crate::bytes::{array, clip};

pub(super) const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
pub(super) const IHDR_BYTES: usize = 13;
/// The length and type before a chunk's data.
pub(super) const HEAD: usize = 8;
pub(super) const CRC: usize = 4;

/// The critical types, and then those that most files have.
const COMMON: [&[u8; 4]; 14] = [
    b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"sRGB", b"gAMA", b"cHRM", b"iCCP", b"pHYs", b"bKGD", b"tIME",
    b"tEXt", b"iTXt",
];
/// A search for the next chunk may cost a pass over the file, so only this many are made.
const SEARCHES: usize = 16;

pub(super) struct Chunk {
    /// As its CRC shows it, where the stated one is corrupt.
    pub kind: [u8; 4],
    /// As the next chunk shows it, where the stated length is corrupt. It may reach past the file's end.
    pub extent: Range<usize>,
    pub crc: Crc,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Crc {
    Right(u32),
    Wrong(u32),
    CutOff,
}

/// What to do where no chunk begins.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OnDamage {
    /// Inside a stream, what follows is most likely not the file's.
    Stop,
    ReadPast,
}

#[derive(Default)]
pub(super) struct Outline {
    pub chunks: Vec<Chunk>,
    /// Bytes between chunks, each with the number of chunks before it.
    pub gaps: Vec<(usize, Range<usize>)>,
    /// The lengths and types that were put right.
    pub corrections: Vec<String>,
    /// The position after the last chunk.
    pub end: usize,
}

impl Chunk {
    pub fn data<'a>(&self, file: &'a [u8]) -> &'a [u8] {
        clip(file, self.extent.start, self.extent.len())
    }

    pub fn is_critical(&self) -> bool {
        COMMON[..4].contains(&&self.kind)
    }

    fn new(tape: &mut Tape, kind: [u8; 4], extent: Range<usize>) -> Self {
        let crc = match tape.array(extent.end).map(u32::from_be_bytes) {
            None => Crc::CutOff,
            Some(stored) if stored == crc(&kind, tape.up_to(extent.start, extent.len())) => Crc::Right(stored),
            Some(stored) => Crc::Wrong(stored),
        };
        Self { kind, extent, crc }
    }

    /// The chunk with this data, under whichever common type its CRC was computed for.
    fn by_crc(tape: &mut Tape, extent: Range<usize>) -> Option<Self> {
        COMMON.into_iter().map(|kind| Self::new(tape, *kind, extent.clone())).find(Self::is_sound)
    }

    pub fn is_sound(&self) -> bool {
        matches!(self.crc, Crc::Right(_))
    }
}

/// Where the first chunk begins, if the file is a PNG. A damaged signature may have lost or gained bytes.
pub(super) fn start(file: &[u8]) -> Option<usize> {
    if file.starts_with(SIGNATURE) {
        return Some(SIGNATURE.len());
    }
    // The last byte of the length is 13, a carriage return, and so is damaged along with the signature.
    (0..=12).find(|&at| matches!(array(file, at), Some([0, 0, 0, _, b'I', b'H', b'D', b'R'])))
}

pub(super) fn crc(kind: &[u8; 4], data: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(kind);
    hasher.update(data);
    hasher.finalize()
}

/// A whole chunk, as a file holds it.
pub(super) fn written(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    [&(data.len() as u32).to_be_bytes(), kind, data, &crc(kind, data).to_be_bytes()].concat()
}

/// The chunk at `at`, just as its head states it.
pub(super) fn stated(tape: &mut Tape, at: usize) -> Option<Chunk> {
    let (length, kind) = (tape.be::<4>(at)?, tape.array(at + 4)?);
    Some(Chunk::new(tape, kind, at + HEAD..at + HEAD + length))
}

/// Four letters come by chance too, but then with a length that seldom fits.
pub(super) fn is_head(tape: &mut Tape, at: usize) -> bool {
    let (Some(length), Some(kind)) = (tape.be::<4>(at), tape.array::<4>(at + 4)) else { return false };
    length < 1 << 31
        && kind.iter().all(u8::is_ascii_alphabetic)
        && (COMMON.contains(&&kind) || at + length <= tape.len())
}

impl Outline {
    /// Reads the chunks from `at` up to IEND.
    pub fn read(tape: &mut Tape, at: usize, on_damage: OnDamage) -> Self {
        let mut outline = Self { end: at, ..Self::default() };
        let mut searches = 0..SEARCHES;
        while !outline.is_ended() && (on_damage == OnDamage::ReadPast || is_head(tape, outline.end)) {
            let at = outline.end;
            let Some(mut chunk) = stated(tape, at) else { break };
            if !chunk.is_sound() && on_damage == OnDamage::ReadPast {
                let (kind, claimed) = (chunk.kind, chunk.extent.len());
                let end = chunk.extent.end + CRC;
                let is_adrift = end != tape.len() && !is_head(tape, end);
                let next = if is_adrift { searches.next().and_then(|_| next_common(tape, at + 1)) } else { None };
                let length = match &kind {
                    _ if !is_adrift => claimed,
                    b"IHDR" => IHDR_BYTES,
                    b"IEND" => 0,
                    _ => next.and_then(|next| next.checked_sub(at + HEAD + CRC)).unwrap_or(claimed),
                };
                let extent = at + HEAD..at + HEAD + length;
                let by_crc = Chunk::by_crc(tape, extent.clone());
                if by_crc.is_none() && is_adrift && !is_head(tape, at) {
                    let Some(next) = next else { break };
                    outline.gaps.push((outline.chunks.len(), at..next));
                    outline.end = next;
                    continue;
                }
                chunk = by_crc.unwrap_or_else(|| Chunk::new(tape, kind, extent));
                let (name, real) = (kind.escape_ascii(), chunk.kind.escape_ascii());
                if length != claimed {
                    outline.corrections.push(format!("the {real} chunk claims {claimed} bytes and has {length}"));
                }
                if chunk.kind != kind {
                    outline.corrections.push(format!("the CRC shows that the chunk {name} is {real}"));
                }
            }
            outline.end = chunk.extent.end + CRC;
            outline.chunks.push(chunk);
        }
        outline
    }

    pub fn is_ended(&self) -> bool {
        self.chunks.last().is_some_and(|chunk| &chunk.kind == b"IEND")
    }

    pub fn find(&self, kind: &[u8; 4]) -> Option<&Chunk> {
        self.chunks.iter().find(|chunk| &chunk.kind == kind)
    }

    /// The compressed image data.
    pub fn packed(&self, file: &[u8]) -> Vec<u8> {
        self.chunks
            .iter()
            .filter(|chunk| &chunk.kind == b"IDAT")
            .map(|chunk| chunk.data(file))
            .collect::<Vec<_>>()
            .concat()
    }
}

/// Where the next chunk of a common type begins, at `from` or later.
fn next_common(tape: &mut Tape, from: usize) -> Option<usize> {
    let is_common = |kind: &[u8; 4]| kind[0].is_ascii_alphabetic() && COMMON.contains(&kind);
    tape.up_to(from + 4, usize::MAX).array_windows().position(is_common).map(|found| from + found)
}
