//! The kernels of the one-to-many map and binned container.
//!
//! A map is built from pairs with no atomic on main memory, no zeroing and no device-wide scan. Neighbouring keys form
//! a *bucket*. [`split`] orders each tile of pairs by bucket, and [`gather`] gives each bucket to a block, which
//! collects its run from every tile and groups the pairs in shared memory. The block needs nothing from other blocks:
//! the places at which its runs start in their tiles add up to the place at which its bucket starts in the map.
//!
//! A bucket with far more than its share is left to [`crowd`], where many blocks share it.

#![no_std]
#![doc(hidden)]

pub mod bin;
mod bucket;
pub mod crowd;
pub mod gather;
pub mod plain;
pub mod split;

use warpsmith_collectives::block::Scan;
use warpsmith_collectives::{Sum, tile};
use warpsmith_simt::{Shared, Slice, SliceMut, argument, module, thread, warp};
use warpsmith_views::{BuildError, OneToManyViewMut};

module!(include_str!("../kernels.ptx"));

argument! {
    /// What a map is built from.
    pub struct Pairs<'a> {
        pub keys: Slice<'a, u32>,
        pub values: Slice<'a, u32>,
        /// How many of the pairs count, or empty if all do.
        pub limit: Slice<'a, u64>,
        /// Not zero if an earlier kernel has reported, in its own terms, the keys that are out of range.
        pub vetted: u32,
    }
}

impl Pairs<'_> {
    #[inline(always)]
    fn len(self) -> usize {
        tile::take(self.keys, self.limit).len()
    }

    #[inline(always)]
    fn vet(self, key: u32, map: OneToManyViewMut) {
        if key >= map.keys() && self.vetted == 0 {
            map.report(BuildError::Key { key, keys: map.keys() });
        }
    }
}

argument! {
    /// The pairs, with each tile ordered by bucket.
    pub struct Tiles<'a> {
        /// Each has its key's place in the bucket in the low half, and its value in the high.
        pub pairs: SliceMut<'a, u64>,
        /// For each tile: where each bucket's run starts in it, and where the last ends.
        pub starts: SliceMut<'a, u32>,
        pub count: u32,
        pub tile_len: u32,
        pub buckets: u32,
        /// A bucket has `1 << key_bits` keys.
        pub key_bits: u32,
    }
}

/// Shares the indices below `len` among the threads of the block.
#[inline(always)]
fn each_in_block(len: u32, mut visit: impl FnMut(usize)) {
    let mut index = thread::thread_idx_x();
    while index < len {
        visit(index as usize);
        index += thread::block_dim_x();
    }
}

/// Turns counts into starts, shows each to one thread, and returns the total. All must call this; it is a barrier.
#[inline(always)]
fn counts_to_starts(scan: Scan<u32>, counts: Shared<u32>, mut visit: impl FnMut(usize, u32)) -> u32 {
    thread::sync_threads();
    let (mut first, mut earlier) = (0, 0);
    while first < counts.len() as u32 {
        let index = (first + thread::thread_idx_x()) as usize;
        let scanned = scan.exclusive(Sum, if index < counts.len() { counts.load(index) } else { 0 });
        if index < counts.len() {
            counts.store(index, earlier + scanned.before);
            visit(index, earlier + scanned.before);
        }
        earlier += scanned.total;
        first += thread::block_dim_x();
    }
    thread::sync_threads();
    earlier
}

/// The index of this thread's `item` among those that the block holds. A warp's items are neighbours.
#[inline(always)]
fn own<const ITEMS: usize>(item: usize) -> u32 {
    (warp::warp_id() * ITEMS as u32 + item as u32) * warp::SIZE + warp::lane_id()
}
