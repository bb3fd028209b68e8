//! What can go wrong.

use crate::MAX_LEN;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a value was refused, or a call could not be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    #[error("{found} items were given where {expected} are needed")]
    Length { expected: usize, found: usize },

    #[error("{len} items were given, and the limit is {MAX_LEN}")]
    TooLong { len: usize },

    #[error("the length of a transform must be a power of two, and {len} is not")]
    NotPowerOfTwo { len: usize },

    #[error("the bounds must start at 0, never fall, and end at the number of terms")]
    Bounds,

    #[error("a coordinate is not below the prime")]
    NotReduced,

    #[error("the point is not on the curve")]
    NotOnCurve,

    #[error("the point is on the curve but outside its subgroup of prime order")]
    NotInSubgroup,

    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),
}

pub(crate) fn check_length(expected: usize, found: usize) -> Result<()> {
    match found {
        _ if found != expected => Err(Error::Length { expected, found }),
        len if len > MAX_LEN => Err(Error::TooLong { len }),
        _ => Ok(()),
    }
}

pub(crate) fn check_transform_length(len: usize) -> Result<()> {
    if len.is_power_of_two() { check_length(len, len) } else { Err(Error::NotPowerOfTwo { len }) }
}
