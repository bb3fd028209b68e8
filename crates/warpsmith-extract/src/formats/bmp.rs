//! BMP: a file header whose size must agree with the picture's dimensions.

use super::{Parsed, Tape, evidence};

const FILE_HEADER: usize = 14;
const CORE_HEADER: usize = 12;
const V5_HEADER: usize = 124;
const LONGEST_SIDE: usize = 1 << 16;

/// The magic, the header's size, the planes and the depth, which are mostly zeros.
const HEADER_BITS: f64 = 34.0;

pub(super) fn parse(tape: &mut Tape) -> Option<Parsed> {
    /// Writers pad the file or align the pixels by up to this much.
    const SLACK: usize = 4096;

    tape.has(0, b"BM").then_some(())?;
    let header = tape.le::<4>(14).filter(|size| matches!(*size, CORE_HEADER | 40 | 52 | 56 | 64 | 108 | V5_HEADER))?;
    let (width, height, planes_at, compression, stated_pixels) = if header == CORE_HEADER {
        (tape.le::<2>(18)?, tape.le::<2>(20)?, 22, 0, 0)
    } else {
        // A negative height means that the top row comes first.
        let height = i32::from_le_bytes(tape.array(22)?).unsigned_abs() as usize;
        (tape.le::<4>(18)?, height, 26, tape.le::<4>(30)?, tape.le::<4>(34)?)
    };
    let depth = tape.le::<2>(planes_at + 2).filter(|depth| matches!(depth, 1 | 2 | 4 | 8 | 16 | 24 | 32 | 64))?;
    let start = tape.le::<4>(10).filter(|start| (FILE_HEADER + header..SLACK).contains(start))?;
    let sides_fit = [width, height].iter().all(|side| (1..=LONGEST_SIDE).contains(side));
    (sides_fit && tape.le::<2>(planes_at)? == 1).then_some(())?;

    let pixels = match compression {
        // Plain rows, with or without channel masks.
        0 | 3 | 6 => (width * depth).div_ceil(32) * 4 * height,
        // Run lengths, or an embedded JPEG or PNG.
        1 | 2 | 4 | 5 if stated_pixels > 0 => stated_pixels,
        _ => return None,
    };
    let profile = if header == V5_HEADER { tape.le::<4>(FILE_HEADER + 116)? } else { 0 };
    let (needed, stated) = (start + pixels, tape.le::<4>(2)?);
    let mut parsed = Parsed::new(stated, HEADER_BITS + evidence::of_value(start));
    let pixels_agree = stated_pixels == pixels && matches!(compression, 0 | 3 | 6);
    if pixels_agree {
        parsed.evidence += evidence::of_value(pixels);
    }
    if stated == needed || stated == needed + profile {
        parsed.evidence += evidence::of_value(stated) + evidence::of_value(width).min(8.0);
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
