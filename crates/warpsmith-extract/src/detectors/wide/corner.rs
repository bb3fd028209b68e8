//! A text in a rectangle at a picture's first corner. Its width is solved from where the first row stops reading.

use std::ops::RangeInclusive;

use warpsmith_sweep::wide::{Comb, Picking};
use warpsmith_text::{charsets, language};

/// What a stream's first row says of such a rectangle.
pub(super) struct Corner {
    /// The bits of a pixel, and of a row.
    cell: u32,
    row: u32,
    /// How wide it may be, in pixels.
    widths: RangeInclusive<u32>,
}

/// The length of the text that `bytes` start with.
fn text_length(bytes: &[u8]) -> usize {
    charsets::leading_text(bytes).len()
}

impl Corner {
    /// For rows of `width` pixels with `cell` bits each, if the first starts with text that ends before it does.
    pub fn of(stream: &[u8], cell: u32, width: u32) -> Option<Self> {
        /// Narrower rectangles are among the combs, and fewer letters come by chance.
        const LEAST_LETTERS: usize = 8;
        /// So many bytes after the rectangle may be letters by chance.
        const STRAYS: u32 = 4;
        let row = cell.checked_mul(width)?;
        let first = stream.get(..row as usize / 8)?;
        let letters = Some(text_length(first)).filter(|own| (LEAST_LETTERS..first.len()).contains(own))? as u32;
        Some(Self { cell, row, widths: 8 * (letters - STRAYS) / cell..=(8 * (letters + 1) / cell).min(width - 1) })
    }

    /// The longest text that any of its widths gives, if that is writing and fills several rows.
    pub fn text(&self, stream: &[u8]) -> Option<(Picking, Vec<u8>)> {
        const LEAST_ROWS: usize = 3;
        let read = |width: u32| {
            let comb = Comb { period: self.row, teeth: self.cell * width, step: 1, phase: 0 };
            let (picking, least) = (Picking { comb, start: 0, width: 8 }, LEAST_ROWS * comb.teeth as usize / 8);
            // The last character of those rows may be cut.
            (text_length(&picking.read(stream, least + 3)) >= least).then_some(())?;
            let mut text = picking.read(stream, usize::MAX);
            text.truncate(text_length(&text));
            Some((picking, text))
        };
        // A rectangle that is a whole letter too narrow reads as far, but leaves letters out.
        let (picking, text) = self.widths.clone().filter_map(read).max_by_key(|(_, text)| text.len())?;
        (language::is_writing(&String::from_utf8_lossy(&text)) && crate::keyring::varies(&text))
            .then_some((picking, text))
    }
}
