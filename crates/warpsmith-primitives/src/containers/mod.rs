//! Containers that live on the device.

mod value;

pub use value::Value;
