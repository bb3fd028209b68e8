//! Compound files (MS-CFB), which hold old Office documents, macros, embedded objects and locked documents as streams.

mod art;
mod ciphers;
pub(crate) mod locked;
mod macros;
pub(super) mod object;
mod properties;
mod sheets;
mod slides;
mod word;

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};

use super::manuscript::Manuscript;
use crate::archive::Unpacker;
use crate::format::Opened;
use crate::{Body, Class, Format, Member, Options, Parsed, Role, Signature, Tape, Unseen};

pub(crate) static COMPOUND: Format = Format {
    extensions: &["ole", "doc", "xls", "ppt", "msg", "msi"],
    signatures: &[Signature::new(0, MAGIC).rare()],
    measure,
    ..Format::new("compound", Class::Document, open)
};

pub(super) const MAGIC: &[u8] = b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1";
/// A storage that has one of these streams is a document.
const MAIN_STREAMS: [&str; 3] = ["WordDocument", "Workbook", "PowerPoint Document"];

/// By their paths, which have no slash at the start.
#[derive(Clone, Default)]
struct Streams(BTreeMap<String, Vec<u8>>);

impl Streams {
    /// With whether all could be read.
    fn of(file: &[u8]) -> std::io::Result<(Self, bool)> {
        let mut compound = cfb::CompoundFile::open(Cursor::new(file))?;
        let paths = Vec::from_iter(compound.walk().filter(cfb::Entry::is_stream).map(|entry| entry.path().to_owned()));
        // Streams may share their sectors.
        let (mut streams, mut is_whole, mut room) = (Self::default(), true, 2 * file.len() as u64);
        for path in paths {
            let mut bytes = Vec::new();
            is_whole &= compound.open_stream(&path).and_then(|own| own.take(room).read_to_end(&mut bytes)).is_ok();
            room -= bytes.len() as u64;
            let steps = Vec::from_iter(path.iter().skip(1).map(|step| step.to_string_lossy()));
            streams.0.insert(steps.join("/"), bytes);
        }
        Ok((streams, is_whole && room > 0))
    }

    /// A stream that is missing is empty. The format ignores the case of names.
    fn get(&self, path: &str) -> &[u8] {
        let in_any_case = || self.0.iter().find(|(own, _)| own.eq_ignore_ascii_case(path)).map(|(_, bytes)| bytes);
        self.0.get(path).or_else(in_any_case).map_or(&[], Vec::as_slice)
    }

    /// A compound file of the streams that lie right in a storage, which is named with a slash at its end.
    fn file_of(&self, storage: &str) -> std::io::Result<Vec<u8>> {
        let mut compound = cfb::CompoundFile::create_with_version(cfb::Version::V3, Cursor::new(Vec::new()))?;
        for (path, bytes) in
            self.0.range(storage.to_owned()..).map_while(|(path, own)| Some((path.strip_prefix(storage)?, own)))
        {
            let folders = Vec::from_iter(path.match_indices('/').map(|(end, _)| &path[..end]));
            for folder in folders {
                if !compound.exists(folder) {
                    // The same streams must give the same bytes on any day.
                    compound.create_storage(folder)?;
                    compound.set_created_time(folder, std::time::UNIX_EPOCH)?;
                    compound.set_modified_time(folder, std::time::UNIX_EPOCH)?;
                }
            }
            compound.create_stream(path)?.write_all(bytes)?;
        }
        compound.flush()?;
        Ok(compound.into_inner().into_inner())
    }
}

/// It ends with the last sector that its table has in use.
fn measure(tape: &mut Tape) -> Option<Parsed> {
    /// The header lists so many of the table's sectors, and further sectors list the rest.
    const IN_HEADER: usize = 109;
    (tape.has(0, MAGIC) && tape.has(28, b"\xFE\xFF")).then_some(())?;
    let (sector, count) = (1 << tape.le::<2>(30).filter(|own| [9, 12].contains(own))?, tape.le::<4>(44)?);
    let (mut list, mut index, mut room) =
        (76, count.checked_sub(1).filter(|&own| own < tape.len() / sector)?, IN_HEADER);
    while index >= room {
        let next = tape.le::<4>(if list == 76 { 68 } else { list + sector - 4 })?;
        (list, index, room) = ((next + 1) * sector, index - room, sector / 4 - 1);
    }
    let last = (tape.le::<4>(list + 4 * index)? + 1) * sector;
    let used = tape.get(last, sector)?.chunks(4).rposition(|own| own != [0xFF; 4]).map_or(0, |own| own + 1);
    Some(Parsed::new(((count - 1) * sector / 4 + used + 1) * sector, 96.0))
}

fn open(file: &[u8], options: &Options) -> Opened {
    const MOST_OBJECTS: usize = 256;
    if !file.starts_with(MAGIC) {
        return Ok(None);
    }
    let mut unpacker = Unpacker::for_library("compound", file.len(), options);
    // Sectors that no stream uses keep what was there before.
    unpacker.contents.body = Body::Opaque(file.len());
    crate::metadata::find_packets(file, &mut unpacker.contents);
    let mut streams = match Streams::of(file) {
        Ok((streams, is_whole)) => {
            if !is_whole {
                unpacker.contents.lose("some streams of the compound file are damaged");
            }
            streams
        }
        Err(error) => {
            unpacker.contents.lose(format!("the compound file is damaged, and is searched as plain bytes: {error}"));
            return unpacker.finish(&[]);
        }
    };
    properties::read(&streams, &mut unpacker.contents);
    if !locked::open_unasked(&mut streams, &mut unpacker.contents) {
        return unpacker.finish(&[]);
    }
    let mut text = Manuscript::default();
    word::read(&streams, &mut text, &mut unpacker);
    sheets::read(&streams, &mut text, &mut unpacker);
    slides::read(&streams, &mut text, &mut unpacker);
    unpacker.contents.add("words", "in the document's text", text.text.as_bytes(), Role::Text);
    text.add_to(&mut unpacker.contents);
    macros::read(&streams, &mut unpacker.contents);
    let mut objects = 0;
    for (number, (path, bytes)) in (1..).zip(&streams.0) {
        let (storage, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let shown = path.replace(|own: char| own.is_control(), "");
        if name == "\u{1}Ole10Native" {
            object::add_native(crate::bytes::tail(bytes, 4), &mut unpacker);
        } else if !storage.is_empty() && MAIN_STREAMS.contains(&name) && objects < MOST_OBJECTS {
            objects += 1;
            let document = streams.file_of(storage).unwrap_or_default();
            object::add(&format!("{}.ole", storage.trim_end_matches('/')), &document, &mut unpacker);
        } else if bytes.starts_with(MAGIC) || crate::may_begin_file(bytes) && crate::identify(bytes).is_some() {
            if ["package", "contents", "package_stream"].contains(&&*name.to_ascii_lowercase()) {
                unpacker.contents.unseen.insert(shown.clone(), Unseen::object());
            }
            unpacker.add(Member::new(Some(shown), &bytes[..]));
        } else {
            unpacker.contents.add(format!("stream{number}"), format!("in the stream {shown:?}"), bytes, Role::Internal);
        }
    }
    unpacker.finish(&[])
}

/// Text in UTF-16, or in the code page for Western languages.
fn decoded(bytes: &[u8], is_wide: bool) -> String {
    let encoding = if is_wide { encoding_rs::UTF_16LE } else { encoding_rs::WINDOWS_1252 };
    encoding.decode_without_bom_handling(bytes).0.into_owned()
}
