//! Moving items between main memory and registers at full speed.

mod marks;
mod pack;
mod warp_tile;

use bytemuck::Pod;
pub use marks::Marks;
use pack::Pack;
pub use warp_tile::WarpTile;
use warpsmith_simt::{Slice, unrolled, warp};

/// The first `limit[0]` items, for a length that an earlier kernel worked out. An empty `limit` takes them all.
#[inline(always)]
pub fn take<'a, T: Pod>(items: Slice<'a, T>, limit: Slice<u64>) -> Slice<'a, T> {
    if limit.is_empty() { items } else { items.range(0..items.len().min(limit.load(0) as usize)) }
}

/// The warp starts to bring `len` items from `start` on into the device's cache, as far as there are any.
///
/// A block that waits for earlier tiles loads nothing meanwhile. If each block prefetches a tile some megabytes ahead
/// of its own, main memory stays busy all the same.
#[inline(always)]
pub fn prefetch<T: Pod>(items: Slice<T>, start: usize, len: usize) {
    const LINE_BYTES: usize = 128;
    let (items, line) = (items.skip(start), (LINE_BYTES / size_of::<T>()).max(1) as u32);
    let (mut index, len) = (warp::lane_id() * line, items.len().min(len) as u32);
    while index < len {
        items.prefetch(index as usize);
        index += warp::SIZE * line;
    }
}

/// The loads that [`for_each_shared_out`] keeps in flight.
const LOADS: usize = 4;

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
