//! The sizes past which a file is refused or read only in part. `docs/commands/limits.md` lists them for users.

/// The most pixels in a picture, or in all frames of an animation together.
pub const PIXELS: u64 = 1 << 28;

/// The most that one compressed stream may expand to.
pub const UNPACKED_BYTES: u64 = 8 << 30;

/// What is unpacked from one file stays in memory up to this many bytes, and goes to a temporary file after that.
pub(crate) const IN_MEMORY: usize = 32 << 20;

/// The most frames or pages that are read.
pub(crate) const FRAMES: usize = 4096;

/// The largest file that a parser is given whole, in memory.
pub const WHOLE_BYTES: u64 = 2 << 30;

/// A file of up to this size is read whole even where it could be read in parts.
pub const SURELY_WHOLE: usize = 256 << 20;

/// The most members that are taken out of an archive, a disk or a capture of `length` bytes.
pub fn members(length: usize) -> usize {
    (length / 4096).clamp(100_000, 4_000_000)
}

/// The most that a decompressor may set aside for its dictionary or its model.
pub(crate) const DECODER_BYTES: u64 = 512 << 20;

/// How much may come out of `packed` bytes of compressed data before it counts as a compression bomb.
pub fn unpacked_bytes(packed: u64) -> u64 {
    // Large files that people bring are seldom more than eight times their packed size.
    packed.saturating_mul(100).clamp(64 << 20, 1 << 30).max(packed.saturating_mul(8).min(UNPACKED_BYTES))
}
