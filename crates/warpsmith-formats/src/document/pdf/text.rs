//! The text that a PDF document's pages and forms draw, whatever its colour and wherever it lies.
//!
//! The library's own extraction breaks the line after each text object and leaves forms out. A flag that is drawn
//! letter by letter has to come out in one piece, and words that stand apart have to stay apart.

use std::collections::{HashMap, HashSet};

use lopdf::content::{Content, Operation};
use lopdf::{Dictionary, Document, Object, ObjectId, Stream};

use super::annotations::{self, rectangle};
use super::canvas::{Graphics, Layers, Resources};
use super::font::{Font, without_ligatures};
use super::line::{Line, Matrix, Run};
use super::sight::{Letter, Page, Sight};
use crate::document::look::Bounds;
use crate::document::manuscript::Veil;
use crate::document::markup::{Text, end_with};

/// A step within a string of this many thousandths of an em is a space between words.
const WORD_GAP: f32 = -200.0;
/// Of forms within forms, and of a page's ancestors.
const DEEPEST: usize = 24;

pub(super) struct Reader<'a> {
    document: &'a Document,
    /// How many bytes of streams may still be read. Pages and forms can share them, so that a small file would draw
    /// without end.
    room: usize,
    layers: Layers<'a>,
    /// By the address of their dictionaries, since many pages share a font.
    fonts: HashMap<Option<*const Dictionary>, Font<'a>>,
    page: Page,
    /// That of each stream once, wherever it is drawn.
    pub text: Text,
    /// The pages as they are shown.
    pub sight: Sight,
    /// How many glyphs stand for nothing that their font tells.
    pub unknown_glyphs: usize,
}

/// What `q` saves and `Q` restores.
#[derive(Clone, Copy)]
struct State<'a> {
    graphics: Graphics,
    font: Option<&'a Dictionary>,
    size: f32,
    character_spacing: f32,
    word_spacing: f32,
    scaling: f32,
    leading: f32,
    rise: f32,
    mode: i64,
}

impl From<Graphics> for State<'_> {
    fn from(graphics: Graphics) -> Self {
        let [character_spacing, word_spacing, leading, rise] = [0.0; 4];
        Self { graphics, font: None, size: 1.0, character_spacing, word_spacing, scaling: 1.0, leading, rise, mode: 0 }
    }
}

/// What a stream is read for.
#[derive(Clone, Copy)]
struct Purpose {
    /// Whether its text is added to that of all streams.
    is_joined: bool,
    /// How many forms it lies in, if it is drawn on the page.
    depth: Option<usize>,
}

/// Where text is drawn next, within one stream.
struct Pen {
    matrix: Matrix,
    line_start: Matrix,
    line: Line,
    /// What the glyphs of the open span stand for, until the first of them has been given it, and then nothing.
    actual_text: Option<(usize, String)>,
    spans: usize,
    /// The open span that is of a layer which is off.
    layer_off: Option<usize>,
    /// For the text as it is drawn, which has a new line wherever this height changes.
    height: f32,
    last_height: Option<f32>,
}

impl<'a> Reader<'a> {
    pub fn of(document: &'a Document, limit: usize) -> Self {
        let (fonts, page, text, sight) = Default::default();
        let mut reader = Self {
            document,
            room: 2 * limit,
            layers: Layers::of(document),
            fonts,
            page,
            text,
            sight,
            unknown_glyphs: 0,
        };
        let is = |of: &Dictionary, key: &[u8], name: &[u8]| {
            of.get(key).and_then(Object::as_name).is_ok_and(|own| own == name)
        };
        let mut seen = HashSet::new();
        for page in document.page_iter() {
            reader
                .read_page(page, Purpose { is_joined: seen.insert(document.get_page_contents(page)), depth: Some(0) });
        }
        let (unshown, none) = (Purpose { is_joined: true, depth: None }, Resources(document, Vec::new()));
        let streams = document.objects.values().filter_map(|object| object.as_stream().ok());
        for form in streams.filter(|stream| is(&stream.dict, b"Subtype", b"Form")) {
            reader.read_form(form, Graphics::default(), &none, unshown);
        }
        // A page that was taken out of the tree, or whose tree is lost, still has its text.
        let pages = document.objects.iter().filter(|(_, own)| own.as_dict().is_ok_and(|own| is(own, b"Type", b"Page")));
        pages
            .filter(|(page, _)| seen.insert(document.get_page_contents(**page)))
            .for_each(|(&page, _)| reader.read_page(page, unshown));
        reader.sight.is_overfull |= reader.room == 0;
        reader
    }

    fn read_page(&mut self, page: ObjectId, purpose: Purpose) {
        let document = self.document;
        let parent = |own: &&'a Dictionary| own.get_deref(b"Parent", document).and_then(Object::as_dict).ok();
        let ancestors = Vec::from_iter(std::iter::successors(document.get_dictionary(page).ok(), parent).take(DEEPEST));
        let resources =
            ancestors.iter().filter_map(|own| own.get_deref(b"Resources", document).and_then(Object::as_dict).ok());
        let (resources, content) =
            (Resources(document, resources.collect()), document.get_page_content_with_limit(page, self.room));
        self.read(content, Graphics::default(), &resources, purpose);
        if purpose.depth.is_none() {
            return;
        }
        let listed = ancestors.first().and_then(|own| own.get_deref(b"Annots", document).ok()?.as_array().ok());
        for own in listed.into_iter().flatten().filter_map(|own| document.dereference(own).ok()?.1.as_dict().ok()) {
            self.room = self.room.saturating_sub(256);
            if let Some((form, state)) =
                (self.room > 0).then(|| annotations::add(document, own, &self.layers, &mut self.page)).flatten()
            {
                self.read_form(form, state, &resources, Purpose { is_joined: false, depth: Some(1) });
            }
        }
        let stated =
            |key| ancestors.iter().find_map(|own| rectangle(document, own, key)).filter(|own| own.area() > 0.0);
        let bounds = stated(b"MediaBox").unwrap_or(Bounds::ALL).within(stated(b"CropBox").unwrap_or(Bounds::ALL));
        self.sight.add(std::mem::take(&mut self.page), bounds);
    }

    fn read_form(&mut self, form: &'a Stream, outer: Graphics, resources: &Resources<'a>, purpose: Purpose) {
        let document = self.document;
        let own = form.dict.get_deref(b"Resources", document).and_then(Object::as_dict);
        let resources = own.map_or_else(|_| resources.clone(), |own| Resources(document, vec![own]));
        let state = match purpose.depth {
            Some(_) => outer.for_form(annotations::matrix(document, form), rectangle(document, &form.dict, b"BBox")),
            None => outer,
        };
        self.read(form.get_plain_content_with_limit(self.room), state, &resources, purpose);
    }

    /// Draws a picture or a form.
    fn draw(&mut self, name: &Object, mut state: Graphics, resources: &Resources<'a>, depth: usize) {
        let Some((id, Object::Stream(own))) = resources.get(b"XObject", name) else { return };
        state.is_layer_off |= self.layers.hide(&own.dict);
        if own.dict.has(b"Width") {
            let is_opaque = [&b"SMask"[..], b"Mask", b"ImageMask", b"SMaskInData"].iter().all(|key| !own.dict.has(key));
            self.page.canvas.picture(id, is_opaque, &state);
        } else if depth < DEEPEST && self.room > 0 {
            self.read_form(own, state, resources, Purpose { is_joined: false, depth: Some(depth + 1) });
        }
    }

    fn read(
        &mut self,
        content: lopdf::Result<Vec<u8>>,
        graphics: Graphics,
        resources: &Resources<'a>,
        purpose: Purpose,
    ) {
        self.room = if content.as_ref().is_err_and(super::is_bomb) { 0 } else { self.room };
        let content = content.unwrap_or_default();
        self.room = self.room.saturating_sub(content.len() + 64);
        let (mut state, mut saved, matrix) = (State::from(graphics), Vec::new(), Matrix::IDENTITY);
        let (line_start, line) = (matrix, Line::default());
        let mut pen = Pen {
            matrix,
            line_start,
            line,
            actual_text: None,
            spans: 0,
            layer_off: None,
            height: 0.0,
            last_height: None,
        };
        for Operation { operator, operands } in Content::decode_iter(&content).map_while(Result::ok) {
            let number = |index: usize| operands.get(index).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
            state.graphics.is_layer_off = graphics.is_layer_off || pen.layer_off.is_some();
            match &*operator {
                "Tf" => {
                    state.font = operands.first().and_then(|name| resources.get(b"Font", name)?.1.as_dict().ok());
                    state.size = number(1);
                }
                "Tc" => state.character_spacing = number(0),
                "Tw" => state.word_spacing = number(0),
                "Tz" => state.scaling = number(0) / 100.0,
                "TL" => state.leading = number(0),
                "Ts" => state.rise = number(0),
                "Tr" => state.mode = number(0) as i64,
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
                    let layer = operands.get(1).and_then(|name| resources.get(b"Properties", name));
                    pen.layer_off = pen.layer_off.or(layer.filter(|&own| self.layers.is_off(own)).map(|_| pen.spans));
                }
                "EMC" => {
                    pen.actual_text.take_if(|(span, _)| *span >= pen.spans);
                    pen.layer_off.take_if(|span| *span >= pen.spans);
                    pen.spans = pen.spans.saturating_sub(1);
                }
                "q" => saved.push(state),
                "Q" => state = saved.pop().unwrap_or(state),
                "Do" => operands
                    .first()
                    .zip(purpose.depth)
                    .into_iter()
                    .for_each(|(name, depth)| self.draw(name, state.graphics, resources, depth)),
                _ if purpose.depth.is_some() || operator == "cm" => {
                    self.page.canvas.obey(&operator, &operands, &mut state.graphics, resources)
                }
                _ => {}
            }
            if matches!(&*operator, "Tj" | "TJ" | "'" | "\"") {
                self.show(&operands, &state, &mut pen, purpose);
            }
        }
        if purpose.is_joined {
            self.text.end_line();
        }
        if pen.last_height.is_some() {
            end_with(&mut self.page.text, '\n');
        }
    }

    fn show(&mut self, operands: &[Object], state: &State<'a>, pen: &mut Pen, purpose: Purpose) {
        let font = self.fonts.entry(state.font.map(std::ptr::from_ref));
        let font = font.or_insert_with(|| Font::new(self.document, state.font, self.room));
        let last_height = pen.last_height.replace(pen.height);
        let (start, mut glyphs) = (pen.matrix.then(state.graphics.matrix), 0);
        let (mut drawn, mut words, mut letters) = (String::new(), String::new(), Vec::new());
        for piece in operands.iter().flat_map(|own| own.as_array().map_or(std::slice::from_ref(own), |pieces| pieces)) {
            let mut advance = 0.0;
            if let Object::String(bytes, _) = piece {
                let (decoded, origin) = (
                    font.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(bytes).ok()),
                    pen.matrix.then(state.graphics.matrix),
                );
                drawn += &decoded.unwrap_or_else(|| crate::metadata::text(bytes).into_owned());
                for code in bytes.chunks(font.code_bytes) {
                    let (glyph, first) = (font.glyph(code), words.len());
                    // What a span states is believed for ligatures. A longer one may be there to mislead.
                    match pen.actual_text.as_mut().filter(|(_, stated)| stated.len() <= 4 || glyph.text.is_empty()) {
                        Some((_, stated)) => words += &std::mem::take(stated),
                        None if glyph.text.is_empty() => self.unknown_glyphs += usize::from(purpose.is_joined),
                        None => words += &glyph.text,
                    }
                    if let Some(depth) = purpose.depth.filter(|_| !words[first..].trim().is_empty()) {
                        let middle =
                            origin.moved((advance + glyph.width * state.size / 2.0) * state.scaling, state.rise);
                        letters.push(Letter {
                            range: first..words.len(),
                            order: self.page.canvas.paints.len(),
                            ..state.letter(middle, glyph.width, depth)
                        });
                    }
                    advance += glyph.width * state.size + state.character_spacing;
                    advance += if code == b" " { state.word_spacing } else { 0.0 };
                    glyphs += 1;
                }
            } else if let Ok(step) = piece.as_float() {
                advance = -step / 1000.0 * state.size;
                if step < WORD_GAP {
                    drawn.push(' ');
                    words.push(' ');
                }
            }
            pen.matrix = pen.matrix.moved(advance * state.scaling, 0.0);
        }
        let run = Run::new(start, pen.matrix.then(state.graphics.matrix), state.size, glyphs == 1);
        let separator = (!words.is_empty()).then(|| pen.line.separator(run, &words)).flatten();
        if purpose.is_joined {
            if last_height.is_some_and(|last| (last - pen.height).abs() > 0.01) {
                self.text.end_drawn_line();
            }
            separator.into_iter().for_each(|separator| self.text.separate(separator));
            self.text.drawn += &drawn;
            self.text.words += &words;
        }
        if purpose.depth.is_some() {
            let Page { text, letters: all, .. } = &mut self.page;
            separator
                .or(last_height.is_none().then_some('\n'))
                .into_iter()
                .for_each(|separator| end_with(text, separator));
            all.extend(
                letters
                    .into_iter()
                    .map(|own| Letter { range: text.len() + own.range.start..text.len() + own.range.end, ..own }),
            );
            *text += &words;
            self.room = self.room.saturating_sub(8 * glyphs);
        }
    }
}

impl State<'_> {
    /// A letter whose foot has its middle at the origin of `place`.
    fn letter(&self, place: Matrix, width: f32, depth: usize) -> Letter {
        let Graphics { inks: [fill, line], clip, is_layer_off, is_mixed, .. } = self.graphics;
        let points = [0.15, 0.5].map(|height| place.place(0.0, height * self.size));
        // Text may be filled, outlined, both or neither, and the modes from 4 on also make a clipping path of it.
        let ink = match self.mode {
            1 | 5 => line,
            _ => fill,
        };
        let is_plain = !is_mixed && self.mode != 7 && (self.mode % 4 != 2 || fill.colour == line.colour);
        let veil = match self.size.abs() * place.scale() * width.max(1.0) {
            _ if is_layer_off => Some(Veil::Layer),
            _ if self.mode == 3 || ink.alpha < 0.02 && self.mode % 4 != 2 => Some(Veil::Invisible),
            _ if !points.iter().any(|&point| clip.holds(point)) => Some(Veil::Clipped),
            // A figure that has been scaled down has labels of any size.
            size if size <= 1.01 && depth == 0 => Some(Veil::Tiny),
            _ => None,
        };
        Letter { range: 0..0, points, order: 0, colour: ink.colour.filter(|_| is_plain), veil }
    }
}

impl Pen {
    fn start_line(&mut self, matrix: Matrix, height: f32) {
        (self.matrix, self.line_start, self.height) = (matrix, matrix, height);
    }
}
