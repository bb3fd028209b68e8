//! The third pass, for skewed keys: a crowded bucket is cut into shares, each a range of tiles.
//!
//! Blocks draw tickets, first to count each share and then to place each. One that places waits only for counts whose
//! tickets were drawn before its own, so it never waits for a block that has not started.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::block::Scan;
use warpsmith_simt::{Shared, SharedMemory, SliceMut, argument, grid, kernel, thread};
use warpsmith_views::OneToManyViewMut;

use crate::bucket::Bucket;
use crate::{Tiles, counts_to_starts, each_in_block};

/// The size of a block.
pub const THREADS: u32 = 1024;

/// The words of [`Crowds::tallies`].
pub const TALLIES: usize = 3;
const SHARES: usize = 0;
const TICKETS: usize = 1;
const COUNTED: usize = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Share {
    bucket: u32,
    /// Where the bucket starts in the map.
    base: u32,
    first_tile: u32,
    end_tile: u32,
    /// The bucket's first share, under which its totals are kept.
    leader: u32,
}

argument! {
    /// The work on crowded buckets. With room for no shares, no bucket counts as crowded.
    pub struct Crowds<'a> {
        pub tallies: SliceMut<'a, u32>,
        /// The pairs that a share should have.
        pub share_len: u32,
        /// Room for one share in each `share_len` pairs.
        pub shares: SliceMut<'a, Share>,
        /// For each leading share and key: the values in the whole bucket.
        pub totals: SliceMut<'a, u32>,
        /// For each share and key: where in the row the share's values start.
        pub ranks: SliceMut<'a, u32>,
    }
}

impl Crowds<'_> {
    #[inline(always)]
    pub(crate) fn reset(self) {
        if thread::index_1d() < self.tallies.len() {
            self.tallies.store(thread::index_1d(), 0);
        }
    }

    /// Whether the bucket is crowded.
    #[inline(always)]
    pub(crate) fn wants(self, bucket: Bucket) -> bool {
        !self.shares.is_empty() && bucket.len >= 2 * self.share_len
    }

    /// Cuts this block's bucket into shares. Every thread must call this.
    #[inline(always)]
    pub(crate) fn enlist(self, tiles: Tiles, bucket: Bucket) {
        let shares = (bucket.len / self.share_len).min(tiles.count);
        let leader = draw(self.tallies, SHARES, shares, bucket.counters);
        each_in_block(shares, |share| {
            let [first_tile, end_tile] = [share as u32, share as u32 + 1].map(|share| share * tiles.count / shares);
            let entry = Share { bucket: thread::block_idx_x(), base: bucket.before, first_tile, end_tile, leader };
            self.shares.store(leader as usize + share, entry);
        });
        each_in_block(1 << tiles.key_bits, |key| self.totals.store((leader << tiles.key_bits) as usize + key, 0));
    }
}

/// Adds to a tally once for the block, and gives every thread its earlier value. It is a barrier.
#[inline(always)]
fn draw(tallies: SliceMut<u32>, tally: usize, amount: u32, notice: Shared<u32>) -> u32 {
    thread::sync_threads();
    if thread::thread_idx_x() == 0 {
        notice.store(0, tallies.atomic_add(tally, amount));
    }
    thread::sync_threads();
    notice.load(0)
}

/// The shared memory that a block takes.
pub const fn shared_bytes(tiles: u32, key_bits: u32) -> u32 {
    Scan::<u32>::BYTES + SharedMemory::bytes::<u32>(1) as u32 + Bucket::bytes(tiles, key_bits)
}

kernel! {
    pub fn share_crowds(tiles: Tiles, crowds: Crowds, map: OneToManyViewMut) [max_threads = THREADS] {
        grid::wait_for_earlier();
        // SAFETY: main memory is reached only within bounds that are checked, whatever shared memory holds.
        let mut memory = unsafe { SharedMemory::start_unchecked() };
        let (scan, notice) = (Scan::new(&mut memory), memory.take(1));
        let (shares, keys) = (crowds.tallies.load(SHARES), 1 << tiles.key_bits);
        if shares == 0 {
            return;
        }
        while let ticket = draw(crowds.tallies, TICKETS, 1, notice) && ticket < 2 * shares {
            let number = ticket % shares;
            let share = crowds.shares.load(number as usize);
            let bucket = Bucket::new(&mut memory.clone(), tiles, share.bucket, share.first_tile..share.end_tile);
            let (totals, ranks) = ((share.leader * keys) as usize, (number * keys) as usize);
            if ticket < shares {
                bucket.count();
                thread::sync_threads();
                each_in_block(keys, |key| {
                    crowds.ranks.store(ranks + key, crowds.totals.atomic_add(totals + key, bucket.counters.load(key)));
                });
                thread::sync_threads();
                if thread::thread_idx_x() == 0 {
                    thread::fence();
                    crowds.tallies.atomic_add(COUNTED, 1);
                }
            } else {
                while thread::thread_idx_x() == 0 && crowds.tallies.load_acquire(COUNTED) < shares {}
                thread::sync_threads();
                each_in_block(keys, |key| bucket.counters.store(key, crowds.totals.load_relaxed(totals + key)));
                counts_to_starts(scan, bucket.counters, |key_in_bucket, start| {
                    bucket.counters.store(key_in_bucket, start + crowds.ranks.load_relaxed(ranks + key_in_bucket));
                    let key = share.bucket * keys + key_in_bucket as u32;
                    if number == share.leader && key < map.keys() {
                        map.offsets().store(key as usize, share.base + start);
                    }
                });
                bucket.place(map.contents(), share.base);
            }
        }
    }
}
