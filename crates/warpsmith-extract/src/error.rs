//! Why a file could not be searched.

use warpsmith_formats::DecodeError;

use crate::{LayoutError, limits};

/// Why a file could not be searched or read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file has no bytes.
    #[error("the file is empty")]
    Empty,
    /// The file is over a stated limit, or is a compression bomb.
    #[error("{0}")]
    OverLimit(String),
    /// The file is of a known type, but no sample of it can be read.
    #[error("{0}")]
    Damaged(String),
    /// The layout does not fit the file.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// The bit offset lies beyond the stream.
    #[error("the offset {offset} is past the end of the stream, which has {bits} bits")]
    Offset {
        /// The offset asked for.
        offset: u64,
        /// The stream's length.
        bits: u64,
    },
    /// The GPU that was asked for is missing or failed.
    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),
    /// A step is not known, or does not fit what the steps before it gave.
    #[error("the step {step:?} {problem}")]
    Step {
        /// The step at fault.
        step: String,
        /// What is wrong with it.
        problem: String,
    },
    /// No detector has this name.
    #[error("there is no detector {0:?}")]
    Detector(String),
    /// A mask or a rule is not one, or a wordlist cannot be read.
    #[error("{0}")]
    Keys(String),
    /// The file made a parser panic.
    #[error("{0}")]
    Defect(String),
}

impl Error {
    pub(crate) fn check_size(size: usize) -> Result<(), Self> {
        Self::check_within(size, limits::FILE_BYTES)
    }

    pub(crate) fn check_size_on_disk(size: usize) -> Result<(), Self> {
        Self::check_within(size, limits::ON_DISK_BYTES)
    }

    fn check_within(size: usize, limit: u64) -> Result<(), Self> {
        match size as u64 {
            0 => Err(Self::Empty),
            size if size > limit => Err(Self::OverLimit(format!("the file is over the limit of {} GiB", limit >> 30))),
            _ => Ok(()),
        }
    }
}

impl From<DecodeError> for Error {
    fn from(error: DecodeError) -> Self {
        match error {
            DecodeError::OverLimit { .. } | DecodeError::Bomb { .. } => Self::OverLimit(error.to_string()),
            DecodeError::Damaged { .. } | DecodeError::Unreadable(_) => Self::Damaged(error.to_string()),
        }
    }
}

impl From<warpsmith_keys::Error> for Error {
    fn from(error: warpsmith_keys::Error) -> Self {
        match error {
            warpsmith_keys::Error::List(problem) => Self::Keys(problem),
            warpsmith_keys::Error::Device(error) => Self::Device(error),
        }
    }
}
