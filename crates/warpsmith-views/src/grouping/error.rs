//! What did not fit a map, and the notes in which threads leave word of it.

use core::fmt;

/// Something that a one-to-many map had no place for. Sizes stop at `u32::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum BuildError {
    /// `key` is not below `keys`. Of several such keys, it is the largest.
    Key { key: u32, keys: u32 },
    /// A bulk fill pushed `needed` rows, and there are only `keys`.
    Rows { needed: u32, keys: u32 },
    /// There were `needed` values, and room for only `capacity`.
    Values { needed: u32, capacity: u32 },
}

impl BuildError {
    /// A map keeps one note for each variant. A blank note is zero.
    #[doc(hidden)]
    pub const NOTES: usize = 3;

    /// Which note tells of this, and its text. The worse of two errors has the larger text.
    #[inline(always)]
    pub(super) fn note(self) -> (usize, u64) {
        let (index, amount, limit) = match self {
            Self::Key { key, keys } => (0, key, keys),
            Self::Rows { needed, keys } => (1, needed, keys),
            Self::Values { needed, capacity } => (2, needed, capacity),
        };
        // The added 1 tells key 0 of no keys from a blank.
        (index, u64::from(amount) << u32::BITS | u64::from(limit.saturating_add(1)))
    }

    /// The first error in a map's notes.
    #[doc(hidden)]
    #[inline(always)]
    pub fn check([key, rows, values]: [u64; Self::NOTES]) -> Result<(), Self> {
        let read = |note: u64| ((note >> u32::BITS) as u32, (note as u32).checked_sub(1));
        match (read(key), read(rows), read(values)) {
            ((key, Some(keys)), ..) => Err(Self::Key { key, keys }),
            (_, (needed, Some(keys)), _) => Err(Self::Rows { needed, keys }),
            (.., (needed, Some(capacity))) => Err(Self::Values { needed, capacity }),
            _ => Ok(()),
        }
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key { key, keys } => write!(f, "key {key} is out of range; there are {keys} keys, numbered from 0"),
            Self::Rows { needed, keys } => write!(f, "{needed} rows do not fit a capacity of {keys}"),
            Self::Values { needed, capacity } => write!(f, "{needed} values do not fit a capacity of {capacity}"),
        }
    }
}

impl core::error::Error for BuildError {}
