//! What can go wrong.

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a file could not be read, or a proof could not be made or checked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file breaks its format, or does not belong with the others. The message says where and how.
    #[error("{0}")]
    Invalid(String),

    /// The key's points show this weakness. [`TestKeys::Allow`](crate::TestKeys::Allow) takes it all the same.
    #[error("anyone can forge proofs for this key, since {0}")]
    TestKey(String),

    /// A file may be sound, but asks for more memory or time than a step allows.
    #[error("{0}")]
    OverLimit(String),

    /// The proof was made, and did not verify.
    #[error("the witness does not satisfy the key's circuit, or the key is damaged")]
    Unsatisfied,

    /// A file could not be read, or the system gave no random numbers.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The GPU failed.
    #[error(transparent)]
    Device(#[from] warpsmith_runtime::Error),
}

macro_rules! from_library {
    ($library:ident: $($variant:ident),+) => {
        impl From<$library::Error> for Error {
            fn from(error: $library::Error) -> Self {
                match error {
                    $($library::Error::$variant(error) => Self::$variant(error),)+
                    other => Self::Invalid(other.to_string()),
                }
            }
        }
    };
}

from_library!(warpsmith_curves: Device);
from_library!(warpsmith_r1cs: Device, Io);

/// An [`Error::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => {
        $crate::Error::Invalid(format!($($message)+))
    };
}

pub(crate) use invalid;
