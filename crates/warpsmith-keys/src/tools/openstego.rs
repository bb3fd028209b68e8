//! OpenStego's LSB and RandomLSB, from version 0.5 to 0.8.

use cipher::block_padding::Pkcs7;
use cipher::{BlockCipherDecrypt, BlockModeDecrypt, KeyInit, KeyIvInit};
use rayon::prelude::*;
use warpsmith_formats::{Colour, DecodeError, Grid, Options, Samples, Surface};
use warpsmith_kernels_keys::openstego::{self as sieve, JavaRandom, STAMP};

use super::{inflate, md5, md5_words};
use crate::bits::{Bits, high_first};

/// The pixels of a colour picture.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    bytes: &'a [u8],
    pub(super) grid: Grid,
    /// Of red, green and blue.
    lanes: [usize; 3],
    alpha: Option<usize>,
}

impl<'a> Pixels<'a> {
    pub fn new(bytes: &'a [u8], samples: &Samples) -> Option<Self> {
        let Samples::Picture(picture) = samples else { return None };
        let Colour::Rgb(lanes) = picture.colour else { return None };
        (!picture.is_lossy).then_some(Self { bytes, grid: picture.pixels, lanes, alpha: picture.alpha })
    }

    pub fn of(surface: &'a Surface) -> Option<Self> {
        Self::new(&surface.bytes, &surface.samples)
    }

    /// Red, green and blue of a pixel, counted row by row.
    pub(super) fn get(self, number: u32) -> [u8; 3] {
        let at = self.grid.address(number % self.grid.width, number / self.grid.width);
        self.lanes.map(|lane| self.bytes[at + lane])
    }

    pub(super) fn alpha(self, number: u32) -> Option<u8> {
        Some(self.bytes[self.grid.address(number % self.grid.width, number / self.grid.width) + self.alpha?])
    }

    /// Red, green and blue of each pixel in turn.
    pub(super) fn samples(self) -> impl Iterator<Item = u8> {
        (0..self.count()).flat_map(move |number| self.get(number))
    }

    pub(super) fn count(self) -> u32 {
        self.grid.cells() as u32
    }
}

/// The lowest bit of blue, green and red of each pixel, which is all that it takes to test a key.
pub struct Plane {
    pub(crate) bits: Bits,
    pub(crate) size: [u32; 2],
}

impl Plane {
    /// Whether no bit is set, as in an icon that is drawn by its alpha alone, so that no key can find a stamp.
    pub fn is_blank(&self) -> bool {
        self.bits.words.iter().all(|&word| word == 0)
    }

    pub fn new(Pixels { bytes, grid, lanes: [red, green, blue], .. }: Pixels) -> Self {
        /// The bits of so many rows fill whole words.
        const BAND: u32 = 32;
        const BANDS_WORTH_A_THREAD: usize = 32;
        let of_band = |top: u32| {
            let mut samples = Vec::with_capacity((BAND * grid.width) as usize);
            for y in top..grid.height.min(top + BAND) {
                let cells = bytes[grid.address(0, y)..].chunks(grid.cell_step).take(grid.width as usize);
                samples.extend(cells.map(|cell| [cell[blue], cell[green], cell[red]]));
            }
            Bits::lowest_of(samples.as_flattened()).words
        };
        let tops = (0..grid.height).into_par_iter().step_by(BAND as usize).with_min_len(BANDS_WORTH_A_THREAD);
        let words = tops.map(of_band).collect::<Vec<_>>().concat();
        Self { bits: Bits { words, len: 3 * grid.cells() as usize }, size: [grid.width, grid.height] }
    }

    pub fn has_stamp(&self, password: &[u8]) -> bool {
        let bits =
            &mut Scatter::new(self.size, password).map(|(sample, _)| self.bits.get(sample as usize).unwrap_or(0));
        STAMP.iter().all(|&letter| high_first(bits, 8) == Some(letter.into()))
    }
}

/// The places that RandomLSB draws, with none twice.
struct Scatter {
    random: JavaRandom,
    size: [u32; 2],
    planes: u32,
    used: std::collections::HashSet<(u32, u32)>,
}

impl Scatter {
    fn new(size: [u32; 2], password: &[u8]) -> Self {
        let seed = if password.is_empty() { 98_234_782 } else { sieve::seed_of(md5_words(&[password])) };
        Self { random: JavaRandom::new(seed), size, planes: 1, used: Default::default() }
    }

    fn room(&self) -> u64 {
        3 * u64::from(self.size[0] * self.size[1]) * u64::from(self.planes) - self.used.len() as u64
    }
}

impl Iterator for Scatter {
    type Item = (u32, u32);

    fn next(&mut self) -> Option<(u32, u32)> {
        (self.room() > 0).then_some(())?;
        std::iter::repeat_with(|| self.random.place(self.size, self.planes)).find(|&place| self.used.insert(place))
    }
}

/// A payload as the picture holds it.
#[derive(Clone)]
pub struct Stored {
    /// As the file gives it: not safe to use as a path or to print raw.
    pub name: Vec<u8>,
    /// Shorter than `stated` if the picture does not hold that much.
    pub bytes: Vec<u8>,
    pub stated: usize,
    pub header_bytes: usize,
    /// How many low bits of each colour the payload takes. The header takes one.
    pub planes: u32,
    pub is_compressed: bool,
    /// `AES128`, `AES256` or `DES`, if it is encrypted.
    pub cipher: Option<String>,
    version: u8,
}

fn bytes(bits: &mut impl Iterator<Item = u32>, count: usize) -> Vec<u8> {
    (0..count).map_while(|_| Some(high_first(bits, 8)? as u8)).collect()
}

impl Stored {
    fn header(bits: &mut impl Iterator<Item = u32>) -> Option<Self> {
        STAMP.iter().all(|&letter| high_first(bits, 8) == Some(letter.into())).then_some(())?;
        let [version, a, b, c, d, planes @ 1..=8, name_bytes, compressed, encrypted] = bytes(bits, 9)[..] else {
            return None;
        };
        let (cipher, name) = (bytes(bits, if version >= 2 { 8 } else { 0 }), bytes(bits, name_bytes.into()));
        let named = if version >= 2 { String::from_utf8_lossy(&cipher) } else { "DES".into() };
        Some(Self {
            header_bytes: STAMP.len() + 9 + cipher.len() + name.len(),
            cipher: (encrypted == 1).then(|| named.trim_end_matches(['\0', ' ']).to_owned()),
            name,
            bytes: Vec::new(),
            stated: u32::from_le_bytes([a, b, c, d]) as usize,
            planes: planes.into(),
            is_compressed: compressed == 1,
            version,
        })
    }

    /// What LSB wrote. The payload starts at the first whole pixel after the header.
    pub fn in_rows(pixels: Pixels) -> Option<Self> {
        let low_bits = |first: u32, planes: u32| {
            let samples = (first..pixels.count()).flat_map(move |number| pixels.get(number));
            samples.flat_map(move |sample| (0..planes).rev().map(move |plane| u32::from(sample) >> plane & 1))
        };
        let header = Self::header(&mut low_bits(0, 1))?;
        let bits = &mut low_bits((8 * header.header_bytes).div_ceil(3) as u32, header.planes);
        Some(Self { bytes: bytes(bits, header.stated), ..header })
    }

    /// What RandomLSB wrote under this password, which may be empty.
    pub fn scattered(pixels: Pixels, password: &[u8]) -> Option<Self> {
        let mut places = Scatter::new([pixels.grid.width, pixels.grid.height], password);
        let bit = |(sample, plane): (u32, u32)| u32::from(pixels.get(sample / 3)[2 - sample as usize % 3]) >> plane & 1;
        let header = Self::header(&mut places.by_ref().map(bit))?;
        places.planes = header.planes;
        let count = if 8 * header.stated as u64 <= places.room() { header.stated } else { 0 };
        Some(Self { bytes: bytes(&mut places.map(bit), count), ..header })
    }

    /// The bytes under the cipher, if their padding is right.
    pub fn decrypt(&self, password: &[u8]) -> Option<Vec<u8>> {
        const SALT: &[u8] = b"\x28\x5F\x71\xC9\x1E\x35\x0A\x62";
        const ROUNDS: u32 = 7;
        let Some(cipher) = &self.cipher else { return Some(self.bytes.clone()) };
        let (parameters, data) = match self.version {
            ..2 => (&[][..], &self.bytes[..]),
            _ => self.bytes.split_first().and_then(|(&length, rest)| rest.split_at_checked(length.into()))?,
        };
        let key = || pbkdf2::pbkdf2_hmac_array::<sha2::Sha256, 32>(password, SALT, ROUNDS);
        match &cipher[..] {
            "AES128" => unchain::<aes::Aes128>(&key()[..16], parameters.last_chunk::<16>()?, data),
            "AES256" => unchain::<aes::Aes256>(&key(), parameters.last_chunk::<16>()?, data),
            _ => {
                let digest = (1..ROUNDS).fold(md5(&[password, SALT]), |digest, _| md5(&[&digest]));
                unchain::<des::Des>(&digest[..8], &digest[8..], data)
            }
        }
    }

    /// The payload, if it decrypts and inflates.
    ///
    /// # Errors
    /// If it is a compression bomb.
    pub fn open(&self, password: &[u8], options: &Options) -> Result<Option<Vec<u8>>, DecodeError> {
        match self.decrypt(password) {
            Some(plain) if self.is_compressed && plain.starts_with(b"\x1F\x8B") => inflate(&plain, "gzip", options),
            plain => Ok(plain.filter(|_| !self.is_compressed)),
        }
    }
}

fn unchain<C: BlockCipherDecrypt + KeyInit>(key: &[u8], iv: &[u8], data: &[u8]) -> Option<Vec<u8>> {
    cbc::Decryptor::<C>::new_from_slices(key, iv).ok()?.decrypt_padded_vec::<Pkcs7>(data).ok()
}
