//! Runs the probe over a stretch of a stream, a block of units at a time.

use std::ops::Range;

use bytemuck::Zeroable;
use warpsmith_kernels_sweep::probe::{self, Marks, Memory};
use warpsmith_types::sweep::{Hit, PAIRS, Pattern, Stream};

use crate::sweep::Rules;

/// Units whose marks are held at once, so that they stay in the first-level cache.
const BLOCK_UNITS: usize = 128;

/// The marks of a block of units and of the two after it, field by field.
#[derive(Zeroable)]
struct Block {
    pairs: [u64; Block::ROOM],
    ascii: [u64; Block::ROOM],
    utf8: [u64; Block::ROOM],
    utf16: [u64; Block::ROOM],
    flips: [u64; Block::ROOM],
    /// The units' changes of bit, by which pairs are looked up.
    changes: [u64; Block::ROOM],
}

impl Block {
    const ROOM: usize = BLOCK_UNITS + 8;

    #[inline(always)]
    fn marks(&self, at: usize) -> Marks {
        Marks {
            pairs: self.pairs[at],
            ascii: self.ascii[at],
            utf8: self.utf8[at],
            utf16: self.utf16[at],
            flips: self.flips[at],
        }
    }

    #[inline(always)]
    fn leads(&self, at: usize) -> Marks {
        self.marks(at).leads(self.marks(at + 1), self.marks(at + 2))
    }
}

pub(super) fn scan(memory: &InCache, stream: &Stream, first_unit: i64, units: Range<usize>, hits: &mut Vec<Hit>) {
    let mut block = Block::zeroed();
    for start in units.clone().step_by(BLOCK_UNITS) {
        let count = BLOCK_UNITS.min(units.end - start);
        let marked = (count + 3).next_multiple_of(4);
        mark_text(&memory.units[start..=start + marked], stream.rhythm.lags[1], &mut block);
        mark_pairs(&memory.rules.tables.pairs, &block.changes[..count + 3], &mut block.pairs);
        follow(memory, stream, first_unit, start..start + count, &block, hits);
    }
}

vectorised! {
    fn mark_text(units: &[u64], cell_bits: u32, block: &mut Block) {
        for index in 0..(units.len() - 1).min(Block::ROOM) {
            let Marks { ascii, utf8, utf16, flips, .. } = Marks::of_text(units[index], units[index + 1], cell_bits);
            (block.ascii[index], block.utf8[index]) = (ascii, utf8);
            (block.utf16[index], block.flips[index]) = (utf16, flips);
            block.changes[index] = probe::changes(units[index], units[index + 1]);
        }
    }
}

/// Looking up one pair at a time is quicker than gathering.
#[inline(never)]
fn mark_pairs(table: &[u8; PAIRS], changes: &[u64], marks: &mut [u64]) {
    let changes = bytemuck::cast_slice::<u64, u8>(changes).windows(9).step_by(8);
    for (marks, bytes) in bytemuck::cast_slice_mut::<u64, [u8; 8]>(marks).iter_mut().zip(changes) {
        for (index, mark) in marks.iter_mut().enumerate() {
            let entry = table[usize::from(u16::from_le_bytes([bytes[index], bytes[index + 1]])) % PAIRS];
            // SAFETY: this is a plain store. Being volatile keeps the compiler from assembling a vector, which is
            // slower.
            unsafe { std::ptr::write_volatile(mark, entry) };
        }
    }
}

vectorised! {
    fn follow(
        memory: &InCache,
        stream: &Stream,
        first_unit: i64,
        units: Range<usize>,
        block: &Block,
        hits: &mut Vec<Hit>,
    ) {
        let mut any = [0; BLOCK_UNITS];
        for (index, any) in any.iter_mut().enumerate() {
            *any = u64::from(block.leads(index).any());
        }
        for (part, any) in any.as_chunks::<64>().0.iter().enumerate() {
            let mut with_leads = 0;
            for (index, any) in any.iter().enumerate() {
                with_leads |= any << index;
            }
            for index in probe::set_bits(with_leads) {
                let index = 64 * part + index as usize;
                if index < units.len() {
                    let unit = (units.start + index) as u32;
                    probe::follow(memory, stream, first_unit, unit, block.leads(index), |hit| hits.push(hit));
                }
            }
        }
    }
}

pub(super) struct InCache<'a> {
    pub units: &'a [u64],
    pub rules: &'a Rules,
}

impl Memory for InCache<'_> {
    #[inline(always)]
    fn unit(&self, index: u32) -> u64 {
        self.units[index as usize]
    }

    #[inline(always)]
    fn pair(&self, changes: usize) -> u8 {
        self.rules.tables.pairs[changes]
    }

    #[inline(always)]
    fn costs(&self, byte: u8) -> u64 {
        bytemuck::cast(self.rules.tables.costs[usize::from(byte)])
    }

    #[inline(always)]
    fn entropy(&self, flips: u32) -> u16 {
        self.rules.tables.entropy[flips as usize]
    }

    #[inline(always)]
    fn bucket_start(&self, bucket: usize) -> u16 {
        self.rules.tables.buckets[bucket]
    }

    #[inline(always)]
    fn pattern(&self, index: u16) -> Pattern {
        self.rules.patterns[usize::from(index)]
    }
}
