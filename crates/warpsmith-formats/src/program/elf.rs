//! ELF: as long as the furthest of its tables, segments and sections.

use crate::tape::number;
use crate::{Class, Format, Parsed, Signature, Tape};

pub(crate) static ELF: Format = Format {
    signatures: &[Signature::new(0, b"\x7FELF\0\0\x01").masked(0xFFFF_FFFF_FCFC_FF00)],
    measure,
    ..Format::new("elf", Class::Program, |file, _| Ok(super::open(&ELF, file)))
};

/// The magic, two versions, the type, and the sizes of the header and a table's entries.
const HEADER_BITS: f64 = 60.0;
/// An entry of a table whose contents lie within the stream.
const ENTRY_BITS: f64 = 8.0;

/// How this file stores numbers.
#[derive(Clone, Copy)]
struct Encoding {
    /// The bytes in an address or offset.
    word: usize,
    big_endian: bool,
}

impl Encoding {
    fn read(self, tape: &mut Tape, at: usize, width: usize) -> Option<usize> {
        tape.get(at, width).map(|bytes| if self.big_endian { number(bytes) } else { number(bytes.iter().rev()) })
    }

    fn read_word(self, tape: &mut Tape, at: usize) -> Option<usize> {
        self.read(tape, at, self.word)
    }

    /// The offset and size in the file of the segment described at `at`.
    fn segment(self, tape: &mut Tape, at: usize) -> Option<(usize, usize)> {
        Some((self.read_word(tape, at + self.word)?, self.read_word(tape, at + 4 * self.word)?))
    }

    /// The offset and size in the file of the section described at `at`.
    fn section(self, tape: &mut Tape, at: usize) -> Option<(usize, usize)> {
        const UNUSED: usize = 0;
        const NOT_IN_FILE: usize = 8;
        if matches!(self.read(tape, at + 4, 4)?, UNUSED | NOT_IN_FILE) {
            return Some((0, 0));
        }
        Some((self.read_word(tape, at + 8 + 2 * self.word)?, self.read_word(tape, at + 8 + 3 * self.word)?))
    }
}

type Extent = fn(Encoding, &mut Tape, usize) -> Option<(usize, usize)>;

fn measure(tape: &mut Tape) -> Option<Parsed> {
    let [0x7F, b'E', b'L', b'F', class @ (1 | 2), order @ (1 | 2), 1] = tape.array(0)? else { return None };
    let word = 4 * usize::from(class);
    let encoding = Encoding { word, big_endian: order == 2 };
    let mut half = |index: usize| encoding.read(tape, 28 + 3 * word + 2 * index, 2);
    let (header, segment_size, segments, section_size, mut sections) =
        (half(0)?, half(1)?, half(2)?, half(3)?, half(4)?);
    let (segments_at, sections_at) = (encoding.read_word(tape, 24 + word)?, encoding.read_word(tape, 24 + 2 * word)?);
    let is_sound = header == 40 + 3 * word
        && (1..=4).contains(&encoding.read(tape, 16, 2)?)
        && encoding.read(tape, 20, 4)? == 1
        && (segments == 0 || segment_size == 8 + 6 * word)
        && (sections_at == 0 || section_size == 16 + 6 * word)
        && (segments > 0 || sections_at > 0);
    is_sound.then_some(())?;
    if sections_at == 0 {
        sections = 0;
    } else if sections == 0 {
        // A count too large for the header is kept as the size of the first section.
        sections = encoding.read_word(tape, sections_at + 8 + 3 * word).unwrap_or(1).min(tape.len());
    }

    let mut parsed = Parsed::new(header, HEADER_BITS);
    let tables: [(_, _, _, Extent); 2] = [
        (segments_at, segments, segment_size, Encoding::segment),
        (sections_at, sections, section_size, Encoding::section),
    ];
    for (start, count, entry_size, extent) in tables.into_iter().filter(|table| table.1 > 0) {
        parsed.length = parsed.length.max(start + count * entry_size);
        let (mut used, mut last) = (0, (0, 0));
        for index in 0..count {
            let Some((offset, size)) = extent(encoding, tape, start + index * entry_size) else { break };
            if size == 0 || std::mem::replace(&mut last, (offset, size)) == (offset, size) {
                continue;
            }
            if offset + size <= tape.len() {
                parsed.length = parsed.length.max(offset + size);
                used += 1;
            } else {
                parsed.flaw("a segment or section lies past the end");
            }
        }
        if used == 0 && start + count * entry_size <= tape.len() {
            parsed.flaw("a table describes nothing");
        }
        parsed.evidence += ENTRY_BITS * f64::from(used);
    }
    Some(parsed)
}
