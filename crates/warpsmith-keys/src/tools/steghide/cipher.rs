//! The ciphers and modes of libmcrypt, as steghide numbers and keys them.

use std::fmt;

use cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit, StreamCipher};
use simple_rijndael::rijndael::Rijndael;

use super::Refusal;
use crate::tools::md5;

/// Encrypts one block in place, or decrypts it if told to.
type Keyed = Box<dyn Fn(&mut [u8], bool)>;

type Schedule = fn(&[u8]) -> Option<Keyed>;

#[derive(Debug)]
struct Algorithm {
    number: u32,
    name: &'static str,
    key_bytes: usize,
    /// 1 for a stream cipher.
    block_bytes: usize,
    keyed: Option<Schedule>,
}

const fn algorithm(number: u32, name: &'static str, sizes: [usize; 2], keyed: Option<Schedule>) -> Algorithm {
    Algorithm { number, name, key_bytes: sizes[0], block_bytes: sizes[1], keyed }
}

const NONE: u32 = 0;
const AES: u32 = 2;
const ARCFOUR: u32 = 20;

static ALGORITHMS: [Algorithm; 19] = [
    algorithm(NONE, "none", [0, 1], None),
    algorithm(1, "twofish", [32, 16], Some(plain::<twofish::Twofish>)),
    algorithm(AES, "rijndael-128", [32, 16], Some(plain::<aes::Aes256>)),
    algorithm(3, "rijndael-192", [32, 24], Some(wide::<24>)),
    algorithm(4, "rijndael-256", [32, 32], Some(wide::<32>)),
    algorithm(5, "saferplus", [32, 16], None),
    algorithm(6, "rc2", [128, 8], Some(plain::<rc2::Rc2>)),
    algorithm(7, "xtea", [16, 8], Some(turned::<xtea::Xtea>)),
    algorithm(8, "serpent", [32, 16], Some(plain::<serpent::Serpent>)),
    algorithm(11, "cast-256", [32, 16], Some(turned::<cast6::Cast6>)),
    algorithm(12, "loki97", [32, 16], None),
    algorithm(13, "gost", [32, 8], None),
    algorithm(15, "cast-128", [16, 8], Some(plain::<cast5::Cast5>)),
    algorithm(16, "blowfish", [56, 8], Some(plain::<blowfish::Blowfish>)),
    algorithm(17, "des", [8, 8], Some(plain::<des::Des>)),
    algorithm(18, "tripledes", [24, 8], Some(plain::<des::TdesEde3>)),
    algorithm(19, "enigma", [13, 1], None),
    algorithm(ARCFOUR, "arcfour", [256, 1], None),
    algorithm(22, "wake", [32, 1], None),
];

fn plain<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt + 'static>(key: &[u8]) -> Option<Keyed> {
    let cipher = C::new_from_slice(key).ok()?;
    Some(Box::new(move |block, decrypts| {
        let block = block.try_into().expect("the table has each cipher's size of block");
        if decrypts { cipher.decrypt_block(block) } else { cipher.encrypt_block(block) }
    }))
}

/// libmcrypt reads this cipher's words in the other byte order.
fn turned<C: KeyInit + BlockCipherEncrypt + BlockCipherDecrypt + 'static>(key: &[u8]) -> Option<Keyed> {
    let turn = |bytes: &mut [u8]| bytes.chunks_mut(4).for_each(<[u8]>::reverse);
    let mut key = key.to_vec();
    turn(&mut key);
    let cipher = plain::<C>(&key)?;
    Some(Box::new(move |block, decrypts| {
        turn(block);
        cipher(block, decrypts);
        turn(block);
    }))
}

fn wide<const BLOCK: usize>(key: &[u8]) -> Option<Keyed> {
    let cipher = Rijndael::new(key, BLOCK).ok()?;
    Some(Box::new(move |block, decrypts| {
        let result = if decrypts { cipher.decrypt(block) } else { cipher.encrypt(block) };
        block.copy_from_slice(&result.expect("the block has the cipher's size"));
    }))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mode {
    Ecb,
    Cbc,
    /// With a feedback of 8 bits, as is the next.
    Ofb,
    Cfb,
    Nofb,
    Ncfb,
    Ctr,
    Stream,
}

/// An algorithm in a mode.
#[derive(Clone, Copy, Debug)]
pub struct Cipher {
    algorithm: &'static Algorithm,
    mode: Mode,
}

impl Cipher {
    /// There is none if the tool never writes these numbers together.
    pub(super) fn numbered(algorithm: u32, mode: u32) -> Option<Self> {
        use Mode::*;
        let algorithm = ALGORITHMS.iter().find(|known| known.number == algorithm)?;
        let mode = *[Ecb, Cbc, Ofb, Cfb, Nofb, Ncfb, Ctr, Stream].get(mode as usize)?;
        (algorithm.number == NONE || (algorithm.block_bytes == 1) == (mode == Stream))
            .then_some(Self { algorithm, mode })
    }

    pub fn is_encrypting(self) -> bool {
        self.algorithm.number != NONE
    }

    /// Whether it can be decrypted here.
    pub fn is_known(self) -> bool {
        self.algorithm.keyed.is_some() || matches!(self.algorithm.number, NONE | ARCFOUR)
    }

    /// Whether it is none or the tool's default.
    pub fn is_usual(self) -> bool {
        self.algorithm.number == NONE || self.algorithm.number == AES && self.mode == Mode::Cbc
    }

    fn iv_bytes(self) -> usize {
        if matches!(self.mode, Mode::Ecb | Mode::Stream) { 0 } else { self.algorithm.block_bytes }
    }

    pub(super) fn stored_bits(self, plain_bits: u32) -> u64 {
        match self.algorithm.number {
            NONE => plain_bits.into(),
            _ => {
                8 * self.iv_bytes() as u64
                    + u64::from(plain_bits).next_multiple_of(8 * self.algorithm.block_bytes as u64)
            }
        }
    }

    /// The crates for modes need the cipher as a type, and none has OFB with 8 bits, so the modes are spelt out.
    pub(super) fn decrypt(self, mut stored: Vec<u8>, password: Option<&[u8]>) -> Result<Vec<u8>, Refusal> {
        let &Algorithm { number, key_bytes, block_bytes, keyed, .. } = self.algorithm;
        if number == NONE {
            return Ok(stored);
        }
        let (password, mut key) = (password.ok_or(Refusal::Locked)?, Vec::new());
        while key.len() < key_bytes {
            key.extend(md5(&[password, &key]));
        }
        key.truncate(key_bytes);
        if number == ARCFOUR {
            rc4::Rc4::new_from_slice(&key).map_err(|_| Refusal::NoCipher)?.apply_keystream(&mut stored);
            return Ok(stored);
        }
        let cipher = keyed.and_then(|keyed| keyed(&key)).ok_or(Refusal::NoCipher)?;
        let (mut data, mut register) = (stored.split_off(self.iv_bytes()), stored);
        for piece in data.chunks_mut(if matches!(self.mode, Mode::Ofb | Mode::Cfb) { 1 } else { block_bytes }) {
            let (ciphertext, mut pad) = (piece.to_vec(), register.clone());
            match self.mode {
                Mode::Ecb | Mode::Cbc => cipher(piece, true),
                _ => cipher(&mut pad, false),
            }
            piece.iter_mut().zip(&pad).for_each(|(byte, pad)| *byte ^= pad);
            let fed_back = match self.mode {
                Mode::Cbc | Mode::Cfb | Mode::Ncfb => &ciphertext[..],
                Mode::Ofb | Mode::Nofb => &pad[..piece.len()],
                Mode::Ecb | Mode::Ctr | Mode::Stream => &[],
            };
            register.extend(fed_back);
            register.drain(..fed_back.len());
            for byte in register.iter_mut().rev().filter(|_| self.mode == Mode::Ctr) {
                *byte = byte.wrapping_add(1);
                if *byte != 0 {
                    break;
                }
            }
        }
        Ok(data)
    }
}

/// As steghide's `-e` names them.
impl fmt::Display for Cipher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.algorithm.name, format!("{:?}", self.mode).to_lowercase())
    }
}
