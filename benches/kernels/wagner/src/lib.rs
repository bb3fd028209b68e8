//! What Wagner's algorithm in its plain form needs besides a sort and a scan. It is a yardstick for the benchmarks.
//!
//! Each kernel treats one item at a time, on a grid of any size.

#![no_std]

// As a dependency, that crate would bring its kernels into this one's PTX.
#[path = "../../../../kernels-rs/equihash/src/blake2b.rs"]
#[allow(missing_docs)]
mod blake2b;

use core::array::from_fn;

pub use blake2b::Message;
use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread, unrolled};

module!(include_str!("../kernels.ptx"));

/// The size of a block.
pub const THREADS: u32 = 256;

/// The digits that are left, as one big-endian number with the next digit at the top and zeros after the last.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Row([u64; 4]);

impl Row {
    /// The longest string.
    pub const BITS: u32 = 8 * size_of::<Self>() as u32;

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] ^ other.0[word]))
    }

    #[inline(always)]
    fn is_zero(self) -> bool {
        self.0[0] | self.0[1] | self.0[2] | self.0[3] == 0
    }

    #[inline(always)]
    fn without_first(self, bits: u32) -> Self {
        Self(from_fn(|word| self.0[word] << bits | self.0.get(word + 1).map_or(0, |next| next >> (u64::BITS - bits))))
    }
}

/// The number of earlier places in the sorted keys that have the same key. A key above all digits collides with none.
#[inline(always)]
fn earlier_equals(keys: Slice<u32>, place: usize, digit_bits: u32) -> usize {
    let (key, mut first) = (keys.load(place), place);
    while key >> digit_bits == 0 && first > 0 && keys.load(first - 1) == key {
        first -= 1;
    }
    place - first
}

kernel! {
    /// Writes the digest for each counter. The message's length is a multiple of 4, so the counter lies within a word.
    pub fn hash(message: Message, digests: SliceMut<[u64; 8]>) [max_threads = THREADS] {
        let offset = message.len as usize % blake2b::BLOCK_BYTES;
        let mut counter = thread::index_1d();
        while counter < digests.len() {
            let (mut block, shifted) = (message.tail, (counter as u64) << (offset % 8 * 8));
            unrolled::<16>(|word| block[word] |= if word == offset / 8 { shifted } else { 0 });
            digests.store(counter, blake2b::compress(message.state, block, message.len + 4, true));
            counter += (thread::grid_dim_x() * thread::block_dim_x()) as usize;
        }
    }
}

kernel! {
    /// Cuts the digests into strings of `n` bits.
    pub fn split(digests: Slice<u64>, n: u32, rows: SliceMut<Row>) [max_threads = THREADS] {
        let per_hash = 512 / n;
        thread::for_each_index(rows.len(), |index| {
            let (digest, start) = (index as u32 / per_hash, index as u32 % per_hash * n);
            let word_at = |bit: u32| digests.load((8 * digest + bit / 64 % 8) as usize).swap_bytes();
            let mut row = Row([0; 4]);
            unrolled::<4>(|word| {
                let (skipped, shift) = (64 * word as u32, start % 64);
                let bits = word_at(start + skipped) << shift | word_at(start + skipped + 64).unbounded_shr(64 - shift);
                row.0[word] = bits & !u64::MAX.unbounded_shr(n.saturating_sub(skipped));
            });
            rows.store(index, row);
        });
    }
}

kernel! {
    /// Writes each row's first digit and its number, for the sort. A row of zeros nearly always has the same strings
    /// twice, and would breed in later rounds, so it gets a key above all digits.
    pub fn list(rows: Slice<Row>, digit_bits: u32, keys: SliceMut<u32>, order: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(rows.len(), |index| {
            let row = rows.load(index);
            keys.store(index, if row.is_zero() { 1 << digit_bits } else { (row.0[0] >> (64 - digit_bits)) as u32 });
            order.store(index, index as u32);
        });
    }
}

kernel! {
    /// Writes how many pairs each of the sorted keys makes with those before it.
    pub fn count_pairs(keys: Slice<u32>, digit_bits: u32, counts: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(keys.len(), |place| counts.store(place, earlier_equals(keys, place, digit_bits) as u32));
    }
}

kernel! {
    /// Writes the XOR of each pair, and the numbers of its two rows. `ends` is the inclusive scan of the counts.
    pub fn merge(
        rows: Slice<Row>,
        order: Slice<u32>,
        ends: Slice<u32>,
        digit_bits: u32,
        merged: SliceMut<Row>,
        parents: SliceMut<[u32; 2]>
    ) [max_threads = THREADS] {
        thread::for_each_index(order.len(), |place| {
            let start = if place == 0 { 0 } else { ends.load(place - 1) as usize };
            for back in 0..ends.load(place) as usize - start {
                let [a, b] = [order.load(place), order.load(place - 1 - back)];
                merged.store(start + back, rows.load(a as usize).xor(rows.load(b as usize)).without_first(digit_bits));
                parents.store(start + back, [a, b]);
            }
        });
    }
}

kernel! {
    /// Adds to `count[0]` the pairs of rows that cancel, and lists those that there is room for.
    pub fn find_cancelling(
        rows: Slice<Row>,
        keys: Slice<u32>,
        order: Slice<u32>,
        digit_bits: u32,
        pairs: SliceMut<[u32; 2]>,
        count: SliceMut<u32>
    ) [max_threads = THREADS] {
        thread::for_each_index(keys.len(), |place| {
            for back in 0..earlier_equals(keys, place, digit_bits) {
                let [a, b] = [order.load(place), order.load(place - 1 - back)];
                if rows.load(a as usize).xor(rows.load(b as usize)).is_zero() {
                    let slot = count.atomic_add(0, 1) as usize;
                    if slot < pairs.len() {
                        pairs.store(slot, [a, b]);
                    }
                }
            }
        });
    }
}

kernel! {
    /// Writes the parents of each of these rows.
    pub fn step_back(parents: Slice<[u32; 2]>, rows: Slice<u32>, found: SliceMut<[u32; 2]>) [max_threads = THREADS] {
        thread::for_each_index(rows.len(), |index| found.store(index, parents.load(rows.load(index) as usize)));
    }
}
