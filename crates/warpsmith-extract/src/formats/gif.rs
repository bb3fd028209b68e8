//! GIF: extensions and frames, each a chain of short blocks, up to a trailer byte.

use super::{Parsed, Tape, evidence};

const EXTENSION: u8 = 0x21;
const FRAME: u8 = 0x2C;
const TRAILER: u8 = 0x3B;

const MAGIC_BITS: f64 = 44.0;
/// An introducer where the last chain ended, and the constrained fields behind it.
const PART_BITS: f64 = 12.0;
/// A block of varied bytes that is as long as the one before it.
const BLOCK_BITS: f64 = 6.0;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    (tape.has(0, b"GIF87a") || tape.has(0, b"GIF89a")).then_some(())?;
    let screen = [tape.le::<2>(6)?, tape.le::<2>(8)?];
    let mut parsed = Parsed::new(13 + palette_size(tape.byte(10)?), MAGIC_BITS);
    let (mut at, mut has_frame, mut confirmed) = (parsed.length, false, false);
    loop {
        let blocks = match tape.up_to(at, 2) {
            [TRAILER, ..] if has_frame => return Some(Parsed::new(at + 1, parsed.evidence + PART_BITS)),
            // Plain text, graphic control, comment, application.
            [EXTENSION, 0x01 | 0xF9 | 0xFE | 0xFF] => at + 2,
            [FRAME, _] => {
                let Some(blocks) = frame_blocks(tape, at, screen) else { break };
                has_frame = true;
                confirmed |= starts_with_clear_code(tape, blocks) && evidence::period(tape.up_to(at, 48)).is_none();
                blocks
            }
            _ => break,
        };
        parsed.evidence += PART_BITS;
        let Some(end) = skip_blocks(tape, blocks, &mut parsed) else { break };
        at = end;
    }
    confirmed.then(|| parsed.broken_off(tape, "cut off before the trailer"))
}

fn palette_size(flags: u8) -> usize {
    if flags & 0x80 == 0 { 0 } else { 6 << (flags & 7) }
}

/// Where the blocks of the frame at `at` start, if its descriptor is plausible.
fn frame_blocks(tape: &mut Tape, at: usize, screen: [usize; 2]) -> Option<usize> {
    for (axis, extent) in screen.into_iter().enumerate() {
        let (offset, size) = (tape.le::<2>(at + 1 + 2 * axis)?, tape.le::<2>(at + 5 + 2 * axis)?);
        // Viewers accept a frame that is larger than the screen.
        (size > 0 && (offset == 0 || offset + size <= extent)).then_some(())?;
    }
    let code_size = at + 10 + palette_size(tape.byte(at + 9)?);
    matches!(tape.array(code_size)?, [2..=8, 1..=255]).then_some(code_size + 1)
}

fn starts_with_clear_code(tape: &mut Tape, blocks: usize) -> bool {
    let clear = tape.byte(blocks - 1).map_or(1, |code_size| 1 << code_size);
    tape.le::<2>(blocks + 1).is_some_and(|codes| codes % (2 * clear) == clear)
}

/// The position after a chain of blocks. Any bytes read as a chain, but encoders fill all blocks but the last alike,
/// so the plausible length follows only as far as that holds.
fn skip_blocks(tape: &mut Tape, mut at: usize, parsed: &mut Parsed) -> Option<usize> {
    let full = tape.byte(at)?;
    let mut is_regular = true;
    loop {
        let size = tape.byte(at)?;
        let next = at + 1 + usize::from(size);
        if is_regular {
            parsed.length = next;
            is_regular = size == full;
            if is_regular && size >= 32 && evidence::is_varied(tape.up_to(at, 32)) {
                parsed.evidence += BLOCK_BITS;
            }
        }
        if size == 0 {
            return Some(next);
        }
        at = next;
    }
}
