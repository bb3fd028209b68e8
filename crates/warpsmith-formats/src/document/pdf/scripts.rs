//! The JavaScript in a document.

use lopdf::{Dictionary, Document, Object};

use crate::{Contents, Role, metadata};

pub(super) fn add(document: &Document, limit: usize, contents: &mut Contents) {
    let (mut scripts, mut room) = (Vec::new(), limit);
    document.objects.values().for_each(|object| collect(object, &mut scripts));
    let source = |script: &Object| match document.dereference(script).ok()?.1 {
        Object::Stream(stream) => {
            let bytes = stream.get_plain_content_with_limit(room).ok()?;
            room -= bytes.len().min(room);
            let wide = encoding_rs::Encoding::for_bom(&bytes).map(|(encoding, _)| encoding.decode(&bytes).0);
            Some(wide.unwrap_or_else(|| metadata::text(&bytes)).into_owned())
        }
        string => lopdf::decode_text_string(string).ok(),
    };
    // These are Acrobat's own, to format a field and to ask for a newer viewer.
    let is_written = |own: &String| {
        !(own.starts_with("AF") && own.len() < 120 || own.contains("ADBE.") || own.contains("this.ADBE"))
    };
    let mut sources = Vec::from_iter(scripts.into_iter().filter_map(source).filter(is_written));
    sources.dedup();
    let fields = document
        .catalog()
        .and_then(|own| own.get_deref(b"AcroForm", document)?.as_dict()?.get_deref(b"Fields", document)?.as_array());
    let (place, role) = match fields.is_ok_and(|own| !own.is_empty()) {
        true => ("in the scripts of a form", Role::Aside),
        false => ("in a script", Role::HiddenText),
    };
    contents.add("scripts", place, sources.join("\n").trim().as_bytes(), role);
}

/// The parser bounds the nesting.
fn collect<'a>(object: &'a Object, scripts: &mut Vec<&'a Object>) {
    let mut within = |own: &'a Dictionary| {
        scripts.extend(own.get(b"JS"));
        own.iter().for_each(|(_, value)| collect(value, scripts));
    };
    match object {
        Object::Dictionary(own) => within(own),
        Object::Array(items) => items.iter().for_each(|item| collect(item, scripts)),
        _ => {}
    }
}
