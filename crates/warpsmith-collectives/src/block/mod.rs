//! Parts that a whole block runs together, in shared memory.

mod conveyor;
mod histogram;
mod radix_rank;
mod scan;

use bytemuck::Pod;
pub use conveyor::Conveyor;
pub use histogram::Histogram;
pub use radix_rank::RadixRank;
pub use scan::{Scan, Scanned};
use warpsmith_simt::{Caller, Shared, SharedMemory, thread, warp};

/// The number of warps in this block, counting a partial one.
#[inline(always)]
pub fn warps() -> u32 {
    thread::block_threads().div_ceil(warp::SIZE)
}

/// Takes an array of `len` items for each warp, and returns this warp's.
#[inline(always)]
#[track_caller]
pub fn take_for_warp<T: Pod>(memory: &mut SharedMemory, len: usize) -> Shared<T> {
    let _caller = Caller::cite();
    let start = warp::warp_id() as usize * len;
    memory.take(warps() as usize * len).range(start..start + len)
}
