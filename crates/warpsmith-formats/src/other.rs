//! The hundreds of formats that are recognised by their magic and have no parser here.

use file_format::{FileFormat, Kind};

use crate::bytes::{be16, clip, le16, le32};
use crate::format::Opened;
use crate::{Class, Contents, FORMATS, Format, Gap, Options, is_blank, metadata};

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

fn recognise(file: &[u8]) -> Option<Recognised> {
    let format = lasting(FileFormat::from_bytes(file)).filter(|format| match format {
        FileFormat::ArbitraryBinaryData | FileFormat::Empty => false,
        // The library takes any zlib stream for one.
        FileFormat::AppleDiskImage => crate::bytes::tail(file, file.len().saturating_sub(512)).starts_with(b"koly"),
        _ => true,
    });
    let listed = format.map(|format| Recognised { name: format.extension(), unopened: unopened(format, file) });
    // A format of our own whose parser refused the file only shares its first bytes with it.
    listed.or_else(|| unlisted(file)).filter(|found| !FORMATS.iter().any(|own| own.extension() == found.name))
}

/// The library's values are plain tags, and their names are only lent for as long as the tag lives.
fn lasting(format: FileFormat) -> Option<&'static FileFormat> {
    FileFormat::from_kind(format.kind()).iter().find(|known| **known == format)
}

/// A type counts as not opened unless it is known here to keep its contents as plain bytes and zlib streams.
fn unopened(format: &'static FileFormat, file: &[u8]) -> Option<&'static str> {
    use FileFormat::*;
    match (format, format.kind()) {
        (Sqlite3, _) => has_overflow_pages(file).then_some("SQLite with rows that span pages"),
        (CompoundFileBinary, _) => Some("Compound File Binary (macros, or an old or locked Office file)"),
        (EmbeddedOpentype | WebOpenFontFormat2, _) => Some(format.name()),
        (DerCertificate | IccProfile | GettextMachineObject | AndroidResourceStorageContainer, _) => None,
        // Its sound is decoded as that of MP3 is.
        (AdvancedAudioCoding, _) => None,
        (_, Kind::Executable | Kind::Font | Kind::Metadata | Kind::Playlist | Kind::Rom) => None,
        _ => Some(format.name()),
    }
}

/// A long value is cut into pages that lie anywhere. Unlike those of the tree, they have no type in their first byte.
fn has_overflow_pages(file: &[u8]) -> bool {
    let size = be16(file, 16).map_or(0, usize::from);
    let mut pages = file.chunks_exact(if size < 512 { 1 << 16 } else { size }).skip(1);
    pages.any(|page| page[0] == 0 && page[..4] != [0; 4] && !is_blank(&page[page.len() - 64..]))
}

/// Common formats that the library leaves out.
fn unlisted(file: &[u8]) -> Option<Recognised> {
    const BY_MAGIC: [(usize, &[u8], &str, &str); 25] = [
        (0, b"PACK\0\0\0\x02", "git-pack", "git pack"),
        (0, b"PACK\0\0\0\x03", "git-pack", "git pack"),
        (3, b"NTFS    ", "ntfs", "NTFS disk image"),
        (3, b"EXFAT   ", "exfat", "exFAT disk image"),
        (3, b"-FVE-FS-", "bitlocker", "BitLocker volume"),
        (54, b"FAT12   ", "fat", "FAT disk image"),
        (54, b"FAT16   ", "fat", "FAT disk image"),
        (82, b"FAT32   ", "fat", "FAT disk image"),
        (512, b"EFI PART", "gpt", "disk image with partitions"),
        (0, b"LUKS\xBA\xBE", "luks", "LUKS volume"),
        (0, b"XFSB\0", "xfs", "XFS disk image"),
        (32, b"NXSB\0", "apfs", "APFS disk image"),
        (1024, b"H+\0\x04", "hfs", "HFS+ disk image"),
        (0x10040, b"_BHRfS_M", "btrfs", "Btrfs disk image"),
        (0, b"hsqs", "squashfs", "SquashFS image"),
        (0, b"EVF\t\r\n\xFF\0", "ewf", "EnCase evidence file"),
        (0, b"ADSEGMENTEDFILE", "ad1", "AccessData logical image"),
        (0, b"ElfFile\0", "evtx", "Windows event log"),
        (0, b"\x03\xD9\xA2\x9A", "kdbx", "KeePass database"),
        (0, b"Salted__", "enc", "OpenSSL ciphertext"),
        (0, b"\xA1\xB2\x3C\x4D", "pcap", "PCAP Dump"),
        (0, b"\x4D\x3C\xB2\xA1", "pcap", "PCAP Dump"),
        (0, b"btsnoop\0", "btsnoop", "Bluetooth capture"),
        (0, b"\xFF\x4F\xFF\x51", "j2c", "JPEG 2000 Codestream"),
        (0, b"PK\x07\x08PK\x03\x04", "z01", "split ZIP archive"),
    ];
    let plain = |name| Some(Recognised { name, unopened: None });
    let unopened = |name, kind| Some(Recognised { name, unopened: Some(kind) });
    if let Some((.., name, kind)) = BY_MAGIC.iter().find(|(at, magic, ..)| clip(file, *at, magic.len()) == *magic) {
        return unopened(name, kind);
    }
    match file {
        [0xDE, 0x12, 0x04, 0x95, ..] | [0x95, 0x04, 0x12, 0xDE, ..] => plain("mo"),
        // A number for the version of Python, a line end, and flags.
        [_, 0x0B..=0x0F, b'\r', b'\n', _, _, _, _, ..] | [0x03, 0xF3, b'\r', b'\n', ..] => plain("pyc"),
        // A packet for a key from a passphrase: its tag, its length, version 4, a cipher, and a salted hash.
        [0x8C | 0xC3, 0x0D | 0x2E, 4, 2..=13, 3, ..] => unopened("gpg", "OpenPGP ciphertext"),
        // The magic of the superblock, and a block size of at most 64 KiB.
        _ if le16(file, 1080) == Some(0xEF53) && le32(file, 1048).is_some_and(|shift| shift <= 6) => {
            unopened("ext", "ext disk image")
        }
        _ if has_partitions(file) => unopened("mbr", "disk image with partitions"),
        _ => None,
    }
}

/// Each of the four entries of a master boot record starts with 0, or with 0x80 for the one that boots.
fn has_partitions(file: &[u8]) -> bool {
    let entries = || clip(file, 446, 64).chunks_exact(16);
    clip(file, 510, 2) == b"\x55\xAA" && entries().all(|own| own[0] & 0x7F == 0) && entries().any(|own| own[4] != 0)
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
