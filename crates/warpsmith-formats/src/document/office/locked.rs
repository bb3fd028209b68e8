//! OpenDocument files under a password (OpenDocument 1.3, part 2, section 3.4).

use std::io::{Cursor, Read, Write};
use std::sync::Arc;

use aes_gcm::aead::Aead;
use cbc::cipher::block_padding::NoPadding;
use cbc::cipher::{BlockModeDecrypt, InnerIvInit, KeyInit, KeyIvInit};
use data_encoding::BASE64;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::package::Package;
use crate::archive::Unpacker;
use crate::bytes::clip;
use crate::document::element::Element;
use crate::format::Opened;
use crate::locked::PasswordTest;
use crate::{Blob, Options, limits};

const MANIFEST: &str = "META-INF/manifest.xml";
/// LibreOffice encrypts a whole document as one part of this name, since version 24.8.
const WHOLE: &str = "encrypted-package";
/// Far more than any program asks for, and little enough that a forged number costs seconds.
const MOST_ROUNDS: usize = 4_000_000;

pub(super) fn is_locked(package: &Package) -> bool {
    package.markup(MANIFEST).contains(":encryption-data")
}

/// One part of the document, with what the manifest says of its cipher.
struct Part {
    name: String,
    stored: Vec<u8>,
    encryption: Option<Element>,
}

fn parts(file: &Blob) -> Option<Vec<Part>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(file.read().ok()?)).ok()?;
    let mut room = limits::unpacked_bytes(file.len() as u64);
    let mut read = |name: &str| {
        let mut bytes = Vec::new();
        room -= archive.by_name(name).ok()?.take(room).read_to_end(&mut bytes).ok()? as u64;
        Some(bytes)
    };
    let mut parts = Vec::new();
    Element::giving(&String::from_utf8(read(MANIFEST)?).ok()?, &["file-entry"], |_, entry| {
        let name = entry.attribute("full-path").unwrap_or_default().to_owned();
        let encryption = entry.children.into_iter().find(|own| own.name == "encryption-data");
        parts.extend(read(&name).filter(|_| !name.ends_with('/')).map(|stored| Part { name, stored, encryption }));
    });
    parts.iter().any(|part| part.encryption.is_some()).then_some(parts)
}

impl Part {
    fn key(encryption: &Element, password: &[u8]) -> Option<Vec<u8>> {
        let start = encryption.child("start-key-generation").and_then(|own| own.attribute("start-key-generation-name"));
        let start = match start.is_some_and(|name| name.ends_with("sha256")) {
            true => Sha256::digest(password).to_vec(),
            false => Sha1::digest(password).to_vec(),
        };
        let derivation = encryption.child("key-derivation")?;
        let salt = BASE64.decode(derivation.attribute("salt")?.as_bytes()).ok()?;
        let mut key = vec![0; derivation.index("key-size").unwrap_or(16).min(64)];
        if let Some(passes) = derivation.index("argon2-iterations") {
            let memory = derivation.index("argon2-memory").filter(|&kibibytes| kibibytes <= 1 << 19 && passes <= 16)?;
            let costs =
                argon2::Params::new(memory as u32, passes as u32, derivation.index("argon2-lanes")? as u32, None);
            argon2::Argon2::from(costs.ok()?).hash_password_into(&start, &salt, &mut key).ok()?;
        } else {
            let rounds = derivation.index("iteration-count").filter(|&rounds| rounds <= MOST_ROUNDS)?;
            pbkdf2::pbkdf2_hmac::<Sha1>(&start, &salt, rounds as u32, &mut key);
        }
        Some(key)
    }

    /// Its bytes, still compressed, if the password is right.
    fn decrypted(&self, password: &[u8]) -> Option<Vec<u8>> {
        let encryption = self.encryption.as_ref()?;
        let (key, algorithm) = (Self::key(encryption, password)?, encryption.child("algorithm")?);
        let start = BASE64.decode(algorithm.attribute("initialisation-vector")?.as_bytes()).ok()?;
        let (name, mut bytes) = (algorithm.attribute("algorithm-name")?, self.stored.clone());
        if name.ends_with("aes256-gcm") {
            let (nonce, sealed) = bytes.split_first_chunk::<12>()?;
            return aes_gcm::Aes256Gcm::new_from_slice(&key).ok()?.decrypt(nonce.into(), sealed).ok();
        } else if name.ends_with("aes256-cbc") {
            cbc::Decryptor::<aes::Aes256>::new_from_slices(&key, &start)
                .ok()?
                .decrypt_padded::<NoPadding>(&mut bytes)
                .ok()?;
            bytes.truncate(bytes.len().checked_sub((*bytes.last()?).into())?);
        } else {
            let cipher: blowfish::Blowfish = KeyInit::new_from_slice(&key).ok()?;
            cfb_mode::Decryptor::inner_iv_slice_init(cipher, &start).ok()?.decrypt(&mut bytes);
        }
        let (stated, head) = (BASE64.decode(encryption.attribute("checksum")?.as_bytes()).ok()?, clip(&bytes, 0, 1024));
        (stated == Sha256::digest(head)[..] || stated == Sha1::digest(head)[..]).then_some(bytes)
    }
}

pub(crate) fn lock(file: &Blob) -> Option<PasswordTest> {
    let encrypted = parts(file)?.into_iter().filter(|part| part.encryption.is_some());
    let part = encrypted.min_by_key(|part| part.stored.len())?;
    let rounds = part.encryption.as_ref()?.child("key-derivation")?.index("iteration-count");
    Some(PasswordTest {
        what: "the OpenDocument file".into(),
        member: None,
        cipher: "OpenDocument",
        nanoseconds: rounds.map_or(200_000_000, |rounds| 400 * rounds as u64 + 50_000),
        zip_crypto: None,
        fits: Arc::new(move |password| part.decrypted(password).is_some()),
    })
}

/// Gives nothing for a ZIP archive of another kind.
pub(crate) fn unlock(file: &Blob, password: &[u8], options: &Options) -> Option<Opened> {
    let (parts, mut unpacker) = (parts(file)?, Unpacker::for_library("zip", file.len(), options));
    let mut room = unpacker.output.limit();
    let mut plain = || {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for part in &parts {
            let mut bytes = part.stored.clone();
            if part.encryption.is_some() {
                bytes.clear();
                let packed = part.decrypted(password)?;
                room -= flate2::read::DeflateDecoder::new(&packed[..]).take(room).read_to_end(&mut bytes).ok()? as u64;
            }
            if part.name == WHOLE {
                return Some(bytes);
            }
            archive.start_file(&part.name, stored).ok()?;
            archive.write_all(&bytes).ok()?;
        }
        Some(archive.finish().ok()?.into_inner())
    };
    let Some(plain) = plain() else { return Some(Ok(None)) };
    if room == 0 {
        return Some(Err(crate::DecodeError::Bomb { limit: unpacker.output.limit() }));
    }
    unpacker.read(None, &plain[..]);
    Some(unpacker.finish(&[]))
}
