//! The sizes past which input is refused. `docs/extract.md` lists them for users.

/// The largest file that is read.
pub(crate) const FILE_BYTES: u64 = 2 << 30;

/// The most pixels in a picture, or in all frames of an animation together.
pub(crate) const PIXELS: u64 = 1 << 28;

/// The most that one compressed stream may expand to.
const UNPACKED_BYTES: u64 = 1 << 30;

/// How much may come out of `packed` bytes of compressed data before it counts as a compression bomb.
pub(crate) fn unpacked_bytes(packed: u64) -> u64 {
    packed.saturating_mul(100).clamp(64 << 20, UNPACKED_BYTES)
}
