//! Documents that need a password to be read.

use std::sync::Arc;

use lopdf::{Document, LoadOptions};

use super::is_bomb;
use crate::archive::Unpacker;
use crate::format::Opened;
use crate::locked::{PasswordTest, as_text};
use crate::{DecodeError, Options};

fn load(file: &[u8], password: Option<&str>, limit: u64) -> lopdf::Result<Document> {
    let mut options = LoadOptions::with_max_decompressed_size(limit as usize);
    options.password = password.map(str::to_owned);
    Document::load_mem_with_options(file, options)
}

pub(crate) fn lock(file: &[u8]) -> Option<PasswordTest> {
    let limit = Unpacker::for_library("pdf", file.len(), &Options::default()).output.limit();
    let document = load(file, None, limit).ok()?;
    let revision = document.get_encrypted().ok()?.get(b"R").ok()?.as_i64().ok()?;
    // The owner's password opens a document as the user's does, and each is tested apart.
    let fits = move |password: &[u8]| document.authenticate_password(&as_text(password)).is_ok();
    let nanoseconds = if revision < 6 { 120_000 } else { 3_000_000 };
    Some(PasswordTest {
        what: "the PDF document".into(),
        member: None,
        cipher: "PDF",
        nanoseconds,
        zip_crypto: None,
        fits: Arc::new(fits),
    })
}

pub(crate) fn unlock(file: &[u8], password: &str, options: &Options) -> Opened {
    let (mut unpacker, mut plain) = (Unpacker::for_library("pdf", file.len(), options), Vec::new());
    let limit = unpacker.output.limit();
    match load(file, Some(password), limit) {
        Err(error) if is_bomb(&error) => return Err(DecodeError::Bomb { limit }),
        Ok(mut document) if !document.is_encrypted() => {
            _ = document.save_to(&mut plain).map(|()| unpacker.read(None, &plain[..]));
        }
        _ => return Ok(None),
    }
    unpacker.finish(&[])
}
