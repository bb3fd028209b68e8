//! The device-wide algorithms against the oracle, on the emulator and on the GPU.

mod chains;
mod errors;
mod floats;
mod harness;
mod histogram;
mod numbers;
mod own_types;
mod reduce;
mod scan;
mod select;
mod sort;
