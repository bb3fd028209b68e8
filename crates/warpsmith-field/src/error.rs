//! What a batch can be refused for.

use warpsmith_kernels_field::rules::Fault;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused or failed batch. An index is the lowest that is at fault, on every back end.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    #[error("the modulus must be odd and at least 3")]
    BadModulus,

    #[error("an element at index {index} is not below the modulus")]
    NotBelowModulus { index: usize },

    #[error("the element at index {index} has no inverse")]
    NotInvertible { index: usize },

    #[error("the operation of gate {index} is neither 0 (add) nor 1 (multiply)")]
    BadGate { index: usize },

    #[error("the output has {expected} items, but an input has {found}")]
    LengthMismatch { expected: usize, found: usize },

    #[error("a view of elements does not start at a multiple of 16 bytes")]
    Misaligned,

    #[error("the output overlaps an input without being the very same view")]
    Overlap,

    #[error(transparent)]
    Runtime(#[from] warpsmith_runtime::Error),
}

/// An element's fault, with its index in the whole batch.
pub(crate) type Located = (Fault, usize);

pub(crate) fn refuse(fault: Option<Located>) -> Result<()> {
    match fault {
        None => Ok(()),
        Some((Fault::NotBelowModulus, index)) => Err(Error::NotBelowModulus { index }),
        Some((Fault::NotInvertible, index)) => Err(Error::NotInvertible { index }),
        Some((Fault::BadGate, index)) => Err(Error::BadGate { index }),
    }
}

pub(crate) fn same_length(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { expected, found }) }
}
