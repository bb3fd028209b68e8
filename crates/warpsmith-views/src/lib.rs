//! What kernels see of the containers.

#![no_std]

mod bits;
mod table;

pub use bits::{BitView, BitViewMut};
pub use table::{TableView, TableViewMut};
