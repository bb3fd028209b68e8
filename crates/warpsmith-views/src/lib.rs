//! What kernels see of the containers.

#![no_std]

mod bits;
mod grouping;
mod table;

pub use bits::{BitView, BitViewMut};
pub use grouping::*;
pub use table::{TableView, TableViewMut};
