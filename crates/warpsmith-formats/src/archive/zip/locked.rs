//! Members under ZIP's old cipher or WinZip's AES.

use std::io::{self, Read};
use std::sync::Arc;

use oem_cp::code_table::ENCODING_TABLE_CP_MAP;
use zip::{CompressionMethod, ZipArchive};

use crate::archive::Unpacker;
use crate::codec::{self, Stop};
use crate::format::Opened;
use crate::locked::{PasswordTest, ZipCrypto, as_text};
use crate::{Blob, Options, limits};

/// A password is tested on the member that refutes a wrong one soonest.
pub(crate) fn lock(file: &Blob, locked: &[String]) -> Option<PasswordTest> {
    /// A CRC of fewer bytes than its own lets wrong passwords through.
    const SHORTEST: u64 = 4;
    let mut archive = ZipArchive::new(file.reader()).ok()?;
    let (count, locked) =
        (archive.len().min(limits::members(file.len())), std::collections::HashSet::<_>::from_iter(locked));
    let rank = |index: usize| {
        let member = archive.by_index_raw(index).ok()?;
        let is_known = zip::SUPPORTED_COMPRESSION_METHODS.contains(&member.compression());
        (member.encrypted() && is_known && member.size() > 0 && locked.contains(&name(&member))).then_some(())?;
        let is_slow = member.compression() != CompressionMethod::Deflated && member.compressed_size() > 256;
        Some((member.size() < SHORTEST, is_slow, member.compressed_size(), index))
    };
    let (.., index) = (0..count).filter_map(rank).min()?;
    let is_aes = archive.get_aes_verification_key_and_salt(index).ok()?.is_some();
    let mut member = archive.by_index_raw(index).ok()?;
    let method = match member.compression() {
        CompressionMethod::Stored => ZipCrypto::STORED,
        CompressionMethod::Deflated => ZipCrypto::DEFLATED,
        _ => u16::MAX,
    };
    let (crc, time, mut stored) =
        (member.crc32(), member.last_modified().map_or(0, |time| time.timepart()), Vec::new());
    member.read_to_end(&mut stored).ok().filter(|&length| length > 12)?;
    let (what, member) = (format!("the member {:?}", name(&member)), Some(name(&{ member })));
    let fits = move |password: &[u8]| {
        let mut archive = archive.clone();
        let read = |member| io::copy(&mut Read::take(member, limits::UNPACKED_BYTES), &mut io::sink());
        archive.by_index_decrypt(index, password).is_ok_and(|member| read(member).is_ok())
    };
    let (cipher, nanoseconds) = if is_aes { ("WinZip AES", 600_000) } else { ("ZipCrypto", 0) };
    let zip_crypto = (!is_aes).then_some(ZipCrypto { stored, method, crc, time });
    Some(PasswordTest { what, member, cipher, nanoseconds, zip_crypto, fits: Arc::new(fits) })
}

fn name(member: &zip::read::ZipFile<impl Read>) -> String {
    String::from_utf8_lossy(member.name_raw()).into_owned()
}

/// ZIP does not say how a password's letters become bytes, and archivers on Windows use the system's code page.
fn spellings(password: &[u8]) -> Vec<Vec<u8>> {
    use encoding_rs::{BIG5, EUC_KR, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};
    let (text, mut spellings) = (as_text(password), vec![password.to_vec()]);
    if password.is_ascii() {
        return spellings;
    }
    let of_dos = [437, 850, 852, 866].map(|page| ENCODING_TABLE_CP_MAP.get(&page).copied());
    let of_dos = of_dos.into_iter().filter_map(|table| oem_cp::encode_string_checked(&text, table?));
    let of_windows = [WINDOWS_1252, WINDOWS_1250, WINDOWS_1251, GBK, BIG5, SHIFT_JIS, EUC_KR].into_iter();
    let of_windows = of_windows.map(|page| page.encode(&text)).filter(|(.., is_lossy)| !is_lossy);
    for spelling in [text.clone().into()].into_iter().chain(of_dos).chain(of_windows.map(|own| own.0.into_owned())) {
        spellings.extend(Some(spelling).filter(|spelling| !spellings.contains(spelling)));
    }
    spellings
}

pub(crate) fn unlock(file: &Blob, password: &[u8], options: &Options) -> Opened {
    let Ok(mut archive) = ZipArchive::new(file.reader()) else { return Ok(None) };
    let (mut unpacker, spellings) = (Unpacker::for_library("zip", file.len(), options), spellings(password));
    for index in 0..archive.len() {
        let Some(name) = archive.by_index_raw(index).ok().filter(|own| own.encrypted()).map(|own| name(&own)) else {
            continue;
        };
        let opened = spellings.iter().find_map(|password| {
            let member = archive.by_index_decrypt(index, password).ok()?;
            match codec::drain(member, |_| 0, 0..usize::MAX, &mut unpacker.output, |_| {}).stop {
                stop @ (Stop::End | Stop::Bomb { .. }) => Some(stop),
                // It has another password, and this one passed the check of one byte by chance.
                stop => {
                    unpacker.output.finish(stop);
                    None
                }
            }
        });
        match opened {
            Some(stop) if !unpacker.add_decoded(Some(name.clone()), stop) => break,
            Some(_) => {}
            None => unpacker.contents.locked.push(name),
        }
    }
    unpacker.finish(&[])
}
