//! What the sweep looks for. Each entry costs time, so rare starts are left to `identify`.

use super::Format::{self, *};

/// Up to 8 bytes that stand `offset` bytes after a file's start. Only the bits of `mask` count; `bytes` has no others.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Signature {
    pub format: Format,
    pub offset: usize,
    pub bytes: [u8; 8],
    pub mask: [u8; 8],
}

impl Signature {
    const fn new(format: Format, offset: usize, start: &[u8]) -> Self {
        let (mut bytes, mut mask) = ([0; 8], [0; 8]);
        let mut index = 0;
        while index < start.len() {
            (bytes[index], mask[index]) = (start[index], 0xFF);
            index += 1;
        }
        Self { format, offset, bytes, mask }
    }

    /// Keeps only the bits of `mask`, whose highest byte goes with the first.
    const fn masked(self, mask: u64) -> Self {
        Self { bytes: (u64::from_be_bytes(self.bytes) & mask).to_be_bytes(), mask: mask.to_be_bytes(), ..self }
    }
}

pub(crate) const SIGNATURES: &[Signature] = &[
    Signature::new(Png, 0, b"\x89PNG\r\n\x1A\n"),
    // FF D8 FF alone is common in smooth streams, so each entry runs on into the first segment:
    // JFIF or AVI1, Exif, XMP, a colour profile, Adobe's, a comment, one or two quantisation tables, the frame.
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xE0\0\x10JF").masked(0xFFFF_FFFF_FFF0_F4EF),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xE1..Ex").masked(0xFFFF_FFFF_0000_FFFF),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xE1..ht").masked(0xFFFF_FFFF_0000_FFFF),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xE2..IC").masked(0xFFFF_FFFF_0000_FFFF),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xEE\0\x0EAd"),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xFE\0.AA").masked(0xFFFF_FFFF_FF00_C0C0),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xDB\0\x43\0"),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xDB\0\x84\0"),
    Signature::new(Jpeg, 0, b"\xFF\xD8\xFF\xC0\0\x11\x08"),
    Signature::new(Gif, 0, b"GIF89a").masked(0xFFFF_FFFF_F1FF_0000),
    // The offset of the pixels after no palette or a full one, then the size of a version 3, 4 or 5 header.
    Signature::new(Bmp, 10, b"\x36\0\0\0\x28\0\0\0").masked(0xB7FB_FFFF_FFFF_FFFF),
    Signature::new(Bmp, 10, b"\x7A\0\0\0\x6C\0\0\0").masked(0xFFFB_FFFF_FFFF_FFFF),
    Signature::new(Bmp, 10, b"\x8A\0\0\0\x7C\0\0\0").masked(0xA7FB_FFFF_FFFF_FFFF),
    Signature::new(Pdf, 0, b"%PDF-1.0").masked(0xFFFF_FFFF_FFFC_FFF0),
    Signature::new(Zip, 0, b"PK\x03\x04\0").masked(0xFFFF_FFFF_8000_0000),
    Signature::new(Gzip, 0, b"\x1F\x8B\x08\0").masked(0xFFFF_FFE0_0000_0000),
    Signature::new(Zlib, 0, b"\x78\x01"),
    Signature::new(Zlib, 0, b"\x78\x5E"),
    Signature::new(Zlib, 0, b"\x78\x9C"),
    Signature::new(Zlib, 0, b"\x78\xDA"),
    Signature::new(Bzip2, 0, b"BZh91AY&").masked(0xFFFF_FFF0_FFFF_FFFF),
    Signature::new(Xz, 0, b"\xFD7zXZ\0\0"),
    Signature::new(SevenZip, 0, b"7z\xBC\xAF\x27\x1C\0"),
    Signature::new(Rar, 0, b"Rar!\x1A\x07\0").masked(0xFFFF_FFFF_FFFF_FE00),
    Signature::new(Elf, 0, b"\x7FELF\0\0\x01").masked(0xFFFF_FFFF_FCFC_FF00),
    // The stubs of Microsoft's and GNU's linkers, of Borland's, and of LLVM's.
    Signature::new(Pe, 0, b"MZ\x90\0\x03\0"),
    Signature::new(Pe, 0, b"MZP\0\x02\0"),
    Signature::new(Pe, 0, b"MZx\0\x01\0"),
    Signature::new(Mp3, 0, b"ID3\0\0\0\0\0").masked(0xFFFF_FFF8_FF0F_F080),
    // The encoder's tag follows the first frame's side information, which has one of three sizes.
    Signature::new(Mp3, 13, b"Info\0\0\0"),
    Signature::new(Mp3, 21, b"Info\0\0\0"),
    Signature::new(Mp3, 36, b"Info\0\0\0"),
    Signature::new(Mp3, 13, b"Xing\0\0\0"),
    Signature::new(Mp3, 21, b"Xing\0\0\0"),
    Signature::new(Mp3, 36, b"Xing\0\0\0"),
    // An untagged first frame at 128 kbit/s and 44.1 kHz: an original, with no data in earlier frames.
    Signature::new(Mp3, 0, b"\xFF\xFB\x90\x04\0\0").masked(0xFFFF_FF0F_FFF0_0000),
    Signature::new(Mp4, 4, b"ftyp").masked(0xFFFF_FFFF_8080_8080),
    // The first chunk is usually "fmt ", but may be "JUNK", "bext" or "LIST".
    Signature::new(Wav, 8, b"WAVEfmt ").masked(0xFFFF_FFFF_C0C0_C080),
    Signature::new(Webp, 8, b"WEBPVP8"),
];
