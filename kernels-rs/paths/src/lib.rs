//! The kernels of `warpsmith-paths`. This crate is a part of that one, not an interface for other programs.
//!
//! The trie grows a level at a time. `expand` judges every child of every node and gives each a `key`;
//! `count_digits` and `gather` pick the highest keys; `grow` makes the next level of them. The CPU back end
//! runs the same [`judge`].
//!
//! Scores use only additions and multiplications, which IEEE 754 rounds alike everywhere, and tables from the host.

#![no_std]
#![doc(hidden)]

mod expand;
pub mod heuristics;
pub mod judge;
pub mod key;
mod select;
pub mod signature;
pub mod structure;

use bytemuck::Pod;
pub use expand::{THREADS_PER_NODE, expand, expand_shared_bytes, grow, promote};
pub use select::{DIGITS, SELECT_SHARED_BYTES, SELECT_WORDS, count_digits, gather};
use warpsmith_simt::{Shared, Slice, module};
use warpsmith_types::paths::{FAN, NOWHERE, Offers};

module!(include_str!("../kernels.ptx"));

/// Threads in a block of any of these kernels: one for each child of a node, or for each value of a key's digit.
pub const THREADS: u32 = FAN as u32;

/// Items that can be read by index, wherever they lie.
pub trait Table<T>: Copy {
    fn at(self, index: u32) -> T;
}

impl<T: Pod> Table<T> for &[T] {
    #[inline(always)]
    fn at(self, index: u32) -> T {
        self[index as usize]
    }
}

impl<T: Pod> Table<T> for Slice<'_, T> {
    #[inline(always)]
    fn at(self, index: u32) -> T {
        self.load(index as usize)
    }
}

impl<T: Pod> Table<T> for Shared<T> {
    #[inline(always)]
    fn at(self, index: u32) -> T {
        self.load(index as usize)
    }
}

/// Where the earliest path ends that adds `bit` to one that ends at `end`.
#[inline(always)]
pub fn step(offers: impl Table<Offers>, end: u32, bit: u32) -> u32 {
    if end == NOWHERE {
        return NOWHERE;
    }
    let Offers { here, later } = offers.at(end / 32 * 2 + bit);
    let ahead = here >> (end % 32);
    if ahead == 0 { later } else { end + ahead.trailing_zeros() + 1 }
}

/// How many bits a path needs for `byte` when that is its last, since padding supplies the zeros on the right.
#[inline(always)]
pub fn bits_needed(byte: u8) -> u32 {
    8 - (byte | 0x80).trailing_zeros()
}

#[cfg(test)]
mod tests {
    /// The assembler may fuse a product into a sum unless both name their rounding, and the host would not.
    #[test]
    fn the_device_rounds_each_operation_as_the_host_does() {
        assert!(super::PTX.contains("mul.rn.f64"));
        for loose in ["fma.", "mul.f64", "add.f64", "sub.f64", ".approx"] {
            assert!(!super::PTX.contains(loose), "{loose}");
        }
    }
}
