//! Office files under a password: where each format keeps its lock, and which of its bytes are encrypted.

use std::sync::Arc;

use super::ciphers::Cipher;
use super::{Streams, art, sheets, slides, word};
use crate::archive::Unpacker;
use crate::bytes::{clip, le, tail};
use crate::format::Opened;
use crate::locked::{PasswordTest, as_text};
use crate::{Contents, Options};

const PACKAGE: &str = "EncryptedPackage";
const LOCK_OF_BOOK: usize = 0x2F;
/// Excel and PowerPoint lock a file with these where only changing it needs a password.
const UNASKED: [&str; 2] = ["VelvetSweatshop", "/01Hannes Ruescher/01"];

/// The description of the cipher, if the file is locked.
fn description(streams: &Streams) -> Option<&[u8]> {
    let (document, (places, save)) = (streams.get("WordDocument"), slides::directory(streams));
    if !streams.get(PACKAGE).is_empty() {
        Some(streams.get("EncryptionInfo"))
    } else if le(document, 10, 2) & 0x100 != 0 {
        Some(streams.get(word::table_name(document)))
    } else if save.len() >= 32 {
        art::records(tail(streams.get(slides::MAIN), *places.get(&le(save, 28, 4))?)).next().map(|own| own.bytes)
    } else {
        let lock = sheets::records(streams.get("Workbook")).take(4).find(|own| own.1 == LOCK_OF_BOOK);
        lock.map(|(.., record)| tail(record, 2))
    }
}

/// Decrypts a file that opens without asking for its password. Says whether it can now be read, and else notes the lock.
pub(super) fn open_unasked(streams: &mut Streams, contents: &mut Contents) -> bool {
    let Some(cipher) = description(streams).map(Cipher::of) else { return true };
    let plain = cipher.and_then(|cipher| UNASKED.iter().find_map(|password| decrypted(streams, &cipher, password)));
    contents.locked.extend(plain.is_none().then(String::new));
    plain.map(|plain| *streams = plain).is_some()
}

pub(crate) fn lock(file: &[u8]) -> Option<PasswordTest> {
    let cipher = Cipher::of(description(&Streams::of(file).ok()?.0)?)?;
    Some(PasswordTest {
        what: "the Office document".into(),
        member: None,
        cipher: "Office",
        nanoseconds: cipher.nanoseconds(),
        zip_crypto: None,
        fits: Arc::new(move |password| cipher.key(&as_text(password)).is_some()),
    })
}

pub(crate) fn unlock(file: &[u8], password: &str, options: &Options) -> Opened {
    let plain = || {
        let streams = Streams::of(file).ok()?.0;
        let mut plain = decrypted(&streams, &Cipher::of(description(&streams)?)?, password)?;
        plain.0.remove(PACKAGE).or_else(|| plain.file_of("").ok())
    };
    let (Some(plain), mut unpacker) = (plain(), Unpacker::for_library("compound", file.len(), options)) else {
        return Ok(None);
    };
    unpacker.read(None, &plain[..]);
    unpacker.finish(&[])
}

fn decrypted(streams: &Streams, cipher: &Cipher, password: &str) -> Option<Streams> {
    let (key, mut plain) = (cipher.key(password)?, streams.clone());
    let in_blocks = |bytes: &mut [u8], size| {
        (0..).zip(bytes.chunks_mut(size)).for_each(|(number, own)| cipher.decrypt(&key, number, own))
    };
    if let Some(package) = plain.0.get_mut(PACKAGE) {
        let length = le(package, 0, 8);
        package.drain(..package.len().min(8));
        in_blocks(package, 4096);
        package.truncate(length);
    } else if let document @ [_, ..] = streams.get("WordDocument") {
        const HEADER: usize = 68;
        for name in ["WordDocument", word::table_name(document), "Data"] {
            plain.0.get_mut(name).into_iter().for_each(|own| in_blocks(own, 512));
        }
        let header = plain.0.get_mut("WordDocument")?.get_mut(..HEADER)?;
        header.copy_from_slice(&document[..HEADER]);
        header[11] &= !1;
    } else if let Some(book) = plain.0.get_mut("Workbook") {
        in_blocks(book, 1024);
        for (at, kind, record) in sheets::records(streams.get("Workbook")) {
            let clear = match kind {
                sheets::BEGINNING | LOCK_OF_BOOK | 0xE1 | 0x138 | 0x194..=0x196 => record.len(),
                sheets::SHEET => record.len().min(4),
                _ => 0,
            };
            book[at..][..4 + clear].copy_from_slice(clip(streams.get("Workbook"), at, 4 + clear));
            book[at] = if kind == LOCK_OF_BOOK { 0 } else { book[at] };
        }
    } else {
        let ((places, save), stream) = (slides::directory(streams), plain.0.get_mut(slides::MAIN)?);
        let mut room = stream.len();
        for (&number, &at) in places.iter().filter(|(number, _)| **number != le(save, 28, 4)) {
            let mut header = clip(stream, at, 8).to_vec();
            cipher.decrypt(&key, number as u32, &mut header);
            room = room.checked_sub(8 + le(&header, 4, 4))?;
            cipher.decrypt(&key, number as u32, stream.get_mut(at..at + 8 + le(&header, 4, 4))?);
        }
        // A shorter record of the last save names no lock.
        *stream.get_mut(le(streams.get("Current User"), 16, 4) + 4)? = 28;
        plain
            .0
            .get_mut("Pictures")
            .into_iter()
            .for_each(|own| decrypt_pictures(own, |field| cipher.decrypt(&key, 0, field)));
    }
    Some(plain)
}

/// Each field of a picture's record is encrypted by itself.
fn decrypt_pictures(mut rest: &mut [u8], decrypt: impl Fn(&mut [u8])) {
    while let Some((header, later)) = rest.split_at_mut_checked(8) {
        decrypt(header);
        let mut record;
        (record, rest) = later.split_at_mut(le(header, 4, 4).min(later.len()));
        for size in [16, 16 * (le(header, 0, 2) >> 4 & 1), 1, usize::MAX] {
            let field;
            (field, record) = record.split_at_mut(size.min(record.len()));
            decrypt(field);
        }
    }
}
