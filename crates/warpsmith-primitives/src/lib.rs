//! Device-wide algorithms and containers.

mod containers;
mod error;

pub use containers::*;
pub use error::{Error, Result};
