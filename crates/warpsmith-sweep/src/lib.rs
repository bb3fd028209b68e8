//! The sweep: reads samples in every layout at every bit offset, and weighs what it finds against chance. This crate
//! serves warpsmith and may change in any release.
#![allow(missing_docs, reason = "the items with no words on them have names that say it all")]

pub mod evidence;
pub mod internals;
pub mod layout;
pub mod search;
mod sweep;
pub mod wide;

pub use sweep::{Gpu, Plan, Planner, Sharing};
