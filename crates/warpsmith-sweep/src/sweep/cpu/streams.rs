//! From a chunk of the source to its samples in reading order, and from those to a stream.

use std::ops::Range;

use warpsmith_kernels_sweep::pack;
use warpsmith_types::sweep::{CutSequence, Packing, Sequence};

use super::Buffers;
use crate::layout::Source;

/// Slots are packed this many at a time.
const BLOCK: usize = 32;

/// One lane's samples in a chunk's cells, bits reversed.
pub(super) struct Plane {
    lane: u16,
    samples: Vec<u8>,
    varies: bool,
}

fn lanes(&Sequence { lanes, lane_count, .. }: &Sequence) -> impl Iterator<Item = u16> {
    (0..lane_count).map(move |index| (lanes >> (16 * index)) as u16)
}

/// Adds the planes that a sequence needs to the buffers, and says whether any of them varies.
pub(super) fn gather(
    source: &Source,
    cut: &CutSequence,
    cells: Range<u32>,
    Buffers { planes, .. }: &mut Buffers,
) -> bool {
    for lane in lanes(&cut.sequence) {
        if planes.iter().all(|plane| plane.lane != lane) {
            let samples = plane(source, cut, lane, cells.clone());
            planes.push(Plane { lane, varies: samples[1..] != samples[..samples.len() - 1], samples });
        }
    }
    planes.iter().any(|plane| plane.varies && lanes(&cut.sequence).any(|lane| lane == plane.lane))
}

/// Puts the sequence's samples in `buffers.samples`, with zeros up to a whole block, and returns the number of slots.
pub(super) fn line_up(sequence: &Sequence, cells: usize, buffers: &mut Buffers) -> usize {
    let (samples, slot) = (cells * sequence.lane_count as usize, sequence.slot_samples as usize);
    let slots = samples.div_ceil(slot).next_multiple_of(BLOCK);
    // The last six-sample slot is read as eight bytes.
    let padded = slots * slot + 2;
    buffers.samples.resize(buffers.samples.len().max(padded), 0);
    buffers.samples[samples..padded].fill(0);
    let plane = |lane| buffers.planes.iter().find(|plane| plane.lane == lane).map(|plane| &plane.samples[..]);
    match lanes(sequence).filter_map(plane).collect::<Vec<_>>()[..] {
        [a] => interleave([a], &mut buffers.samples),
        [a, b] => interleave([a, b], &mut buffers.samples),
        [a, b, c] => interleave([a, b, c], &mut buffers.samples),
        [a, b, c, d] => interleave([a, b, c, d], &mut buffers.samples),
        _ => unreachable!("a sequence has one to four lanes"),
    }
    slots
}

vectorised! {
    fn plane(source: &Source, cut: &CutSequence, lane: u16, cells: Range<u32>) -> Vec<u8> {
        let (step, bytes) = (cut.sequence.walk.cell_step, &source.bytes[lane.into()..]);
        let (mut plane, mut cell) = (vec![0; cells.len()], cells.start);
        if cut.sequence.prime != 0 {
            for (sample, &prime) in plane.iter_mut().zip(&source.primes()[cell as usize..]) {
                *sample = bytes[cut.sequence.walk.address(prime) as usize];
            }
            cell = cells.end;
        }
        while cell < cells.end {
            let (mut address, run) = cut.run_at(cell);
            let run = run.min(cells.end - cell);
            for sample in &mut plane[(cell - cells.start) as usize..][..run as usize] {
                *sample = bytes[address as usize];
                address += step;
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
    fn interleave<const LANES: usize>(planes: [&[u8]; LANES], samples: &mut [u8]) {
        let cells = planes[0].len();
        let planes = planes.map(|plane| &plane[..cells]);
        for (cell, samples) in samples.as_chunks_mut::<LANES>().0[..cells].iter_mut().enumerate() {
            for lane in 0..LANES {
                samples[lane] = planes[lane][cell];
            }
        }
    }
}

vectorised! {
    /// Packs whole blocks of slots. Each slot's bytes are stored as eight, so `bytes` has room for a block more.
    pub(super) fn pack_all<const SLOT: usize>(packing: &Packing, samples: &[u8], slots: usize, bytes: &mut [u8]) {
        let size = (packing.bytes as usize).min(8);
        if size == 8 && SLOT == 8 {
            return bytes[..8 * slots].copy_from_slice(&samples[..8 * slots]);
        }
        #[cfg(target_arch = "x86_64")]
        if size == 1 && SLOT == 8 && packing.masks == [1, 2, 4, 8, 1, 2, 4, 8] && std::arch::is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has AVX2.
            return unsafe { pack_one_bit(packing.shifts[0], &samples[..8 * slots], bytes) };
        } else if has_quick_pext() {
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

/// Takes the bit that has `below` bits below it from each sample.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
fn pack_one_bit(below: u32, samples: &[u8], bytes: &mut [u8]) {
    use std::arch::x86_64::{_mm_cvtsi32_si128, _mm256_movemask_epi8, _mm256_sll_epi16};
    let to_top = _mm_cvtsi32_si128(7 - below as i32);
    for (samples, bytes) in samples.as_chunks::<32>().0.iter().zip(bytes.as_chunks_mut().0) {
        *bytes = _mm256_movemask_epi8(_mm256_sll_epi16(bytemuck::cast(*samples), to_top)).to_le_bytes();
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
