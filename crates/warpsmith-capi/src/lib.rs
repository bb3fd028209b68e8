//! Batch arithmetic in prime fields, as a C library. `include/warpsmith.h` is its interface and its reference.
//!
//! Every exported function that takes pointers has the same contract: each is null or points to as many items as the
//! header says, and no other thread writes to them, or reads the output, during the call.

mod arithmetic;
mod array;
mod backend;
mod compatibility;
mod failure;
mod gates;
mod last_error;
