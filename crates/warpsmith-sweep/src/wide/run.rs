//! Runs combs through a stream, on the CPU's vector units or on a GPU. Both give the same hits.

use multiversion::multiversion;
use rayon::prelude::*;
use warpsmith_kernels_sweep::comb::{Laid, check, comb_through, leads};
use warpsmith_runtime::{Launch, Result, Stream};

use super::{Comb, CombHit, Probe};
use crate::sweep::Progress;

/// Words of starts that the CPU takes at once.
const LANES: usize = 8;
/// A launch, or the CPU between two looks at the clock, takes about so many words of starts over all its combs.
const BATCH_WORDS: usize = 1 << 28;

/// A stream as words whose lowest bit comes first. Zeros follow it.
pub struct Plane(Vec<u64>);

impl Plane {
    /// A start has 32 bits.
    pub const MOST_BYTES: usize = 1 << 28;

    pub fn new(stream: &[u8]) -> Self {
        let word = |bytes: &[u8]| {
            u64::from_be_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))).reverse_bits()
        };
        Self(stream[..stream.len().min(Self::MOST_BYTES)].chunks(8).map(word).chain([0; LANES + 1]).collect())
    }

    /// The hits among the first `starts`, rounded up to whole words, in order. Characters have `width` bits, which is 7 or 8.
    pub fn hits(
        &self,
        combs: &[Comb],
        starts: usize,
        (probes, width): (&[Probe], usize),
        gpu: Option<&Stream>,
        progress: Progress,
    ) -> Result<Vec<CombHit>> {
        let (words, mut hits) = (starts.div_ceil(64).min(self.0.len() - LANES - 1), Vec::new());
        let gpu = gpu.filter(|_| width == 8 && words > 0);
        let resident = match gpu {
            Some(stream) => Some((stream, stream.upload(&self.0)?, stream.upload(probes)?)),
            None => None,
        };
        let size = (BATCH_WORDS / words.max(1) / if gpu.is_some() { 1 } else { 16 }).max(1);
        for (batch, first) in combs.chunks(size).zip((0..).step_by(size)) {
            let mut own = match &resident {
                Some((stream, plane, probes)) => {
                    const THREADS: u32 = 256;
                    let laid = stream
                        .upload(bytemuck::cast_slice(&Vec::from_iter(batch.iter().map(|&own| Laid::new(own)))))?;
                    let mut room = 1 << 14;
                    // A list that turns out too short is never a loss, only a second run.
                    loop {
                        let (mut own, mut found) = (stream.alloc(room)?, stream.zeros(1)?);
                        let call = comb_through(
                            plane.view(),
                            words as u32,
                            laid.view(),
                            probes.view(),
                            own.view_mut(),
                            found.view_mut(),
                        );
                        stream.launch(Launch::exact(batch.len() * words.div_ceil(THREADS as usize), THREADS), call)?;
                        match found.to_vec()?[0] as usize {
                            found if found <= room => break stream.download(own.view().range(0..found))?,
                            found => room = found,
                        }
                    }
                }
                None => {
                    let numbered = batch.par_iter().enumerate().with_min_len((1 << 14) / words.max(1) + 1);
                    numbered
                        .flat_map_iter(|(number, &comb)| through(&self.0, words, number as u32, comb, probes, width))
                        .collect::<Vec<_>>()
                }
            };
            own.sort_unstable();
            hits.extend(own.into_iter().map(|hit| CombHit { comb: first + hit.comb, ..hit }));
            if progress(64 * (words * batch.len()) as u64).is_break() {
                break;
            }
        }
        Ok(hits)
    }
}

#[multiversion(targets(
    "x86_64+avx512f+avx512bw+avx512dq+avx512vl+avx2+bmi1+bmi2+lzcnt+popcnt",
    "x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"
))]
fn through(plane: &[u64], words: usize, number: u32, comb: Comb, probes: &[Probe], width: usize) -> Vec<CombHit> {
    let (offsets, mut hits) = (Laid::new(comb).offsets, Vec::new());
    for first in (0..words).step_by(LANES) {
        let bits = |index: usize| {
            let (unit, shift) =
                ((first + offsets[index] as usize / 64).min(plane.len() - LANES - 1), offsets[index] % 64);
            let (units, mut own) = (&plane[unit..][..=LANES], [0; LANES]);
            for lane in 0..LANES {
                own[lane] = units[lane] >> shift | units[lane + 1] << 1 << (63 - shift);
            }
            own
        };
        let changes = probes.iter().map(|own| own.changes);
        let both = if width == 8 { leads::<LANES, 8>(bits, changes) } else { leads::<LANES, 7>(bits, changes) };
        if both != [[0; LANES]; 2] {
            follow(plane, first..words.min(first + LANES), &both, (comb, width), probes, |start, probe| {
                hits.push(CombHit { comb: number, start, probe })
            });
        }
    }
    hits
}

#[inline(never)]
fn follow(
    plane: &[u64],
    words: std::ops::Range<usize>,
    both: &[[u64; LANES]; 2],
    (comb, width): (Comb, usize),
    probes: &[Probe],
    mut report: impl FnMut(u32, u32),
) {
    for (leads, is_text) in both.iter().zip([false, true]) {
        for (word, &own) in words.clone().zip(leads) {
            for start in warpsmith_kernels_sweep::probe::set_bits(own).map(|place| 64 * word as u32 + place) {
                let bit = |offset: u32| {
                    let at = start as usize + offset as usize;
                    plane.get(at / 64).map_or(0, |unit| unit >> (at % 64) & 1)
                };
                check(comb, width as u32, is_text, bit, probes.iter().copied(), |probe| report(start, probe));
            }
        }
    }
}
