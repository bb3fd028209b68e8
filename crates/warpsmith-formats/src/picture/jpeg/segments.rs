//! The structure of a JPEG file: marked segments and entropy-coded scans, from SOI to EOI.

use std::ops::Range;

use crate::bytes::{clip, tail};
use crate::{Parsed, Tape};

pub(super) const BASELINE_FRAME: u8 = 0xC0;
pub(super) const HUFFMAN_TABLES: u8 = 0xC4;
pub(super) const START_OF_IMAGE: u8 = 0xD8;
pub(super) const END_OF_IMAGE: u8 = 0xD9;
pub(super) const START_OF_SCAN: u8 = 0xDA;
pub(super) const QUANTISATION_TABLES: u8 = 0xDB;
pub(super) const APP0: u8 = 0xE0;
pub(super) const APP15: u8 = 0xEF;
pub(super) const COMMENT: u8 = 0xFE;

/// How many FF bytes may pad a marker.
const LONGEST_FILL: usize = 64;

pub(super) struct Segment {
    pub marker: u8,
    /// What follows the length. It may reach past the file's end.
    pub extent: Range<usize>,
    /// The position after it, and after its scan if it has one.
    pub end: usize,
}

impl Segment {
    /// The segment whose marker is at `at`. The start and the end of an image are segments with no data.
    pub fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        let fill = (0..LONGEST_FILL).find(|gone| tape.byte(at + gone) != Some(0xFF)).filter(|&fill| fill > 0)?;
        let (marker, at) = (tape.byte(at + fill).filter(|&marker| is_marker(marker))?, at + fill + 1);
        // The length counts its own two bytes.
        let extent = match marker {
            START_OF_IMAGE | END_OF_IMAGE => at..at,
            _ => at + 2..at + tape.be::<2>(at).filter(|&length| length >= 2)?,
        };
        Some(Self { marker, end: extent.end, extent })
    }

    pub fn data<'a>(&self, file: &'a [u8]) -> &'a [u8] {
        clip(file, self.extent.start, self.extent.len())
    }

    pub fn is_frame(&self) -> bool {
        matches!(self.marker, 0xC0..=0xC3 | 0xC5..=0xC7 | 0xC9..=0xCB | 0xCD..=0xCF)
    }

    /// Whether its contents are valid, or nothing if any would do.
    pub fn check(&self, tape: &mut Tape) -> Option<bool> {
        const NAMES: [&[u8]; 6] = [b"JFIF\0", b"Exif\0", b"ICC_PROFILE", b"Adobe", b"Photoshop", b"http://ns."];
        let (at, length) = (self.extent.start, self.extent.len());
        match self.marker {
            QUANTISATION_TABLES => Some(tables_fill(tape, at, length, |tape, at| {
                // The high half of the first byte tells 8-bit values from 16-bit ones.
                tape.byte(at).filter(|id| id & 0xEC == 0).map(|id| 1 + (64 << (id >> 4)))
            })),
            HUFFMAN_TABLES => Some(tables_fill(tape, at, length, |tape, at| {
                let [id, counts @ ..] = tape.array::<17>(at)?;
                let symbols: usize = counts.into_iter().map(usize::from).sum();
                (id & 0xEC == 0 && symbols <= 256).then_some(17 + symbols)
            })),
            START_OF_SCAN => Some(matches!(tape.byte(at), Some(count @ 1..=4) if length == 4 + 2 * usize::from(count))),
            _ if self.is_frame() => {
                Some((9..=18).contains(&length) && tape.get(at, length).is_some_and(is_frame_header))
            }
            _ => NAMES.iter().any(|name| tape.has(at, name)).then_some(true),
        }
    }
}

/// Not a stuffed byte, a restart or a reserved code, all of which may occur inside a scan.
fn is_marker(code: u8) -> bool {
    matches!(code, 0xC0..=0xCF | START_OF_IMAGE..=APP15 | COMMENT)
}

/// The segments of one image, read past any damage.
pub(super) struct Outline {
    pub segments: Vec<Segment>,
    /// Bytes between segments, each with the number of segments before it.
    pub gaps: Vec<(usize, Range<usize>)>,
    /// The position after the end marker, if there is one.
    pub end: Option<usize>,
}

impl Outline {
    /// Reads the image whose start marker is at `start`.
    pub fn read(file: &[u8], start: usize) -> Self {
        let (tape, mut at) = (&mut Tape::of(file), start + 2);
        let mut outline = Self { segments: Vec::new(), gaps: Vec::new(), end: None };
        let mut markers = |from: usize| {
            let places = memchr::memchr_iter(0xFF, tail(file, from)).map(|found| from + found);
            places
                .filter(|at| file.get(at + 1).is_some_and(|&code| is_marker(code)))
                .find_map(|at| Some((at, Segment::at(tape, at)?)))
        };
        while let Some((found, segment)) = markers(at) {
            match outline.segments.last_mut() {
                Some(scan) if scan.marker == START_OF_SCAN => scan.end = found,
                _ if found > at => outline.gaps.push((outline.segments.len(), at..found)),
                _ => {}
            }
            if segment.marker == END_OF_IMAGE {
                outline.end = Some(segment.end);
                return outline;
            }
            at = segment.end;
            outline.segments.push(segment);
        }
        if let Some(scan) = outline.segments.last_mut().filter(|last| last.marker == START_OF_SCAN) {
            scan.end = scan.end.max(file.len());
        }
        outline
    }

    /// The width and height that the frame header states.
    pub fn size(&self, file: &[u8]) -> Option<(u16, u16)> {
        let &[_, a, b, c, d] = self.segments.iter().find(|segment| segment.is_frame())?.data(file).first_chunk()?;
        Some((u16::from_be_bytes([c, d]), u16::from_be_bytes([a, b])))
    }
}

pub(super) fn measure(tape: &mut Tape) -> Option<Parsed> {
    const MAGIC_BITS: f64 = 12.0;
    /// A marker just where the segment before it ends.
    const MARKER_BITS: f64 = 8.0;
    /// A segment whose contents account for its length, or that starts with a known name.
    const CONTENT_BITS: f64 = 16.0;
    /// How many segments may come before the first with checkable contents.
    const MOST_UNCHECKED: usize = 256;

    tape.has(0, b"\xFF\xD8\xFF").then_some(())?;
    let mut parsed = Parsed::new(2, MAGIC_BITS);
    let (mut segments, mut checked, mut has_frame, mut has_scan) = (0, 0, false, false);
    while let Some(segment) = Segment::at(tape, parsed.length).filter(|segment| segment.marker != START_OF_IMAGE) {
        if segment.marker == END_OF_IMAGE {
            parsed.length = segment.end;
            parsed.evidence += MARKER_BITS;
            if has_scan {
                return Some(parsed);
            }
            break;
        }
        match segment.check(tape) {
            Some(true) => {
                checked += 1;
                has_frame |= segment.is_frame();
                parsed.evidence += MARKER_BITS + CONTENT_BITS;
            }
            None if checked > 0 || segments < MOST_UNCHECKED => parsed.evidence += MARKER_BITS,
            _ => break,
        }
        segments += 1;
        parsed.length = segment.end;
        if segment.marker == START_OF_SCAN {
            if !has_frame {
                break;
            }
            has_scan = true;
            weigh_scan(tape, &mut parsed);
        }
    }
    (checked >= 3 || (checked == 2 && has_frame)).then(|| parsed.broken_off(tape, "cut off before the end marker"))
}

/// Whether tables, each of the size that `table_size` finds, fill a segment exactly.
fn tables_fill(tape: &mut Tape, at: usize, length: usize, table_size: fn(&mut Tape, usize) -> Option<usize>) -> bool {
    let mut gone = 0;
    while gone < length
        && let Some(size) = table_size(tape, at + gone)
    {
        gone += size;
    }
    gone == length
}

fn is_frame_header(header: &[u8]) -> bool {
    let [2..=16, _, _, _, _, count, components @ ..] = header else { return false };
    let is_component = |&[_, sampling, table]: &[u8; 3]| {
        (1..=4).contains(&(sampling >> 4)) && (1..=4).contains(&(sampling & 15)) && table < 4
    };
    components.len() == 3 * usize::from(*count) && components.as_chunks().0.iter().all(is_component)
}

/// Moves past entropy-coded data, in which FF is followed only by zero or a restart marker.
fn weigh_scan(tape: &mut Tape, parsed: &mut Parsed) {
    /// A zero or the next restart marker after FF, amid varied bytes.
    const STUFFING_BITS: f64 = 4.0;
    let mut last_context = None;
    while let Some(at) = tape.find(parsed.length..usize::MAX, &[0xFF]) {
        // Fill bytes may stand before a restart marker too.
        let fill = (1..LONGEST_FILL).find(|gone| tape.byte(at + gone) != Some(0xFF)).unwrap_or(1);
        if !matches!((fill, tape.byte(at + fill)), (1, Some(0)) | (_, Some(0xD0..=0xD7))) {
            parsed.length = at;
            return;
        }
        let context = tape.array::<2>(at - 2);
        if context != last_context && !matches!(context, Some([_, 0 | 0xFF])) {
            parsed.evidence += STUFFING_BITS;
        }
        last_context = context;
        parsed.length = at + fill + 1;
    }
    parsed.length = tape.len();
}
