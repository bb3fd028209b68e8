//! What can go wrong.

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a search could not be set up or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, a signature, or the file that holds them is wrong. The message says where and how.
    #[error("{0}")]
    Invalid(String),

    /// The input has this many bytes, which is more than [`MAX_INPUT_BYTES`](crate::MAX_INPUT_BYTES).
    #[error("the input has {0} bytes, and the limit is {limit}", limit = crate::MAX_INPUT_BYTES)]
    InputTooLong(usize),

    /// The CPU's worker threads could not be started.
    #[error("cannot start worker threads: {0}")]
    Threads(String),

    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),
}

/// Checks that the value called `name` lies in `range`, as NaN never does.
pub(crate) fn within<T>(name: &str, value: T, range: std::ops::RangeInclusive<T>) -> Result<()>
where
    T: PartialOrd + std::fmt::Display,
{
    if range.contains(&value) {
        return Ok(());
    }
    Err(Error::Invalid(format!("{name} is {value}, and must be from {} to {}", range.start(), range.end())))
}
