//! ID3 tags, which taggers put before and after any kind of recording.

use std::io::Cursor;

use id3::Content;

use crate::bytes::tail;
use crate::{Contents, Member, Role};

pub(crate) const HEADER: usize = 10;
const VERSION_1_BYTES: usize = 128;

/// The length of the ID3v2 tag that starts `bytes`, if one does.
pub(crate) fn length(bytes: &[u8]) -> Option<usize> {
    const HAS_FOOTER: u8 = 0x10;
    let &[b'I', b'D', b'3', 2..=4, 0, flags, ref size @ ..] = bytes.first_chunk::<HEADER>()? else { return None };
    let body = size.is_ascii().then(|| size.iter().fold(0, |size, &digit| size << 7 | usize::from(digit)))?;
    Some(body + HEADER * if flags & HAS_FOOTER == 0 { 1 } else { 2 })
}

/// Adds the frames of an ID3v2 tag: text as fields, and pictures and other objects as members.
pub(crate) fn read(bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    let Ok(tag) = id3::partial_tag_ok(id3::Tag::read_from2(Cursor::new(bytes))) else { return };
    for frame in tag.frames() {
        let mut attach = |name: &str, bytes: &[u8]| {
            contents.members.push(Member::new(Some(name.to_owned()), bytes));
        };
        let (name, value) = match frame.content() {
            Content::Text(text) | Content::Link(text) => (frame.name(), text),
            Content::ExtendedText(text) if !text.description.is_empty() => (&*text.description, &text.value),
            Content::ExtendedText(text) => ("Text", &text.value),
            Content::ExtendedLink(link) => ("Link", &link.link),
            Content::Comment(comment) if comment.description.starts_with("iTun") => {
                (&*comment.description, &comment.text)
            }
            Content::Comment(comment) => ("Comment", &comment.text),
            Content::Lyrics(lyrics) => ("Lyrics", &lyrics.text),
            Content::Picture(picture) => {
                attach("picture", &picture.data);
                ("Picture description", &picture.description)
            }
            Content::EncapsulatedObject(object) => {
                attach(if object.filename.is_empty() { "object" } else { &object.filename }, &object.data);
                ("Object description", &object.description)
            }
            _ => continue,
        };
        let by_programs = ["TSSE", "TENC", "TLEN", "TRCK", "TPOS", "TYER", "TDRC", "TDAT", "TBPM", "TLAN", "TFLT"];
        contents.add_field(region, name, value, !by_programs.contains(&frame.id()) && !name.starts_with("iTun"));
    }
}

impl Contents {
    /// Adds what follows a recording, where ID3 tags are ordinary.
    pub(crate) fn add_tags_and_trailer(&mut self, place: &str, bytes: &[u8]) {
        self.add_tags_and_trailer_as(Role::Stray, place, bytes);
    }

    /// As [`add_tags_and_trailer`](Self::add_tags_and_trailer), with `role` for what is no tag.
    pub(crate) fn add_tags_and_trailer_as(&mut self, role: Role, place: &str, mut bytes: &[u8]) {
        if let Some(length) = length(bytes) {
            let tag = &bytes[..length.min(bytes.len())];
            let region = self.add("id3", "in the ID3 tag", tag, Role::MetadataWithFiles);
            read(tag, region, self);
            bytes = tail(bytes, length);
        }
        // The old kind of tag is the last thing that a tagger writes, and the first that data is appended to.
        let starts = [bytes.len().saturating_sub(VERSION_1_BYTES), 0];
        if let Some(at) =
            starts.into_iter().find(|&at| bytes[at..].starts_with(b"TAG") && bytes.len() >= VERSION_1_BYTES)
        {
            let tag = &bytes[at..at + VERSION_1_BYTES];
            let region = self.add("id3", "in the ID3 tag", tag, Role::Metadata);
            if let Ok(tag) = id3::v1::Tag::read_from(Cursor::new(tag)) {
                let fields =
                    [("Title", tag.title), ("Artist", tag.artist), ("Album", tag.album), ("Comment", tag.comment)];
                fields.iter().for_each(|(name, value)| self.add_field(region, *name, value.trim_end(), true));
            }
            bytes = if at == 0 { &bytes[VERSION_1_BYTES..] } else { &bytes[..at] };
        }
        self.add_trailer_as(role, place, bytes);
    }
}
