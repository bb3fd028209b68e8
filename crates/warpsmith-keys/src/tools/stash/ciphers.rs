//! The few ways in which these tools use their ciphers.

use aes::{Aes128, Aes256};
use cipher::block_padding::NoPadding;
use cipher::{BlockModeDecrypt, KeyIvInit, StreamCipher};
use data_encoding::BASE64URL_NOPAD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::Lock;

/// What one round of PBKDF2 with SHA-256 costs a core.
pub(super) const NANOSECONDS_A_ROUND: u64 = 150;

pub(super) fn stretched<const N: usize>(password: &[u8], salt: &[u8], rounds: u32) -> [u8; N] {
    pbkdf2::pbkdf2_hmac_array::<Sha256, N>(password, salt, rounds)
}

pub(super) fn is_signed(key: &[u8], bytes: &[u8], signature: &[u8]) -> bool {
    Hmac::<Sha256>::new_from_slice(key).is_ok_and(|own| own.chain_update(bytes).verify_slice(signature).is_ok())
}

/// Decrypts in CBC mode, and takes off padding of up to `most` bytes that each state their number. It gives the evidence
/// of that padding too.
pub(super) fn unpadded<C: KeyIvInit + BlockModeDecrypt>(
    key: &[u8],
    start: &[u8],
    sealed: &[u8],
    most: usize,
) -> Option<(Vec<u8>, f64)> {
    let decrypted = |start, sealed| C::new_from_slices(key, start).ok()?.decrypt_padded_vec::<NoPadding>(sealed).ok();
    // The end decrypts by itself, and most wrong keys show there.
    let end = match sealed.len().checked_sub(most + start.len()) {
        Some(before) => decrypted(&sealed[before..][..start.len()], &sealed[before + start.len()..])?,
        None => decrypted(start, sealed)?,
    };
    let count = usize::from(*end.last()?);
    ((1..=most).contains(&count) && end.ends_with(&vec![count as u8; count])).then_some(())?;
    let mut plain = decrypted(start, sealed)?;
    plain.truncate(plain.len() - count);
    Some((plain, 8.0 * count as f64))
}

pub(super) fn aes_cbc(key: &[u8], sealed: &[u8], most_padding: usize) -> Option<(Vec<u8>, f64)> {
    let (start, sealed) = sealed.split_at_checked(16)?;
    unpadded::<cbc::Decryptor<Aes256>>(key, start, sealed, most_padding)
}

pub(super) fn aes_ctr(key: &[u8], start: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = sealed.to_vec();
    ctr::Ctr128BE::<Aes256>::new_from_slices(key, start).ok()?.apply_keystream(&mut bytes);
    Some(bytes)
}

/// The bytes of the Fernet token that some text begins with. Other characters of base64 may follow it by chance.
pub(super) fn fernet_token(text: impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    /// A version, a time, a vector and a signature.
    const FRAME: usize = 57;
    let mut digits = Vec::from_iter(text.take_while(|own| own.is_ascii_alphanumeric() || b"-_".contains(own)));
    let length = (digits.len() * 3 / 4).checked_sub(FRAME)? / 16 * 16 + FRAME;
    digits.truncate((4 * length).div_ceil(3));
    BASE64URL_NOPAD.decode(&digits).ok().filter(|own| own.len() > FRAME && own.starts_with(b"\x80\0\0\0"))
}

pub(super) fn fernet(key: &[u8], token: &[u8]) -> Option<(Vec<u8>, f64)> {
    let ((for_signing, key), (signed, signature)) = (key.split_at_checked(16)?, token.split_last_chunk::<32>()?);
    is_signed(for_signing, signed, signature).then_some(())?;
    Some((unpadded::<cbc::Decryptor<Aes128>>(key, signed.get(9..25)?, &signed[25..], 16)?.0, Lock::PROOF))
}
