//! PNG: chunks with a CRC each, from IHDR to IEND.

use super::{Parsed, Tape, evidence};

const MAGIC: &[u8] = b"\x89PNG\r\n\x1A\n";
const LONGEST_CHUNK: usize = (1 << 31) - 1;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    // Apple's variant puts a chunk of its own before the header.
    (tape.has(0, MAGIC) && (tape.has(8, b"\0\0\0\x0DIHDR") || tape.has(8, b"\0\0\0\x04CgBI"))).then_some(())?;
    let mut parsed = Parsed::new(MAGIC.len(), evidence::of_bytes(tape.up_to(0, 16)));
    let mut confirmed = false;
    while let Some((kind, length)) = chunk_header(tape, parsed.length) {
        let at = parsed.length;
        parsed.length += 12 + length;
        let Some(stated) = tape.be::<4>(at + 8 + length) else { break };
        if tape.crc32(at + 4, 4 + length) == Some(stated) {
            parsed.evidence += evidence::of_value(stated);
            confirmed = true;
        } else if &kind == b"IEND" || chunk_header(tape, parsed.length).is_some() {
            parsed.flaw(format!("wrong CRC in {}", kind.escape_ascii()));
            confirmed |= at > MAGIC.len() && is_critical(&kind);
        }
        if is_critical(&kind) {
            parsed.evidence += evidence::of_bytes(&kind);
        }
        if &kind == b"IEND" {
            return confirmed.then_some(parsed);
        }
    }
    confirmed.then(|| parsed.broken_off(tape, "cut off before IEND"))
}

fn is_critical(kind: &[u8; 4]) -> bool {
    matches!(kind, b"PLTE" | b"IDAT" | b"IEND")
}

/// The type and data length of the chunk at `at`, if one is there.
fn chunk_header(tape: &mut Tape, at: usize) -> Option<([u8; 4], usize)> {
    let length = tape.be::<4>(at).filter(|&length| length <= LONGEST_CHUNK)?;
    let kind = tape.array(at + 4).filter(|kind| kind.iter().all(u8::is_ascii_alphabetic))?;
    // Four letters come by chance too, but then with a length that seldom fits.
    (is_critical(&kind) || at + length <= tape.len()).then_some((kind, length))
}
