//! The text that a PDF document's pages and forms draw, whatever its colour and wherever it lies.
//!
//! The library's own extraction breaks the line after each text object and leaves forms out. A flag that is drawn
//! letter by letter has to come out in one piece.

use std::collections::{BTreeMap, HashSet};

use lopdf::content::Content;
use lopdf::{Dictionary, Document, Object};

use crate::document::markup::Text;

/// A step back within a line of this many thousandths of an em is a space between words.
const WORD_GAP: f32 = -200.0;

/// What is drawn in white on a page that is blank so far counts as hidden.
pub(super) fn of(document: &Document, limit: usize) -> Text {
    let (mut text, mut seen) = (Text::default(), HashSet::new());
    // Pages can share their contents, so that a small file would draw without end.
    let mut room = limit;
    for page in document.page_iter().filter(|&page| seen.insert(document.get_page_contents(page))) {
        let content = document.get_page_content_with_limit(page, room).unwrap_or_default();
        room -= content.len().min(room);
        draw(document, &content, &document.get_page_fonts(page).unwrap_or_default(), limit, true, &mut text);
    }
    let streams = document.objects.values().filter_map(|object| object.as_stream().ok());
    for form in
        streams.filter(|stream| stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Form"))
    {
        let dictionary =
            |of: &'_ Dictionary, key: &[u8]| of.get_deref(key, document).and_then(Object::as_dict).ok().cloned();
        let listed = dictionary(&form.dict, b"Resources")
            .and_then(|resources| dictionary(&resources, b"Font"))
            .unwrap_or_default();
        let fonts = listed
            .iter()
            .filter_map(|(name, font)| Some((name.clone(), document.dereference(font).ok()?.1.as_dict().ok()?)));
        draw(
            document,
            &form.get_plain_content_with_limit(limit).unwrap_or_default(),
            &fonts.collect(),
            limit,
            false,
            &mut text,
        );
    }
    text
}

fn draw(
    document: &Document,
    content: &[u8],
    fonts: &BTreeMap<Vec<u8>, &Dictionary>,
    limit: usize,
    mut is_blank: bool,
    text: &mut Text,
) {
    let (mut is_white, mut saved) = (false, Vec::new());
    let (mut encodings, mut font) = (BTreeMap::new(), Vec::new());
    // The height at which text is drawn next, and at which it was drawn last.
    let (mut height, mut line) = (0.0, None);
    for operation in Content::decode_iter(content).map_while(Result::ok) {
        let number =
            |index: usize| operation.operands.get(index).and_then(|operand| operand.as_float().ok()).unwrap_or(0.0);
        match &*operation.operator {
            "Tf" => font = operation.operands.first().and_then(|name| name.as_name().ok()).unwrap_or_default().to_vec(),
            "BT" => height = 0.0,
            "Tm" => height = number(5),
            "Td" | "TD" => height += number(1),
            "T*" | "'" | "\"" => height -= 1.0,
            "g" | "rg" => is_white = (0..operation.operands.len()).all(|index| number(index) >= 0.99),
            "k" => is_white = (0..4).all(|index| number(index) <= 0.01),
            "sc" | "scn" | "cs" => {
                is_white = operation.operands.len() == 3 && (0..3).all(|index| number(index) >= 0.99)
            }
            "q" => saved.push(is_white),
            "Q" => is_white = saved.pop().unwrap_or(false),
            "f" | "F" | "f*" | "B" | "B*" | "b" | "b*" => is_blank &= is_white,
            "Do" | "sh" | "BI" => is_blank = false,
            _ => {}
        }
        if !matches!(&*operation.operator, "Tj" | "TJ" | "'" | "\"") {
            continue;
        }
        if line.replace(height).is_some_and(|line: f32| (line - height).abs() > 0.01) {
            text.end_line();
        }
        let start = text.all.len();
        let encoding = encodings.entry(font.clone()).or_insert_with(|| {
            fonts.get(&font).and_then(|font| font.get_font_encoding_with_limit(document, limit).ok())
        });
        for piece in operation
            .operands
            .iter()
            .flat_map(|operand| operand.as_array().map_or(std::slice::from_ref(operand), |pieces| pieces))
        {
            match piece {
                Object::String(bytes, _) => {
                    let decoded = encoding.as_ref().and_then(|encoding| encoding.bytes_to_string(bytes).ok());
                    text.all += &decoded.unwrap_or_else(|| crate::metadata::text(bytes).into_owned());
                }
                _ if piece.as_float().is_ok_and(|step| step < WORD_GAP) => text.all.push(' '),
                _ => {}
            }
        }
        if is_white && is_blank {
            text.hidden += &text.all[start..];
        }
    }
    text.end_line();
}
