//! Archives and documents that need a password. Libraries do all the decrypting.

use std::sync::Arc;

use crate::archive::{rar, seven_zip, zip};
use crate::document::{compound, office, pdf};
use crate::{Blob, Contents, DecodeError, Options};

pub(crate) type Fits = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// How to test a password on a file.
pub struct PasswordTest {
    /// What is locked, in words.
    pub what: String,
    /// The name of the member that `fits` tests, if it tests only one.
    pub member: Option<String>,
    /// Such as `ZipCrypto` or `7z`.
    pub cipher: &'static str,
    /// About what a wrong password costs one core.
    pub nanoseconds: u64,
    /// The member that `fits` tests, if it is under ZIP's old cipher.
    pub zip_crypto: Option<ZipCrypto>,
    /// Whether a password is right.
    pub fits: Fits,
}

/// A member under ZIP's old cipher.
pub struct ZipCrypto {
    /// Its bytes, with the cipher's header.
    pub stored: Vec<u8>,
    /// Of compression, by the format's number.
    pub method: u16,
    /// Of its contents.
    pub crc: u32,
    /// When it was changed, as MS-DOS writes that.
    pub time: u16,
}

impl ZipCrypto {
    /// No compression.
    pub const STORED: u16 = 0;
    /// The usual compression.
    pub const DEFLATED: u16 = 8;
}

impl PasswordTest {
    /// The lock on the members of a file that are still `locked`, if a password can be tested on one of them. Each member
    /// may have a password of its own.
    pub fn of(file: &Blob, locked: &[String]) -> Option<Self> {
        let by_unlocking = |cipher: &'static str, nanoseconds| {
            let (file, locked) = (file.clone(), locked.to_vec());
            let fits = move |password: &[u8]| {
                let opened = unlock(&file, password, &Options::default());
                opened.is_ok_and(|contents| contents.still_locked(&locked) != locked)
            };
            let what = format!("the {cipher} archive");
            Some(Self { what, member: None, cipher, nanoseconds, zip_crypto: None, fits: Arc::new(fits) })
        };
        match &file.head(2)[..] {
            _ if locked.is_empty() => None,
            b"PK" => zip::locked::lock(file, locked).or_else(|| office::locked::lock(file)),
            b"\xD0\xCF" => compound::locked::lock(&file.read().ok()?),
            b"7z" => by_unlocking("7z", 20_000_000),
            b"Ra" => by_unlocking("RAR", 10_000_000),
            _ => pdf::locked::lock(&file.read().ok()?),
        }
    }
}

impl Contents {
    /// Which of the members that were locked `before` remain so, if these are the contents under one more password.
    pub fn still_locked(&self, before: &[String]) -> Vec<String> {
        let is_whole_file = |names: &[String]| names.iter().any(String::is_empty);
        match (is_whole_file(before), is_whole_file(&self.locked)) {
            (_, true) => before.to_vec(),
            (true, false) => self.locked.clone(),
            (false, false) => {
                let now = std::collections::HashSet::<_>::from_iter(&self.locked);
                before.iter().filter(|name| now.contains(name)).cloned().collect()
            }
        }
    }
}

/// The members that a password opens. A document has one, which is itself without the cipher.
///
/// # Errors
/// If the file cannot be read, or is a compression bomb.
pub fn unlock(file: &Blob, password: &[u8], options: &Options) -> Result<Contents, DecodeError> {
    let opened = match &file.head(2)[..] {
        b"PK" => office::locked::unlock(file, password, options)
            .unwrap_or_else(|| zip::locked::unlock(file, password, options)),
        b"\xD0\xCF" => compound::locked::unlock(&file.read()?, &as_text(password), options),
        b"7z" => seven_zip::read(file, Some(&as_text(password)), options),
        b"Ra" => rar::read(&file.read()?, Some(as_text(password).as_bytes()), options),
        _ => pdf::locked::unlock(&file.read()?, &as_text(password), options),
    };
    Ok(opened?.unwrap_or_else(|| Contents { locked: vec![String::new()], ..Contents::default() }))
}

/// These formats take characters, and a list that is not in UTF-8 is most likely in a Western code page.
pub(crate) fn as_text(password: &[u8]) -> String {
    str::from_utf8(password).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(password).0.into_owned(), str::to_owned)
}
