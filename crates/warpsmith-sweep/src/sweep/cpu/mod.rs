//! The sweep on the CPU: chunks of the source go to threads, and each stays in cache while all its streams are probed.
//!
//! The loops are written for the compiler to vectorise, and are compiled once for each width of vector.

use rayon::prelude::*;
use warpsmith_kernels_sweep::probe::{self, HALO_UNITS};
use warpsmith_types::sweep::Hit;

use self::scan::{InCache, scan};
use self::streams::{line_up, pack_all};
use super::plan::Lineup;
use super::{Plan, Rules, Sink};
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

mod scan;
mod streams;

/// This many cells make whole slots of any sequence, and whole units of any stream.
const GRAIN: i64 = 192;
const CHUNK_CELLS: i64 = 128 * GRAIN;

/// Enough for the probe's halo, and the unit before the first, at one bit to a cell.
const HALO_CELLS: i64 = 4 * GRAIN;
const _: () = assert!(HALO_CELLS >= 64 * (HALO_UNITS as i64 - probe::FIRST_UNIT));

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
