//! A small file of each format and variant, built from the format's description.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};

use super::format;
use crate::Format;

pub struct Sample {
    pub name: &'static str,
    pub format: &'static Format,
    pub bytes: Vec<u8>,
    /// The position of a byte under a checksum, if the format has any.
    pub checked: Option<usize>,
}

pub fn all() -> Vec<Sample> {
    let plain = |name, kind, bytes| Sample { name, format: format(kind), bytes, checked: None };
    let checked = |name, kind, bytes: Vec<u8>, from_end: usize| {
        let checked = Some(bytes.len() - from_end);
        Sample { name, format: format(kind), bytes, checked }
    };
    let text = &text(3000);
    let entries = [("notes.txt", &text[..]), ("more.txt", &text[..500])];
    let archive = |name, style| Sample { name, format: format("zip"), bytes: zip(&entries, style), checked: Some(100) };
    vec![
        checked("png", "png", png(), 14),
        plain("progressive jpeg", "jpeg", jpeg()),
        plain("gif", "gif", gif()),
        plain("bmp", "bmp", bmp()),
        plain("updated pdf", "pdf", pdf(text)),
        archive("stored zip", ZipStyle::Stored),
        archive("deflated zip", ZipStyle::Deflated),
        archive("streamed zip", ZipStyle::Streamed),
        archive("zip64", ZipStyle::Zip64),
        plain("encrypted zip", "zip", zip(&entries, ZipStyle::Encrypted)),
        checked("gzip", "gzip", gzip(text), 6),
        checked("two gzips", "gzip", [gzip(text), gzip(&text[..900])].concat(), 6),
        checked("zlib", "zlib", zlib(text), 2),
        checked("two bzip2s", "bzip2", [bzip2(text), bzip2(&text[..900])].concat(), 3),
        checked("two padded xzs", "xz", [xz(text), vec![0; 8], xz(&text[..900])].concat(), 11),
        checked("zstd", "zstd", zstd(text), 2),
        plain("tar", "tar", warpsmith_tests::payloads::tar(&entries)),
        plain("ogg", "ogg", ogg()),
        checked("7z", "7z", seven_zip(), 5),
        checked("rar 4", "rar", rar_4(), 312),
        checked("rar 5", "rar", rar_5(), 110),
        plain("elf", "elf", elf()),
        plain("signed pe", "pe", pe()),
        plain("tagged mp3", "mp3", mp3()),
        plain("mp4", "mp4", mp4()),
        plain(
            "wav",
            "wav",
            riff(b"WAVE", &[(b"fmt ", b"\x01\0\x01\0\x40\x1F\0\0\x40\x1F\0\0\x01\0\x08\0"), (b"data", text)]),
        ),
        plain("webp", "webp", riff(b"WEBP", &[(b"VP8L", &[b"\x2F\x0F\xC0\x03\0", &noise(300)[..]].concat())])),
    ]
}

pub fn noise(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(length as u64);
    (0..length).map(|_| random.u8(..)).collect()
}

pub fn text(length: usize) -> Vec<u8> {
    noise(length).into_iter().map(|byte| b"eeettaaoinshrdl  \n"[usize::from(byte) % 18]).collect()
}

/// Little-endian numbers, each given with its width in bytes.
pub fn le(fields: &[(usize, usize)]) -> Vec<u8> {
    fields.iter().flat_map(|&(value, width)| value.to_le_bytes().into_iter().take(width)).collect()
}

fn be32(value: usize) -> Vec<u8> {
    (value as u32).to_be_bytes().to_vec()
}

pub fn crc(bytes: &[u8]) -> usize {
    crc32fast::hash(bytes) as usize
}

macro_rules! encoders {
    ($($name:ident: $encoder:expr;)*) => {$(
        pub fn $name(bytes: &[u8]) -> Vec<u8> {
            let mut encoder = $encoder;
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        }
    )*};
}

encoders! {
    deflate: DeflateEncoder::new(Vec::new(), Compression::default());
    zlib: ZlibEncoder::new(Vec::new(), Compression::default());
    gzip: GzEncoder::new(Vec::new(), Compression::default());
    bzip2: bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    xz: lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
}

fn png() -> Vec<u8> {
    let chunk = |kind: &[u8], data: &[u8]| {
        let body = [kind, data].concat();
        [be32(data.len()), body.clone(), be32(crc(&body))].concat()
    };
    let header = chunk(b"IHDR", b"\0\0\x01\0\0\0\0\x01\x08\0\0\0\0");
    let pixels = chunk(b"IDAT", &zlib(&[vec![0], noise(256)].concat()));
    [b"\x89PNG\r\n\x1A\n".to_vec(), header, pixels, chunk(b"IEND", b"")].concat()
}

fn jpeg() -> Vec<u8> {
    let segment = |marker, data: &[u8]| [&[0xFF, marker], &be32(data.len() + 2)[2..], data].concat();
    let coded: Vec<u8> =
        noise(900).into_iter().flat_map(|byte| [byte, 0].into_iter().take(1 + usize::from(byte == 0xFF))).collect();
    let scan = [&segment(0xDA, b"\x01\x01\0\0\x3F\0")[..], &coded, b"\xFF\xD0", &coded].concat();
    [
        b"\xFF\xD8".to_vec(),
        segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0"),
        segment(0xE1, b"Exif\0\0a thumbnail ends in \xFF\xD9"),
        segment(0xDB, &[&[0][..], &[16; 64]].concat()),
        segment(0xC2, b"\x08\0\x10\0\x10\x01\x01\x11\0"),
        segment(0xC4, &[&[0, 1][..], &[0; 16]].concat()),
        scan.repeat(2),
        b"\xFF\xFF\xD9".to_vec(),
    ]
    .concat()
}

fn gif() -> Vec<u8> {
    let block = [&[200, 0x04][..], &noise(199)].concat();
    let frame = [b"\x21\xF9\x04\0\0\0\0\0\x2C\0\0\0\0\x20\0\x20\0\0\x02", &block.repeat(2)[..], b"\0"].concat();
    [b"GIF89a\x20\0\x20\0\x81\0\0", &noise(12)[..], &frame, &frame, b";"].concat()
}

fn bmp() -> Vec<u8> {
    let pixels = noise(9 * 32);
    let sizes = le(&[(54 + pixels.len(), 4), (0, 4), (54, 4), (40, 4), (10, 4), (9, 4), (1, 2), (24, 2)]);
    [b"BM".to_vec(), sizes, vec![0; 24], pixels].concat()
}

pub fn pdf(content: &[u8]) -> Vec<u8> {
    let stream = zlib(content);
    let start = format!("%PDF-1.7\n1 0 obj\n<< /Length {} /Filter /FlateDecode >>\nstream\n", stream.len());
    let end = b"xref\n0 1\n0000000000 65535 f \ntrailer\n<< /Size 3 >>\nstartxref\n9\n%%EOF\r\n";
    let update = b"2 0 obj\n<< /Length 3 0 R >>\nstream\n%%EOF\nendstream\nendobj\n";
    [start.as_bytes(), &stream, b"\nendstream\nendobj\n", end, update, end].concat()
}

#[derive(Clone, Copy, PartialEq)]
pub enum ZipStyle {
    Stored,
    Deflated,
    Streamed,
    Zip64,
    Encrypted,
    /// The directory lists each entry this many times.
    Overlapping(usize),
}

pub fn zip(entries: &[(&str, &[u8])], style: ZipStyle) -> Vec<u8> {
    use ZipStyle::*;
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for &(name, content) in entries {
        let (flags, method, data) = match style {
            Stored => (0, 0, content.to_vec()),
            Encrypted => (1, 8, noise(content.len())),
            Streamed => (8, 8, deflate(content)),
            _ => (0, 8, deflate(content)),
        };
        let mut sums = le(&[(crc(content), 4), (data.len(), 4), (content.len(), 4)]);
        let mut extra = Vec::new();
        if style == Zip64 {
            sums[4..].fill(0xFF);
            extra = le(&[(1, 2), (16, 2), (content.len(), 8), (data.len(), 8)]);
        }
        let fields = |sums: &[u8]| {
            let start = le(&[(20, 2), (flags, 2), (method, 2), (0, 4)]);
            [&start, sums, &le(&[(name.len(), 2), (extra.len(), 2)])].concat()
        };
        let offset = le(&[(0, 2), (0, 8), (file.len(), 4)]);
        let listing = [b"PK\x01\x02\x14\0", &fields(&sums)[..], &offset, name.as_bytes(), &extra].concat();
        directory.extend(listing.repeat(if let Overlapping(times) = style { times } else { 1 }));
        let local = fields(if style == Streamed { &[0; 12] } else { &sums });
        file.extend([b"PK\x03\x04", &local[..], name.as_bytes(), &extra, &data].concat());
        if style == Streamed {
            file.extend([b"PK\x07\x08", &sums[..]].concat());
        }
    }
    let (count, size, mut start) = (entries.len(), directory.len(), file.len());
    file.extend(directory);
    if style == Zip64 {
        let record = le(&[(44, 8), (45, 2), (45, 2), (0, 8), (count, 8), (count, 8), (size, 8), (start, 8)]);
        file.extend([b"PK\x06\x06", &record[..], b"PK\x06\x07", &le(&[(0, 4), (start + size, 8), (1, 4)])].concat());
        start = usize::MAX;
    }
    [&file[..], b"PK\x05\x06", &le(&[(0, 4), (count, 2), (count, 2), (size, 4), (start, 4), (7, 2)]), b"comment"]
        .concat()
}

fn seven_zip() -> Vec<u8> {
    let (data, closing) = (noise(300), noise(40));
    let start = le(&[(data.len(), 8), (closing.len(), 8), (crc(&closing), 4)]);
    [b"7z\xBC\xAF\x27\x1C\0\x04".to_vec(), le(&[(crc(&start), 4)]), start, data, closing].concat()
}

fn rar_4() -> Vec<u8> {
    let block = |kind, flags, fields: &[u8]| {
        let header = [&le(&[(kind, 1), (flags, 2), (7 + fields.len(), 2)]), fields].concat();
        [le(&[(crc(&header), 2)]), header].concat()
    };
    let file = block(0x74, 0x8000, &[le(&[(300, 4)]), noise(26)].concat());
    [b"Rar!\x1A\x07\0".to_vec(), block(0x73, 0, &[0; 6]), file, noise(300), block(0x7B, 0x4000, &[])].concat()
}

fn rar_5() -> Vec<u8> {
    let block = |fields: &[u8]| {
        let header = [&[fields.len() as u8], fields].concat();
        [le(&[(crc(&header), 4)]), header].concat()
    };
    let file = block(b"\x02\x02\xE4\x80\0\0\x64\0\0\0\x04name");
    [b"Rar!\x1A\x07\x01\0".to_vec(), block(&[1, 0, 0]), file, noise(100), block(&[5, 0, 0])].concat()
}

fn elf() -> Vec<u8> {
    let header =
        le(&[(2, 2), (62, 2), (1, 4), (0, 8), (64, 8), (420, 8), (0, 4), (64, 2), (56, 2), (1, 2), (64, 2), (2, 4)]);
    let segment = le(&[(1, 4), (5, 4), (120, 8), (0, 8), (0, 8), (300, 8), (300, 8), (8, 8)]);
    let section = |kind, size| [le(&[(0, 4), (kind, 4), (0, 8), (0, 8), (120, 8), (size, 8)]), vec![0; 24]].concat();
    [b"\x7FELF\x02\x01\x01".to_vec(), vec![0; 9], header, segment, noise(300), section(1, 300), section(8, 9999)]
        .concat()
}

fn pe() -> Vec<u8> {
    let mut file = [vec![0; 512], noise(512 + 64)].concat();
    let mut put = |at: usize, bytes: &[u8]| file[at..at + bytes.len()].copy_from_slice(bytes);
    put(0, b"MZ\x90\0\x03\0");
    put(60, b"\x40\0\0\0PE\0\0\x4C\x01\x01\0");
    put(84, &le(&[(224, 4), (0x10B, 2)]));
    put(88 + 60, &le(&[(512, 4)]));
    put(88 + 92, &le(&[(16, 4)]));
    put(88 + 128, &le(&[(1024, 4), (64, 4)]));
    put(88 + 224 + 16, &le(&[(512, 4), (512, 4)]));
    file
}

fn mp3() -> Vec<u8> {
    let frames = noise(8 * 413).chunks(413).flat_map(|body| [b"\xFF\xFB\x90\x44", body].concat()).collect();
    [b"ID3\x04\0\0\0\0\0\x10TIT2\0\0\0\x06\0\0\0title".to_vec(), frames, b"TAG".to_vec(), text(125)].concat()
}

fn mp4() -> Vec<u8> {
    let boxed = |name: &[u8], contents: &[u8]| [&be32(8 + contents.len()), name, contents].concat();
    let index = boxed(b"moov", &[boxed(b"mvhd", &noise(100)), boxed(b"trak", &boxed(b"tkhd", &noise(84)))].concat());
    [boxed(b"ftyp", b"isom\0\0\0\0mp41"), index, boxed(b"mdat", &noise(400))].concat()
}

fn riff(form: &[u8], chunks: &[(&[u8; 4], &[u8])]) -> Vec<u8> {
    let mut body = form.to_vec();
    for (name, data) in chunks {
        body.extend([&name[..], &le(&[(data.len(), 4)]), data, &vec![0; data.len() % 2]].concat());
    }
    [b"RIFF".to_vec(), le(&[(body.len(), 4)]), body].concat()
}

pub fn zstd(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

/// Vorbis comments with a title.
pub fn comments() -> Vec<u8> {
    [&le(&[(3, 4)])[..], b"lib", &le(&[(1, 4), (11, 4)]), b"TITLE=A air"].concat()
}

/// Each packet has a page of its own.
pub fn ogg() -> Vec<u8> {
    let page = |kind: u8, packet: &[u8]| [b"OggS\0", &[kind][..], &[0; 20], &[1, packet.len() as u8], packet].concat();
    let tags = [b"\x03vorbis", &comments()[..]].concat();
    [page(2, b"\x01vorbis"), page(0, &tags), page(0, &noise(200)), page(0, &noise(201)), page(4, &noise(99))].concat()
}
