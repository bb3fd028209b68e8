//! The memory manager: a pool of device memory, typed buffers from it, a scratch arena, and pinned staging.

mod arena;
mod buffer;
mod pool;
mod staging;

pub use arena::{Arena, Scratch};
pub use buffer::Buffer;
pub use pool::MemoryStats;
pub(crate) use pool::Pool;
pub(crate) use staging::Staging;

/// Every allocation starts at a multiple of this, as CUDA's own do.
pub(crate) const ALIGNMENT: usize = 256;

/// The size of `len` items, in a type that no length overflows.
fn bytes_of<T>(len: usize) -> u128 {
    const { assert!(align_of::<T>() <= ALIGNMENT && size_of::<T>() > 0) };
    len as u128 * size_of::<T>() as u128
}
