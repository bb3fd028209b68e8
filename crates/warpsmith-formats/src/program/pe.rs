//! Windows programs and libraries: as long as the furthest of their sections, symbols and certificates.
//!
//! Data appended by an installer is in no table, so it is not part of the length.

use crate::{Class, Format, Parsed, Signature, Tape};

pub(crate) static PE: Format = Format {
    extensions: &["exe"],
    // The stubs of Microsoft's and GNU's linkers, of Borland's, and of LLVM's.
    signatures: &[
        Signature::new(0, b"MZ\x90\0\x03\0"),
        Signature::new(0, b"MZP\0\x02\0"),
        Signature::new(0, b"MZx\0\x01\0"),
    ],
    measure,
    ..Format::new("pe", Class::Program, |file, _| Ok(super::open(&PE, file)))
};

/// Three magic numbers, each where the one before says.
const HEADER_BITS: f64 = 48.0;
/// A section that starts where the one before it ends.
const SECTION_BITS: f64 = 12.0;

const LONGEST_STUB: usize = 4096;
const MOST_SECTIONS: usize = 96;
const SECTION_HEADER: usize = 40;
const SYMBOL: usize = 18;
const CERTIFICATE_DIRECTORY: usize = 4;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    tape.has(0, b"MZ").then_some(())?;
    let header = tape.le::<4>(60).filter(|&at| at <= LONGEST_STUB && tape.has(at, b"PE\0\0"))?;
    let sections = tape.le::<2>(header + 6).filter(|count| (1..=MOST_SECTIONS).contains(count))?;
    let optional = header + 24;
    let directories = match tape.le::<2>(optional)? {
        0x10B => optional + 96,
        0x20B => optional + 112,
        _ => return None,
    };
    let table = optional + tape.le::<2>(header + 20)?;
    let headers_end = tape.le::<4>(optional + 60)?.max(table + sections * SECTION_HEADER);

    let mut parsed = Parsed::new(headers_end, HEADER_BITS);
    for at in (table..).step_by(SECTION_HEADER).take(sections) {
        let (Some(size @ 1..), Some(start @ 1..)) = (tape.le::<4>(at + 16), tape.le::<4>(at + 20)) else { continue };
        if start == parsed.length {
            parsed.evidence += SECTION_BITS;
        }
        parsed.length = parsed.length.max(start + size);
    }
    // Stripping may leave the pointer to a symbol table that is gone, so only one at the sections' end counts.
    let (symbols, count) = (tape.le::<4>(header + 12)?, tape.le::<4>(header + 16)?);
    if symbols == parsed.length {
        let names = symbols + count * SYMBOL;
        parsed.length = names + tape.le::<4>(names).unwrap_or(0).max(4);
    }
    let entry = directories + 8 * CERTIFICATE_DIRECTORY;
    if tape.le::<4>(directories - 4).is_some_and(|count| count > CERTIFICATE_DIRECTORY)
        && let (Some(start @ 1..), Some(size @ 1..)) = (tape.le::<4>(entry), tape.le::<4>(entry + 4))
    {
        parsed.length = parsed.length.max(start + size);
        // Revision 2 of the table, holding signed data.
        if tape.has(start + 4, b"\0\x02\x02\0") {
            parsed.evidence += SECTION_BITS;
        }
    }
    Some(parsed)
}
