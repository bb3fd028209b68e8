//! How far a BMP file inside a stream goes: its stated size must agree with the picture's dimensions.

use super::header::{Coding, FILE_HEADER, Header};
use crate::{Parsed, Tape, evidence};

const LONGEST_SIDE: u32 = 1 << 16;

/// The magic, the header's size, the planes and the depth, which are mostly zeros.
const HEADER_BITS: f64 = 34.0;

pub(super) fn measure(tape: &mut Tape) -> Option<Parsed> {
    /// Writers pad the file or align the pixels by up to this much.
    const SLACK: usize = 4096;

    tape.has(0, b"BM").then_some(())?;
    let header = Header::parse(tape.up_to(0, Header::LONGEST)).filter(Header::is_usual)?;
    let start = Some(header.pixels_at).filter(|start| (FILE_HEADER + header.size..SLACK).contains(start))?;
    [header.width, header.height].iter().all(|side| (1..=LONGEST_SIDE).contains(side)).then_some(())?;

    let (stated, stated_pixels) = (header.file_bytes, header.pixel_bytes);
    let has_rows = matches!(header.coding, Coding::Plain | Coding::Masks(_));
    let pixels = match header.coding {
        _ if has_rows => header.row_bytes() * header.height as usize,
        // Run lengths, or an embedded JPEG or PNG.
        Coding::RunLength | Coding::Unsupported(4 | 5) if stated_pixels > 0 => stated_pixels,
        _ => return None,
    };
    let (needed, profile) = (start + pixels, header.profile.len());
    let mut parsed = Parsed::new(stated, HEADER_BITS + evidence::of_value(start));
    let pixels_agree = stated_pixels == pixels && has_rows;
    if pixels_agree {
        parsed.evidence += evidence::of_value(pixels);
    }
    if stated == needed || stated == needed + profile {
        parsed.evidence += evidence::of_value(stated) + evidence::of_value(header.width as usize).min(8.0);
    } else if stated_pixels > 0 && stated == start + stated_pixels {
        parsed.evidence += evidence::of_value(stated);
        if !(needed..needed + SLACK).contains(&stated) {
            parsed.flaw("the dimensions do not match the size");
        }
    } else if !(needed..needed + profile + SLACK).contains(&stated) {
        (pixels_agree || stated == 0).then_some(())?;
        parsed.length = needed;
        parsed.flaw("wrong size in the header");
    }
    Some(parsed)
}
