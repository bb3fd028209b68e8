//! Hashes the counters, and files the strings in the first table.

use warpsmith_simt::{Shared, SharedMemory, kernel, opaque, thread, unrolled};

use crate::blake2b::{BLOCK_BYTES, Message, compress};
use crate::bucket::for_each_own;
use crate::scatter::{Rows, Scatter};
use crate::table::{TwoPieces, first_bits, pair, slots, window};
use crate::{LEAST_THREADS, Memory, Table};

const DIGEST_WORDS: u32 = 8;
const COUNTER_BYTES: u64 = 4;

impl Message {
    /// Whether the tail and the counter fit two words, as a Zcash header's do.
    pub fn is_short(&self) -> bool {
        self.len % BLOCK_BYTES as u64 + COUNTER_BYTES <= 16
    }

    /// `WORDS` is how many words of the last block may be other than zero.
    #[inline(always)]
    fn hash<const WORDS: usize>(&self, counter: u32) -> [u64; 8] {
        let (offset, end) = ((self.len % BLOCK_BYTES as u64) as usize, self.len + COUNTER_BYTES);
        let (place, shifted) = (offset / 8, u128::from(counter) << (offset % 8 * 8));
        let (low, high, mut block) = (shifted as u64, (shifted >> 64) as u64, [0; 16]);
        unrolled::<WORDS>(|word| {
            block[word] = self.tail[word]
                | if word == place {
                    low
                } else if word == place + 1 {
                    high
                } else {
                    0
                };
        });
        if WORDS < block.len() {
            // Hidden, or the compiler works out ahead of the caller's loop more than it has registers for.
            let state = bytemuck::cast(bytemuck::cast::<_, [u32; 16]>(self.state).map(opaque));
            return compress(state, block, end, true);
        }
        // The counter may run over into one more block.
        let (mut state, mut bytes) = (self.state, end.min(self.len - offset as u64 + BLOCK_BYTES as u64));
        loop {
            state = compress(state, block, bytes, bytes == end);
            if bytes == end {
                return state;
            }
            (block, bytes) = ([0; 16], end);
            block[0] = high;
        }
    }
}

/// A block makes about as many rows as a bucket holds, or as many as it has room for the digests of.
pub fn hashes_per_block(strings_per_hash: u32) -> u32 {
    (4 * LEAST_THREADS / strings_per_hash).min(2 * LEAST_THREADS)
}

pub fn generate_shared_bytes(strings_per_hash: u32, table: Table) -> u32 {
    table.batch / strings_per_hash * DIGEST_WORDS * size_of::<u64>() as u32 + Scatter::bytes(table)
}

kernel! {
    /// Each block makes `table.batch` strings of `n` bits.
    pub fn generate(message: Message, n: u32, table: Table, memory: Memory) [max_threads = LEAST_THREADS, min_blocks = 1] {
        fill::<16>(&message, n, table, memory)
    }
}

kernel! {
    /// The same for a message that [is short](Message::is_short), in half the registers.
    pub fn generate_short(message: Message, n: u32, table: Table, memory: Memory) [max_threads = LEAST_THREADS, min_blocks = 2] {
        fill::<2>(&message, n, table, memory)
    }
}

#[inline(always)]
fn fill<const WORDS: usize>(message: &Message, n: u32, table: Table, memory: Memory) {
    let per_hash = DIGEST_WORDS * u64::BITS / n;
    let (hashes, first_index) = (table.batch / per_hash, thread::block_idx_x() * table.batch);
    // SAFETY: no unchecked access to main memory depends on what shared memory holds.
    let mut shared = unsafe { SharedMemory::start_unchecked() };
    let (scatter, digests) = (Scatter::new(&mut shared, table), shared.take::<u64>((DIGEST_WORDS * hashes) as usize));

    // Hash. The words are made big-endian, and neighbours' lie side by side.
    for hash in (thread::thread_idx_x()..hashes).step_by(LEAST_THREADS as usize) {
        let digest = message.hash::<WORDS>(thread::block_idx_x() * hashes + hash);
        unrolled::<{ DIGEST_WORDS as usize }>(|word| {
            digests.store(word * hashes as usize + hash as usize, digest[word].swap_bytes());
        });
    }
    thread::sync_threads();

    let strings = (2 << (table.bucket_bits + table.rest_bits)) - first_index;
    scatter.file(
        memory,
        &Strings {
            digests,
            hashes,
            per_hash,
            n,
            first_index,
            len: table.batch.min(strings),
            bucket_bits: table.bucket_bits,
        },
    );
}

/// A string's source is its place in its digest, and the number of that in the block.
struct Strings {
    digests: Shared<u64>,
    hashes: u32,
    per_hash: u32,
    n: u32,
    first_index: u32,
    len: u32,
    bucket_bits: u32,
}

impl Strings {
    /// Two pieces from `bit` of a string on. Bits from outside the string are junk, which is never looked at.
    #[inline(always)]
    fn pieces_from(&self, source: u32, bit: i32) -> TwoPieces {
        let [place, hash] = slots(source);
        let bit = (place * self.n).wrapping_add_signed(bit);
        let word =
            |step: u32| self.digests.load(((bit / u64::BITS + step) % DIGEST_WORDS * self.hashes + hash) as usize);
        TwoPieces([window(word(0), word(1), bit % u64::BITS), window(word(1), word(2), bit % u64::BITS)])
    }
}

impl Rows for Strings {
    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(u32, u32)) {
        for place in 0..self.per_hash {
            for_each_own(self.hashes, |hash| {
                if hash * self.per_hash + place < self.len {
                    let TwoPieces([start, _]) = self.pieces_from(pair(place, hash), 0);
                    visit(first_bits((start >> u32::BITS) as u32, self.bucket_bits), pair(place, hash));
                }
            });
        }
    }

    #[inline(always)]
    fn last_piece(&self, source: u32) -> u64 {
        self.two_pieces(source, 0).0[1]
    }

    #[inline(always)]
    fn two_pieces(&self, source: u32, from_end: u32) -> TwoPieces {
        self.pieces_from(source, self.n as i32 - ((from_end + 1) * 2 * u64::BITS) as i32)
    }

    #[inline(always)]
    fn link(&self, source: u32) -> u64 {
        let [place, hash] = slots(source);
        (self.first_index + hash * self.per_hash + place).into()
    }
}
