//! What the sieve for ZIP's old cipher is told of a member.

use warpsmith_formats::ZipCrypto;
use warpsmith_kernels_keys::zipcrypto::{Expected, HEADER};

/// The bytes that the sieve reads, and what it expects of them.
pub(crate) fn known(member: &ZipCrypto) -> (&[u8], Expected) {
    /// One lane would take seconds over more.
    const LONGEST_STORED: usize = 16 << 20;
    /// Noise is no deflate stream for longer than this.
    const OPENING: usize = 256;
    let (test, length) = match member.method {
        ZipCrypto::STORED if member.stored.len() <= LONGEST_STORED => (Expected::CRC, usize::MAX),
        ZipCrypto::DEFLATED => (Expected::DEFLATE, OPENING),
        _ => (Expected::ONLY_HEADER, HEADER),
    };
    (&member.stored[..length.min(member.stored.len())], Expected { time: member.time.into(), crc: member.crc, test })
}
