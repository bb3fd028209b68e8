//! What a font's codes stand for, and how wide they are.

use std::collections::HashMap;

use lopdf::{Dictionary, Document, Encoding, Object, dictionary};

// A document need not state the widths of the standard fonts. These are Adobe's, for printable ASCII.
const HELVETICA: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278, 500, 667, 556, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556,
    556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334,
    260, 334, 584,
];
const HELVETICA_BOLD: [u16; 95] = [
    278, 333, 474, 556, 556, 889, 722, 238, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556, 556, 556,
    556, 556, 556, 333, 333, 584, 584, 584, 611, 975, 722, 722, 722, 722, 667, 611, 778, 722, 278, 556, 722, 611, 833,
    722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 333, 278, 333, 584, 556, 333, 556, 611, 556, 611,
    556, 333, 611, 611, 278, 278, 556, 278, 889, 611, 611, 611, 611, 389, 556, 333, 611, 556, 778, 556, 556, 500, 389,
    280, 389, 584,
];
const TIMES: [u16; 95] = [
    250, 333, 408, 500, 500, 833, 778, 180, 333, 333, 500, 564, 250, 333, 250, 278, 500, 500, 500, 500, 500, 500, 500,
    500, 500, 500, 278, 278, 564, 564, 564, 444, 921, 722, 667, 667, 722, 611, 556, 722, 722, 333, 389, 722, 611, 889,
    722, 722, 556, 722, 667, 556, 611, 722, 722, 944, 722, 722, 611, 333, 278, 333, 469, 500, 333, 444, 500, 444, 500,
    444, 333, 500, 500, 278, 278, 500, 278, 778, 500, 500, 500, 500, 333, 389, 278, 500, 500, 722, 500, 500, 444, 480,
    200, 480, 541,
];
const TIMES_BOLD: [u16; 95] = [
    250, 333, 555, 500, 500, 1000, 833, 278, 333, 333, 500, 570, 250, 333, 250, 278, 500, 500, 500, 500, 500, 500, 500,
    500, 500, 500, 333, 333, 570, 570, 570, 500, 930, 722, 667, 722, 722, 667, 611, 778, 778, 389, 500, 778, 667, 944,
    722, 778, 611, 778, 722, 556, 667, 722, 722, 1000, 722, 722, 667, 333, 278, 333, 581, 500, 333, 500, 556, 444, 556,
    444, 333, 500, 556, 278, 333, 556, 278, 833, 556, 500, 556, 556, 444, 389, 333, 556, 500, 722, 500, 500, 444, 394,
    220, 394, 520,
];

/// One code of a string.
#[derive(Clone)]
pub(super) struct Glyph {
    /// With ligatures taken apart. It is empty if the font does not say what the code stands for.
    pub text: String,
    /// In ems.
    pub width: f32,
}

pub(super) struct Font<'a> {
    document: &'a Document,
    dictionary: Option<&'a Dictionary>,
    pub encoding: Option<Encoding<'a>>,
    /// Two for a composite font.
    pub code_bytes: usize,
    /// The glyph names that replace those of the base encoding.
    differences: HashMap<u32, &'a [u8]>,
    glyphs: HashMap<u32, Glyph>,
}

impl<'a> Font<'a> {
    /// `limit` bounds what its map to Unicode may expand to.
    pub fn new(document: &'a Document, dictionary: Option<&'a Dictionary>, limit: usize) -> Self {
        let entry = |key: &[u8]| dictionary?.get_deref(key, document).ok();
        let is_composite = entry(b"Subtype").is_some_and(|kind| kind.as_name().is_ok_and(|kind| kind == b"Type0"));
        let listed = entry(b"Encoding").and_then(|own| own.as_dict().ok()?.get_deref(b"Differences", document).ok());
        let (mut differences, mut code) = (HashMap::new(), 0u32);
        for item in listed.and_then(|listed| listed.as_array().ok()).into_iter().flatten() {
            match item {
                Object::Name(name) => {
                    differences.insert(code, &name[..]);
                    code = code.wrapping_add(1);
                }
                _ => code = item.as_i64().unwrap_or(0) as u32,
            }
        }
        let encoding = dictionary.and_then(|font| font.get_font_encoding_with_limit(document, limit).ok());
        let code_bytes = if is_composite { 2 } else { 1 };
        Self { document, dictionary, encoding, code_bytes, differences, glyphs: HashMap::new() }
    }

    pub fn glyph(&mut self, bytes: &[u8]) -> &Glyph {
        let code = bytes.iter().fold(0, |code, &byte| code << 8 | u32::from(byte));
        if !self.glyphs.contains_key(&code) {
            let text = without_ligatures(&self.text(code, bytes));
            let width = self.stated_width(code).unwrap_or_else(|| self.standard_width(&text));
            self.glyphs.insert(code, Glyph { text, width });
        }
        &self.glyphs[&code]
    }

    fn entry(&self, of: Option<&'a Dictionary>, key: &[u8]) -> Option<&'a Object> {
        of?.get_deref(key, self.document).ok()
    }

    fn text(&self, code: u32, bytes: &[u8]) -> String {
        let decoded = self.encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(bytes).ok());
        let decoded = decoded.filter(|text| !text.is_empty() && !text.contains(['\0', char::REPLACEMENT_CHARACTER]));
        // The library drops all of a font's differences if it does not know one of their names.
        let named = || self.named(self.differences.get(&code)?);
        match (&self.encoding, self.code_bytes) {
            (Some(Encoding::UnicodeMapEncoding(_)), _) => decoded.or_else(named),
            (Some(Encoding::SimpleEncoding(_)), 2) => decoded,
            (_, 2) => None,
            _ => named().or(decoded).or_else(|| Some(crate::metadata::text(bytes).into_owned())),
        }
        .unwrap_or_default()
    }

    /// By the rules of Adobe's glyph list, for names such as `f_l`, `a.alt` and `uniFB02`.
    fn named(&self, name: &[u8]) -> Option<String> {
        let component = |name: &str| match name.strip_prefix("uni").map(|hex| u32::from_str_radix(hex, 16)) {
            Some(Ok(code)) => char::from_u32(code).map(String::from),
            _ => {
                let encoding = dictionary! { "Differences" => vec![0.into(), Object::from(name)] };
                let font = dictionary! { "Type" => "Font", "Encoding" => encoding };
                let text = font.get_font_encoding(self.document).ok()?.bytes_to_string(&[0]).ok()?;
                Some(text).filter(|text| !text.is_empty())
            }
        };
        str::from_utf8(name).ok()?.split('.').next()?.split('_').map(component).collect()
    }

    fn stated_width(&self, code: u32) -> Option<f32> {
        let number = |object: &Object| self.document.dereference(object).ok()?.1.as_float().ok();
        if self.code_bytes == 1 {
            let first = number(self.entry(self.dictionary, b"FirstChar")?)? as u32;
            let width =
                self.entry(self.dictionary, b"Widths")?.as_array().ok()?.get(code.checked_sub(first)? as usize)?;
            // Only a Type 3 font has units of its own.
            let unit = self.entry(self.dictionary, b"FontMatrix").and_then(|own| number(own.as_array().ok()?.first()?));
            return Some(number(width)? * unit.unwrap_or(0.001));
        }
        let descendant = self.entry(self.dictionary, b"DescendantFonts")?.as_array().ok()?.first()?;
        let descendant = self.document.dereference(descendant).ok()?.1.as_dict().ok();
        let mut listed = self.entry(descendant, b"W").and_then(|own| own.as_array().ok()).map_or(&[][..], |own| own);
        // Each entry is a first code with a list of widths, or a first and a last code with one width.
        while let [first, second, rest @ ..] = listed {
            let (index, second) = (code.checked_sub(number(first)? as u32), self.document.dereference(second).ok()?.1);
            let width;
            (width, listed) = match second.as_array() {
                Ok(widths) => (index.and_then(|index| widths.get(index as usize)), rest),
                Err(_) => {
                    (rest.first().filter(|_| index.is_some() && Some(code as f32) <= number(second)), rest.get(1..)?)
                }
            };
            if let Some(width) = width {
                return Some(number(width)? / 1000.0);
            }
        }
        Some(self.entry(descendant, b"DW").and_then(number).unwrap_or(1000.0) / 1000.0)
    }

    fn standard_width(&self, text: &str) -> f32 {
        let name = self.entry(self.dictionary, b"BaseFont").and_then(|name| name.as_name().ok()).unwrap_or_default();
        let has = |word: &[u8]| memchr::memmem::find(name, word).is_some();
        let widths = match (has(b"Courier"), has(b"Times"), has(b"Bold")) {
            (true, ..) => &[600; 95],
            (_, true, true) => &TIMES_BOLD,
            (_, true, false) => &TIMES,
            (_, false, true) => &HELVETICA_BOLD,
            (_, false, false) => &HELVETICA,
        };
        let width = |letter: char| widths.get((letter as usize).wrapping_sub(32)).copied().unwrap_or(556);
        text.chars().map(|letter| f32::from(width(letter)) / 1000.0).sum()
    }
}

/// The typesetter joined these letters, and the writer typed them apart.
pub(super) fn without_ligatures(text: &str) -> String {
    const FROM_U_FB00: [&str; 7] = ["ff", "fi", "fl", "ffi", "ffl", "st", "st"];
    let letters = |sign: char| FROM_U_FB00.get((sign as usize).wrapping_sub(0xFB00)).map(|&own| own.to_owned());
    text.chars().map(|sign| letters(sign).unwrap_or_else(|| sign.into())).collect()
}
