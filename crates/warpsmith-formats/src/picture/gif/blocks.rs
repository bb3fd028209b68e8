//! The blocks of a GIF file: extensions and frames, each with a chain of short sub-blocks, up to a trailer byte.

use std::ops::Range;

use crate::bytes::clip;
use crate::{Parsed, Tape, evidence};

pub(super) const EXTENSION: u8 = 0x21;
const FRAME: u8 = 0x2C;
const TRAILER: u8 = 0x3B;

pub(super) const PLAIN_TEXT: u8 = 0x01;
pub(super) const GRAPHIC_CONTROL: u8 = 0xF9;
pub(super) const COMMENT: u8 = 0xFE;
pub(super) const APPLICATION: u8 = 0xFF;

pub(super) const MAGIC_BYTES: usize = 6;

/// The logical screen, on which the frames are drawn.
pub(super) struct Screen {
    pub size: [usize; 2],
    /// The first block follows it.
    pub palette: Range<usize>,
}

pub(super) enum Block {
    Extension {
        label: u8,
        chain: usize,
    },
    Frame(Frame),
    End,
    /// A byte that begins no block.
    Unknown(u8),
}

pub(super) struct Frame {
    pub corner: [usize; 2],
    pub size: [usize; 2],
    pub is_interlaced: bool,
    pub palette: Range<usize>,
    pub code_bits: u8,
    pub chain: usize,
}

pub(super) fn has_magic(tape: &mut Tape) -> bool {
    tape.has(0, b"GIF87a") || tape.has(0, b"GIF89a")
}

fn palette_at(at: usize, flags: u8) -> Range<usize> {
    at..at + if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) }
}

fn pair(tape: &mut Tape, at: usize) -> Option<[usize; 2]> {
    Some([tape.le::<2>(at)?, tape.le::<2>(at + 2)?])
}

impl Screen {
    pub fn read(tape: &mut Tape) -> Option<Self> {
        let [flags, _background, _aspect] = tape.array(10)?;
        Some(Self { size: pair(tape, MAGIC_BYTES)?, palette: palette_at(13, flags) })
    }
}

impl Block {
    /// `None` if the file ends first.
    pub fn at(tape: &mut Tape, at: usize) -> Option<Self> {
        Some(match tape.byte(at)? {
            TRAILER => Self::End,
            EXTENSION => Self::Extension { label: tape.byte(at + 1)?, chain: at + 2 },
            FRAME => {
                let flags = tape.byte(at + 9)?;
                let palette = palette_at(at + 10, flags);
                let (corner, size, code_bits) = (pair(tape, at + 1)?, pair(tape, at + 5)?, tape.byte(palette.end)?);
                let (is_interlaced, chain) = (flags & 0x40 != 0, palette.end + 1);
                Self::Frame(Frame { corner, size, is_interlaced, palette, code_bits, chain })
            }
            other => Self::Unknown(other),
        })
    }
}

/// Shows each sub-block of the chain at `at`, and gives the position after the chain unless it is cut off.
pub(super) fn walk_chain(
    tape: &mut Tape,
    mut at: usize,
    mut each: impl FnMut(&mut Tape, Range<usize>),
) -> Option<usize> {
    loop {
        let data = at + 1..at + 1 + usize::from(tape.byte(at)?);
        each(tape, data.clone());
        if data.is_empty() {
            return Some(data.end);
        }
        at = data.end;
    }
}

/// The joined data of the chain at `at`, and the position after it.
pub(super) fn chain(file: &[u8], at: usize) -> (Vec<u8>, usize) {
    let mut bytes = Vec::new();
    let end =
        walk_chain(&mut Tape::of(file), at, |_, data| bytes.extend_from_slice(clip(file, data.start, data.len())));
    (bytes, end.unwrap_or(file.len()))
}

pub(super) fn measure(tape: &mut Tape) -> Option<Parsed> {
    const MAGIC_BITS: f64 = 44.0;
    /// An introducer where the last chain ended, and the constrained fields behind it.
    const PART_BITS: f64 = 12.0;

    has_magic(tape).then_some(())?;
    let screen = Screen::read(tape)?;
    let mut parsed = Parsed::new(screen.palette.end, MAGIC_BITS);
    let (mut at, mut has_frame, mut confirmed) = (parsed.length, false, false);
    loop {
        let chain = match Block::at(tape, at) {
            Some(Block::End) if has_frame => return Some(Parsed::new(at + 1, parsed.evidence + PART_BITS)),
            Some(Block::Extension { label: PLAIN_TEXT | GRAPHIC_CONTROL | COMMENT | APPLICATION, chain }) => chain,
            Some(Block::Frame(frame)) if frame.is_plausible(tape, &screen) => {
                has_frame = true;
                confirmed |= frame.starts_with_clear_code(tape) && evidence::period(tape.up_to(at, 48)).is_none();
                frame.chain
            }
            _ => break,
        };
        parsed.evidence += PART_BITS;
        let Some(end) = weigh_chain(tape, chain, &mut parsed) else { break };
        at = end;
    }
    confirmed.then(|| parsed.broken_off(tape, "cut off before the trailer"))
}

impl Frame {
    fn is_plausible(&self, tape: &mut Tape, screen: &Screen) -> bool {
        // Viewers accept a frame that is larger than the screen.
        let fits = |axis: usize| {
            self.size[axis] > 0 && (self.corner[axis] == 0 || self.corner[axis] + self.size[axis] <= screen.size[axis])
        };
        fits(0) && fits(1) && (2..=8).contains(&self.code_bits) && tape.byte(self.chain).is_some_and(|size| size > 0)
    }

    fn starts_with_clear_code(&self, tape: &mut Tape) -> bool {
        let clear = 1 << self.code_bits;
        tape.le::<2>(self.chain + 1).is_some_and(|codes| codes % (2 * clear) == clear)
    }
}

/// Any bytes read as a chain, but encoders fill all sub-blocks but the last alike, so the plausible length follows
/// only as far as that holds.
fn weigh_chain(tape: &mut Tape, at: usize, parsed: &mut Parsed) -> Option<usize> {
    /// A sub-block of varied bytes that is as long as the one before it.
    const BLOCK_BITS: f64 = 6.0;
    let (full, mut is_regular) = (usize::from(tape.byte(at)?), true);
    walk_chain(tape, at, |tape, data| {
        if is_regular {
            parsed.length = data.end;
            is_regular = data.len() == full;
            if is_regular && full >= 32 && evidence::is_varied(tape.up_to(data.start - 1, 32)) {
                parsed.evidence += BLOCK_BITS;
            }
        }
    })
}
