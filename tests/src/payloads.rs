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

/// A ZIP file with one stored member.
pub fn zip(name: &str, data: &[u8]) -> Vec<u8> {
    let mut crc = flate2::Crc::new();
    crc.update(data);
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (size, name) = (data.len() as u32, name.as_bytes());
    // The fields that a member's own header and the directory both have.
    let member = [&[20, 0][..], &words(&[0, 0x0021_0000, crc.sum(), size, size, name.len() as u32])].concat();
    let local = [b"PK\x03\x04", &member[..], name, data].concat();
    let directory = [b"PK\x01\x02\x14\0", &member[..], &[0; 14], name].concat();
    let end =
        [b"PK\x05\x06", &words(&[0, 0x0001_0001, directory.len() as u32, local.len() as u32])[..], &[0; 2]].concat();
    [local, directory, end].concat()
}
