//! The sizes past which a file is refused or read only in part. `docs/limits.md` lists them for users.

/// The most pixels in a picture, or in all frames of an animation together.
pub const PIXELS: u64 = 1 << 28;

/// The most that one compressed stream may expand to.
pub const UNPACKED_BYTES: u64 = 1 << 30;

/// The most frames or pages that are read.
pub(crate) const FRAMES: usize = 4096;

/// The most members that are taken out of one archive.
pub(crate) const MEMBERS: usize = 10_000;

/// The most that a decompressor may set aside for its dictionary or its model.
pub(crate) const DECODER_BYTES: u64 = 512 << 20;

/// How much may come out of `packed` bytes of compressed data before it counts as a compression bomb.
pub(crate) fn unpacked_bytes(packed: u64) -> u64 {
    packed.saturating_mul(100).clamp(64 << 20, UNPACKED_BYTES)
}
