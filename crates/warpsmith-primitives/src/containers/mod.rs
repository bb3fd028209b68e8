//! Containers that live on the device.

mod bit_array;
mod fill;
mod mirrored_table;
mod table;
mod value;
mod vector;

pub use bit_array::BitArray;
pub use fill::fill;
pub use mirrored_table::MirroredTable;
pub use table::Table;
pub use value::Value;
pub use vector::Vector;
pub use warpsmith_runtime::{Arena, Scratch};
pub use warpsmith_views::{BitView, BitViewMut, TableView, TableViewMut};
