//! The kernels of `warpsmith-primitives`' radix sort. This crate is a part of that one.
//!
//! One kernel counts every digit of every key. Then one pass for each digit, from the lowest, reads and writes each
//! key once: the onesweep method of Adinets and Merrill.

#![no_std]
#![doc(hidden)]

mod count;
mod pass;

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::block::RadixRank;
use warpsmith_collectives::tile::take;
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::{Signals, Slice, SliceMut, kernel, module};

pub use crate::pass::shared_bytes;

module!(include_str!("../kernels.ptx"));

/// The largest block for a pass. The smallest has a thread for each digit.
pub const MAX_THREADS: u32 = 512;

/// The items that each thread of a pass takes, for keys and values of these sizes.
///
/// Larger tiles write longer runs. These are the largest of which two fit in a multiprocessor's registers and, on
/// Hopper, its shared memory.
pub const fn items_per_thread(key_bytes: usize, value_bytes: usize) -> usize {
    match (key_bytes, value_bytes) {
        (4, 0) => 30,
        (4, 4) => 23,
        (8, 0) => 18,
        (8, 8) => 11,
        _ => 15,
    }
}

/// Some bits of a key, at most eight.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Digit {
    pub shift: u32,
    pub mask: u32,
}

impl Digit {
    /// The digit that starts at bit `start`, when the sort stops before bit `end`.
    #[inline(always)]
    pub fn new(start: u32, end: u32) -> Self {
        Self { shift: start, mask: (1 << (end - start).min(RadixRank::BITS as u32)) - 1 }
    }

    #[inline(always)]
    fn of(self, key: impl Word) -> u32 {
        key.bits_from(self.shift) & self.mask
    }
}

warpsmith_simt::argument! {
    /// What a pass reads and writes. Keys lie encoded between the first pass and the last.
    #[derive(Debug)]
    pub struct Pass<'a, K, V> {
        pub keys: Slice<'a, K>,
        pub values: Slice<'a, V>,
        pub limit: Slice<'a, u64>,
        /// How many keys have each value of the digit.
        pub counts: Slice<'a, u64>,
        pub sorted_keys: SliceMut<'a, K>,
        pub sorted_values: SliceMut<'a, V>,
        pub encode: Ordering<K>,
        pub decode: Ordering<K>,
        pub digit: Digit,
        /// How many keys ahead of its own a warp prefetches.
        pub ahead: usize,
    }
}

macro_rules! counts {
    ($($name:ident: $key:ty,)+) => {$(
        kernel! {
            /// Adds the digits of `bits[0]..bits[1]` to `counts`, 256 for each pass.
            pub fn $name(
                keys: Slice<$key>,
                limit: Slice<u64>,
                ordering: Ordering<$key>,
                bits: [u32; 2],
                copies: u32,
                counts: SliceMut<u64>,
            ) [max_threads = 1024, min_blocks = 1] {
                count::digits(take(keys, limit), ordering, bits[0]..bits[1], copies, counts)
            }
        }
    )+};
}

macro_rules! passes {
    ($($name:ident: $key:ty, $value:ty;)+) => {$(
        kernel! {
            /// The launch has 256 slots for each block.
            pub fn $name(pass: Pass<$key, $value>, signals: Signals) [max_threads = MAX_THREADS, min_blocks = 2] {
                const ITEMS: usize = items_per_thread(size_of::<$key>(), size_of::<$value>());
                pass::sort_by_digit::<_, _, ITEMS>(Pass { keys: take(pass.keys, pass.limit), ..pass }, signals)
            }
        }
    )+};
}

counts! {
    count_32: u32,
    count_64: u64,
}

passes! {
    pass_32: u32, ();
    pass_32_32: u32, u32;
    pass_32_64: u32, u64;
    pass_64: u64, ();
    pass_64_32: u64, u32;
    pass_64_64: u64, u64;
}
