//! Hiding tools that take a password, and the search for it. This crate serves warpsmith and may change in any release.
//!
//! Each module of [`tools`] reads one tool's payload, given the password. A [`Lock`] joins a quick [`Sieve`] for that
//! tool to a test that confirms a key, and [`search`] tries the keys of some [`Source`]s on many locks at once.
#![allow(missing_docs, reason = "fields with plain names need no more words")]

mod bits;
mod common;
mod lock;
mod mask;
mod rules;
mod search;
mod source;
pub mod tools;
mod wordlist;

pub use common::{capitalised_passwords, common_passwords, commonest_passwords, english_words, usual_rules};
pub use lock::{Fit, Lock, Sieve};
pub use mask::{Mask, MaskError};
pub use rules::{RuleError, Rules};
pub use search::{Error, Host, Outcome, Progress, search};
pub use source::{Shard, Source};
pub use wordlist::spelled_in_hex;

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: warpsmith_tests::mutation::Counting = warpsmith_tests::mutation::Counting;
