//! The sizes past which input is refused. `docs/limits.md` lists them for users.

/// The largest file that is read.
pub const FILE_BYTES: u64 = 2 << 30;

/// The most pixels in a picture, or in all frames of an animation together.
pub(crate) const PIXELS: u64 = 1 << 28;

/// The most that one compressed stream may expand to.
const UNPACKED_BYTES: u64 = 1 << 30;

/// How much may come out of `packed` bytes of compressed data before it counts as a compression bomb.
pub(crate) fn unpacked_bytes(packed: u64) -> u64 {
    packed.saturating_mul(100).clamp(64 << 20, UNPACKED_BYTES)
}

/// How many of a recording's channels are searched one by one. All are searched interleaved.
pub(crate) const TRACKS: u16 = 64;

/// The most findings that are reported for one picture, recording or region.
pub(crate) const FINDINGS: usize = 1000;

/// How many files deep, one inside the next, the search goes.
pub(crate) const NESTING: usize = 32;

/// The most files that are searched inside one file.
pub(crate) const NESTED_FILES: usize = 20_000;

/// How many bytes may be taken out of a file of `size` bytes, at all depths together.
pub(crate) fn nested_bytes(size: usize) -> u64 {
    (size as u64).saturating_mul(100).clamp(256 << 20, UNPACKED_BYTES)
}
