//! PDF: its text, its pictures and attachments, its other streams, its properties, and its earlier revisions.

mod annotations;
mod canvas;
mod font;
mod line;
mod line_ends;
pub(crate) mod locked;
mod outline;
mod picture;
mod revisions;
mod scripts;
mod sight;
mod text;

use std::collections::HashMap;
use std::sync::Arc;

use lopdf::{DecompressError, Document, LoadOptions, Object, ObjectId, Stream};

use crate::archive::Unpacker;
use crate::bytes::tail;
use crate::format::Opened;
use crate::{Body, Class, Contents, DecodeError, Format, Options, Role, Signature, Tape, metadata};

pub(crate) static PDF: Format = Format {
    signatures: &[Signature::new(0, b"%PDF-1.0").masked(0xFFFF_FFFF_FFFC_FFF0)],
    measure: outline::measure,
    ..Format::new("pdf", Class::Document, open)
};

/// Each revision is a whole document, and is read as one.
const REVISIONS: usize = 32;
/// Each stream that is too large has cost the time to find that out.
const MOST_BOMBS: usize = 4;

const CUT: &str = "the document is cut off or has lost its table of objects; those that remain are read";

fn open(file: &[u8], options: &Options) -> Opened {
    let mut revisions = Vec::new();
    let parsed = outline::walk(&mut Tape::of(file), |end| revisions.push(end));
    let Some(end) = parsed.and_then(|parsed| parsed.end_among(file.len())) else { return Ok(None) };
    let mut unpacker = Unpacker::for_library("pdf", file.len(), options);
    // Streams that no table lists are found as those of any format are.
    unpacker.contents.body = Body::Opaque(end);
    let (trailer, restored) = (tail(file, end), line_ends::restored(&file[..end], &mut unpacker.contents));
    let file = restored.as_deref().unwrap_or(&file[..end]);
    if restored.is_some() {
        revisions.clear();
        outline::walk(&mut Tape::of(file), |end| revisions.push(end));
    }
    revisions.retain(|&revision| revision < file.len());
    let limit = unpacker.output.limit();
    let load = || LoadOptions::with_max_decompressed_size(limit as usize);
    let loaded = Document::load_mem_with_options(file, load()).or_else(|error| {
        let rescued = rescue(file, load()).filter(|_| !is_bomb(&error)).ok_or(error)?;
        unpacker.contents.lose(CUT);
        Ok(rescued)
    });
    match loaded {
        Ok(document) if document.is_encrypted() => unpacker.contents.locked.push(String::new()),
        Ok(document) => {
            if memchr::memmem::rfind(file, b"%%EOF").is_none() {
                unpacker.contents.lose(CUT);
            }
            let sight = read(document.into(), &mut unpacker);
            // Each earlier revision is held against the one before it when it is opened in its turn.
            let before =
                revisions.last().and_then(|&revision| Document::load_mem_with_options(&file[..revision], load()).ok());
            if let Some((before, after)) = before.zip(sight) {
                revisions::add_removed(
                    &text::Reader::of(&before, limit as usize).sight,
                    &after,
                    revisions.len(),
                    &mut unpacker.contents,
                );
            }
        }
        Err(error) if is_bomb(&error) => return Err(DecodeError::Bomb { limit }),
        Err(error) => {
            unpacker.contents.lose(format!("the document is damaged, and is searched as plain bytes: {error}"))
        }
    }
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
    unpacker.finish(trailer)
}

/// The library finds the objects of a document by itself, but only if a catalogue lies among them in the clear.
fn rescue(file: &[u8], options: LoadOptions) -> Option<Document> {
    const ENDING: &[u8] =
        b"\nendstream\nendobj\n999999 0 obj\n<</Type/Catalog>>\nendobj\ntrailer\n<</Root 999999 0 R>>\n";
    let options = LoadOptions { force_reconstruct: true, ..options };
    Document::load_mem_with_options(&[file, ENDING].concat(), options).ok()
}

fn is_bomb(error: &lopdf::Error) -> bool {
    matches!(error, lopdf::Error::Decompress(DecompressError::MemoryLimitExceeded { .. }))
}

/// Gives its pages, unless a bomb has kept them from being read.
fn read(shared: Arc<Document>, unpacker: &mut Unpacker) -> Option<sight::Sight> {
    let (document, limit) = (&*shared, unpacker.output.limit());
    add_properties(document, &mut unpacker.contents);
    let (mut strings, mut names) = (String::new(), HashMap::new());
    document.objects.values().for_each(|object| collect(object, &mut strings, &mut names));
    let (mut others, mut pictures) = (Vec::new(), HashMap::new());
    let mut bombs = 0;
    for (&id, stream) in document.objects.iter().filter_map(|(id, object)| Some((id, object.as_stream().ok()?))) {
        let is =
            |key: &[u8], name: &[u8]| stream.dict.get(key).and_then(Object::as_name).is_ok_and(|value| value == name);
        let name = format!("object {}", id.0);
        if let Some(member) = picture::as_member(&shared, id, stream, &name) {
            // A small one is a bullet or a piece of a pattern.
            let side = |key: &[u8]| stream.dict.get_deref(key, document).and_then(Object::as_i64).unwrap_or(0);
            pictures.extend(
                member.name.clone().filter(|_| side(b"Width").min(side(b"Height")) >= 16).map(|name| (id, name)),
            );
            unpacker.add(member);
            continue;
        }
        let bytes = match stream.get_plain_content_with_limit(limit as usize) {
            Ok(bytes) => bytes,
            Err(error) if is_bomb(&error) => {
                unpacker.contents.leave_out(format!("{name}: {}", DecodeError::Bomb { limit }));
                bombs += 1;
                if bombs == MOST_BOMBS {
                    unpacker.contents.leave_out("later streams and the text are left out");
                    return None;
                }
                continue;
            }
            Err(error) => {
                unpacker.contents.lose(format!("{name} is damaged: {error}"));
                continue;
            }
        };
        if let Some(name) = names.remove(&id).or_else(|| is(b"Type", b"EmbeddedFile").then(|| name.clone())) {
            unpacker.read(Some(name), &bytes[..]);
        } else if unpacker.output.charge(bytes.len() as u64).is_err() {
            unpacker.contents.leave_out(format!("{name} and later streams are left out: past the budget"));
            break;
        } else if is(b"Subtype", b"XML") {
            metadata::xml::read(&bytes, None, &mut unpacker.contents);
        } else {
            others.push((id, bytes));
        }
    }
    let (contents, text::Reader { text, mut sight, unknown_glyphs, .. }) =
        (&mut unpacker.contents, text::Reader::of(document, limit as usize));
    sight.manuscript().add_to(contents);
    text.add_to(contents, "in the document's text");
    scripts::add(document, limit as usize, contents);
    let unseen = std::mem::take(&mut sight.pictures)
        .into_iter()
        .filter_map(|(id, unseen)| Some((pictures.remove(&id)?, unseen?)));
    contents.unseen.extend(unseen);
    if sight.is_overfull {
        contents.leave_out("some pages draw too much to be checked for hidden text");
    }
    // A few are bullets, or pieces of large brackets.
    if unknown_glyphs >= 16 && 20 * unknown_glyphs >= text.words.len() {
        contents.leave_out(format!(
            "{unknown_glyphs} glyphs are not read, since their fonts do not say what they stand for"
        ));
    }
    contents.add("strings", "in the document's annotations and other strings", strings.as_bytes(), Role::Text);
    for (id, bytes) in others {
        contents.add(format!("object{}", id.0), format!("in the stream of object {}", id.0), &bytes, Role::Internal);
    }
    Some(sight)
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
