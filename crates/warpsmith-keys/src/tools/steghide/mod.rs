//! steghide 0.5.1, in JPEG, BMP, WAV and AU.

mod cipher;

use std::collections::HashMap;

use crc::{CRC_32_BZIP2, Crc};
use warpsmith_formats::coefficients::{BlockOrder, Coefficients};
use warpsmith_formats::{Coding, Colour, DecodeError, Options, Surface};
use warpsmith_kernels_keys::steghide::{self as sieve, MAGIC, MAGIC_BITS};

pub use self::cipher::Cipher;
use super::{inflate, md5_words};
use crate::bits::{Bits, low_first};

/// The magic number, the version, the cipher, the mode and the length.
const HEADER_BITS: u64 = 65;

/// The value of each sample of a carrier. `group` of them add up to a symbol of `width` bits.
pub struct Samples {
    pub(crate) values: Bits,
    pub(crate) count: u32,
    pub(crate) group: u32,
    pub(crate) width: u32,
}

/// What a seed selects, if it starts with the magic number.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub seed: u32,
    pub cipher: Cipher,
    pub plain_bits: u32,
}

pub struct Payload {
    /// As the file gives it: not safe to use as a path or to print raw.
    pub name: Vec<u8>,
    pub data: Vec<u8>,
    /// Whether a checksum has confirmed it.
    pub is_checked: bool,
}

/// Why a header leads to no payload.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("its stated length is more than the carrier holds")]
    TooLong,
    #[error("it is encrypted")]
    Locked,
    #[error("warpsmith does not have its cipher")]
    NoCipher,
    #[error("it is damaged, or the password only happens to have the right seed")]
    Garbled,
    #[error(transparent)]
    Bomb(#[from] DecodeError),
}

pub fn seed_of(password: &[u8]) -> u32 {
    sieve::seed_of(md5_words(&[password]))
}

impl Samples {
    /// There are none if they are too few for a header.
    pub fn new(values: impl Iterator<Item = u8>, group: u32, width: u32) -> Option<Self> {
        Self::of_bits(Bits::of(values, width as usize), group, width)
    }

    fn of_bits(values: Bits, group: u32, width: u32) -> Option<Self> {
        let count = u32::try_from(values.len / width as usize).ok()?;
        Some(Self { values, count, group, width }).filter(|samples| samples.capacity() > HEADER_BITS)
    }

    pub fn of_coefficients(coefficients: &Coefficients) -> Option<Self> {
        Self::of_bits(Bits::of_blocks(coefficients.blocks(BlockOrder::Planes), 0, |value| value != 0), 3, 1)
    }

    /// Only recordings of whole numbers count, and pictures that are stored as BMP stores them.
    pub fn of_surface(Surface { bytes, samples }: &Surface) -> Option<Self> {
        match samples {
            warpsmith_formats::Samples::Sound(sound) if sound.coding != Coding::Float => {
                let low_bytes = bytes.iter().step_by(sound.sample_bytes.into());
                let unused = low_bytes.clone().fold(0, |used, byte| used | byte).trailing_zeros() % 8;
                Self::new(low_bytes.map(|byte| byte >> unused), 2, 1)
            }
            warpsmith_formats::Samples::Picture(picture) if picture.stored.row_step < 0 && picture.depth == 8 => {
                let grid = picture.indices.unwrap_or(picture.pixels);
                let cells = (0..grid.height).rev().flat_map(|y| (0..grid.width).map(move |x| grid.address(x, y)));
                match (picture.index_depth, picture.colour) {
                    (8, _) => Self::new(cells.map(|at| bytes[at]), 3, 2),
                    (1.., _) => Self::new(cells.map(|at| bytes[at]), 2, 1),
                    (_, Colour::Rgb(lanes)) => {
                        let value = |[red, green, blue]: [u8; 3]| (red ^ green) << 1 | (red ^ blue) & 1;
                        Self::new(cells.map(|at| value(lanes.map(|lane| bytes[at + lane]))), 2, 2)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// In bits.
    fn capacity(&self) -> u64 {
        u64::from(self.count / self.group) * u64::from(self.width)
    }

    /// The bits that a seed selects, by a Fisher–Yates shuffle of which only the moved entries are kept.
    fn stream(&self, seed: u32) -> impl Iterator<Item = u32> {
        let (mut state, mut moved) = (seed, HashMap::new());
        let mut values = (0..self.count).map(move |number| {
            state = sieve::next_state(state);
            let drawn = number + (f64::from(self.count - number) * (f64::from(state) / 2f64.powi(32))) as u32;
            let displaced = moved.remove(&number).unwrap_or(number);
            let place = if drawn == number { displaced } else { moved.insert(drawn, displaced).unwrap_or(drawn) };
            self.values.words[(place / (32 / self.width)) as usize].wrapping_shr(place.wrapping_mul(self.width))
        });
        let symbol = move || (0..self.group).try_fold(0u32, |sum, _| Some(sum.wrapping_add(values.next()?)));
        std::iter::from_fn(symbol).flat_map(|symbol| (0..self.width).map(move |place| symbol >> place & 1))
    }

    pub fn header(&self, seed: u32) -> Option<Header> {
        let bits = &mut self.stream(seed);
        (0..=MAGIC_BITS).all(|place| bits.next() == Some(MAGIC >> place & 1)).then_some(())?;
        let cipher = Cipher::numbered(low_first(bits, 5)?, low_first(bits, 3)?)?;
        Some(Header { seed, cipher, plain_bits: low_first(bits, 32)? })
    }

    /// What follows the header: the plain part, or any IV and the ciphertext.
    pub fn stored(&self, header: &Header) -> Result<Vec<u8>, Refusal> {
        let count = header.cipher.stored_bits(header.plain_bits);
        if HEADER_BITS + count > self.capacity() {
            return Err(Refusal::TooLong);
        }
        let bits = self.stream(header.seed).skip(HEADER_BITS as usize).take(count as usize);
        let words = Bits::of(bits.map(|bit| bit as u8), 1).words;
        Ok(words.into_iter().flat_map(u32::to_le_bytes).take(count.div_ceil(8) as usize).collect())
    }

    /// The payload. One that is not encrypted needs no password.
    pub fn open(&self, header: &Header, password: Option<&[u8]>, options: &Options) -> Result<Payload, Refusal> {
        let plain = header.cipher.decrypt(self.stored(header)?, password)?;
        let outer = (&plain[..], header.plain_bits as usize);
        let inflated;
        let (inner, is_inflated) = match field(outer, 1)? {
            (0, rest) => (rest, false),
            (_, (rest, count)) => {
                let (bits, (stream, _)) = field((&rest, count), 32)?;
                inflated = inflate(&stream, "zlib", options)?.ok_or(Refusal::Garbled)?;
                ((inflated, bits as usize), true)
            }
        };
        let (has_checksum, (rest, count)) = field((&inner.0, inner.1), 1)?;
        let (checksum, (mut name, count)) = field((&rest, count), 32 * has_checksum as usize)?;
        let name_end = name.iter().position(|&byte| byte == 0).filter(|_| count % 8 == 0).ok_or(Refusal::Garbled)?;
        let data = name.split_off(name_end + 1);
        name.pop();
        if has_checksum == 1 && Crc::<u32>::new(&CRC_32_BZIP2).checksum(&data) != checksum {
            return Err(Refusal::Garbled);
        }
        Ok(Payload { name, data, is_checked: is_inflated || has_checksum == 1 })
    }
}

/// Splits a field of up to 32 bits off so many bits, and moves the rest down to whole bytes.
fn field((bytes, bits): (&[u8], usize), width: usize) -> Result<(u32, (Vec<u8>, usize)), Refusal> {
    let rest = bits.checked_sub(width).filter(|_| bits <= 8 * bytes.len()).ok_or(Refusal::Garbled)?;
    let byte_at = |bit: usize| {
        let pair = [bit / 8, bit / 8 + 1].map(|at| bytes.get(at).copied().unwrap_or(0));
        (u16::from_le_bytes(pair) >> (bit % 8)) as u8
    };
    let value = u64::from(u32::from_le_bytes([0, 8, 16, 24].map(byte_at))) & ((1 << width) - 1);
    Ok((value as u32, ((width..bits).step_by(8).map(byte_at).collect(), rest)))
}

impl Header {
    /// How unlikely it is that a seed selects such a header by chance, in bits. Real lengths are short.
    pub fn evidence(&self) -> f64 {
        /// A real length may have any of about sixteen sizes.
        const SIZE: f64 = 4.0;
        let usual = if self.cipher.is_usual() { 6.0 } else { 0.0 };
        f64::from(MAGIC_BITS + 1) + usual + 32.0 - f64::from(self.plain_bits.max(256)).log2() - SIZE
    }
}
