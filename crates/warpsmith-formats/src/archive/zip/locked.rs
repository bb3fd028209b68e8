//! Members under ZIP's old cipher or WinZip's AES.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use zip::{CompressionMethod, ZipArchive};

use crate::archive::Unpacker;
use crate::codec::{self, Stop};
use crate::format::Opened;
use crate::locked::{Locked, ZipCrypto};
use crate::{Options, limits};

/// A password is tested on the member that refutes a wrong one soonest.
pub(crate) fn lock(file: &[u8], opened: &[String]) -> Option<Locked> {
    /// A CRC of fewer bytes than its own lets wrong passwords through.
    const SHORTEST: u64 = 4;
    let mut archive = ZipArchive::new(Cursor::new(Arc::<[u8]>::from(file))).ok()?;
    let rank = |index: usize| {
        let member = archive.by_index_raw(index).ok()?;
        let is_known = zip::SUPPORTED_COMPRESSION_METHODS.contains(&member.compression());
        (member.encrypted() && is_known && member.size() > 0 && !opened.contains(&name(&member))).then_some(())?;
        let is_slow = member.compression() != CompressionMethod::Deflated && member.compressed_size() > 256;
        Some((member.size() < SHORTEST, is_slow, member.compressed_size(), index))
    };
    let (.., index) = (0..limits::MEMBERS).filter_map(rank).min()?;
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
    Some(Locked { what, member, cipher, nanoseconds, zip_crypto, fits: Arc::new(fits) })
}

fn name(member: &zip::read::ZipFile<impl Read>) -> String {
    String::from_utf8_lossy(member.name_raw()).into_owned()
}

pub(crate) fn unlock(file: &[u8], password: &[u8], options: &Options) -> Opened {
    let Ok(mut archive) = ZipArchive::new(Cursor::new(file)) else { return Ok(None) };
    let mut unpacker = Unpacker::for_library("zip", file, options);
    for index in 0..archive.len() {
        let Some(member) = archive.by_index_decrypt(index, password).ok().filter(|member| member.encrypted()) else {
            continue;
        };
        let name = name(&member);
        match codec::drain(member, |_| 0, 0..usize::MAX, &mut unpacker.output, |_| {}).stop {
            stop @ (Stop::End | Stop::Bomb { .. }) => {
                if !unpacker.add(Some(name), stop) {
                    break;
                }
            }
            // It has another password, and this one passed the check of one byte by chance.
            _ => drop(unpacker.output.take()),
        }
    }
    unpacker.finish(&[])
}
