//! How Office makes a key of a password, and checks it (MS-OFFCRYPTO).

use aes::{Aes128, Aes192, Aes256};
use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockModeDecrypt, KeyInit, KeyIvInit, StreamCipher};
use data_encoding::BASE64;
use md5::Md5;
use sha1::{Digest, Sha1};
use sha2::{Sha256, Sha384, Sha512};

use crate::bytes::{clip, le, tail};
use crate::document::element::Element;

/// The format's own limit.
const MOST_ROUNDS: usize = 10_000_000;

pub(super) struct Cipher {
    scheme: Scheme,
    salt: Vec<u8>,
    key_bytes: usize,
    /// Some random bytes and their hash, both encrypted.
    verifier: [Vec<u8>; 2],
}

enum Scheme {
    /// Office 97 and 2000.
    Md5Rc4,
    /// Office XP and 2003.
    Sha1Rc4,
    /// Office 2007.
    Standard,
    /// Office 2010 and later.
    Agile { hash: String, rounds: usize, sealed_key: Vec<u8>, package: Box<Element> },
}

/// The hash of some pieces, and then so many times that of a counter and the hash before.
fn hashed(name: &str, pieces: &[&[u8]], rounds: usize) -> Vec<u8> {
    fn by<D: Digest>(pieces: &[&[u8]], rounds: usize) -> Vec<u8> {
        let first = pieces.iter().fold(D::new(), D::chain_update).finalize();
        (0..rounds as u32)
            .fold(first, |last, round| D::new().chain_update(round.to_le_bytes()).chain_update(last).finalize())
            .to_vec()
    }
    match &*name.replace('-', "") {
        "MD5" => by::<Md5>(pieces, rounds),
        "SHA1" => by::<Sha1>(pieces, rounds),
        "SHA256" => by::<Sha256>(pieces, rounds),
        "SHA384" => by::<Sha384>(pieces, rounds),
        _ => by::<Sha512>(pieces, rounds),
    }
}

fn sized(mut bytes: Vec<u8>, length: usize) -> Vec<u8> {
    bytes.resize(length, 0x36);
    bytes
}

fn aes_cbc(key: &[u8], start: &[u8], bytes: &mut [u8]) {
    fn by<C: KeyIvInit + BlockModeDecrypt>(key: &[u8], start: &[u8], bytes: &mut [u8]) {
        _ = C::new_from_slices(key, start).map(|own| own.decrypt_padded::<NoPadding>(bytes).is_ok());
    }
    let whole = bytes.len() / 16 * 16;
    match key.len() {
        16 => by::<cbc::Decryptor<Aes128>>(key, start, &mut bytes[..whole]),
        24 => by::<cbc::Decryptor<Aes192>>(key, start, &mut bytes[..whole]),
        _ => by::<cbc::Decryptor<Aes256>>(key, start, &mut bytes[..whole]),
    }
}

fn base64(element: &Element, name: &str) -> Option<Vec<u8>> {
    BASE64.decode(element.attribute(name)?.as_bytes()).ok()
}

impl Cipher {
    /// Gives nothing for a cipher that is not known.
    pub fn of(description: &[u8]) -> Option<Self> {
        let verifier = |own: &[u8], gap: usize, size| [clip(own, 0, 16).to_vec(), clip(own, 16 + gap, size).to_vec()];
        match (le(description, 0, 2), le(description, 2, 2)) {
            (1, 1) => {
                let salt = description.get(4..20)?.to_vec();
                Some(Self {
                    scheme: Scheme::Md5Rc4,
                    salt,
                    key_bytes: 16,
                    verifier: verifier(tail(description, 20), 0, 16),
                })
            }
            (2..=4, 2) => {
                let (header, rest) = (tail(description, 12), tail(description, 12 + le(description, 8, 4)));
                let (scheme, size) =
                    if le(header, 0, 4) & 0x20 == 0 { (Scheme::Sha1Rc4, 20) } else { (Scheme::Standard, 32) };
                let (salt, key_bytes) = (rest.get(4..20)?.to_vec(), (le(header, 16, 4) / 8).clamp(5, 32));
                Some(Self { scheme, salt, key_bytes, verifier: verifier(tail(rest, 20), 4, size) })
            }
            (4, 4) => {
                let mut root = Element::of(&String::from_utf8_lossy(tail(description, 8)))
                    .children
                    .into_iter()
                    .find(|own| own.name == "encryption")?;
                let package =
                    Box::new(root.children.remove(root.children.iter().position(|own| own.name == "keyData")?));
                let key = root.all("encryptedKey").find(|own| own.attribute("cipherAlgorithm") == Some("AES"))?;
                let (hash, sealed_key) = (key.attribute("hashAlgorithm")?.into(), base64(key, "encryptedKeyValue")?);
                Some(Self {
                    scheme: Scheme::Agile {
                        hash,
                        rounds: key.index("spinCount").filter(|&own| own <= MOST_ROUNDS)?,
                        sealed_key,
                        package,
                    },
                    salt: base64(key, "saltValue")?,
                    key_bytes: key.index("keyBits").filter(|&bits| bits <= 256)? / 8,
                    verifier: [base64(key, "encryptedVerifierHashInput")?, base64(key, "encryptedVerifierHashValue")?],
                })
            }
            _ => None,
        }
    }

    /// About what a wrong password costs one core.
    pub fn nanoseconds(&self) -> u64 {
        match self.scheme {
            Scheme::Md5Rc4 | Scheme::Sha1Rc4 => 3000,
            Scheme::Standard => 4_000_000,
            Scheme::Agile { rounds, .. } => 300 * rounds as u64 + 5000,
        }
    }

    /// The key for [`decrypt`](Self::decrypt), if the password is right.
    pub fn key(&self, password: &str) -> Option<Vec<u8>> {
        let password = Vec::from_iter(password.encode_utf16().flat_map(u16::to_le_bytes));
        let (hash, key) = match &self.scheme {
            Scheme::Md5Rc4 => {
                let repeated = [&hashed("MD5", &[&password], 0)[..5], &self.salt].concat().repeat(16);
                ("MD5", hashed("MD5", &[&repeated], 0)[..5].to_vec())
            }
            Scheme::Sha1Rc4 => ("SHA1", hashed("SHA1", &[&self.salt, &password], 0)),
            Scheme::Standard => {
                let last = hashed("SHA1", &[&hashed("SHA1", &[&self.salt, &password], 50_000), &[0; 4]], 0);
                let half = |mask: u8| {
                    hashed("SHA1", &[&Vec::from_iter((0..64).map(|at| mask ^ last.get(at).unwrap_or(&0)))], 0)
                };
                ("SHA1", sized([half(0x36), half(0x5C)].concat(), self.key_bytes))
            }
            Scheme::Agile { hash, rounds, sealed_key, package } => {
                let spun = hashed(hash, &[&self.salt, &password], *rounds);
                let opened = |purpose: u64, sealed: &[u8]| {
                    let (key, mut bytes) =
                        (sized(hashed(hash, &[&spun, &purpose.to_be_bytes()], 0), self.key_bytes), sealed.to_vec());
                    aes_cbc(&key, &sized(self.salt.clone(), 16), &mut bytes);
                    bytes
                };
                let random = sized(opened(0xFEA7_D276_3B4B_9E79, &self.verifier[0]), self.salt.len());
                let fits = opened(0xD7AA_0F6D_3061_344E, &self.verifier[1]).starts_with(&hashed(hash, &[&random], 0));
                let length = package.index("keyBits")?.min(256) / 8;
                return fits.then(|| sized(opened(0x146E_0BE7_ABAC_D0D6, sealed_key), length));
            }
        };
        let mut verifier = self.verifier.concat();
        self.decrypt(&key, 0, &mut verifier);
        tail(&verifier, 16).starts_with(&hashed(hash, &[clip(&verifier, 0, 16)], 0)).then_some(key)
    }

    /// Decrypts the block or the object of this number.
    pub fn decrypt(&self, key: &[u8], number: u32, bytes: &mut [u8]) {
        let number = &number.to_le_bytes()[..];
        let mut rc4 = |key: &[u8]| _ = rc4::Rc4::new_from_slice(key).map(|mut own| own.apply_keystream(bytes));
        match &self.scheme {
            Scheme::Md5Rc4 => rc4(&hashed("MD5", &[key, number], 0)),
            Scheme::Sha1Rc4 => {
                let mut own = sized(hashed("SHA1", &[key, number], 0), self.key_bytes);
                // The shortest key is filled up with zeros.
                own.resize(if own.len() == 5 { 16 } else { own.len() }, 0);
                rc4(&own);
            }
            Scheme::Standard => bytes.chunks_mut(16).for_each(|block| aes_cbc(key, &[0; 16], block)),
            Scheme::Agile { package, .. } => {
                let (hash, salt) =
                    (package.attribute("hashAlgorithm"), base64(package, "saltValue").unwrap_or_default());
                aes_cbc(key, &sized(hashed(hash.unwrap_or_default(), &[&salt, number], 0), 16), bytes);
            }
        }
    }
}
