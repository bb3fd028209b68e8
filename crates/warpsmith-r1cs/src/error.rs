//! What can go wrong.

use crate::Prime;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read, or a witness could not be checked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    /// A file breaks its format. The message says where and how.
    #[error("{0}")]
    Invalid(String),

    #[error("the circuit has custom gates, whose rules are not in the file, so it cannot be checked in full")]
    CustomGates,

    #[error("the witness is for the prime {witness}, and the circuit for {circuit}")]
    OtherPrime { witness: Box<Prime>, circuit: Box<Prime> },

    #[error(
        "the witness has too {} values: {values}, where the circuit has {wires} wires; \
         is it for another circuit, or was one of them compiled with another --O level?",
        if values > wires { "many" } else { "few" }
    )]
    ValueCount { values: usize, wires: usize },

    #[error("wire 0 is the constant 1, and the witness gives it another value")]
    WireZeroNotOne,

    #[error("the value of wire {wire} is not below the prime")]
    NotBelowPrime { wire: usize },

    #[error("a witness on the device must start at a multiple of {} bytes", crate::Element::ALIGNMENT)]
    Misaligned,

    #[error("the witness is on a device, and the checker is for the CPU")]
    NotOnDevice,

    #[error(transparent)]
    Io(#[from] std::io::Error),

    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),

    #[error("the input gives only {given} of the circuit's {needed} input values")]
    MissingInputs { given: usize, needed: usize },
}

impl Error {
    /// For the first wire whose value is not allowed.
    pub(crate) fn bad_value(wire: usize) -> Self {
        if wire == 0 { Self::WireZeroNotOne } else { Self::NotBelowPrime { wire } }
    }
}

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Error::Invalid(format!($($message)+))
    };
}

pub(crate) use invalid;
