//! From a chunk of the source to its samples in reading order, and from those to a stream.

use std::ops::Range;

use warpsmith_kernels_sweep::pack;
use warpsmith_types::sweep::{Packing, Sequence};

use super::Buffers;
use crate::layout::Source;

/// Puts the sequence's samples of `cells` in `buffers.samples`. Cells beyond the walk's ends give zeros.
pub(super) fn line_up(source: &Source, sequence: &Sequence, cells: Range<i64>, buffers: &mut Buffers) {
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
    pub(super) fn pack_all<const SLOT: usize>(packing: &Packing, samples: &[u8], slots: usize, units: &mut Vec<u64>) {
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
