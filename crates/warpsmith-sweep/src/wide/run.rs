//! Runs combs through a stream, on the CPU's vector units or on a GPU. Both give the same hits.

use std::cell::LazyCell;

use multiversion::multiversion;
use rayon::prelude::*;
use warpsmith_kernels_sweep::comb::{FIRST, Laid, REACH, Unchanged, check, comb_through, first_look};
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
            Some(stream) => Some((
                stream,
                stream.upload(bytemuck::cast_slice::<_, u32>(&self.0))?,
                stream.upload(probes)?,
                stream.upload(&Vec::from_iter(probes.iter().map(Unchanged::from)))?,
            )),
            None => None,
        };
        let size = (BATCH_WORDS / words.max(1) / if gpu.is_some() { 1 } else { 16 }).max(1);
        for (batch, first) in combs.chunks(size).zip((0..).step_by(size)) {
            let mut own = match &resident {
                Some((stream, plane, probes, unchanged)) => {
                    const THREADS: u32 = 256;
                    let laid = stream.upload(bytemuck::cast_slice(&Vec::from_iter(
                        batch.iter().map(|&own| Laid::new(own, words as u32, (self.0.len() - LANES - 1) as u32)),
                    )))?;
                    let mut room = 1 << 14;
                    // A list that turns out too short is never a loss, only a second run.
                    loop {
                        let (mut own, mut found) = (stream.alloc(room)?, stream.zeros(1)?);
                        let call = comb_through(
                            plane.view(),
                            words as u32,
                            laid.view(),
                            probes.view(),
                            unchanged.view(),
                            own.view_mut(),
                            found.view_mut(),
                        );
                        stream.launch(
                            Launch::exact(batch.len() * (2 * words).div_ceil(THREADS as usize), THREADS),
                            call,
                        )?;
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
    let Laid { offsets, words, .. } = Laid::new(comb, words as u32, (plane.len() - LANES - 1) as u32);
    let (words, mut hits) = ([words[0] as usize, if width == 8 { words[1] as usize } else { 0 }], Vec::new());
    let all_offsets = LazyCell::new(|| Vec::from_iter(comb.offsets().take(REACH)));
    // For each four of the first changes, the starts at which they have each of their sixteen values.
    let mut having = Aligned([[[0; LANES]; 16]; FIRST / 4]);
    for first in (0..words[0]).step_by(LANES) {
        let (taken, text) = first_look(|index| {
            let (unit, shift) =
                ((first + offsets[index] as usize / 64).min(plane.len() - LANES - 1), offsets[index] % 64);
            let units = &plane[unit..][..=LANES];
            lanes(|lane| units[lane] >> shift | units[lane + 1] << 1 << (63 - shift))
        });
        for (four, having) in having.0.iter_mut().enumerate() {
            keep_lanes();
            let change = |at: usize| {
                lanes(|lane| {
                    taken[4 * four + at][lane]
                        ^ if width == 8 { taken[4 * four + at + 8][lane] } else { taken[4 * four + at + 7][lane] }
                })
            };
            let [a, b, c, d] = [change(0), change(1), change(2), change(3)];
            let pairs = |a: [u64; LANES], b: [u64; LANES]| {
                [
                    lanes(|at| !a[at] & !b[at]),
                    lanes(|at| a[at] & !b[at]),
                    lanes(|at| !a[at] & b[at]),
                    lanes(|at| a[at] & b[at]),
                ]
            };
            let ([e, f, g, h], high) = (pairs(a, b), pairs(c, d));
            for (own, high) in having.as_chunks_mut().0.iter_mut().zip(high) {
                keep_lanes();
                let with = |low: [u64; LANES]| lanes(|at| low[at] & high[at]);
                *own = [with(e), with(f), with(g), with(h)];
            }
        }
        let mut known = [0; LANES];
        for probe in probes {
            keep_lanes();
            let of = |four: usize| &having.0[four][(probe.changes >> (4 * four) & 15) as usize];
            let (a, b, c, d) = (of(0), of(1), of(2), of(3));
            known = lanes(|lane| known[lane] | a[lane] & b[lane] & c[lane] & d[lane]);
        }
        let text = if first < words[1] { text } else { [0; LANES] };
        let [a, b, c, d, e, f, g, h] = lanes(|lane| known[lane] | text[lane]);
        if a | b | c | d | e | f | g | h != 0 {
            let both = [(known, first..words[0]), (text, first..words[1])];
            follow(plane, both, (&all_offsets, width), probes, |start, probe| {
                hits.push(CombHit { comb: number, start, probe })
            });
        }
    }
    hits
}

/// Keeps the compiler from spreading a loop's rounds over a vector, which takes gathers. Each round fills one already.
#[inline(always)]
fn keep_lanes() {
    std::hint::black_box(());
}

#[repr(align(64))]
struct Aligned<T>(T);

#[inline(always)]
fn lanes(of: impl Fn(usize) -> u64) -> [u64; LANES] {
    [of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)]
}

#[inline(never)]
fn follow(
    plane: &[u64],
    both: [([u64; LANES], std::ops::Range<usize>); 2],
    (offsets, width): (&[u32], usize),
    probes: &[Probe],
    mut report: impl FnMut(u32, u32),
) {
    for ((leads, words), is_text) in both.into_iter().zip([false, true]) {
        for (word, own) in words.zip(leads) {
            for start in warpsmith_kernels_sweep::probe::set_bits(own).map(|place| 64 * word as u32 + place) {
                let bit = |number: u32| {
                    let at = start as usize + offsets[number as usize] as usize;
                    plane[(at / 64).min(plane.len() - 1)] >> (at % 64) & 1
                };
                check(width as u32, is_text, bit, probes.iter().copied(), |probe| report(start, probe));
            }
        }
    }
}
