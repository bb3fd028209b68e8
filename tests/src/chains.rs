//! Flags under random chains of codes, ciphers and compression, as puzzles wrap them.

use std::io::Write;

use data_encoding::{BASE32, BASE64, HEXLOWER};
use fastrand::Rng;

use crate::payloads::gzip;

/// A flag and what it became.
pub struct Wrapped {
    /// As it was.
    pub flag: String,
    /// As it is.
    pub bytes: Vec<u8>,
    /// What was done to it in turn.
    pub layers: Vec<&'static str>,
}

type Layer = (&'static str, fn(&[u8], &mut Rng) -> Vec<u8>);

const LAYERS: [Layer; 15] = [
    ("rot13", |bytes, _| letters(bytes, |letter| letter + 13)),
    ("shift", |bytes, rng| {
        let places = rng.u8(1..26);
        letters(bytes, |letter| letter + places)
    }),
    ("atbash", |bytes, _| letters(bytes, |letter| 25 - letter)),
    ("rot47", |bytes, _| {
        bytes.iter().map(|&own| if own.is_ascii_graphic() { 33 + (own + 14) % 94 } else { own }).collect()
    }),
    ("reverse", |bytes, _| bytes.iter().rev().copied().collect()),
    ("xor", |bytes, rng| {
        let key = rng.u8(1..);
        bytes.iter().map(|byte| byte ^ key).collect()
    }),
    ("add", |bytes, rng| {
        let key = rng.u8(1..);
        bytes.iter().map(|byte| byte.wrapping_add(key)).collect()
    }),
    ("hex", |bytes, _| HEXLOWER.encode(bytes).into()),
    ("base32", |bytes, _| BASE32.encode(bytes).into()),
    ("base64", |bytes, _| BASE64.encode(bytes).into()),
    ("ascii85", |bytes, _| bytes.chunks(4).flat_map(ascii85).collect()),
    ("percent", |bytes, _| bytes.iter().flat_map(|byte| format!("%{byte:02X}").into_bytes()).collect()),
    ("decimal", |bytes, _| bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(" ").into()),
    ("gzip", |bytes, _| gzip(bytes)),
    ("bzip2", |bytes, _| {
        let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
        packer.write_all(bytes).and_then(|()| packer.finish()).expect("memory takes it")
    }),
];

fn letters(bytes: &[u8], change: impl Fn(u8) -> u8) -> Vec<u8> {
    let of = |byte: u8, first: u8| first + change(byte - first) % 26;
    let each = |&byte: &u8| match byte {
        b'a'..=b'z' => of(byte, b'a'),
        b'A'..=b'Z' => of(byte, b'A'),
        _ => byte,
    };
    bytes.iter().map(each).collect()
}

fn ascii85(group: &[u8]) -> impl Iterator<Item = u8> + use<> {
    let number = (0..4).fold(0, |number, at| number << 8 | u32::from(group.get(at).copied().unwrap_or(0)));
    (0..5).rev().map(move |power| b'!' + (number / 85u32.pow(power) % 85) as u8).take(group.len() + 1)
}

/// A flag under `depth` layers, which may repeat.
pub fn wrapped_flag(depth: usize, seed: u64) -> Wrapped {
    const WORDS: [&str; 12] =
        ["ferry", "north", "ledger", "wait", "the", "behind", "lamp", "second", "we", "harbour", "at", "window"];
    let mut rng = Rng::with_seed(seed << 8 | depth as u64);
    let [a, b, c] = std::array::from_fn(|_| WORDS[rng.usize(..WORDS.len())]);
    let flag = format!("{}{{{a}_{b}_{c}_{:06x}}}", ["flag", "demoCTF"][rng.usize(..2)], rng.u32(..1 << 24));
    let (mut bytes, mut layers) = (flag.clone().into_bytes(), Vec::new());
    for _ in 0..depth {
        let (name, layer) = LAYERS[rng.usize(..LAYERS.len())];
        bytes = layer(&bytes, &mut rng);
        layers.push(name);
    }
    Wrapped { flag, bytes, layers }
}
