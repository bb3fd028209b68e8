//! What is refused.

use crate::Params;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a puzzle cannot be worked on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say what the variants and fields are")]
pub enum Error {
    #[error("parameters are written as n and k with a comma between, such as 200,9")]
    ParamsSyntax,

    #[error("{n},{k} are not Equihash parameters: {reason}")]
    BadParams { n: u32, k: u32, reason: &'static str },

    #[error("cannot solve with parameters {params}: {reason}")]
    Unsolvable { params: Params, reason: &'static str },

    #[error("a nonce needs {} MiB of memory with these parameters, and {} MiB are free", needed >> 20, free >> 20)]
    TooLittleMemory { needed: u64, free: u64 },

    #[error("wrong length: a solution for {params} has {} bytes, and this has {found}", params.solution_bytes())]
    SolutionLength { params: Params, found: usize },

    #[error("the solution starts with its compact size, which is part of a header but not of the encoding")]
    SizePrefix { bytes: usize },

    #[error("not a Zcash block header: {0}")]
    BadHeader(String),

    #[error(transparent)]
    Runtime(#[from] warpsmith_runtime::Error),
}
