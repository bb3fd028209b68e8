//! A bucket in shared memory, with the rows that agree on the rest of the digit chained together.

use warpsmith_simt::{Barriers, Chip, InShared, Shared, SharedMemory, opaque, thread};

use crate::scatter::MOST_OFFERS;
use crate::table::{MAX_SLOTS, SLOT_BITS, SLOT_MASK, TwoPieces, first_bits, tally, window};
use crate::{Memory, Table};

/// Ends a chain.
const NO_SLOT: u32 = SLOT_MASK;

/// A row is paired with at most this many earlier ones. Chance makes a longer chain once in a thousand nonces.
const LONGEST_CHAIN: u32 = MOST_OFFERS / MAX_SLOTS;

#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    len: u32,
    row_pieces: u32,
    pieces: Shared<u64>,
    /// For each row: its tag, which is the 20 bits after the digit, above the slot of the next row in its chain.
    nodes: Shared<u32>,
}

impl Bucket {
    pub fn bytes(table: Table) -> u32 {
        let (rows, chains) = (table.capacity as usize, 1 << table.rest_bits);
        let pieces = SharedMemory::bytes::<u64>(rows * table.row_pieces() as usize);
        (pieces + SharedMemory::bytes::<u32>(rows) + SharedMemory::bytes::<u32>(chains)) as u32 + Barriers::<1>::BYTES
    }

    /// Loads the bucket that has this block's number. It ends with a barrier.
    #[inline(always)]
    pub fn load(shared: &mut SharedMemory, table: Table, memory: Memory) -> Self {
        let (number, own, row_pieces) = (thread::block_idx_x(), thread::thread_idx_x(), table.row_pieces());
        let pieces = shared.take::<u64>((table.capacity * row_pieces) as usize);
        let (nodes, chains) = (shared.take::<u32>(table.capacity as usize), shared.take::<u32>(1 << table.rest_bits));
        let filed = memory.counters.load((table.first_counter + number) as usize);
        fill(chains, NO_SLOT);
        let len = filed.min(table.capacity);
        if own == 0 && filed > len {
            memory.counters.atomic_add(tally::DROPPED_ROWS, filed - len);
        }

        let start = table.piece_index(number * table.capacity);
        let rows = memory.pieces.range(start..start + (len * row_pieces).next_multiple_of(2) as usize);
        if Chip::current() >= Chip::Hopper {
            let barriers = Barriers::<1>::take(shared);
            barriers.init(1);
            if own == 0 {
                pieces.start_load(rows.read_only(), barriers.get(0));
                barriers.get(0).arrive_expecting((rows.len() * size_of::<u64>()) as u32);
            }
            barriers.get(0).wait(0);
        } else {
            pieces.cast::<TwoPieces>().copy_from(rows.read_only().cast());
            thread::sync_threads();
        }

        // Chain.
        let start = row_pieces * u64::BITS - table.hash_bits;
        let (piece, skip) = (start / u64::BITS, start % u64::BITS);
        let straddles = piece + 1 < row_pieces && skip + table.rest_bits + (u32::BITS - SLOT_BITS) > u64::BITS;
        for_each_own(len, |slot| {
            let index = (slot * row_pieces + piece) as usize;
            let head = window(pieces.load(index), if straddles { pieces.load(index + 1) } else { 0 }, skip);
            let chain = first_bits((head >> u32::BITS) as u32, table.rest_bits);
            let tag = (head << table.rest_bits >> u32::BITS) as u32 & !SLOT_MASK;
            nodes.store(slot as usize, tag | chains.atomic_exchange(chain as usize, slot));
        });
        thread::sync_threads();
        Self { len, row_pieces, pieces, nodes }
    }

    /// The XOR of two rows' last pieces.
    #[inline(always)]
    pub fn xor_last(self, [first, second]: [u32; 2]) -> u64 {
        let piece = |slot: u32| self.pieces.load(((slot + 1) * self.row_pieces - 1) as usize);
        piece(first) ^ piece(second)
    }

    /// The XOR of two pieces of two rows, with `from_end` such pairs after them.
    #[inline(always)]
    pub fn xor(self, [first, second]: [u32; 2], from_end: u32) -> TwoPieces {
        let (all, parts) = (self.pieces.cast::<TwoPieces>(), self.row_pieces / 2);
        let column = all.range((parts - 1 - from_end) as usize..all.len());
        let (TwoPieces(a), TwoPieces(b)) =
            (column.load((first * parts) as usize), column.load((second * parts) as usize));
        TwoPieces([a[0] ^ b[0], a[1] ^ b[1]])
    }

    /// Shows one thread each pair of rows that agree on the digit, with the XOR of their tags in a word's first bits.
    #[inline(always)]
    pub fn for_each_pair(self, mut visit: impl FnMut([u32; 2], u32)) {
        for_each_own(self.len, |slot| {
            let own = self.nodes.load(slot as usize);
            // Hidden, or the loop is unrolled in full.
            let (mut other, mut left) = (own & SLOT_MASK, opaque(LONGEST_CHAIN));
            while (other != NO_SLOT) & (left > 0) {
                let node = self.nodes.load(other as usize);
                visit([slot, other], (own ^ node) & !SLOT_MASK);
                (other, left) = (node & SLOT_MASK, left - 1);
            }
        });
    }
}

/// Shares the numbers below `len` among the block's threads.
#[inline(always)]
pub(crate) fn for_each_own(len: u32, mut visit: impl FnMut(u32)) {
    let mut index = thread::thread_idx_x();
    while index < len {
        visit(index);
        index += thread::block_dim_x();
    }
}

/// The whole block sets every item.
#[inline(always)]
pub(crate) fn fill(items: Shared<u32>, value: u32) {
    for_each_own(items.len() as u32, |index| items.store(index as usize, value));
}
