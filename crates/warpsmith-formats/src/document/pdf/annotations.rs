//! What a page's annotations paint over it, and what they say.

use lopdf::{Dictionary, Document, Object, Stream};

use super::canvas::{Graphics, Kind, Layers, colour, numbers};
use super::line::Matrix;
use super::sight::Page;
use crate::document::look::{BLACK, Bounds};
use crate::document::manuscript::Veil;

/// The numbers of an entry that is an array.
pub(super) fn listed(document: &Document, of: &Dictionary, key: &[u8]) -> Vec<f32> {
    of.get_deref(key, document).and_then(Object::as_array).map(|own| numbers(own)).unwrap_or_default()
}

pub(super) fn rectangle(document: &Document, of: &Dictionary, key: &[u8]) -> Option<Bounds> {
    let [left, bottom, right, top] = listed(document, of, key).try_into().ok()?;
    Some(Bounds::around([[left, bottom], [right, top]]))
}

pub(super) fn matrix(document: &Document, form: &Stream) -> Matrix {
    listed(document, &form.dict, b"Matrix").try_into().map_or(Matrix::IDENTITY, Matrix)
}

/// Adds an annotation to its page. If it brings a form that draws it, that is given, with the state to draw it in.
pub(super) fn add<'a>(
    document: &'a Document,
    own: &'a Dictionary,
    layers: &Layers,
    page: &mut Page,
) -> Option<(&'a Stream, Graphics)> {
    /// The flags "hidden" and "no view".
    const NOT_SHOWN: i64 = 0b10_0010;
    let entry = |key: &[u8]| own.get_deref(key, document).ok();
    let (kind, said) = (entry(b"Subtype")?.as_name().ok()?, |key| lopdf::decode_text_string(entry(key)?).ok());
    let is_shown = entry(b"F").and_then(|flags| flags.as_i64().ok()).unwrap_or(0) & NOT_SHOWN == 0 && !layers.hide(own);
    match kind {
        b"Widget" => page.remarks.extend(said(b"V").filter(|_| !is_shown).map(|text| (text, Veil::Undisplayed))),
        b"Link" | b"Popup" => {}
        b"FreeText" if is_shown => {}
        _ => page.remarks.extend(said(b"Contents").map(|text| (text, Veil::Comment))),
    }
    let bounds = rectangle(document, own, b"Rect")
        .filter(|_| kind == b"Redact" || is_shown && !matches!(kind, b"Widget" | b"Link" | b"Popup" | b"Text"))?;
    let mut state = Graphics::default();
    state.is_mixed = kind == b"Highlight";
    state
        .inks
        .iter_mut()
        .for_each(|ink| ink.alpha = entry(b"CA").and_then(|alpha| alpha.as_float().ok()).unwrap_or(1.0));
    let appearance = entry(b"AP").and_then(|all| all.as_dict().ok()?.get_deref(b"N", document).ok()?.as_stream().ok());
    if let Some(form) = appearance.filter(|_| kind != b"Redact") {
        // The form's box is stretched to the annotation's.
        let from = matrix(document, form).bounds(rectangle(document, &form.dict, b"BBox")?);
        let [across, up] = [0, 1].map(|axis| bounds.size()[axis] / from.size()[axis].max(0.01));
        state.matrix = Matrix([across, 0.0, 0.0, up, bounds.0[0] - across * from.0[0], bounds.0[1] - up * from.0[1]]);
        return Some((form, state));
    }
    let (paint, fill) = match kind {
        b"Redact" => (Kind::Redaction, BLACK),
        b"Highlight" => (Kind::Fill, colour(&listed(document, own, b"C"))?),
        b"Square" | b"Circle" => (Kind::Fill, colour(&listed(document, own, b"IC"))?),
        _ => return None,
    };
    let mut ink = state.inks[0];
    (ink.colour, ink.alpha) = (Some(fill), if paint == Kind::Redaction { 1.0 } else { ink.alpha });
    let corners = listed(document, own, b"QuadPoints");
    let lines = Vec::from_iter(corners.chunks_exact(8).map(|own| Bounds::around(own.as_chunks().0.iter().copied())));
    for &Bounds([left, bottom, right, top]) in if lines.is_empty() { std::slice::from_ref(&bounds) } else { &lines } {
        page.canvas.fill(
            paint,
            vec![vec![[left, bottom], [right, bottom], [right, top], [left, top]]],
            false,
            ink,
            &state,
        );
    }
    None
}
