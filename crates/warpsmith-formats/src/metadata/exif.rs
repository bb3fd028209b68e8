//! EXIF, and the tags of a TIFF file.

use exif::{In, Value};

use crate::Contents;
use crate::bytes::{clip, tail};

/// The library copies each value, and thousands of tags can all name the same bytes.
const LONGEST: usize = 1 << 20;

/// Windows writes these as bytes that hold UTF-16.
const WINDOWS_TAGS: [(u16, &str); 5] =
    [(0x9C9B, "XPTitle"), (0x9C9C, "XPComment"), (0x9C9D, "XPAuthor"), (0x9C9E, "XPKeywords"), (0x9C9F, "XPSubject")];

/// Tags of TIFF that EXIF leaves out.
const TIFF_TAGS: [(u16, &str); 3] = [(269, "DocumentName"), (285, "PageName"), (316, "HostComputer")];

fn parse(bytes: &[u8]) -> Option<exif::Exif> {
    let bytes = bytes.strip_prefix(b"Exif\0").map_or(bytes, |rest| tail(rest, 1));
    let read = exif::Reader::new().continue_on_error(true).read_raw(clip(bytes, 0, LONGEST).to_vec());
    read.or_else(|error| error.distill_partial_result(drop)).ok()
}

pub(crate) fn thumbnail(bytes: &[u8]) -> Option<Vec<u8>> {
    let exif = parse(bytes)?;
    let number = |tag| Some(exif.get_field(tag, In::THUMBNAIL)?.value.get_uint(0)? as usize);
    let (start, length) = (number(exif::Tag::JPEGInterchangeFormat)?, number(exif::Tag::JPEGInterchangeFormatLength)?);
    Some(clip(exif.buf(), start, length).to_vec())
}

pub(crate) fn read(bytes: &[u8], region: Option<usize>, contents: &mut Contents) {
    let Some(exif) = parse(bytes) else { return };
    for field in exif.fields().filter(|field| field.ifd_num == In::PRIMARY) {
        let named = |tags: &[(u16, &str)]| {
            tags.iter().find(|(number, _)| *number == field.tag.number()).map(|(_, name)| (*name).to_owned())
        };
        let utf16 = |bytes: &[u8], little_endian: bool| {
            let encoding = if little_endian { encoding_rs::UTF_16LE } else { encoding_rs::UTF_16BE };
            encoding.decode(bytes).0.into_owned()
        };
        let value = match &field.value {
            Value::Byte(bytes) if named(&WINDOWS_TAGS).is_some() => utf16(bytes, true),
            Value::Ascii(strings) => super::text(strings.join(&b' ').trim_ascii_end()).into_owned(),
            // Eight bytes name the encoding.
            Value::Undefined(bytes, _) if field.tag == exif::Tag::UserComment => match bytes.split_at_checked(8) {
                Some((b"UNICODE\0", text)) => utf16(text, text.first().is_some_and(|&byte| byte != 0)),
                Some((b"ASCII\0\0\0" | b"\0\0\0\0\0\0\0\0" | b"JIS\0\0\0\0\0", text)) => super::text(text).into_owned(),
                _ => super::text(bytes).into_owned(),
            },
            Value::Byte(bytes) | Value::Undefined(bytes, _) if bytes.len() > 16 => continue,
            value if value.iter_uint().is_some_and(|mut numbers| numbers.nth(16).is_some()) => continue,
            _ if field.tag.description().is_none() => continue,
            _ => field.display_value().with_unit(&exif).to_string(),
        };
        let own_name = named(&WINDOWS_TAGS).or_else(|| named(&TIFF_TAGS));
        let is_text = own_name.is_some() || matches!(field.value, Value::Ascii(_) | Value::Undefined(..));
        let name = own_name.unwrap_or_else(|| match field.tag.description() {
            Some(_) => field.tag.to_string(),
            None => format!("Tag{:#06x}", field.tag.number()),
        });
        let is_place = matches!(field.tag, exif::Tag::GPSLatitude | exif::Tag::GPSLongitude);
        let is_written = is_place || is_text && (super::is_written(&name) || name == "DocumentName");
        contents.add_field(region, name, &value, is_written);
    }
}
