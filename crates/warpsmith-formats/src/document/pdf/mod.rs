//! PDF: its text, its pictures and attachments, its other streams, its properties, and its earlier revisions.

mod covered;
pub(crate) mod locked;
mod outline;
mod picture;
mod text;

use std::collections::HashMap;

use lopdf::{DecompressError, Document, LoadOptions, Object, ObjectId, Stream};

use crate::archive::Unpacker;
use crate::bytes::tail;
use crate::codec::Stop;
use crate::format::Opened;
use crate::{Body, Contents, DecodeError, Format, Options, Role, Signature, Tape, metadata};

pub(crate) static PDF: Format = Format {
    signatures: &[Signature::new(0, b"%PDF-1.0").masked(0xFFFF_FFFF_FFFC_FFF0)],
    measure: outline::measure,
    ..Format::new("pdf", open)
};

/// Each revision is a whole document, and is read as one.
const REVISIONS: usize = 32;

fn open(file: &[u8], options: &Options) -> Opened {
    let mut revisions = Vec::new();
    let parsed = outline::walk(&mut Tape::of(file), |end| revisions.push(end));
    let Some(end) = parsed.and_then(|parsed| parsed.end_among(file.len())) else { return Ok(None) };
    let mut unpacker = Unpacker::for_library("pdf", file, options);
    // Streams that no table lists are found as those of any format are.
    unpacker.contents.body = Body::Opaque(end);
    let limit = unpacker.output.limit();
    let load = LoadOptions::with_max_decompressed_size(limit as usize);
    match Document::load_mem_with_options(&file[..end], load) {
        Ok(document) if document.is_encrypted() => unpacker.contents.is_locked = true,
        Ok(document) => read(&document, &mut unpacker)?,
        Err(error) if is_bomb(&error) => return Err(DecodeError::Bomb { limit }),
        Err(error) => {
            unpacker.contents.warn(format!("the document is damaged, and is searched as plain bytes: {error}"))
        }
    }
    revisions.retain(|&revision| revision < end);
    if !revisions.is_empty() {
        unpacker.contents.hints.push(format!("the document keeps {} of its earlier revisions", revisions.len()));
    }
    // That revision holds the ones before it in turn.
    if revisions.len() > REVISIONS {
        unpacker.contents.leave_out(format!("only the first {REVISIONS} revisions and the last are read"));
    }
    for (number, &revision) in (1..).zip(revisions.iter().take(REVISIONS)) {
        unpacker.read(Some(format!("revision {number}.pdf")), &file[..revision]);
    }
    unpacker.finish(tail(file, end))
}

fn is_bomb(error: &lopdf::Error) -> bool {
    matches!(error, lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }))
}

fn read(document: &Document, unpacker: &mut Unpacker) -> Result<(), DecodeError> {
    let limit = unpacker.output.limit();
    add_properties(document, &mut unpacker.contents);
    let (mut strings, mut names) = (String::new(), HashMap::new());
    document.objects.values().for_each(|object| collect(object, &mut strings, &mut names));
    let (mut others, covered) = (Vec::new(), std::cell::LazyCell::new(|| covered::pictures(document, limit as usize)));
    for (&id, stream) in document.objects.iter().filter_map(|(id, object)| Some((id, object.as_stream().ok()?))) {
        let is =
            |key: &[u8], name: &[u8]| stream.dict.get(key).and_then(Object::as_name).is_ok_and(|value| value == name);
        let name = format!("object {}", id.0);
        let (bytes, codec) = match unfiltered(stream, limit as usize) {
            Ok(decoded) => decoded,
            Err(error) if is_bomb(&error) => return Err(DecodeError::Bomb { limit }),
            Err(error) => {
                unpacker.contents.warn(format!("{name} is damaged: {error}"));
                continue;
            }
        };
        if is(b"Subtype", b"Image") || codec.is_some() {
            match picture::as_file(document, stream, bytes, codec, limit) {
                Ok((extension, file)) => {
                    let name = format!("{name}.{extension}");
                    unpacker.contents.unused.extend(covered.contains(&id).then(|| name.clone()));
                    unpacker.read(Some(name), &file[..]);
                }
                Err(error @ DecodeError::Damaged { .. }) => {
                    unpacker.contents.leave_out(format!("{name} is not opened: {error}"))
                }
                Err(error) => return Err(error),
            }
        } else if let Some(name) = names.remove(&id).or_else(|| is(b"Type", b"EmbeddedFile").then_some(name)) {
            unpacker.read(Some(name), &bytes[..]);
        } else {
            if let Err(Stop::Bomb { limit }) = unpacker.output.push(0, &bytes) {
                return Err(DecodeError::Bomb { limit });
            }
            match unpacker.output.take() {
                Some(bytes) if is(b"Subtype", b"XML") => metadata::xml::read(&bytes, None, &mut unpacker.contents),
                Some(bytes) => others.push((id, bytes)),
                None => unpacker.contents.leave_out("some streams are left out: past the budget"),
            }
        }
    }
    let contents = &mut unpacker.contents;
    text::of(document, limit as usize).add_to(contents);
    contents.add("strings", "in the document's annotations and other strings", strings.as_bytes(), Role::Text);
    for (id, bytes) in others {
        contents.add(format!("object{}", id.0), format!("in the stream of object {}", id.0), &bytes, Role::Internal);
    }
    Ok(())
}

/// A stream's data with its filters undone, up to one that only a picture has. That one is named.
fn unfiltered(stream: &Stream, limit: usize) -> lopdf::Result<(Vec<u8>, Option<picture::Codec>)> {
    let filters = stream.filters().unwrap_or_default();
    let Some((codec, before)) =
        filters.split_last().and_then(|(last, before)| Some((picture::Codec::named(last)?, before)))
    else {
        return Ok((stream.get_plain_content_with_limit(limit)?, None));
    };
    let mut inner = stream.clone();
    inner.dict.set("Filter", Vec::from_iter(before.iter().map(|name| Object::Name(name.to_vec()))));
    Ok((inner.get_plain_content_with_limit(limit)?, Some(codec)))
}

fn add_properties(document: &Document, contents: &mut Contents) {
    let Ok(info) = document.trailer.get_deref(b"Info", document).and_then(Object::as_dict) else { return };
    for (name, value) in info {
        let Ok(value) = document.dereference(value).and_then(|(_, value)| lopdf::decode_text_string(value)) else {
            continue;
        };
        let name = metadata::text(name);
        let by_programs = ["Producer", "Creator", "CreationDate", "ModDate", "Trapped", "PTEX.Fullbanner"];
        contents.add_field(None, &*name, &value, !by_programs.contains(&&*name));
    }
}

/// Gathers the strings in an object, one to a line, and the names of attached files. The parser bounds the nesting.
fn collect(object: &Object, strings: &mut String, names: &mut HashMap<ObjectId, String>) {
    match object {
        Object::String(..) => {
            let text = lopdf::decode_text_string(object).unwrap_or_default();
            if text.len() >= 4 && crate::is_text(text.as_bytes()) {
                strings.extend([&text, "\n"]);
            }
        }
        Object::Array(items) => items.iter().for_each(|item| collect(item, strings, names)),
        Object::Dictionary(dictionary) | Object::Stream(Stream { dict: dictionary, .. }) => {
            let attached = dictionary.get(b"EF").and_then(|files| files.as_dict()?.get(b"F")?.as_reference());
            let name = dictionary.get(b"UF").or_else(|_| dictionary.get(b"F")).and_then(lopdf::decode_text_string);
            names.extend(attached.ok().zip(name.ok()));
            dictionary.iter().for_each(|(_, value)| collect(value, strings, names));
        }
        _ => {}
    }
}
