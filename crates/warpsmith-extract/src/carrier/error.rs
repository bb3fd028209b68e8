//! Why a file of a known type gives no carrier.

use crate::limits;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("the picture has {pixels} pixels, over the limit of {}", limits::PIXELS)]
    OverLimit { pixels: u64 },
    #[error("the {format} file is too damaged to give any sample: {cause}")]
    Damaged { format: &'static str, cause: String },
}

impl DecodeError {
    pub(super) fn damaged(format: &'static str, cause: impl Into<String>) -> Self {
        Self::Damaged { format, cause: cause.into() }
    }
}
