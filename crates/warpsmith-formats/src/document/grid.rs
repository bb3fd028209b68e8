//! Which cells of a sheet are seen, in whatever format it came.

use std::ops::Range;

use super::look::{Look, Rgb};
use super::manuscript::{Manuscript, Spot, Veil};

/// As many as Excel and LibreOffice have.
const COLUMNS: usize = 1 << 14;
/// Many cells may share one long string.
const MOST_TEXT: usize = 256 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct CellStyle {
    pub look: Look,
    /// Whether its number format is blank.
    pub shows_nothing: bool,
}

pub(super) struct Sheet {
    pub area: String,
    pub is_hidden: bool,
    /// Whether tables or conditions may fill cells in ways that are not worked out.
    pub has_other_fills: bool,
    hidden_columns: Vec<bool>,
}

impl Sheet {
    pub fn new(name: &str, out: &mut Manuscript) -> Self {
        let area = format!("on the sheet {name:?}");
        out.enter(&*area);
        Self { area, is_hidden: false, has_other_fills: false, hidden_columns: Vec::new() }
    }

    pub fn hide_columns(&mut self, columns: Range<usize>) {
        let end = columns.end.min(COLUMNS);
        self.hidden_columns.resize(self.hidden_columns.len().max(end), false);
        self.hidden_columns[columns.start.min(end)..end].fill(true);
    }

    pub fn cell(
        &self,
        [row, column]: [usize; 2],
        text: &str,
        style: CellStyle,
        in_hidden_row: bool,
        out: &mut Manuscript,
    ) {
        if text.is_empty() || out.text.len() > MOST_TEXT {
            return;
        }
        let veil = match style.look.veil() {
            _ if self.is_hidden => Some(Veil::Sheet),
            _ if in_hidden_row => Some(Veil::Rows),
            _ if self.hidden_columns.get(column) == Some(&true) => Some(Veil::Columns),
            Some(Veil::Blending | Veil::Covered) if self.has_other_fills => Some(Veil::Pale),
            veil => veil.or(style.shows_nothing.then_some(Veil::NumberFormat)),
        };
        out.separate(if matches!(out.spot, Spot::Cell { row: last, .. } if last == row) { '\t' } else { '\n' });
        out.spot = Spot::Cell { row, column };
        out.push(text, veil);
    }
}

pub(super) fn comment([row, column]: [usize; 2], text: &str, out: &mut Manuscript) {
    out.spot = Spot::Cell { row, column };
    out.push_line(text, Some(Veil::Comment));
}

/// Whether a number format has nothing in any of its sections.
pub(super) fn shows_nothing(format: &str) -> bool {
    format.contains(";;") && format.chars().all(|own| ";\" ".contains(own))
}

/// The eight plain colours with which Excel's palette begins, twice over.
pub(super) fn standard_colour(index: usize) -> Option<Rgb> {
    let bits = [0b000, 0b111, 0b100, 0b010, 0b001, 0b110, 0b101, 0b011][index % 8];
    (index < 16).then(|| [4, 2, 1].map(|bit| if bits & bit == 0 { 0 } else { u8::MAX }))
}
