//! Moving items between main memory and registers at full speed.

mod marks;
mod pack;
mod warp_tile;

use bytemuck::Pod;
pub use marks::Marks;
use pack::Pack;
pub use warp_tile::WarpTile;
use warpsmith_simt::{Slice, unrolled};

/// The first `limit[0]` items, for a length that an earlier kernel worked out. An empty `limit` takes them all.
#[inline(always)]
pub fn take<'a, T: Pod>(items: Slice<'a, T>, limit: Slice<u64>) -> Slice<'a, T> {
    if limit.is_empty() { items } else { items.range(0..items.len().min(limit.load(0) as usize)) }
}

/// The loads that [`for_each_shared_out`] keeps in flight.
const LOADS: usize = 4;

/// The bytes that a thread of [`for_each_shared_out`] takes at a time.
pub const BYTES_AT_A_TIME: usize = LOADS * 16;

/// Shares `items` out among `threads` threads, and shows thread number `own` its part, in no useful order.
///
/// An item's size is a power of two up to 16 bytes, and it is aligned to it. At least 16 threads take part.
#[inline(always)]
pub fn for_each_shared_out<T: Pod>(items: Slice<T>, own: usize, threads: usize, mut visit: impl FnMut(T)) {
    let unaligned =
        ((items.address().wrapping_neg() as usize % size_of::<Pack<T>>()) / size_of::<T>()).min(items.len());
    let packs = items.range(unaligned..items.len()).cast::<Pack<T>>();

    let mut index = own;
    while index + (LOADS - 1) * threads < packs.len() {
        let loaded: [_; LOADS] = core::array::from_fn(|load| packs.load(index + load * threads));
        unrolled::<LOADS>(
            #[inline(always)]
            |load| loaded[load].for_each(&mut visit),
        );
        index += LOADS * threads;
    }
    while index < packs.len() {
        packs.load(index).for_each(&mut visit);
        index += threads;
    }

    if own < unaligned {
        visit(items.load(own));
    }
    let left_over = unaligned + packs.len() * Pack::<T>::ITEMS + own;
    if left_over < items.len() {
        visit(items.load(left_over));
    }
}
