//! How far a PNG file inside a stream goes, and how much its CRCs prove.

use super::chunks::{self, CRC, Crc, OnDamage, Outline, SIGNATURE};
use crate::{Parsed, Tape, evidence};

pub(super) fn measure(tape: &mut Tape) -> Option<Parsed> {
    // Apple's variant puts a chunk of its own before the header.
    (tape.has(0, SIGNATURE) && (tape.has(8, b"\0\0\0\x0DIHDR") || tape.has(8, b"\0\0\0\x04CgBI"))).then_some(())?;
    let outline = Outline::read(tape, SIGNATURE.len(), OnDamage::Stop);
    let mut parsed = Parsed::new(outline.end, evidence::of_bytes(tape.up_to(0, 16)));
    let mut confirmed = false;
    for (index, chunk) in outline.chunks.iter().enumerate() {
        let is_later_critical = index > 0 && chunk.is_critical();
        match chunk.crc {
            Crc::CutOff => break,
            Crc::Right(crc) => {
                parsed.evidence += evidence::of_value(crc as usize);
                confirmed = true;
            }
            Crc::Wrong(_) if &chunk.kind == b"IEND" || chunks::is_head(tape, chunk.extent.end + CRC) => {
                parsed.flaw(format!("wrong CRC in {}", chunk.kind.escape_ascii()));
                confirmed |= is_later_critical;
            }
            Crc::Wrong(_) => {}
        }
        if is_later_critical {
            parsed.evidence += evidence::of_bytes(&chunk.kind);
        }
    }
    confirmed.then(|| if outline.is_ended() { parsed } else { parsed.broken_off(tape, "cut off before IEND") })
}
