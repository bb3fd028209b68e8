//! The sweep on the CPU: chunks of the source go to threads, and each stays in cache while all its streams are probed.
//!
//! The loops are written for the compiler to vectorise, and are compiled once for each width of vector.

use std::ops::Range;

use bytemuck::Zeroable;
use multiversion::multiversion;
use rayon::prelude::*;
use warpsmith_kernels_sweep::pack;
use warpsmith_kernels_sweep::probe::{self, HALO_UNITS, Marks, Memory};
use warpsmith_types::sweep::{Hit, PAIRS, Packing, Pattern, Sequence, Stream};

use super::plan::Lineup;
use super::{Plan, Rules, Sink};
use crate::layout::Source;

/// Compiles a function once for each width of vector, and chooses among them at run time.
macro_rules! vectorised {
    ($($function:item)+) => {$(
        #[multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $function
    )+};
}

/// This many cells make whole slots of any sequence, and whole units of any stream.
const GRAIN: i64 = 192;
const CHUNK_CELLS: i64 = 128 * GRAIN;

/// Enough for the probe's halo, and the unit before the first, at one bit to a cell.
const HALO_CELLS: i64 = 4 * GRAIN;
const _: () = assert!(HALO_CELLS >= 64 * (HALO_UNITS as i64 - probe::FIRST_UNIT));

/// Units whose marks are held at once, so that they stay in the first-level cache.
const BLOCK_UNITS: usize = 128;

pub(super) fn sweep(plan: &Plan, rules: &Rules, sink: Sink) {
    let same_cells =
        |a: &Lineup, b: &Lineup| (a.sequence.walk, a.sequence.prime) == (b.sequence.walk, b.sequence.prime);
    let groups: Vec<_> = plan.sequences.chunk_by(same_cells).collect();
    let chunks = |group: &[Lineup]| (i64::from(group[0].sequence.walk.cells) + CHUNK_CELLS - 1) / CHUNK_CELLS;

    // Small walks are taken together to keep the threads busy, large ones apart to keep a flood of hits small.
    let most_chunks = groups.iter().map(|group| chunks(group)).max().unwrap_or(1);
    for batch in groups.chunks((256 / most_chunks).max(1) as usize) {
        let jobs: Vec<_> =
            batch.iter().flat_map(|&group| (0..chunks(group)).map(move |chunk| (group, chunk))).collect();
        let job = |buffers: &mut Buffers, (group, chunk)| {
            sweep_chunk(plan.source, rules, group, chunk * CHUNK_CELLS, buffers)
        };
        let mut hits: Vec<Hit> = jobs.into_par_iter().map_init(Buffers::default, job).flatten_iter().collect();
        hits.par_sort_unstable();
        sink(hits);
    }
}

#[derive(Default)]
struct Buffers {
    /// For each lane in use, its samples in the chunk's cells, bits reversed.
    planes: Vec<(u16, Vec<u8>)>,
    samples: Vec<u8>,
    units: Vec<u64>,
}

fn sweep_chunk(source: &Source, rules: &Rules, group: &[Lineup], first_cell: i64, buffers: &mut Buffers) -> Vec<Hit> {
    let all_cells = i64::from(group[0].sequence.walk.cells);
    let own_cells = CHUNK_CELLS.min((all_cells - first_cell + GRAIN - 1) / GRAIN * GRAIN);
    let cells = first_cell - HALO_CELLS..first_cell + own_cells + HALO_CELLS;
    let mut hits = Vec::new();
    buffers.planes.clear();
    for Lineup { sequence, streams } in group {
        line_up(source, sequence, cells.clone(), buffers);
        for stream in streams {
            let slots_in = |cells: i64| cells * i64::from(sequence.lane_count) / i64::from(sequence.slot_samples);
            let units_in = |cells: i64| slots_in(cells) * i64::from(stream.packing.bytes) / 8;
            let slots = slots_in(cells.end - cells.start) as usize;
            match sequence.slot_samples {
                6 => pack_all::<6>(&stream.packing, &buffers.samples, slots, &mut buffers.units),
                _ => pack_all::<8>(&stream.packing, &buffers.samples, slots, &mut buffers.units),
            }
            let first_unit = units_in(cells.start);
            let start = if first_cell == 0 { probe::FIRST_UNIT } else { units_in(first_cell) };
            let end = units_in(first_cell + own_cells).min(stream.bits.div_ceil(64) as i64);
            let units = (start - first_unit) as usize..(end - first_unit) as usize;
            scan(&InCache { units: &buffers.units, rules }, stream, first_unit, units, &mut hits);
        }
    }
    hits
}

/// Puts the sequence's samples of `cells` in `buffers.samples`. Cells beyond the walk's ends give zeros.
fn line_up(source: &Source, sequence: &Sequence, cells: Range<i64>, buffers: &mut Buffers) {
    let lanes = (0..sequence.lane_count).map(|index| (sequence.lanes >> (16 * index)) as u16);
    for lane in lanes.clone() {
        if buffers.planes.iter().all(|(known, _)| *known != lane) {
            buffers.planes.push((lane, plane(source, sequence, lane, cells.clone())));
        }
    }
    let plane = |lane| buffers.planes.iter().find(|(known, _)| *known == lane).map(|(_, plane)| &plane[..]);
    match lanes.filter_map(plane).collect::<Vec<_>>()[..] {
        [a] => interleave([a], &mut buffers.samples),
        [a, b] => interleave([a, b], &mut buffers.samples),
        [a, b, c] => interleave([a, b, c], &mut buffers.samples),
        [a, b, c, d] => interleave([a, b, c, d], &mut buffers.samples),
        _ => unreachable!("a sequence has one to four lanes"),
    }
}

vectorised! {
fn plane(source: &Source, sequence: &Sequence, lane: u16, cells: Range<i64>) -> Vec<u8> {
    let (walk, bytes) = (sequence.walk, &source.bytes[lane.into()..]);
    let mut plane = vec![0; (cells.end - cells.start) as usize];
    let (mut cell, end) = (cells.start.max(0) as u32, cells.end.min(walk.cells.into()) as u32);
    while cell < end {
        let (position, run) = match sequence.prime {
            0 => (cell, (walk.line_cells - cell % walk.line_cells).min(end - cell)),
            _ => (source.primes()[cell as usize], 1),
        };
        let mut address = walk.address(position);
        for sample in &mut plane[(i64::from(cell) - cells.start) as usize..][..run as usize] {
            *sample = bytes[address as usize];
            address += walk.cell_step;
        }
        cell += run;
    }
    for sample in &mut plane {
        *sample = sample.reverse_bits();
    }
    plane
}
}

vectorised! {
fn interleave<const LANES: usize>(planes: [&[u8]; LANES], samples: &mut Vec<u8>) {
    let cells = planes[0].len();
    let planes = planes.map(|plane| &plane[..cells]);
    // The last six-sample slot is read as eight bytes.
    samples.resize(cells * LANES + 2, 0);
    for (cell, samples) in samples.as_chunks_mut::<LANES>().0[..cells].iter_mut().enumerate() {
        for lane in 0..LANES {
            samples[lane] = planes[lane][cell];
        }
    }
}
}

vectorised! {
/// Packs `slots` slots, a multiple of 32, into `units`.
fn pack_all<const SLOT: usize>(packing: &Packing, samples: &[u8], slots: usize, units: &mut Vec<u64>) {
    const BLOCK: usize = 32;
    let size = (packing.bytes as usize).min(8);
    // Each slot's bytes are stored as eight, which the next slot overwrites in part.
    let needed = (slots + BLOCK) * size / 8 + BLOCK;
    if units.len() < needed {
        units.resize(needed, 0);
    }
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(units);
    #[cfg(target_arch = "x86_64")]
    if has_quick_pext() {
        // SAFETY: the processor has BMI2.
        return unsafe { pack_by_pext::<SLOT>(packing, &samples[..slots * SLOT + 8 - SLOT], bytes) };
    }
    for block in 0..slots / BLOCK {
        let samples = &samples[block * BLOCK * SLOT..][..BLOCK * SLOT + 8 - SLOT];
        let mut packed = [0; BLOCK];
        for (index, packed) in packed.iter_mut().enumerate() {
            *packed = pack(packing, bytemuck::pod_read_unaligned(&samples[index * SLOT..][..8]));
        }
        let bytes = &mut bytes[block * BLOCK * size..][..BLOCK * 8];
        for (index, packed) in packed.into_iter().enumerate() {
            bytes[index * size..][..8].copy_from_slice(&packed.to_le_bytes());
        }
    }
}
}

/// AMD's chips before Zen 3 have the instruction, but take hundreds of cycles over it.
#[cfg(target_arch = "x86_64")]
fn has_quick_pext() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("bmi2") && (!has!("sse4a") || has!("vaes"))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "bmi2")]
fn pack_by_pext<const SLOT: usize>(packing: &Packing, samples: &[u8], bytes: &mut [u8]) {
    let field = |index: usize| u64::from(packing.masks[index] << packing.shifts[index]) << (index / 4 * 32);
    let (mask, size) = ((0..8).map(field).sum(), (packing.bytes as usize).min(8));
    for (block, samples) in samples.windows(7 * SLOT + 8).step_by(8 * SLOT).enumerate() {
        let bytes = &mut bytes[block * 8 * size..][..64];
        for index in 0..8 {
            let packed =
                std::arch::x86_64::_pext_u64(bytemuck::pod_read_unaligned(&samples[index * SLOT..][..8]), mask);
            bytes[index * size..][..8].copy_from_slice(&packed.to_le_bytes());
        }
    }
}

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

fn scan(memory: &InCache, stream: &Stream, first_unit: i64, units: Range<usize>, hits: &mut Vec<Hit>) {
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
        (block.ascii[index], block.utf8[index], block.utf16[index], block.flips[index]) = (ascii, utf8, utf16, flips);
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
            // SAFETY: this is a plain store. Being volatile keeps the compiler from assembling a vector, which is slower.
            unsafe { std::ptr::write_volatile(mark, entry) };
        }
    }
}

vectorised! {
fn follow(memory: &InCache, stream: &Stream, first_unit: i64, units: Range<usize>, block: &Block, hits: &mut Vec<Hit>) {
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
                probe::follow(memory, stream, first_unit, (units.start + index) as u32, block.leads(index), |hit| hits.push(hit));
            }
        }
    }
}
}

struct InCache<'a> {
    units: &'a [u64],
    rules: &'a Rules,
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
