//! The tools whose payload is found without a password, and then may need one to be read.

mod ciphers;
mod in_pictures;
mod in_text;
mod sealed;
mod st3gg;
mod stegpy;

use std::sync::Arc;

use warpsmith_formats::Contents;

pub use self::sealed::STARTS;

/// What a tool may have hidden something in.
#[derive(Clone, Copy)]
pub enum Carrier<'a> {
    /// With its bytes as they stand.
    File(&'a Contents, &'a [u8]),
    Bytes(&'a [u8]),
}

/// Where a tool's payload is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Media,
    /// The same, by a search that takes long.
    MediaAtLength,
    Text,
    /// Bytes that begin with one of the [`STARTS`].
    Token,
}

pub struct Tool {
    /// As a step has it.
    pub name: &'static str,
    /// As its makers write it.
    pub title: &'static str,
    pub reach: Reach,
    pub find: fn(Carrier) -> Option<Stash>,
}

const fn tool(name: &'static str, title: &'static str, reach: Reach, find: fn(Carrier) -> Option<Stash>) -> Tool {
    Tool { name, title, reach, find }
}

pub static TOOLS: [Tool; 12] = [
    tool("stegpy", "stegpy", Reach::Media, stegpy::find),
    tool("st3gg", "ST3GG", Reach::Media, st3gg::in_order),
    tool("st3gg-randomized", "ST3GG", Reach::MediaAtLength, st3gg::at_random),
    tool("cryptosteganography", "cryptosteganography", Reach::Media, in_pictures::cryptosteganography),
    tool("cloacked-pixel", "cloacked-pixel", Reach::Media, in_pictures::cloacked_pixel),
    tool("steganography-js", "steganography.js", Reach::Media, in_pictures::steganography_js),
    tool("stegano-rdh", "stegano (rdh)", Reach::Media, in_pictures::shifted_histogram),
    tool("stegcloak", "StegCloak", Reach::Text, in_text::stegcloak),
    tool("look-alikes", "pyUnicodeSteganography", Reach::Text, in_text::look_alikes),
    tool("openssl", "OpenSSL or CryptoJS", Reach::Token, |carrier| sealed::salted(carrier, false)),
    tool("openssl-pbkdf2", "OpenSSL", Reach::Token, |carrier| sealed::salted(carrier, true)),
    tool("fernet", "Fernet", Reach::Token, sealed::fernet),
];

/// What a password makes of a payload: its bytes in each way that they may have been encrypted, with the evidence in
/// bits that the cipher itself gives.
pub type Opened = Vec<(Vec<u8>, f64)>;
type Open = dyn Fn(&[u8]) -> Opened + Send + Sync;

pub struct Stash {
    /// Where it lies, in words that follow "found".
    pub place: &'static str,
    pub body: Body,
}

pub enum Body {
    /// With the evidence of its frame, in bits.
    Plain(Vec<u8>, f64),
    Sealed {
        bytes: Arc<[u8]>,
        /// About what a wrong password costs one core.
        nanoseconds: u64,
        open: Arc<Open>,
    },
}

impl Stash {
    fn plain(place: &'static str, bytes: Vec<u8>, evidence: f64) -> Self {
        Self { place, body: Body::Plain(bytes, evidence) }
    }

    /// `open` is given the bytes and a password.
    fn sealed<O>(
        place: &'static str,
        bytes: &[u8],
        nanoseconds: u64,
        open: impl Fn(&[u8], &[u8]) -> O + Send + Sync + 'static,
    ) -> Self
    where
        O: IntoIterator<Item = (Vec<u8>, f64)>,
    {
        let bytes = Arc::<[u8]>::from(bytes);
        let own = bytes.clone();
        let open = Arc::new(move |password: &[u8]| Vec::from_iter(open(&own, password)));
        Self { place, body: Body::Sealed { bytes, nanoseconds, open } }
    }
}

/// Bytes out of values of `width` bits each, with the highest bit first.
fn high_first(values: impl Iterator<Item = u8>, width: u32) -> impl Iterator<Item = u8> {
    let mut bits = values.flat_map(move |value| (0..width).rev().map(move |place| u32::from(value >> place & 1)));
    std::iter::from_fn(move || crate::bits::high_first(&mut bits, 8).map(|byte| byte as u8))
}

/// The same with the lowest bit first.
fn low_first(values: impl Iterator<Item = u8>, width: u32) -> impl Iterator<Item = u8> {
    let mut bits = values.flat_map(move |value| (0..width).map(move |place| u32::from(value >> place & 1)));
    std::iter::from_fn(move || crate::bits::low_first(&mut bits, 8).map(|byte| byte as u8))
}

/// So many bytes, if there are as many.
fn exactly(bytes: &mut impl Iterator<Item = u8>, count: usize) -> Option<Vec<u8>> {
    Some(Vec::from_iter(bytes.take(count))).filter(|own| own.len() == count)
}

fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte))
}
