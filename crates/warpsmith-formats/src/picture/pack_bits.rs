//! PackBits, the run-length code of TIFF and PSD.

use crate::bytes::clip;

/// Up to `length` bytes.
pub(super) fn unpack_bits(mut packed: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < length
        && let [code, rest @ ..] = packed
    {
        let (used, repeats) = match usize::from(*code) {
            code @ ..128 => (code + 1, 1),
            128 => (0, 0),
            code => (1, 257 - code),
        };
        let run = clip(rest, 0, used);
        bytes.extend(std::iter::repeat_n(run, repeats).flatten());
        packed = &rest[run.len()..];
    }
    bytes.truncate(length);
    bytes
}
