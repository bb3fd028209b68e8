//! 7z: a start header that points to the closing header, each with a CRC.

use super::{Parsed, Tape, evidence};

const MAGIC: &[u8] = b"7z\xBC\xAF\x27\x1C";
const START_HEADER: usize = 32;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    tape.has(0, MAGIC).then_some(())?;
    let (closing, size) = (START_HEADER + tape.le::<8>(12)?, tape.le::<8>(20).filter(|&size| size > 0)?);
    let mut parsed = Parsed::new(closing + size, evidence::of_bytes(MAGIC));
    let mut confirmed = false;
    for (name, stated_at, start, count) in [("start", 8, 12, 20), ("closing", 28, closing, size)] {
        // Under a wrong CRC, a position past the tape is no reason to ask for more of it.
        (confirmed || start + count <= tape.len()).then_some(())?;
        let stated = tape.le::<4>(stated_at)?;
        match tape.crc32(start, count) {
            Some(crc) if crc == stated => {
                parsed.evidence += evidence::of_value(crc);
                confirmed |= evidence::of_value(crc) > 0.0;
            }
            Some(_) => parsed.flaw(format!("wrong CRC in the {name} header")),
            None => {}
        }
    }
    confirmed.then_some(parsed)
}
