//! Metadata by name and value. Each reader adds what it can read, and passes over the rest in silence: the bytes are
//! searched as a region in any case.

pub(crate) mod exif;
pub(crate) mod id3;
pub(crate) mod iptc;
pub(crate) mod vorbis;
pub(crate) mod xml;

use std::borrow::Cow;

use memchr::memmem;

use crate::Contents;

/// Text whose encoding the format leaves open. Writers use UTF-8 or the Windows code page for Latin letters.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(bytes).0, Cow::Borrowed)
}

/// Whether a field of this name is one that people write.
pub(crate) fn is_written(name: &str) -> bool {
    const WORDS: [&str; 18] = [
        "title",
        "comment",
        "description",
        "subject",
        "keyword",
        "author",
        "artist",
        "owner",
        "copyright",
        "rights",
        "caption",
        "headline",
        "label",
        "note",
        "album",
        "lyrics",
        "modifiedby",
        "license",
    ];
    let name = name.to_ascii_lowercase();
    WORDS.iter().any(|word| name.contains(word)) || name.ends_with("creator")
}

/// Adds the EXIF and XMP of a format whose own structure is not read. Both are made to be found by their first bytes.
pub(crate) fn find_packets(file: &[u8], contents: &mut Contents) {
    let exif = [&b"Exif\0\0MM\0*"[..], b"Exif\0\0II*\0"].into_iter().find_map(|start| memmem::find(file, start));
    if let Some(at) = exif {
        exif::read(&file[at..], None, contents);
    }
    if let Some((start, end)) = memmem::find(file, b"<x:xmpmeta").zip(memmem::find(file, b"</x:xmpmeta>")) {
        xml::read(file.get(start..end).unwrap_or_default(), None, contents);
    }
}
