//! The kernels of `warpsmith-equihash`. This crate is a part of that one.
//!
//! `generate` hashes and files the strings in the first table. Each `collide` gives a bucket to a block, which finds
//! the pairs that agree on the rest of the digit and files their XORs in the next table. `finish` lists the pairs of
//! the last table that cancel, and `recover` walks back from each to its indices.

#![no_std]
#![doc(hidden)]

pub mod blake2b;
mod bucket;
mod collide;
mod generate;
mod recover;
mod scatter;
mod table;

pub use blake2b::Message;
pub use collide::{collide, collide_shared_bytes, collide_zcash, finish};
pub use generate::{generate, generate_shared_bytes, generate_short, hashes_per_block};
pub use recover::{RECOVER_THREADS, recover, recover_shared_bytes};
pub use table::{MAX_SLOTS, Memory, Table, tally};

warpsmith_simt::module!(include_str!("../kernels.ptx"));

/// The size of a block of `generate`, and the least for the rounds.
pub const LEAST_THREADS: u32 = 512;
pub const MOST_THREADS: u32 = 1024;
