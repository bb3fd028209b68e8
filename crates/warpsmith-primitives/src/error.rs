//! What the algorithms and containers refuse.

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused or failed operation. Nothing has been written out of bounds, and the device is still usable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    #[error("{needed} {what} do not fit a capacity of {capacity}")]
    TooLittleCapacity { what: &'static str, needed: u64, capacity: u64 },

    #[error("key {key} is out of range; there are {keys} keys, numbered from 0")]
    KeyOutOfRange { key: u64, keys: u64 },

    #[error("{expected} {what} are needed, but there are {found}")]
    LengthMismatch { what: &'static str, expected: usize, found: usize },

    #[error("the offsets of segment {segment} fall, or pass the end of the {len} items")]
    BadOffsets { segment: u64, len: usize },

    #[error("the index at {position} is out of range; there are {len} items, numbered from 0")]
    BadIndex { position: u64, len: usize },

    #[error("{start}..{end} is not a range of the {len} items")]
    BadRange { start: usize, end: usize, len: usize },

    #[error("row {row} is out of range; there are {rows} rows, numbered from 0")]
    RowOutOfRange { row: usize, rows: usize },

    #[error("bits {start}..{end} are not among the {bits} bits of the key")]
    BadBitRange { start: u32, end: u32, bits: u32 },

    #[error("cannot make bins: {reason}")]
    BadBins { reason: &'static str },

    #[error("an output overlaps an input or another output")]
    Overlap,

    /// Running out of memory and a buffer of another device are among these.
    #[error(transparent)]
    Runtime(#[from] warpsmith_runtime::Error),
}
