//! The generic kernels. Each is a struct of its arguments, which `warpsmith-primitives` fills in.

pub mod extreme;
pub mod histogram;
pub mod map;
pub mod merge;
mod posted;
pub mod radix;
pub mod reduce;
pub mod runs;
pub mod scan;
pub mod segmented;
pub mod select;
mod stage;
pub mod top;

use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::SharedMemory;

use crate::{Function, SortKey};

/// The shared memory of a kernel whose accesses to main memory are checked, or are bounded by its arguments alone.
#[inline(always)]
fn shared_memory() -> SharedMemory {
    // SAFETY: no unchecked access to main memory depends on what these kernels keep in shared memory.
    unsafe { SharedMemory::start_unchecked() }
}

/// Whether items move through registers in 128-bit packs, instead of through a [`stage`].
const fn is_packed<T>() -> bool {
    assert!(size_of::<T>() >= 1 && size_of::<T>() <= 64, "an item has 1 to 64 bytes");
    matches!(size_of::<T>(), 4 | 8 | 16)
}

/// `blocks`, or fewer for large items, which need more registers.
const fn fewer_if_large<T>(blocks: u32) -> u32 {
    match size_of::<T>() {
        ..=8 => blocks,
        9..=16 => blocks.div_ceil(2),
        _ => 1,
    }
}

/// `threads`, or as many as leave each all the registers that a thread can have.
pub const fn fewer_threads_if_large<T>(threads: u32) -> u32 {
    if size_of::<T>() > 32 && threads > 256 { 256 } else { threads }
}

/// [`unrolled`](warpsmith_simt::unrolled), for a count that is a constant but depends on a type.
#[inline(always)]
fn unrolled_to(count: usize, mut step: impl FnMut(usize)) {
    if cfg!(not(target_arch = "nvptx64")) {
        return (0..count).for_each(step);
    }
    warpsmith_simt::unrolled::<32>(|index| {
        if index < count {
            step(index);
        }
    });
}

type WordOf<F, T> = <<F as Function<T>>::Output as SortKey>::Word;

/// The unsigned word that has the place of an item's key in the order.
#[inline(always)]
fn word_of<T, F: Function<T, Output: SortKey>>(key: F, ordering: Ordering<u64>, item: T) -> WordOf<F, T> {
    encoded(ordering, bytemuck::cast(key.call(item)))
}

#[inline(always)]
fn encoded<W: Word>(ordering: Ordering<u64>, key: W) -> W {
    Ordering::narrowed(ordering).encode(key)
}
