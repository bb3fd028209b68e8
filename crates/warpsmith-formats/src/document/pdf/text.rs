//! The text that a PDF document's pages and forms draw, whatever its colour and wherever it lies.
//!
//! The library's own extraction breaks the line after each text object and leaves forms out. A flag that is drawn
//! letter by letter has to come out in one piece, and words that stand apart have to stay apart.

use std::collections::{BTreeMap, HashMap, HashSet};

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object};

use super::font::{Font, without_ligatures};
use super::line::{Line, Matrix, Run};
use crate::document::markup::Text;

/// A step within a string of this many thousandths of an em is a space between words.
const WORD_GAP: f32 = -200.0;

/// The text, and how many glyphs stand for nothing that their font tells. What is drawn in white on a page that is blank
/// so far counts as hidden.
pub(super) fn of(document: &Document, limit: usize) -> (Text, usize) {
    let mut reader = Reader { document, limit, text: Text::default(), fonts: HashMap::new(), unknown_glyphs: 0 };
    let is =
        |of: &Dictionary, key: &[u8], name: &[u8]| of.get(key).and_then(Object::as_name).is_ok_and(|own| own == name);
    // Pages can share their contents, so that a small file would draw without end.
    let (mut seen, mut room) = (HashSet::new(), limit);
    let mut read_page = |page, reader: &mut Reader<'_>| {
        if seen.insert(document.get_page_contents(page)) {
            let content = document.get_page_content_with_limit(page, room).unwrap_or_default();
            room -= content.len().min(room);
            reader.read(&content, &reader.document.get_page_fonts(page).unwrap_or_default(), true);
        }
    };
    document.page_iter().for_each(|page| read_page(page, &mut reader));
    let streams = document.objects.values().filter_map(|object| object.as_stream().ok());
    for form in streams.filter(|stream| is(&stream.dict, b"Subtype", b"Form")) {
        let listed = [&b"Resources"[..], b"Font"]
            .into_iter()
            .try_fold(&form.dict, |of, key| of.get_deref(key, document).and_then(Object::as_dict));
        let fonts = (listed.into_iter().flatten())
            .filter_map(|(name, font)| Some((name.clone(), document.dereference(font).ok()?.1.as_dict().ok()?)));
        reader.read(&form.get_plain_content_with_limit(limit).unwrap_or_default(), &fonts.collect(), false);
    }
    // A page that was taken out of the tree, or whose tree is lost, still has its text.
    let pages = document.objects.iter().filter(|(_, own)| own.as_dict().is_ok_and(|own| is(own, b"Type", b"Page")));
    pages.for_each(|(&page, _)| read_page(page, &mut reader));
    (reader.text, reader.unknown_glyphs)
}

struct Reader<'a> {
    document: &'a Document,
    limit: usize,
    text: Text,
    /// By the address of their dictionaries, since many pages share a font.
    fonts: HashMap<Option<*const Dictionary>, Font<'a>>,
    unknown_glyphs: usize,
}

/// What `q` saves and `Q` restores.
#[derive(Clone, Copy)]
struct State<'a> {
    matrix: Matrix,
    is_white: bool,
    font: Option<&'a Dictionary>,
    size: f32,
    character_spacing: f32,
    word_spacing: f32,
    scaling: f32,
    leading: f32,
}

/// Where text is drawn next, within one stream.
struct Pen {
    matrix: Matrix,
    line_start: Matrix,
    line: Line,
    /// What the glyphs of the open span stand for, until the first of them has been given it, and then nothing.
    actual_text: Option<(usize, String)>,
    spans: usize,
    /// For the text as it is drawn, which has a new line wherever this height changes.
    height: f32,
    last_height: Option<f32>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, content: &[u8], fonts: &BTreeMap<Vec<u8>, &'a Dictionary>, mut is_blank: bool) {
        let (matrix, mut saved) = (Matrix::IDENTITY, Vec::new());
        let mut state = State {
            matrix,
            is_white: false,
            font: None,
            size: 1.0,
            character_spacing: 0.0,
            word_spacing: 0.0,
            scaling: 1.0,
            leading: 0.0,
        };
        let (line_start, line) = (matrix, Line::default());
        let mut pen = Pen { matrix, line_start, line, actual_text: None, spans: 0, height: 0.0, last_height: None };
        for Operation { operator, operands } in Content::decode_iter(content).map_while(Result::ok) {
            let number = |index: usize| operands.get(index).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
            let are_all = |count: usize, test: fn(f32) -> bool| (0..count).all(|index| test(number(index)));
            match &*operator {
                "Tf" => {
                    state.font = operands.first().and_then(|name| fonts.get(name.as_name().ok()?).copied());
                    state.size = number(1);
                }
                "Tc" => state.character_spacing = number(0),
                "Tw" => state.word_spacing = number(0),
                "Tz" => state.scaling = number(0) / 100.0,
                "TL" => state.leading = number(0),
                "BT" => pen.start_line(Matrix::IDENTITY, 0.0),
                "Tm" => pen.start_line(Matrix(std::array::from_fn(number)), number(5)),
                "Td" | "TD" => {
                    state.leading = if operator == "TD" { -number(1) } else { state.leading };
                    pen.start_line(pen.line_start.moved(number(0), number(1)), pen.height + number(1));
                }
                "T*" | "'" | "\"" => pen.start_line(pen.line_start.moved(0.0, -state.leading), pen.height - 1.0),
                "BMC" | "BDC" => {
                    pen.spans += 1;
                    let stated = operands.get(1).and_then(|own| own.as_dict().ok()?.get(b"ActualText").ok());
                    let stated = stated.and_then(|own| lopdf::decode_text_string(own).ok());
                    pen.actual_text = pen.actual_text.or(stated.map(|text| (pen.spans, without_ligatures(&text))));
                }
                "EMC" => {
                    pen.actual_text.take_if(|(span, _)| *span >= pen.spans);
                    pen.spans = pen.spans.saturating_sub(1);
                }
                "cm" => state.matrix = Matrix(std::array::from_fn(number)).then(state.matrix),
                "g" | "rg" => state.is_white = are_all(operands.len(), |level| level >= 0.99),
                "k" => state.is_white = are_all(4, |ink| ink <= 0.01),
                "sc" | "scn" | "cs" => state.is_white = operands.len() == 3 && are_all(3, |level| level >= 0.99),
                "q" => saved.push(state),
                "Q" => state = saved.pop().unwrap_or(State { is_white: false, ..state }),
                "f" | "F" | "f*" | "B" | "B*" | "b" | "b*" => is_blank &= state.is_white,
                "Do" | "sh" | "BI" => is_blank = false,
                _ => {}
            }
            if matches!(&*operator, "Tj" | "TJ" | "'" | "\"") {
                self.show(&operands, &state, &mut pen, state.is_white && is_blank);
            }
        }
        self.text.end_line();
    }

    fn show(&mut self, operands: &[Object], state: &State<'a>, pen: &mut Pen, is_hidden: bool) {
        let font = self.fonts.entry(state.font.map(std::ptr::from_ref));
        let (font, text) = (font.or_insert_with(|| Font::new(self.document, state.font, self.limit)), &mut self.text);
        if pen.last_height.replace(pen.height).is_some_and(|last| (last - pen.height).abs() > 0.01) {
            text.end_drawn_line();
        }
        let (start, mut words, mut glyphs) = (pen.matrix.then(state.matrix), String::new(), 0);
        for piece in operands.iter().flat_map(|own| own.as_array().map_or(std::slice::from_ref(own), |pieces| pieces)) {
            let mut advance = 0.0;
            if let Object::String(bytes, _) = piece {
                let decoded = font.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(bytes).ok());
                text.drawn += &decoded.unwrap_or_else(|| crate::metadata::text(bytes).into_owned());
                for code in bytes.chunks(font.code_bytes) {
                    let glyph = font.glyph(code);
                    // What a span states is believed for ligatures. A longer one may be there to mislead.
                    match pen.actual_text.as_mut().filter(|(_, stated)| stated.len() <= 4 || glyph.text.is_empty()) {
                        Some((_, stated)) => words += &std::mem::take(stated),
                        None if glyph.text.is_empty() => self.unknown_glyphs += 1,
                        None => words += &glyph.text,
                    }
                    advance += glyph.width * state.size + state.character_spacing;
                    advance += if code == b" " { state.word_spacing } else { 0.0 };
                    glyphs += 1;
                }
            } else if let Ok(step) = piece.as_float() {
                advance = -step / 1000.0 * state.size;
                if step < WORD_GAP {
                    text.drawn.push(' ');
                    words.push(' ');
                }
            }
            pen.matrix = pen.matrix.moved(advance * state.scaling, 0.0);
        }
        if !words.is_empty() {
            let run = Run::new(start, pen.matrix.then(state.matrix), state.size, glyphs == 1);
            pen.line.separator(run, &words).into_iter().for_each(|separator| text.separate(separator));
            text.words += &words;
            text.hidden += if is_hidden { &words } else { "" };
        }
    }
}

impl Pen {
    fn start_line(&mut self, matrix: Matrix, height: f32) {
        (self.matrix, self.line_start, self.height) = (matrix, matrix, height);
    }
}
