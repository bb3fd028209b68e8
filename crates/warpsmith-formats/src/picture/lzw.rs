//! The LZW of GIF and TIFF, which keeps what came out before any damage.

use weezl::LzwStatus;

/// Output grows by this much at a time, so that memory follows the data and not a header's claim.
const STEP: usize = 1 << 16;

/// Decodes up to `limit` bytes of LZW. Also returns the input after the end code, if that comes within the limit.
pub(super) fn decode(mut decoder: weezl::decode::Decoder, mut input: &[u8], limit: usize) -> (Vec<u8>, &[u8]) {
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
