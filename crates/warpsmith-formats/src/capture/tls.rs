//! Decrypts TLS 1.2 (RFC 5246) and 1.3 (RFC 8446) with logged secrets.
//!
//! Cipher suites have no table here. Each cipher is tried on the first record, which only the right one opens.

use aes::cipher::block_padding::NoPadding;
use aes::cipher::{BlockModeDecrypt, KeyIvInit};
use aes_gcm::aead::{Aead, KeyInit, Payload};
use aes_gcm::{Aes128Gcm, Aes256Gcm};
use chacha20poly1305::ChaCha20Poly1305;
use hmac::{Hmac, Mac};
use sha2::{Sha256, Sha384};

use super::flows::Connection;
use super::keylog::{self, KeyLog};
use crate::bytes::clip;
use crate::codec::{Output, Stop};
use crate::{Blob, Tape};

const CHANGE_CIPHER: u8 = 20;
const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;
const HEADER: usize = 5;
const TAG: usize = 16;

/// Where TLS begins on each side, if it does. A few lines may come first, as with STARTTLS or a proxy.
pub(super) fn start(connection: &Connection) -> Option<[usize; 2]> {
    let first_record = |side: &Blob| {
        let head = side.head(1 << 12);
        let at = head.iter().position(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace())?;
        let is_hello = matches!(head[at..], [HANDSHAKE, 3, 0..=4, 0..=0x48, _, 1 | 2, 0, _, _, 3, ..]);
        // A capture may begin in the middle of a connection.
        (is_hello || at == 0 && matches!(head[..], [APPLICATION_DATA, 3, 1..=3, 0..=0x48, ..])).then_some(at)
    };
    let starts = connection.sides.each_ref().map(first_record);
    starts.iter().any(Option::is_some).then(|| [0, 1].map(|side| starts[side].unwrap_or(connection.sides[side].len())))
}

pub(super) struct Decrypted {
    pub sides: [Blob; 2],
    /// Whether every record of data was opened.
    pub is_whole: bool,
}

pub(super) fn decrypt(sides: &[Blob; 2], log: &KeyLog, output: &mut Output) -> Option<Decrypted> {
    let hellos = sides.each_ref().map(|side| side.head(43));
    let client = hellos.iter().position(|hello| hello.get(HEADER) == Some(&1))?;
    let randoms = [client, 1 - client].map(|side| clip(&hellos[side], 11, 32));
    let mut is_whole = true;
    let mut decrypt_side = |side: usize| {
        let role = usize::from(side != client);
        let mut reader = match log.secret(keylog::MASTER, randoms[0]) {
            Some(master) => Reader::Old { candidates: old_keys(master, randoms, role), is_on: false },
            None => Reader::New(
                keylog::TRAFFIC[role].iter().filter_map(|own| log.secret(own, randoms[0])).map(Vec::from).collect(),
            ),
        };
        (!matches!(&reader, Reader::New(secrets) if secrets.is_empty())).then_some(())?;
        is_whole &= reader.read(&mut sides[side].tape(), output);
        let unpacked = output.finish(Stop::End);
        is_whole &= unpacked.gap.is_none();
        Some(unpacked.bytes)
    };
    let sides = [decrypt_side(0), decrypt_side(1)];
    let is_whole = is_whole && sides.iter().all(Option::is_some);
    sides.iter().any(Option::is_some).then(|| Decrypted { sides: sides.map(Option::unwrap_or_default), is_whole })
}

enum Reader {
    /// TLS 1.2: the keys under each cipher, and whether encryption has begun.
    Old { candidates: Vec<Keys>, is_on: bool },
    /// TLS 1.3: the secrets that may come into use.
    New(Vec<Vec<u8>>),
}

impl Reader {
    /// Puts the data of all records into `output`, and says whether all were opened.
    fn read(&mut self, tape: &mut Tape, output: &mut Output) -> bool {
        /// Trying every key costs several times what opening a record does.
        const MOST_FAILURES: usize = 64;
        let (mut at, mut failures, mut current, mut sequence) = (0, 0, None::<Keys>, 0);
        while let Some(header @ [kind @ CHANGE_CIPHER..=24, 3, _, high, low]) = tape.array(at) {
            let Some(body) = tape.get(at + HEADER, u16::from_be_bytes([high, low]).into()) else {
                return failures == 0;
            };
            at += HEADER + body.len();
            match self {
                Self::Old { is_on, .. } if !*is_on => *is_on = kind == CHANGE_CIPHER,
                Self::New(_) if kind != APPLICATION_DATA => {}
                _ => {
                    let opened = current.as_ref().and_then(|keys| keys.open(sequence, header, body)).or_else(|| {
                        let (keys, opened) = self.change_keys(header, body, current.is_some())?;
                        (current, sequence) = (Some(keys), 0);
                        Some(opened)
                    });
                    sequence += 1;
                    failures += usize::from(opened.is_none());
                    let is_kept = match opened {
                        Some((APPLICATION_DATA, data)) => output.push(0, &data).is_ok(),
                        _ => failures < MOST_FAILURES,
                    };
                    if !is_kept {
                        return false;
                    }
                }
            }
        }
        failures == 0 && at + HEADER > tape.len()
    }

    /// The keys of which this is the first record, and what it holds.
    fn change_keys(&mut self, header: [u8; HEADER], body: &[u8], has_keys: bool) -> Option<(Keys, (u8, Vec<u8>))> {
        const FINISHED: &[u8] = b"\x14\0\0\x0C";
        let opens = |keys: &Keys| Some((keys.clone(), keys.open(0, header, body)?));
        match self {
            Self::Old { candidates, .. } => candidates
                .iter()
                .filter(|_| !has_keys)
                .filter_map(opens)
                .find(|(_, (_, own))| own.len() == 16 && own.starts_with(FINISHED)),
            Self::New(secrets) => {
                let (index, found) = secrets
                    .iter()
                    .enumerate()
                    .find_map(|(index, own)| Some((index, new_keys(own).iter().find_map(opens)?)))?;
                let updated = expand(&secrets[index], "traffic upd", secrets[index].len());
                secrets[index] = updated;
                Some(found)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Cipher {
    Gcm,
    ChaCha,
    /// With the length of the MAC, and whether that follows the ciphertext (RFC 7366).
    Cbc(usize, bool),
}

#[derive(Clone)]
struct Keys {
    cipher: Cipher,
    key: Vec<u8>,
    iv: Vec<u8>,
    is_new: bool,
}

impl Keys {
    /// The record's type and contents.
    fn open(&self, sequence: u64, header: [u8; HEADER], body: &[u8]) -> Option<(u8, Vec<u8>)> {
        if let Cipher::Cbc(mac, is_outside) = self.cipher {
            return Some((header[0], self.open_cbc(body, mac, is_outside)?));
        }
        let (mut nonce, count) = ([0; 12], sequence.to_be_bytes());
        nonce[..self.iv.len()].copy_from_slice(&self.iv);
        // With GCM, TLS 1.2 sends the nonce's last eight bytes along.
        let (varying, msg) = if self.iv.len() == 4 { body.split_at_checked(8)? } else { (&count[..], body) };
        nonce[4..].iter_mut().zip(varying).for_each(|(own, other)| *own ^= other);
        let old_header = [&count, &header[..3], &(msg.len().checked_sub(TAG)? as u16).to_be_bytes()].concat();
        let (nonce, payload) = (&nonce.into(), Payload { msg, aad: if self.is_new { &header } else { &old_header } });
        let opened = match (self.cipher, self.key.len()) {
            (Cipher::Gcm, 16) => Aes128Gcm::new_from_slice(&self.key).ok()?.decrypt(nonce, payload),
            (Cipher::Gcm, _) => Aes256Gcm::new_from_slice(&self.key).ok()?.decrypt(nonce, payload),
            _ => ChaCha20Poly1305::new_from_slice(&self.key).ok()?.decrypt(nonce, payload),
        };
        let mut opened = opened.ok()?;
        // TLS 1.3 has the true type after the contents, and then any number of zeros.
        let kind = if self.is_new { std::iter::from_fn(|| opened.pop()).find(|&own| own != 0)? } else { header[0] };
        Some((kind, opened))
    }

    fn open_cbc(&self, body: &[u8], mac: usize, is_outside: bool) -> Option<Vec<u8>> {
        let (iv, blocks) = body[..body.len().checked_sub(if is_outside { mac } else { 0 })?].split_at_checked(16)?;
        let mut bytes = blocks.to_vec();
        match self.key.len() {
            16 => cbc::Decryptor::<aes::Aes128>::new_from_slices(&self.key, iv)
                .ok()?
                .decrypt_padded::<NoPadding>(&mut bytes)
                .ok()?,
            _ => cbc::Decryptor::<aes::Aes256>::new_from_slices(&self.key, iv)
                .ok()?
                .decrypt_padded::<NoPadding>(&mut bytes)
                .ok()?,
        };
        let padding = *bytes.last()?;
        let end = bytes
            .len()
            .checked_sub(usize::from(padding) + 1)
            .filter(|&end| bytes[end..].iter().all(|&own| own == padding))?;
        bytes.truncate(end.checked_sub(if is_outside { 0 } else { mac })?);
        Some(bytes)
    }
}

/// With SHA-384 if the hash is to have 48 bytes, and else with SHA-256.
fn hmac(hash_length: usize, key: &[u8], message: &[u8]) -> Vec<u8> {
    const ANY_KEY: &str = "HMAC takes a key of any length";
    match hash_length {
        48 => {
            Hmac::<Sha384>::new_from_slice(key).expect(ANY_KEY).chain_update(message).finalize().into_bytes().to_vec()
        }
        _ => Hmac::<Sha256>::new_from_slice(key).expect(ANY_KEY).chain_update(message).finalize().into_bytes().to_vec(),
    }
}

/// HKDF-Expand-Label, for no more bytes than the secret has.
fn expand(secret: &[u8], label: &str, length: usize) -> Vec<u8> {
    let info = [&[0, length as u8, 6 + label.len() as u8], &b"tls13 "[..], label.as_bytes(), &[0, 1]].concat();
    hmac(secret.len(), secret, &info)[..length].to_vec()
}

fn new_keys(secret: &[u8]) -> [Keys; 3] {
    let keys = |(cipher, length)| Keys {
        cipher,
        key: expand(secret, "key", length),
        iv: expand(secret, "iv", 12),
        is_new: true,
    };
    [(Cipher::Gcm, 16), (Cipher::Gcm, 32), (Cipher::ChaCha, 32)].map(keys)
}

/// `role` is 0 for the client.
fn old_keys(master: &[u8], [client, server]: [&[u8]; 2], role: usize) -> Vec<Keys> {
    const BLOCK_BYTES: usize = 2 * (48 + 32);
    let (seed, mut candidates) = ([b"key expansion", server, client].concat(), Vec::new());
    for hash_length in [32, 48] {
        let chain = std::iter::successors(Some(seed.clone()), |last| Some(hmac(hash_length, master, last))).skip(1);
        let block: Vec<_> =
            chain.flat_map(|link| hmac(hash_length, master, &[&link[..], &seed].concat())).take(BLOCK_BYTES).collect();
        // The block has both sides' keys for the MAC, then those for the cipher, and then the starts of their nonces.
        let keys = |cipher, mac: usize, key: usize, iv: usize| Keys {
            cipher,
            key: clip(&block, 2 * mac + role * key, key).to_vec(),
            iv: clip(&block, 2 * (mac + key) + role * iv, iv).to_vec(),
            is_new: false,
        };
        candidates.push(keys(Cipher::ChaCha, 0, 32, 12));
        for key in [16, 32] {
            candidates.push(keys(Cipher::Gcm, 0, key, 4));
            candidates.extend(
                [20, 32, 48]
                    .into_iter()
                    .flat_map(|mac| [false, true].map(|own| keys(Cipher::Cbc(mac, own), mac, key, 0))),
            );
        }
    }
    candidates
}
