//! Device-wide algorithms and containers.

mod algorithms;
mod containers;
mod error;
mod grouping;
mod items;
mod key;

pub use algorithms::*;
pub use containers::*;
pub use error::{Error, Result};
pub use grouping::*;
pub use items::{Items, ItemsMut};
pub use key::Key;
