//! Decompression that keeps what came out before any damage, and never produces more than it is allowed.

use flate2::{Decompress, FlushDecompress, Status};
use weezl::LzwStatus;

/// Output grows by this much at a time, so that memory follows the data and not a header's claim.
const STEP: usize = 1 << 16;
/// Deflate cannot expand a byte to more than this many.
const DEFLATE_RATIO: usize = 1032;
pub(super) const ZLIB_HEADER_BYTES: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Complete,
    CutOff,
    Corrupt,
    /// The stream holds more than the limit.
    Limit,
}

pub(super) struct Inflated {
    pub bytes: Vec<u8>,
    pub ending: Ending,
    /// The input that follows a complete stream.
    pub rest: Vec<u8>,
}

/// Inflates the deflate stream that begins `skip` bytes into `pieces`. `expected` is only a hint for the allocation.
pub(super) fn inflate(pieces: &[&[u8]], mut skip: usize, expected: usize, limit: usize) -> Inflated {
    let packed: usize = pieces.iter().map(|piece| piece.len()).sum();
    let mut bytes = Vec::with_capacity(expected.min(packed.saturating_mul(DEFLATE_RATIO)) + 1);
    let mut inflater = Decompress::new(false);
    let mut ending = Ending::CutOff;
    let mut rest = Vec::new();
    for piece in pieces {
        let skipped = skip.min(piece.len());
        skip -= skipped;
        let mut input = &piece[skipped..];
        while ending == Ending::CutOff {
            let (read, written) = (inflater.total_in(), inflater.total_out() as usize);
            if written == bytes.len() {
                let spare = bytes.capacity() - written;
                bytes.resize((written + if spare == 0 { STEP } else { spare.min(STEP) }).min(limit + 1), 0);
            }
            let status = inflater.decompress(input, &mut bytes[written..], FlushDecompress::None);
            input = &input[(inflater.total_in() - read) as usize..];
            match status {
                _ if inflater.total_out() as usize > limit => ending = Ending::Limit,
                Ok(Status::StreamEnd) => ending = Ending::Complete,
                Err(_) => ending = Ending::Corrupt,
                Ok(_) if inflater.total_in() == read && inflater.total_out() as usize == written => break,
                Ok(_) => {}
            }
        }
        if ending == Ending::Complete {
            rest.extend_from_slice(input);
        }
    }
    bytes.truncate(limit.min(inflater.total_out() as usize));
    Inflated { bytes, ending, rest }
}

/// Decodes up to `limit` bytes of LZW. Also returns the input after the end code, if that comes within the limit.
pub(super) fn lzw(mut decoder: weezl::decode::Decoder, mut input: &[u8], limit: usize) -> (Vec<u8>, &[u8]) {
    let mut bytes = Vec::new();
    let rest = loop {
        let written = bytes.len();
        bytes.resize((written + STEP).min(limit + 1), 0);
        let step = decoder.decode_bytes(input, &mut bytes[written..]);
        bytes.truncate(written + step.consumed_out);
        input = &input[step.consumed_in..];
        match step.status {
            Ok(LzwStatus::Done) => break input,
            Ok(LzwStatus::Ok) if bytes.len() <= limit => {}
            _ => break &[],
        }
    };
    bytes.truncate(limit);
    (bytes, rest)
}
