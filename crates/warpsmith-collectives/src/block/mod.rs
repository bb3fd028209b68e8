//! Parts that a whole block runs together, in shared memory.

mod histogram;
mod radix_rank;
mod scan;

pub use histogram::Histogram;
pub use radix_rank::RadixRank;
pub use scan::{Scan, Scanned};
use warpsmith_simt::{thread, warp};

/// The number of warps in this block, counting a partial one.
#[inline(always)]
pub fn warps() -> u32 {
    thread::block_dim_x().div_ceil(warp::SIZE)
}
