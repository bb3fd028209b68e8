//! Why a file of a known type cannot be opened.

use crate::limits;

/// Why a file of a known type cannot be opened.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant is")]
pub enum DecodeError {
    #[error("the picture has {pixels} pixels, over the limit of {}", limits::PIXELS)]
    OverLimit { pixels: u64 },
    #[error("compression bomb: expands past the limit of {} MiB", limit >> 20)]
    Bomb { limit: u64 },
    #[error("the {format} file is too damaged to give any sample: {cause}")]
    Damaged { format: &'static str, cause: String },
    #[error("the file cannot be read: {0}")]
    Unreadable(String),
}

impl From<std::io::Error> for DecodeError {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

impl DecodeError {
    pub(crate) fn damaged(format: &'static str, cause: impl Into<String>) -> Self {
        Self::Damaged { format, cause: cause.into() }
    }
}
