//! The sweep on the CPU: chunks of the source go to threads, and each stays in cache while all its streams are probed.
//!
//! The loops are written for the compiler to vectorise, and are compiled once for each width of vector.

use rayon::prelude::*;
use warpsmith_kernels_sweep::probe::{self, HALO_UNITS};
use warpsmith_types::sweep::Hit;

use self::follow::InCache;
use self::scan::{OVERRUN_UNITS, Scanner, scan};
use self::streams::{Plane, gather, line_up, pack_all};
use super::plan::Lineup;
use super::{Plan, Progress, Rules, Sink};
use crate::layout::Source;

/// Compiles a function once for each width of vector, and chooses among them at run time.
macro_rules! vectorised {
    ($($function:item)+) => {$(
        #[multiversion::multiversion(targets(
            "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+lzcnt+popcnt",
            "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt",
        ))]
        $function
    )+};
}

mod follow;
mod scan;
mod streams;

/// This many cells make whole slots of any sequence, and whole units of any stream.
const GRAIN: i64 = 192;
const CHUNK_CELLS: i64 = 128 * GRAIN;

/// Enough for the probe's halo, and the unit before the first, at one bit to a cell.
const HALO_CELLS: i64 = 4 * GRAIN;
const _: () = assert!(HALO_CELLS >= 64 * (HALO_UNITS as i64 - probe::FIRST_UNIT));

/// The zeros that stand before a stream.
const LEAD_IN_UNITS: usize = (HALO_UNITS as i64 - probe::FIRST_UNIT) as usize;

/// Fewer bits are swept sooner than other threads are woken.
const BITS_WORTH_SHARING: u64 = 1 << 22;

pub(super) fn sweep(plan: &Plan, rules: &Rules, progress: Progress, sink: Sink) {
    let cells_of = |Lineup { cut, .. }: &Lineup| (cut.sequence.walk, cut.sequence.prime, cut.cut_at);
    let groups: Vec<_> = plan.outline.sequences.chunk_by(|a, b| cells_of(a) == cells_of(b)).collect();
    let chunks = |group: &[Lineup]| (i64::from(group[0].cut.sequence.walk.cells) + CHUNK_CELLS - 1) / CHUNK_CELLS;
    let least_jobs = if plan.swept_bits() < BITS_WORTH_SHARING { usize::MAX } else { 1 };

    // Small walks are taken together to keep the threads busy, large ones apart to keep a flood of hits small.
    let most_chunks = groups.iter().map(|group| chunks(group)).max().unwrap_or(1);
    for batch in groups.chunks((256 / most_chunks).max(1) as usize) {
        let jobs: Vec<_> =
            batch.iter().flat_map(|&group| (0..chunks(group)).map(move |chunk| (group, chunk))).collect();
        let job = |buffers: &mut Buffers, (group, chunk): (&[Lineup], i64)| match progress(
            group.iter().map(Lineup::bits).sum::<u64>() / chunks(group) as u64,
        )
        .is_break()
        {
            true => Vec::new(),
            false => sweep_chunk(plan.source, rules, group, chunk * CHUNK_CELLS, buffers),
        };
        let jobs = jobs.into_par_iter().with_min_len(least_jobs);
        let mut hits: Vec<Hit> = jobs.map_init(Buffers::default, job).flatten_iter().collect();
        hits.par_sort_unstable();
        sink(hits);
    }
}

#[derive(Default)]
struct Buffers {
    planes: Vec<Plane>,
    samples: Vec<u8>,
    units: Vec<u64>,
    scanner: Scanner,
}

fn sweep_chunk(source: &Source, rules: &Rules, group: &[Lineup], first_cell: i64, buffers: &mut Buffers) -> Vec<Hit> {
    let all_cells = i64::from(group[0].cut.sequence.walk.cells);
    let cells = (first_cell - HALO_CELLS).max(0)..(first_cell + CHUNK_CELLS + HALO_CELLS).min(all_cells);
    let mut hits = Vec::new();
    buffers.planes.clear();
    for Lineup { cut, streams } in group {
        let sequence = &cut.sequence;
        let own_cells = cells.start as u32..cells.end as u32;
        // Nothing is found in a flat area, except where it meets the zeros beyond the stream's ends.
        if !gather(source, cut, own_cells.clone(), buffers) && cells.start > 0 && cells.end < all_cells {
            continue;
        }
        let slots = line_up(sequence, own_cells.len(), buffers);
        let Buffers { samples, units, scanner, .. } = buffers;
        for stream in streams {
            let packed = slots * stream.packing.bytes as usize / 8;
            units.resize(units.len().max(LEAD_IN_UNITS + packed + OVERRUN_UNITS), 0);
            let bytes = bytemuck::cast_slice_mut(&mut units[LEAD_IN_UNITS..]);
            match sequence.slot_samples {
                6 => pack_all::<6>(&stream.packing, samples, slots, bytes),
                _ => pack_all::<8>(&stream.packing, samples, slots, bytes),
            }
            units[LEAD_IN_UNITS + packed..][..HALO_UNITS as usize].fill(0);

            let slots_in = |cells: i64| cells * i64::from(sequence.lane_count) / i64::from(sequence.slot_samples);
            let units_in = |cells: i64| slots_in(cells) * i64::from(stream.packing.bytes) / 8;
            let first_unit = units_in(cells.start) - LEAD_IN_UNITS as i64;
            let start = if first_cell == 0 { probe::FIRST_UNIT } else { units_in(first_cell) };
            let end = units_in(first_cell + CHUNK_CELLS).min(stream.bits.div_ceil(64) as i64);
            let own = (start - first_unit) as usize..(end - first_unit) as usize;
            scan(scanner, &InCache { units, stream, first_unit, rules }, own, &mut hits);
        }
    }
    hits
}
