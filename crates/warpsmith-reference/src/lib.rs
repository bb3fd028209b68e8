//! The oracle: short, naive, single-threaded versions of warpsmith's algorithms.
//!
//! It shares no logic with what it checks, and is written to be read against the specification, not to be fast. It
//! serves the workspace's tests, and is not an interface for other programs.

#![doc(hidden)]

pub mod combs;
mod deflate;
pub mod equihash;
pub mod grouping;
pub mod hits;
pub mod keyed;
pub mod layout;
pub mod paths;
mod paths_score;
mod paths_structure;
pub mod primitives;
pub mod r1cs;
