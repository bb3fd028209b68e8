//! Every type that crosses between warpsmith's host code and its kernels. Each is `#[repr(C)]` and `Pod`, with its
//! size asserted at compile time for both targets.
//!
//! It also has the one rule for showing a file's text, which every engine needs.
//!
//! These are a contract between crates of the same release, not an interface for other programs.

#![no_std]

mod inert;
#[doc(hidden)]
#[allow(missing_docs, reason = "not an interface for other programs")]
pub mod paths;
#[doc(hidden)]
#[allow(missing_docs, reason = "not an interface for other programs")]
pub mod sweep;

#[doc(hidden)]
pub use inert::Inert;
