//! What OpenSSL, CryptoJS and Fernet encrypt.

use aes::{Aes128, Aes192, Aes256};
use cbc::Decryptor;
use cipher::{KeyInit, StreamCipher};
use data_encoding::{BASE64, BASE64URL};
use md5::Md5;
use sha2::{Digest, Sha256};

use super::ciphers::{self, NANOSECONDS_A_ROUND, unpadded};
use super::{Carrier, Opened, Stash};

const SALTED: &str = "Salted__";
const SALTED_IN_BASE64: &str = "U2FsdGVkX1";
/// What such bytes begin with.
pub const STARTS: [&str; 3] = [SALTED, SALTED_IN_BASE64, "gAAAAA"];

const PLACE: &str = "under a cipher";

/// OpenSSL's old way from a password to a key and a vector.
fn derived<D: Digest>(password: &[u8], salt: &[u8]) -> Vec<u8> {
    let next = |last: &Vec<u8>| {
        Some(D::new().chain_update(last).chain_update(password).chain_update(salt).finalize().to_vec())
    };
    std::iter::successors(next(&Vec::new()), next).flatten().take(48).collect()
}

/// Nothing in the file says which cipher or which hash was used.
pub(super) fn salted(carrier: Carrier, is_stretched: bool) -> Option<Stash> {
    const ROUNDS: u32 = 10_000;
    let Carrier::Bytes(bytes) = carrier else { return None };
    let decoded = bytes.starts_with(SALTED_IN_BASE64.as_bytes()).then(|| {
        let is_digit = |own: &u8| own.is_ascii_alphanumeric() || b"+/=".contains(own);
        let mut digits = Vec::from_iter(bytes.iter().copied().take_while(is_digit));
        // The tool breaks its lines after 64 digits, and mail after 76.
        let width = digits.len();
        for line in bytes.split(|&own| own == b'\n').map(<[u8]>::trim_ascii).skip(1) {
            if ![64, 76].contains(&width)
                || !digits.len().is_multiple_of(width)
                || digits.ends_with(b"=")
                || !line.iter().all(is_digit)
            {
                break;
            }
            digits.extend(line);
        }
        BASE64.decode(&digits[..digits.len() / 4 * 4]).unwrap_or_default()
    });
    let sealed = decoded.as_deref().unwrap_or(bytes).strip_prefix(SALTED.as_bytes());
    // Programs have the word among their own strings.
    let sealed = sealed.filter(|own| {
        own.len() >= 12 && !warpsmith_formats::is_text(own) && own[..12].iter().filter(|&&byte| byte == 0).count() < 3
    })?;
    let nanoseconds = if is_stretched { 2 * NANOSECONDS_A_ROUND * u64::from(ROUNDS) } else { 20_000 };
    Some(Stash::sealed(PLACE, sealed, nanoseconds, move |sealed, password| {
        let (salt, sealed) = sealed.split_at(8);
        let keys = match is_stretched {
            true => vec![ciphers::stretched::<48>(password, salt, ROUNDS).to_vec()],
            false => vec![derived::<Md5>(password, salt), derived::<Sha256>(password, salt)],
        };
        Vec::from_iter(keys.iter().flat_map(|key| under_each_cipher(key, sealed)))
    }))
}

fn under_each_cipher(key: &[u8], sealed: &[u8]) -> Opened {
    let rc4 = |key: &[u8], sealed: &[u8]| {
        let mut bytes = sealed.to_vec();
        rc4::Rc4::new_from_slice(key).ok()?.apply_keystream(&mut bytes);
        Some(bytes)
    };
    // These have no padding to tell a wrong key by.
    let streamed = |decrypt: &dyn Fn(&[u8]) -> Option<Vec<u8>>| {
        let head = decrypt(&sealed[..sealed.len().min(64)])?;
        let is_text = head.iter().all(|own| own.is_ascii_graphic() || own.is_ascii_whitespace());
        (is_text || warpsmith_formats::may_begin_file(&head)).then(|| decrypt(sealed)).flatten().map(|own| (own, 0.0))
    };
    let all = [
        unpadded::<Decryptor<Aes256>>(&key[..32], &key[32..], sealed, 16),
        unpadded::<Decryptor<Aes192>>(&key[..24], &key[24..40], sealed, 16),
        unpadded::<Decryptor<Aes128>>(&key[..16], &key[16..32], sealed, 16),
        unpadded::<Decryptor<des::TdesEde3>>(&key[..24], &key[24..32], sealed, 8),
        unpadded::<Decryptor<des::Des>>(&key[..8], &key[8..16], sealed, 8),
        streamed(&|own| ciphers::aes_ctr(&key[..32], &key[32..], own)),
        // OpenSSL gives RC4 half as long a key as CryptoJS does.
        streamed(&|own| rc4(&key[..16], own)),
        streamed(&|own| rc4(&key[..32], own)),
    ];
    all.into_iter().flatten().collect()
}

/// A key is written in base64. People also make one of a password, by its hash or by filling it up.
pub(super) fn fernet(carrier: Carrier) -> Option<Stash> {
    let Carrier::Bytes(bytes) = carrier else { return None };
    let token = ciphers::fernet_token(bytes.iter().copied())?;
    // Each key signs the whole token.
    Some(Stash::sealed(PLACE, &token, 5000 + 4 * token.len() as u64, |token, password| {
        let written = [password.strip_suffix(b"=").unwrap_or(password), b"="].concat();
        let filled = |byte| Vec::from_iter(password.iter().copied().chain([byte; 32]).take(32));
        let decoded = BASE64URL.decode(&written).or_else(|_| BASE64.decode(&written)).unwrap_or_default();
        [decoded, Sha256::digest(password).to_vec(), filled(0), filled(b' '), filled(b'0')]
            .iter()
            .find_map(|key| ciphers::fernet(key, token))
    }))
}
