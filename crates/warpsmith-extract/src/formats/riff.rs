//! WAV and WebP: named chunks inside one RIFF chunk that states their total size.

use super::{Parsed, Tape, evidence};

const MAGIC_BITS: f64 = 60.0;
/// A format header whose fields agree, or the chunks' ending just where the file does.
const AGREEMENT_BITS: f64 = 24.0;
/// A printable name where the chunk before it ends.
const CHUNK_BITS: f64 = 5.0;

pub(super) fn parse_wav(tape: &mut Tape) -> Option<Parsed> {
    parse(tape, b"WAVE", |tape, name, at| Some(name == b"fmt " && is_wave_format(tape, at)?))
}

pub(super) fn parse_webp(tape: &mut Tape) -> Option<Parsed> {
    parse(tape, b"WEBP", |tape, name, at| match name {
        b"VP8 " => Some(tape.has(at + 3, b"\x9D\x01\x2A")),
        // A signature byte, the dimensions, and version 0, in a chunk that fits the file.
        b"VP8L" => {
            Some(tape.byte(at)? == 0x2F && tape.byte(at + 4)? < 0x20 && tape.le::<4>(at - 4)? < tape.le::<4>(4)?)
        }
        b"VP8X" => Some(tape.le::<4>(at - 4)? == 10 && tape.has(at + 1, &[0; 3])),
        _ => None,
    })
}

fn is_wave_format(tape: &mut Tape, at: usize) -> Option<bool> {
    const PCM: usize = 1;
    let (size, codec, channels) = (tape.le::<4>(at - 4)?, tape.le::<2>(at)?, tape.le::<2>(at + 2)?);
    let (rate, block, bits) = (tape.le::<4>(at + 4)?, tape.le::<2>(at + 12)?, tape.le::<2>(at + 14)?);
    let in_range = (16..=256).contains(&size) && (1..=64).contains(&channels) && (1..1 << 24).contains(&rate);
    Some(in_range && bits <= 64 && (codec != PCM || block == channels * bits.div_ceil(8)))
}

/// `is_format` says whether the chunk with this name, whose data is at this position, is a valid format header.
fn parse(tape: &mut Tape, form: &[u8], is_format: fn(&mut Tape, &[u8; 4], usize) -> Option<bool>) -> Option<Parsed> {
    /// How many chunks may come before the format header.
    const MOST_UNCONFIRMED: usize = 8;

    (tape.has(0, b"RIFF") && tape.has(8, form)).then_some(())?;
    let mut parsed = Parsed::new(8 + tape.le::<4>(4)?, MAGIC_BITS);
    let (mut end, mut at, mut chunks, mut confirmed) = (12, 12, 0, false);
    // Writers that cannot seek leave a size too small to hold any data.
    let limit = if parsed.length <= 44 && form == b"WAVE" { usize::MAX } else { parsed.length };
    while at + 8 <= limit
        && (confirmed || chunks < MOST_UNCONFIRMED)
        && let Some(name) = tape.array::<4>(at).filter(|name| name.iter().all(|byte| (b' '..=b'~').contains(byte)))
        && let Some(size) = tape.le::<4>(at + 4)
        && (at + 8 + size <= limit.saturating_add(1) || &name == b"data")
    {
        if !confirmed && is_format(tape, &name, at + 8) == Some(true) {
            confirmed = true;
            parsed.evidence += AGREEMENT_BITS;
        }
        parsed.evidence += CHUNK_BITS;
        chunks += 1;
        end = at + 8 + size;
        at = end.next_multiple_of(2);
    }
    confirmed.then_some(())?;
    // The byte that pads the last chunk to an even size may be left out.
    if parsed.length == end || parsed.length == at {
        parsed.evidence += evidence::of_value(parsed.length).min(AGREEMENT_BITS);
    } else {
        parsed.flaw("the chunks do not add up to the stated size");
        if parsed.length > tape.len() || parsed.length < end {
            parsed.length = end;
        }
    }
    Some(parsed)
}
