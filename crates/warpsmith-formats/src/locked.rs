//! Archives and documents that need a password. Libraries do all the decrypting.

use std::sync::Arc;

use crate::archive::{rar, seven_zip, zip};
use crate::document::pdf;
use crate::{Contents, DecodeError, Options};

pub(crate) type Fits = Arc<dyn Fn(&[u8]) -> bool + Send + Sync>;

/// How to test a password on a file.
pub struct Locked {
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

impl Locked {
    /// The lock on a file whose [`Contents`] say that it is locked, if a password can be tested on it. Each member of a ZIP
    /// archive may have a password of its own, so those that have been `opened` are passed over.
    pub fn of(file: &[u8], opened: &[String]) -> Option<Self> {
        let by_unlocking = |cipher: &'static str, nanoseconds| {
            let file = file.to_vec();
            let fits = move |password: &[u8]| {
                // Only the right password shows a bomb for what it is.
                unlock(&file, password, &Options::default()).map_or(true, |contents| !contents.members.is_empty())
            };
            opened.is_empty().then(|| Self {
                what: format!("the {cipher} archive"),
                member: None,
                cipher,
                nanoseconds,
                zip_crypto: None,
                fits: Arc::new(fits),
            })
        };
        match file.first_chunk()? {
            b"PK" => zip::locked::lock(file, opened),
            b"7z" => by_unlocking("7z", 20_000_000),
            b"Ra" => by_unlocking("RAR", 10_000_000),
            _ => pdf::locked::lock(file).filter(|_| opened.is_empty()),
        }
    }
}

/// The members that a password opens. A PDF document has one, which is itself without the cipher.
///
/// # Errors
/// If they are a compression bomb.
pub fn unlock(file: &[u8], password: &[u8], options: &Options) -> Result<Contents, DecodeError> {
    let opened = match file.first_chunk() {
        Some(b"PK") => zip::locked::unlock(file, password, options),
        Some(b"7z") => seven_zip::read(file, Some(&as_text(password)), options),
        Some(b"Ra") => rar::read(file, Some(as_text(password).as_bytes()), options),
        _ => pdf::locked::unlock(file, &as_text(password), options),
    };
    Ok(opened?.unwrap_or_default())
}

/// These formats take characters, and a list that is not in UTF-8 is most likely in a Western code page.
pub(crate) fn as_text(password: &[u8]) -> String {
    str::from_utf8(password).map_or_else(|_| encoding_rs::WINDOWS_1252.decode(password).0.into_owned(), str::to_owned)
}
