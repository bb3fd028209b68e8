//! The cells of an Excel 97 workbook (MS-XLS), with its hidden sheets, rows and columns.

use std::collections::{HashMap, HashSet};

use super::{Streams, art, decoded};
use crate::archive::Unpacker;
use crate::bytes::{array, clip, le, tail};
use crate::document::grid::{self, CellStyle, Sheet};
use crate::document::look::{Ground, Look, Rgb};
use crate::document::manuscript::{Manuscript, Veil};

pub(super) const BEGINNING: usize = 0x809;
pub(super) const SHEET: usize = 0x85;
const CONTINUATION: usize = 0x3C;

/// The position, the kind and the bytes of each record.
pub(super) fn records(book: &[u8]) -> impl Iterator<Item = (usize, usize, &[u8])> {
    let starts = std::iter::successors(Some(0), |&at| Some(at + 4 + le(book, at + 2, 2)));
    starts
        .take_while(|&at| at + 4 <= book.len())
        .map(|at| (at, le(book, at, 2), clip(book, at + 4, le(book, at + 2, 2))))
}

/// A string whose byte of flags stands at `at`.
fn string(record: &[u8], at: usize, length: usize) -> String {
    let is_wide = le(record, at, 1) & 1 == 1;
    decoded(clip(record, at + 1, length << usize::from(is_wide)), is_wide)
}

#[derive(Default)]
struct Book {
    /// The name of each sheet and whether it is hidden, by its position.
    sheets: HashMap<usize, (String, bool)>,
    strings: Vec<String>,
    /// The size in points and the number of the colour.
    fonts: Vec<(f32, usize)>,
    blank_formats: HashSet<usize>,
    palette: Vec<Rgb>,
    styles: Vec<Vec<u8>>,
}

impl Book {
    fn style(&self, number: usize) -> Option<CellStyle> {
        let colour = |number: usize| match number.checked_sub(8).filter(|_| !self.palette.is_empty()) {
            Some(index) => self.palette.get(index).copied(),
            None => grid::standard_colour(number),
        };
        let own = self.styles.get(number)?;
        // No font has the number 4.
        let (points, ink) = *self.fonts.get(le(own, 0, 2) - usize::from(le(own, 0, 2) > 4))?;
        let ground = match le(own, 14, 4) >> 26 {
            0 => None,
            1 => Some(colour(le(own, 18, 2) & 0x7F).map_or(Ground::Unknown, Ground::Plain)),
            _ => Some(Ground::Unknown),
        };
        let look = Look { colour: Some(colour(ink)), points: Some(points), ground, ..Look::default() };
        Some(CellStyle { look, shows_nothing: self.blank_formats.contains(&le(own, 2, 2)) })
    }
}

pub(super) fn read(streams: &Streams, out: &mut Manuscript, unpacker: &mut Unpacker) {
    if streams.get("Workbook").is_empty() && !streams.get("Book").is_empty() {
        return unpacker.contents.leave_out("the cells of a workbook from before Excel 97 are not read");
    }
    let mut all = Vec::<(usize, usize, Vec<&[u8]>)>::new();
    for (at, kind, record) in records(streams.get("Workbook")) {
        match all.last_mut().filter(|_| kind == CONTINUATION) {
            Some((.., pieces)) => pieces.push(record),
            None => all.push((at, kind, vec![record])),
        }
    }
    let (mut book, mut drawings) = (Book::default(), [Vec::new(), Vec::new()]);
    for (_, kind, pieces) in &all {
        let record = pieces[0];
        match *kind {
            SHEET => {
                _ = book
                    .sheets
                    .insert(le(record, 0, 4), (string(record, 7, le(record, 6, 1)), le(record, 4, 1) & 3 != 0))
            }
            0x31 => book.fonts.push((le(record, 0, 2) as f32 / 20.0, le(record, 4, 2))),
            0x92 => book.palette = tail(record, 2).chunks_exact(4).filter_map(|own| array(own, 0)).collect(),
            0xE0 => book.styles.push(record.to_vec()),
            0xFC => book.strings = shared_strings(pieces),
            0x41E if grid::shows_nothing(&string(record, 4, le(record, 2, 2))) => {
                _ = book.blank_formats.insert(le(record, 0, 2))
            }
            0xEB | 0xEC => drawings[kind - 0xEB].extend(pieces.concat()),
            _ => {}
        }
    }
    for own in all.chunk_by(|_, (at, ..)| !book.sheets.contains_key(at)) {
        if let Some((name, is_hidden)) = book.sheets.get(&own[0].0) {
            let mut sheet = Sheet::new(name, out);
            (sheet.is_hidden, sheet.has_other_fills) =
                (*is_hidden, own.iter().any(|(_, kind, _)| [0x1B0, 0x872, 0xE9].contains(kind)));
            read_sheet(own, &book, sheet, out);
        }
    }
    art::add_pictures(&[&drawings[0]], &[&drawings[1]], unpacker);
}

fn read_sheet(records: &[(usize, usize, Vec<&[u8]>)], book: &Book, mut sheet: Sheet, out: &mut Manuscript) {
    const COMMENT: usize = 0x19;
    let float = |record: &[u8], at| f64::from_le_bytes(array(record, at).unwrap_or_default()).to_string();
    let short = |bits: usize| {
        let whole = if bits & 2 == 0 { f64::from_bits((bits as u64 & !3) << 32) } else { f64::from(bits as i32 >> 2) };
        (whole / if bits & 1 == 0 { 1.0 } else { 100.0 }).to_string()
    };
    let (mut hidden_rows, mut formula, mut object, mut comments) = (HashSet::new(), &[][..], &[][..], HashMap::new());
    for (_, kind, pieces) in records {
        let record = pieces[0];
        let cell = |start: &[u8], step: usize, style: usize, text: &str, out: &mut Manuscript| {
            let (row, style) = (le(start, 0, 2), book.style(style).unwrap_or_default());
            sheet.cell([row, le(start, 2, 2) + step], text, style, hidden_rows.contains(&row), out);
        };
        let style = le(record, 4, 2);
        match *kind {
            0x7D if le(record, 8, 2) & 1 == 1 || le(record, 4, 2) == 0 => {
                sheet.hide_columns(le(record, 0, 2)..le(record, 2, 2) + 1)
            }
            0x208 if le(record, 12, 1) & 0x20 != 0 => _ = hidden_rows.insert(le(record, 0, 2)),
            0xFD => cell(record, 0, style, book.strings.get(le(record, 6, 4)).map_or("", |own| own), out),
            0x204 => cell(record, 0, style, &string(record, 8, le(record, 6, 2)), out),
            0x27E => cell(record, 0, style, &short(le(record, 6, 4)), out),
            0xBD => (0..)
                .zip(tail(record, 4).chunks_exact(6))
                .for_each(|(step, own)| cell(record, step, le(own, 0, 2), &short(le(own, 2, 4)), out)),
            // A formula's result follows it, if that is a string.
            0x06 if le(record, 12, 2) == 0xFFFF => formula = record,
            0x06 | 0x203 => cell(record, 0, style, &float(record, 6), out),
            0x207 => cell(formula, 0, le(formula, 4, 2), &string(record, 2, le(record, 0, 2)), out),
            0x5D => object = record,
            0x1B6 => {
                let text = string(pieces.get(1).unwrap_or(&&[][..]), 0, le(record, 10, 2));
                match le(object, 4, 2) {
                    COMMENT => _ = comments.insert(le(object, 6, 2), text),
                    _ => out.push_line(&text, sheet.is_hidden.then_some(Veil::Sheet)),
                }
            }
            0x1C => grid::comment(
                [le(record, 0, 2), le(record, 2, 2)],
                &comments.remove(&le(record, 6, 2)).unwrap_or_default(),
                out,
            ),
            _ => {}
        }
    }
}

/// A string that goes on in the next piece says again there how wide its characters are.
fn shared_strings(pieces: &[&[u8]]) -> Vec<String> {
    let (mut later, mut rest, mut strings) = (pieces[1..].iter(), tail(pieces[0], 8), Vec::new());
    loop {
        if rest.is_empty() {
            let Some(next) = later.next() else { return strings };
            rest = next;
        }
        let (mut left, flags) = (le(rest, 0, 2), le(rest, 2, 1));
        let (of_runs, of_readings) = (flags >> 2 & 2, flags & 4);
        let mut extra = 4 * le(rest, 3, of_runs) + le(rest, 3 + of_runs, of_readings);
        let (mut text, mut is_wide) = (String::new(), flags & 1 == 1);
        rest = tail(rest, 3 + of_runs + of_readings);
        loop {
            let own = clip(rest, 0, left << usize::from(is_wide));
            text += &decoded(own, is_wide);
            left -= own.len() >> usize::from(is_wide);
            let skipped = clip(rest, own.len(), if left == 0 { extra } else { 0 }).len();
            (extra, rest) = (extra - skipped, tail(rest, own.len() + skipped));
            let Some(next) = (left + extra > 0).then(|| later.next()).flatten() else { break };
            (is_wide, rest) = (le(next, 0, 1) & 1 == 1, tail(next, usize::from(left > 0)));
        }
        strings.push(text);
    }
}
