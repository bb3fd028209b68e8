//! The kernels of `warpsmith-extract`'s sweep. This crate is a part of that one, not an interface for other programs.
//!
//! `line_up` gathers a carrier's samples into reading order. `scan` packs streams from them in shared memory, tile
//! by tile, and runs the `probe` over each. `sift` follows the hits further. The CPU back end runs the same
//! probe and the same sift. `comb` is the wide sweep.

#![no_std]
#![doc(hidden)]

pub mod comb;
mod line_up;
pub mod probe;
mod scan;
pub mod sift;

pub use line_up::{line_up, pack};
pub use scan::{Tiling, scan};
use warpsmith_simt::module;

module!(include_str!("../kernels.ptx"));

/// The index of the last of `count` rising starts that is at most `value`. The first one is.
#[inline(always)]
fn last_at_most(count: usize, value: u32, start: impl Fn(usize) -> u32) -> usize {
    let (mut low, mut high) = (0, count as u32);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        if start(middle as usize) <= value { low = middle } else { high = middle }
    }
    low as usize
}
