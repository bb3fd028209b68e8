//! The shape of a table and of its rows, and filing rows in it.
//!
//! A row is one big-endian number of a few words. From the top it has the key, which is what the bucket leaves of the
//! current digit, and then the later digits. Its id is at the bottom.

use crate::Params;

/// Rows are scattered over about this many bits of buckets: few enough that the end of each stays in the cache.
const BUCKET_BITS: u32 = 10;
/// Beyond this, a bucket would not fit the cache, nor its slots 16 bits.
const MOST_KEY_BITS: u32 = 13;

/// Room for a table that is larger than usual, and then for a bucket that is, in standard deviations.
const TABLE_MARGIN: f64 = 4.0;
const BUCKET_MARGIN: f64 = 5.0;

pub type Slot = u16;

#[derive(Clone, Copy)]
pub struct Table {
    pub bucket_bits: u32,
    pub key_bits: u32,
    pub id_bits: u32,
    /// In a bucket.
    pub slots: usize,
    /// In a row.
    pub words: usize,
}

impl Table {
    /// The k tables: that of the strings, and that which each round but the last makes.
    pub fn plan(params: Params) -> Vec<Self> {
        let digit_bits = params.digit_bits();
        let key_bits = (digit_bits - BUCKET_BITS.min(digit_bits / 2)).min(MOST_KEY_BITS);
        let bucket_bits = digit_bits - key_bits;
        let slots = |round: u32| {
            // A round squares the error in a table's size, so the relative variance grows fourfold, and gains its own.
            let drift = ((4f64.powi(round as i32) - 1.0) / 3.0 / (2u64 << digit_bits) as f64).sqrt();
            let mean = f64::from(2 << key_bits) * (TABLE_MARGIN * drift).exp();
            // An odd number spreads the ends of the buckets over the sets of the cache.
            usize::from((mean + BUCKET_MARGIN * mean.sqrt()) as Slot | 1)
        };
        let id_bits = ((slots(params.k() - 1) as u64) << bucket_bits).ilog2() + 1;
        let words = |round: u32| (params.n() - round * digit_bits - bucket_bits + id_bits).div_ceil(u64::BITS) as usize;
        (0..params.k())
            .map(|round| Self { bucket_bits, key_bits, id_bits, slots: slots(round), words: words(round) })
            .collect()
    }

    pub fn buckets(self) -> usize {
        1 << self.bucket_bits
    }

    pub fn most_rows(self) -> u64 {
        (self.slots as u64) << self.bucket_bits
    }

    #[inline(always)]
    pub fn key(self, row: &[u64]) -> usize {
        (row[0] >> (u64::BITS - self.key_bits)) as usize
    }

    #[inline(always)]
    pub fn id(self, row: &[u64]) -> u32 {
        (row[row.len() - 1] & !(u64::MAX << self.id_bits)) as u32
    }

    /// The XOR of two rows' digits, with no id.
    #[inline(always)]
    pub fn xor<const WORDS: usize>(self, a: &[u64; WORDS], b: &[u64; WORDS]) -> [u64; WORDS] {
        let mut digits = std::array::from_fn(|word| a[word] ^ b[word]);
        digits[WORDS - 1] &= u64::MAX << self.id_bits;
        digits
    }
}

/// A table that is being filled.
pub struct Filing<'a, const WORDS: usize> {
    table: Table,
    rows: &'a mut [[u64; WORDS]],
    /// The rows in each bucket.
    lens: &'a mut [Slot],
    pub dropped_rows: u64,
}

impl<'a, const WORDS: usize> Filing<'a, WORDS> {
    pub fn new(table: Table, words: &'a mut [u64], lens: &'a mut [Slot]) -> Self {
        lens.fill(0);
        Self { table, rows: words.as_chunks_mut().0, lens, dropped_rows: 0 }
    }

    /// Files the digits that follow `zeros` leading zeros, and says whether there was room.
    #[inline(always)]
    pub fn file<const FROM: usize>(&mut self, digits: [u64; FROM], zeros: u32, id: u32) -> bool {
        let used = zeros + self.table.bucket_bits;
        let bucket = (digits[0] >> (u64::BITS - used)) as usize;
        let slot = usize::from(self.lens[bucket]);
        if slot == self.table.slots {
            self.dropped_rows += 1;
            return false;
        }
        self.lens[bucket] += 1;
        let mut row = std::array::from_fn(|word| {
            digits[word] << used | digits.get(word + 1).map_or(0, |next| next >> (u64::BITS - used))
        });
        row[WORDS - 1] |= u64::from(id);
        let place = &mut self.rows[bucket * self.table.slots + slot];
        *place = row;
        prefetch_after(place);
        true
    }
}

/// Asks for the cache line that later rows will go to. The processor does not follow so many streams by itself.
#[inline(always)]
fn prefetch_after<T>(_place: &T) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        const LINE_BYTES: usize = 64;
        let ahead = std::ptr::from_ref(_place).cast::<i8>().wrapping_add(size_of::<T>() + LINE_BYTES);
        // SAFETY: a prefetch is a hint that takes any address, and every x86-64 has it.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(ahead) };
    }
}
