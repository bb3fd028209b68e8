//! Seeded things to hide.

use std::io::Write;

use fastrand::Rng;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use crate::carriers::{self, Look};

const WORDS: &str = "the a of to and in is that we will meet at north gate after lunch carry green parcel under your coat \
                     tell nobody about second train leaves station early signal lamp window twice river bridge map";

/// A sentence of at least `length` bytes.
pub fn sentence(length: usize, seed: u64) -> Vec<u8> {
    let (mut random, words) = (Rng::with_seed(seed), WORDS.split(' ').collect::<Vec<_>>());
    let mut text = "Then".to_owned();
    while text.len() < length {
        text = text + " " + words[random.usize(..words.len())];
    }
    (text + ".").into_bytes()
}

/// `text` in UTF-16, little-endian.
pub fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

/// A zlib stream. Level 0 stores; otherwise short data gets the fixed code and longer data its own.
pub fn zlib(data: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A gzip file.
pub fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A PNG file of a few hundred bytes.
pub fn small_png(seed: u64) -> Vec<u8> {
    carriers::png(&carriers::picture(Look::Photo, 9, 7, 3, seed))
}

/// Random bytes.
pub fn noise(length: usize, seed: u64) -> Vec<u8> {
    let mut random = Rng::with_seed(seed);
    (0..length).map(|_| random.u8(..)).collect()
}

/// A small PNG file with one more chunk.
pub fn png_with_chunk(kind: &[u8; 4], data: &[u8]) -> Vec<u8> {
    let picture = carriers::picture(Look::Photo, 9, 7, 3, 1);
    carriers::png_with(&picture, |writer| writer.write_chunk(png::chunk::ChunkType(*kind), data).unwrap())
}

/// A grey JPEG file of one flat block, with an APP1 segment unless that would be empty.
pub fn jpeg(app1: &[u8]) -> Vec<u8> {
    jpeg_of(app1, &[[0; 64]])
}

/// The same with a row of these blocks, whose coefficients are in zigzag order and under 512 in size.
pub fn jpeg_of(app1: &[u8], blocks: &[[i16; 64]]) -> Vec<u8> {
    let segment = |marker, data: &[u8]| [&[0xFF, marker], &(data.len() as u16 + 2).to_be_bytes()[..], data].concat();
    // Every symbol is its own code, of eight bits.
    let table = |class: u8, count: u8| {
        segment(0xC4, &[vec![class << 4, 0, 0, 0, 0, 0, 0, 0, count], vec![0; 8], (0..count).collect()].concat())
    };
    let (mut bits, mut last) = (Vec::new(), 0);
    let mut put = |zeros: i16, value: i16| {
        let size = 16 - value.unsigned_abs().leading_zeros() as i16;
        let code = i32::from(zeros << 4 | size) << size | i32::from(value - i16::from(value < 0)) & ((1 << size) - 1);
        bits.extend((0..8 + size).rev().map(|place| (code >> place & 1) as u8));
    };
    for block in blocks {
        put(0, block[0] - std::mem::replace(&mut last, block[0]));
        for run in block[1..].split_inclusive(|&value| value != 0) {
            let (zeros, value) = (run.len() as i16 - 1, run[run.len() - 1]);
            (0..zeros / 16).filter(|_| value != 0).for_each(|_| put(15, 0));
            put(if value == 0 { 0 } else { zeros % 16 }, value);
        }
    }
    bits.resize(bits.len().next_multiple_of(8), 1);
    let bytes = bits.chunks(8).map(|bits| bits.iter().fold(0, |byte, bit| byte << 1 | bit));
    let scan = [
        segment(0xDA, &[1, 1, 0, 0, 63, 0]),
        bytes.flat_map(|byte| [byte, 0].into_iter().take(1 + usize::from(byte == 0xFF))).collect(),
    ]
    .concat();
    let first = if app1.is_empty() { segment(0xE0, b"JFIF\0\x01\x01\0\0\x01\0\x01\0\0") } else { segment(0xE1, app1) };
    let [high, low] = (8 * blocks.len() as u16).to_be_bytes();
    let (quantisation, frame) =
        (segment(0xDB, &[&[0][..], &[8; 64]].concat()), segment(0xC0, &[8, 0, 8, high, low, 1, 1, 0x11, 0]));
    [vec![0xFF, 0xD8], first, quantisation, frame, table(0, 12), table(1, 251), scan, vec![0xFF, 0xD9]].concat()
}

/// Blocks like those of a photo: values are symmetric, and fall off with their size and their frequency.
pub fn photo_blocks(count: usize, seed: u64) -> Vec<[i16; 64]> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut value = |place: usize| {
        let size = -(1.0 - rng.f64()).ln() * (0.3 + 2.0 * rng.f64()) * 12.0 / (3.0 + place as f64);
        size.min(200.0).round() as i16 * if rng.bool() { 1 } else { -1 }
    };
    (0..count).map(|_| std::array::from_fn(&mut value)).collect()
}

/// Overwrites the lowest bit of the size, or else of the value, of each coefficient from `first` on that is `usable`.
pub fn overwrite(
    blocks: &mut [[i16; 64]],
    first: usize,
    usable: fn(i16) -> bool,
    by_size: bool,
    bits: impl Iterator<Item = u8>,
) {
    for (value, bit) in
        blocks.iter_mut().flat_map(|block| &mut block[first..]).filter(|value| usable(**value)).zip(bits)
    {
        *value =
            if by_size { value.signum() * (value.abs() & !1 | i16::from(bit)) } else { *value & !1 | i16::from(bit) };
    }
}

/// Each bit of some bytes, the highest of a byte first.
pub fn high_bits(bytes: &[u8]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|byte| (0..8).rev().map(move |place| byte >> place & 1))
}

/// EXIF with these tags, each an ASCII value of four bytes or more.
pub fn exif(tags: &[(u16, &[u8])]) -> Vec<u8> {
    let (mut directory, mut values) =
        ([b"MM\0*\0\0\0\x08", &(tags.len() as u16).to_be_bytes()[..]].concat(), Vec::new());
    for (tag, value) in tags {
        let words = [u32::from(*tag) << 16 | 2, value.len() as u32 + 1, (14 + 12 * tags.len() + values.len()) as u32];
        directory.extend(words.map(u32::to_be_bytes).as_flattened());
        values.extend([value, &[0][..]].concat());
    }
    [directory, vec![0; 4], values].concat()
}

/// A tar file.
pub fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = Vec::new();
    for (name, data) in members {
        let mut header = [0; 512];
        let mut put = |at: usize, text: &str| header[at..at + text.len()].copy_from_slice(text.as_bytes());
        put(0, name);
        put(124, &format!("{:011o}", data.len()));
        put(148, "        0");
        put(257, "ustar\x0000");
        let sum: u32 = header.iter().map(|&byte| u32::from(byte)).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
        file.extend([&header[..], data].concat());
        file.resize(file.len().next_multiple_of(512), 0);
    }
    [file, vec![0; 1024]].concat()
}

/// A ZIP file with one stored member.
pub fn zip(name: &str, data: &[u8]) -> Vec<u8> {
    zip_of(&[(name, data)])
}

/// A ZIP file with stored members.
pub fn zip_of(members: &[(&str, &[u8])]) -> Vec<u8> {
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (mut file, mut directory) = (Vec::new(), Vec::new());
    for (name, data) in members {
        let mut crc = flate2::Crc::new();
        crc.update(data);
        let (size, name) = (data.len() as u32, name.as_bytes());
        // The fields that a member's own header and the directory both have.
        let member = [&[20, 0][..], &words(&[0, 0x0021_0000, crc.sum(), size, size, name.len() as u32])].concat();
        directory.extend([b"PK\x01\x02\x14\0", &member[..], &[0; 10], &words(&[file.len() as u32]), name].concat());
        file.extend([b"PK\x03\x04", &member[..], name, data].concat());
    }
    let sizes = words(&[0, 0x0001_0001 * members.len() as u32, directory.len() as u32, file.len() as u32]);
    [&file[..], &directory, b"PK\x05\x06", &sizes, &[0; 2]].concat()
}
