//! How a round's rows lie in memory.
//!
//! A row is a big-endian number of a few 64-bit pieces. The bits of the hash that are still to collide stand at its
//! end, so that XOR needs no shift and a shorter row just loses its first piece. Its link stands at its start: the
//! string's index in the first table, and in later ones its parents' bucket and their two slots.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{SliceMut, argument, opaque};

pub(crate) const SLOT_BITS: u32 = 12;
pub(crate) const SLOT_MASK: u32 = (1 << SLOT_BITS) - 1;

/// The most rows in a bucket, or made by a block. It leaves the last slot number free to mean none.
pub const MAX_SLOTS: u32 = (1 << SLOT_BITS) - 16;

/// What the first counters count. Those of the buckets follow.
pub mod tally {
    pub const SOLUTIONS: usize = 0;
    pub const CANDIDATES: usize = 1;
    pub const DROPPED_ROWS: usize = 2;
    /// Enough that the buckets' counters start on a cache line.
    pub const LEN: usize = 32;
}

argument! {
    /// The memory for one nonce.
    pub struct Memory<'a> {
        pub pieces: SliceMut<'a, u64>,
        /// Zero at the start. A bucket's counter goes on past its capacity.
        pub counters: SliceMut<'a, u32>,
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Table {
    pub first_piece: u64,
    pub first_counter: u32,
    /// The first bits of the digit pick the bucket, and are not stored. The rest are matched inside it.
    pub bucket_bits: u32,
    pub rest_bits: u32,
    /// The bits of the hash that a row holds.
    pub hash_bits: u32,
    /// Rows in a bucket: a multiple of 16.
    pub capacity: u32,
    /// The most rows that one block makes for this table.
    pub batch: u32,
}

/// The rounds that fill a table for 200,9.
pub(crate) const ZCASH_ROUNDS: usize = 8;

impl Table {
    /// With the layout that the table after so many rounds has for 200,9 and the largest buckets.
    #[inline(always)]
    pub(crate) fn in_zcash(self, rounds: usize) -> Self {
        // They are hidden, or each round would keep in registers what the others need.
        let [capacity, batch] = [self.capacity, self.batch].map(|rows| opaque(rows) / 16 * 16);
        Self { bucket_bits: 10, rest_bits: 10, hash_bits: 190 - 20 * rounds as u32, capacity, batch, ..self }
    }

    /// Whether it has that layout.
    pub fn is_zcash(self, rounds: usize) -> bool {
        rounds <= ZCASH_ROUNDS && self == self.in_zcash(rounds)
    }

    #[inline(always)]
    pub fn buckets(self) -> u32 {
        1 << self.bucket_bits
    }

    #[inline(always)]
    fn link_bits(self) -> u32 {
        self.bucket_bits + 2 * SLOT_BITS
    }

    /// One, or an even number: rows of three would be written in parts of sectors, which is slower than writing four.
    #[inline(always)]
    pub fn row_pieces(self) -> u32 {
        let least = (self.link_bits() + self.hash_bits).div_ceil(u64::BITS);
        if least == 1 { 1 } else { least.next_multiple_of(2) }
    }

    /// The index of the first piece of a row, counting rows through all buckets.
    #[inline(always)]
    pub fn piece_index(self, row: u32) -> usize {
        self.first_piece as usize + row as usize * self.row_pieces() as usize
    }

    #[inline(always)]
    pub(crate) fn with_link(self, first_piece: u64, link: u64) -> u64 {
        first_piece & u64::MAX >> self.link_bits() | link << (u64::BITS - self.link_bits())
    }

    #[inline(always)]
    pub(crate) fn link_of(self, first_piece: u64) -> u64 {
        first_piece >> (u64::BITS - self.link_bits())
    }

    /// The two rows of this table that a link names.
    #[inline(always)]
    pub(crate) fn parents(self, link: u64) -> [u32; 2] {
        let (bucket_start, [first, second]) = ((link >> (2 * SLOT_BITS)) as u32 * self.capacity, slots(link as u32));
        [bucket_start + first, bucket_start + second]
    }
}

/// What moves in one access.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct TwoPieces(pub [u64; 2]);

/// Two slots of a bucket in one word.
#[inline(always)]
pub(crate) fn pair(first: u32, second: u32) -> u32 {
    first << SLOT_BITS | second
}

#[inline(always)]
pub(crate) fn slots(pair: u32) -> [u32; 2] {
    [pair >> SLOT_BITS & SLOT_MASK, pair & SLOT_MASK]
}

#[inline(always)]
pub(crate) fn link(bucket: u32, pair: u32) -> u64 {
    u64::from(bucket) << (2 * SLOT_BITS) | u64::from(pair)
}

/// The first `count` bits of a word, which may be none.
#[inline(always)]
pub(crate) fn first_bits(word: u32, count: u32) -> u32 {
    (u64::from(word) << count >> u32::BITS) as u32
}

/// The 64 bits that start `skip` bits into `first`, which is less than 64.
#[inline(always)]
pub(crate) fn window(first: u64, second: u64, skip: u32) -> u64 {
    first << skip | second >> 1 >> (u64::BITS - 1 - skip)
}
