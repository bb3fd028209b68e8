//! The sizes past which input is refused. `docs/limits.md` lists them for users.

/// The largest file that is read.
pub const FILE_BYTES: u64 = 2 << 30;

/// The most findings that are kept of one file, apart from flags.
pub(crate) const FINDINGS: usize = 10_000;

/// The most flags that are kept of one file.
pub(crate) const FLAGS: usize = 100_000;

/// The most warnings, and the most hints, about one file.
pub(crate) const REMARKS: usize = 100;

/// The most hints at views of one file.
pub(crate) const VIEW_HINTS: usize = 3;

/// The most nested files that are listed for one file.
pub(crate) const LISTED_FILES: usize = 1000;

/// The most pieces of metadata that are listed for one file.
pub(crate) const METADATA: usize = 10_000;

/// For each level of nesting that is allowed, so many steps may lead to anything. Layers of base64 count only here.
pub(crate) const STEPS_A_LEVEL: usize = 8;

/// How many files deep, one inside the next, the search goes unless it is told otherwise.
pub(crate) const NESTING: usize = 32;

/// The most files that are searched inside one file.
pub(crate) const NESTED_FILES: usize = 20_000;

/// How many bytes may be taken out of a file of `size` bytes, at all depths together.
pub(crate) fn nested_bytes(size: usize) -> u64 {
    (size as u64).saturating_mul(100).clamp(1 << 30, warpsmith_formats::limits::UNPACKED_BYTES)
}

/// One pass over the lists serves as many files as have tables of this size together.
pub(crate) const PREPARED_BYTES: usize = 512 << 20;

/// The most that a zlib stream in a layout is expanded to.
pub(crate) const STREAM_BYTES: usize = 1 << 30;
