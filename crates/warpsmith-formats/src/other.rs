//! The hundreds of formats that are recognised by their magic and have no parser here.

use file_format::{FileFormat, Kind};

use crate::bytes::clip;
use crate::format::Opened;
use crate::{Class, Contents, FORMATS, Format, Gap, Options, metadata};

pub(crate) static OTHER: Format = Format { extensions: &["bin"], ..Format::new("other", Class::Other, open) };

/// A type of file, as far as its first bytes tell.
#[derive(PartialEq)]
struct Recognised {
    name: &'static str,
    /// Its name in words, unless searching its bytes examines all of it.
    unopened: Option<&'static str>,
}

fn open(file: &[u8], _: &Options) -> Opened {
    let Some(recognised) = recognise(file) else { return Ok(None) };
    let mut contents = Contents::opaque(recognised.name, file.len());
    contents.has_coded_sound = recognised.name == FileFormat::AdvancedAudioCoding.extension();
    metadata::find_packets(file, &mut contents);
    if let Some(kind) = recognised.unopened {
        let reason = format!("the file's type is {kind}, which is not opened; only its bytes are searched");
        contents.add_gap(Gap { reason, may_be_chance: has_short_magic(file, &recognised) });
    }
    Ok(Some(contents))
}

/// Whether it starts as a format does that we know of but do not open.
pub(crate) fn has_magic(head: &[u8]) -> bool {
    recognise(head).is_some_and(|own| own.unopened.is_some() && !has_short_magic(head, &own))
}

fn recognise(file: &[u8]) -> Option<Recognised> {
    let format = lasting(FileFormat::from_bytes(file)).filter(|format| match format {
        FileFormat::ArbitraryBinaryData | FileFormat::Empty => false,
        // The library takes any zlib stream for one.
        FileFormat::AppleDiskImage => crate::bytes::tail(file, file.len().saturating_sub(512)).starts_with(b"koly"),
        _ => true,
    });
    let listed = format.map(|format| Recognised { name: format.extension(), unopened: unopened(format) });
    // A file that a parser of ours has refused only shares its first bytes with that format. Some formats have
    // variants that their parsers do not know.
    let is_refused = |found: &Recognised| {
        let has_variants =
            ["cab", "cpio", "iso", "lz", "lz4", "mkv", "avi", "pcap", "pcapng", "psd"].contains(&found.name);
        !has_variants && FORMATS.iter().any(|own| own.extension() == found.name)
    };
    listed.or_else(|| unlisted(file)).filter(|found| !is_refused(found))
}

/// The library's values are plain tags, and their names are only lent for as long as the tag lives.
fn lasting(format: FileFormat) -> Option<&'static FileFormat> {
    FileFormat::from_kind(format.kind()).iter().find(|known| **known == format)
}

/// A type counts as not opened unless it is known here to keep its contents as plain bytes and zlib streams.
fn unopened(format: &'static FileFormat) -> Option<&'static str> {
    use FileFormat::*;
    match (format, format.kind()) {
        (EmbeddedOpentype | WebOpenFontFormat2, _) => Some(format.name()),
        (DerCertificate | IccProfile | GettextMachineObject | AndroidResourceStorageContainer, _) => None,
        // Its sound is decoded as that of MP3 is.
        (AdvancedAudioCoding, _) => None,
        (_, Kind::Executable | Kind::Font | Kind::Metadata | Kind::Playlist | Kind::Rom) => None,
        _ => Some(format.name()),
    }
}

/// Common formats that the library leaves out.
fn unlisted(file: &[u8]) -> Option<Recognised> {
    const BY_MAGIC: &[(usize, &[u8], &str, &str)] = &[
        (3, b"-FVE-FS-", "bitlocker", "BitLocker volume"),
        (0, b"LUKS\xBA\xBE", "luks", "LUKS volume"),
        (0, b"XFSB\0", "xfs", "XFS disk image"),
        (32, b"NXSB\0", "apfs", "APFS disk image"),
        (1024, b"H+\0\x04", "hfs", "HFS+ disk image"),
        (0x10040, b"_BHRfS_M", "btrfs", "Btrfs disk image"),
        (0, b"hsqs", "sqsh", "SquashFS before version 4"),
        (0, b"sqsh", "sqsh", "SquashFS before version 4"),
        (0, b"EVF\t\r\n\xFF\0", "ewf", "EnCase evidence file"),
        (0, b"ADSEGMENTEDFILE", "ad1", "AccessData logical image"),
        (0, b"ElfFile\0", "evtx", "Windows event log"),
        (0, b"\x03\xD9\xA2\x9A", "kdbx", "KeePass database"),
    ];
    let plain = |name| Some(Recognised { name, unopened: None });
    let unopened = |name, kind| Some(Recognised { name, unopened: Some(kind) });
    if let Some((.., name, kind)) = BY_MAGIC.iter().find(|(at, magic, ..)| clip(file, *at, magic.len()) == *magic) {
        return unopened(name, kind);
    }
    match file {
        // A detector tries passwords on it.
        _ if file.starts_with(b"Salted__") => plain("enc"),
        [0xDE, 0x12, 0x04, 0x95, ..] | [0x95, 0x04, 0x12, 0xDE, ..] => plain("mo"),
        // A number for the version of Python, a line end, and flags.
        [_, 0x0B..=0x0F, b'\r', b'\n', _, _, _, _, ..] | [0x03, 0xF3, b'\r', b'\n', ..] => plain("pyc"),
        // A packet for a key from a passphrase: its tag, its length, version 4, a cipher, and a salted hash.
        [0x8C | 0xC3, 0x0D | 0x2E, 4, 2..=13, 3, ..] => unopened("gpg", "OpenPGP ciphertext"),
        _ => None,
    }
}

/// Whether so few of the first bytes decide the type that any data has them now and then.
fn has_short_magic(file: &[u8], recognised: &Recognised) -> bool {
    let mut head = clip(file, 0, 1 << 17).to_vec();
    let decisive = (0..head.len().min(16)).filter(|&at| {
        head[at] ^= 0xA5;
        let is_decisive = recognise(&head).is_none_or(|other| other.name != recognised.name);
        head[at] ^= 0xA5;
        is_decisive
    });
    (1..4).contains(&decisive.count())
}
