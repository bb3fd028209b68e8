//! The hundreds of formats that are recognised by their magic and have no parser here.

use file_format::{FileFormat, Kind};

use crate::format::Opened;
use crate::{Contents, FORMATS, Format, Options, metadata};

pub(crate) static OTHER: Format = Format { extension: "bin", ..Format::new("other", open) };

/// The library's values are plain tags, and their names are only lent for as long as the tag lives.
fn lasting(format: FileFormat) -> Option<&'static FileFormat> {
    FileFormat::from_kind(format.kind()).iter().find(|known| **known == format)
}

fn open(file: &[u8], _: &Options) -> Opened {
    let format = lasting(FileFormat::from_bytes(file)).filter(|format| match format {
        FileFormat::ArbitraryBinaryData | FileFormat::Empty => false,
        // The library takes any zlib stream for one.
        FileFormat::AppleDiskImage => crate::bytes::tail(file, file.len().saturating_sub(512)).starts_with(b"koly"),
        _ => true,
    });
    let name = format.map(FileFormat::extension).or_else(|| unlisted(file));
    // A format of our own whose parser refused the file only shares its first bytes with it.
    let Some(name) = name.filter(|name| !FORMATS.iter().any(|own| own.extension == *name)) else { return Ok(None) };
    let mut contents = Contents::opaque(name, file.len());
    metadata::find_packets(file, &mut contents);
    match format.map(|format| (format.kind(), format.name())) {
        Some((Kind::Archive | Kind::Compressed | Kind::Package | Kind::Disk, kind)) => {
            contents.leave_out(format!("the file's type is {kind}, which is not opened; only its bytes are searched"));
        }
        // Its sound is decoded as that of MP3 is, and has no samples of its own.
        _ if format == Some(&FileFormat::AdvancedAudioCoding) => {}
        Some((Kind::Image | Kind::Audio | Kind::Video, kind)) => {
            contents
                .warn(format!("the file's type is {kind}, whose samples are not read; only its bytes are searched"));
        }
        _ => {}
    }
    Ok(Some(contents))
}

/// Common formats that the library leaves out.
fn unlisted(file: &[u8]) -> Option<&'static str> {
    match file {
        [0xDE, 0x12, 0x04, 0x95, ..] | [0x95, 0x04, 0x12, 0xDE, ..] => Some("mo"),
        // A number for the version of Python, a line end, and flags.
        [_, 0x0B..=0x0F, b'\r', b'\n', _, _, _, _, ..] | [0x03, 0xF3, b'\r', b'\n', ..] => Some("pyc"),
        [b'P', b'A', b'C', b'K', 0, 0, 0, 2 | 3, ..] => Some("git-pack"),
        _ => None,
    }
}

/// The formats of ours that a file with this extension is expected to be in. For most extensions that is not known.
pub fn formats_for_extension(extension: &str) -> &'static [&'static str] {
    match &*extension.to_ascii_lowercase() {
        "png" | "apng" => &["png"],
        "jpg" | "jpeg" | "jfif" => &["jpeg"],
        "gif" => &["gif"],
        "bmp" => &["bmp"],
        "tif" | "tiff" => &["tiff"],
        "webp" => &["webp"],
        "wav" => &["wav"],
        "flac" => &["flac"],
        "mp3" => &["mp3"],
        "ogg" | "opus" => &["ogg"],
        "mp4" | "m4a" | "heic" | "avif" => &["mp4"],
        "pdf" => &["pdf"],
        "zip" | "docx" | "xlsx" | "pptx" | "odt" | "ods" | "odp" | "jar" | "epub" => &["zip"],
        "gz" | "tgz" => &["gzip"],
        "bz2" => &["bzip2"],
        "xz" => &["xz"],
        "zst" => &["zstd"],
        "tar" => &["tar"],
        "7z" => &["7z"],
        "rar" => &["rar"],
        "txt" | "svg" | "html" | "xml" | "json" | "csv" => &["text", "mail"],
        _ => &[],
    }
}

/// The formats that have pictures of their own.
pub const PICTURES: [&str; 10] = ["png", "jpeg", "gif", "bmp", "webp", "tiff", "pnm", "tga", "qoi", "pcx"];

/// The formats that may have sound.
pub const SOUNDS: [&str; 8] = ["wav", "flac", "aiff", "au", "mp3", "ogg", "mp4", "aac"];
