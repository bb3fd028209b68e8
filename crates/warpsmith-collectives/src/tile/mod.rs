//! Moving items between main memory and registers at full speed.

mod marks;
mod pack;
mod warp_tile;

use bytemuck::Pod;
pub use marks::Marks;
pub use pack::Pack;
pub use warp_tile::WarpTile;
use warpsmith_simt::{Caller, Slice, unrolled, warp};

/// The first `limit[0]` items, for a length that an earlier kernel worked out. An empty `limit` takes them all.
#[inline(always)]
#[track_caller]
pub fn take<'a, T: Pod>(items: Slice<'a, T>, limit: Slice<u64>) -> Slice<'a, T> {
    let _caller = Caller::cite();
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
/// At least 16 threads take part.
#[inline(always)]
pub fn for_each_shared_out<T: Pod>(items: Slice<T>, own: usize, threads: usize, mut visit: impl FnMut(T)) {
    enumerate_shared_out(items, own, threads, |_, item| visit(item));
}

/// As [`for_each_shared_out`], but items of whole words go to the same threads wherever they lie, as a sum that rounds needs.
#[doc(hidden)]
#[inline(always)]
pub fn for_each_shared_out_by_index<T: Pod>(items: Slice<T>, own: usize, threads: usize, mut visit: impl FnMut(T)) {
    if !Pack::<T>::FITS || align_of::<T>() < 4 || items.address().is_multiple_of(size_of::<Pack<T>>() as u64) {
        return for_each_shared_out(items, own, threads, visit);
    }
    let packs = items.cast::<[u32; 4]>();
    stride(packs, own, threads, |_, words| {
        let pack: Pack<T> = bytemuck::cast(words);
        Pack::<T>::for_each_place(|place| visit(pack.items()[place]));
    });
    let left_over = packs.len() * Pack::<T>::ITEMS + own;
    if left_over < items.len() {
        visit(items.load(left_over));
    }
}

/// As [`for_each_shared_out`], with each item's index. A thread sees its indices in rising order.
#[inline(always)]
pub fn enumerate_shared_out<T: Pod>(items: Slice<T>, own: usize, threads: usize, mut visit: impl FnMut(usize, T)) {
    let straddles = align_of::<T>() < size_of::<T>() && !items.address().is_multiple_of(size_of::<T>() as u64);
    if !Pack::<T>::FITS || straddles {
        return stride(items, own, threads, visit);
    }
    let unaligned =
        ((items.address().wrapping_neg() as usize % size_of::<Pack<T>>()) / size_of::<T>()).min(items.len());
    let packs = items.skip(unaligned).cast::<Pack<T>>();
    if own < unaligned {
        visit(own, items.load(own));
    }
    stride(packs, own, threads, |index, pack| {
        Pack::<T>::for_each_place(|place| visit(unaligned + index * Pack::<T>::ITEMS + place, pack.items()[place]));
    });
    let left_over = unaligned + packs.len() * Pack::<T>::ITEMS + own;
    if left_over < items.len() {
        visit(left_over, items.load(left_over));
    }
}

#[inline(always)]
fn stride<T: Pod>(items: Slice<T>, own: usize, threads: usize, mut visit: impl FnMut(usize, T)) {
    // No grid has more, and the sums below then cannot wrap.
    let (mut index, threads) = (own.min(1 << 48), threads.min(1 << 48));
    while size_of::<T>() <= 32 && index + (LOADS - 1) * threads < items.len() {
        // SAFETY: the last of these indices is below the length.
        let loaded: [_; LOADS] = core::array::from_fn(|load| unsafe { items.load_unchecked(index + load * threads) });
        unrolled::<LOADS>(|load| visit(index + load * threads, loaded[load]));
        index += LOADS * threads;
    }
    if size_of::<T>() > 32 {
        return (index..items.len()).step_by(threads).for_each(|index| visit(index, items.load(index)));
    }
    // The last few are in flight together too.
    let exists = |load: usize| index + load * threads < items.len();
    let loaded: [_; LOADS - 1] =
        core::array::from_fn(|load| if exists(load) { items.load(index + load * threads) } else { T::zeroed() });
    unrolled::<{ LOADS - 1 }>(|load| {
        if exists(load) {
            visit(index + load * threads, loaded[load])
        }
    });
}
