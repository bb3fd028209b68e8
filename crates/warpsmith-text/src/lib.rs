//! Text: how much it reads like writing, what is a flag in it, and the codes and simple ciphers that it may be under. This
//! crate serves warpsmith and may change in any release.
#![allow(missing_docs, reason = "the items with no words on them have names that say it all")]

pub mod chains;
pub mod charsets;
pub mod codes;
pub mod flag;
pub mod language;
pub mod numbers;
pub mod repeats;
pub mod selections;
pub mod transform;

#[cfg(test)]
#[global_allocator]
static ALLOCATOR: warpsmith_tests::mutation::Counting = warpsmith_tests::mutation::Counting;
