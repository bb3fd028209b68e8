//! Searches the byte strings that paths through a file's bits can spell.
//!
//! A path takes at most one bit from each byte, in rising order. There are far too many to walk, but many spell the
//! same string, so the search grows a trie of distinct prefixes and counts the paths. The CPU and a GPU give the same
//! result.
//!
//! ```
//! use warpsmith_paths::{Search, Settings, Signatures};
//!
//! # fn main() -> warpsmith_paths::Result<()> {
//! // A message in the lowest bit of each byte.
//! let message = b"%PDF-1.4 meet at nine %%EOF";
//! let file: Vec<u8> = message.iter().flat_map(|byte| (0..8).rev().map(move |bit| 0x40 | byte >> bit & 1)).collect();
//!
//! let mut settings = Settings::default();
//! settings.bit_pruning = "0x01".parse()?;
//! let outcome = Search::new(settings, Signatures::built_in())?.run(&file)?;
//!
//! let best = &outcome.candidates[0];
//! assert_eq!(best.bytes, message);
//! assert_eq!(best.assessment.signature.as_ref().unwrap().format, "PDF");
//! assert!(best.chance < 1e-60);
//! # Ok(()) }
//! ```

mod bits;
mod count;
mod cpu;
mod document;
mod error;
mod gpu;
mod input;
mod outcome;
mod rules;
mod search;
pub mod settings;
mod signatures;

pub use error::{Error, Result};
pub use outcome::{Assessment, Candidate, Coordinate, Count, Heuristics, Limit, Metrics, Outcome, SignatureMatch};
pub use search::Search;
pub use settings::Settings;
pub use signatures::Signatures;

/// The longest input that can be searched.
pub const MAX_INPUT_BYTES: usize = warpsmith_types::paths::MAX_INPUT;
