//! Runs combs through streams, on the CPU's vector units or on a GPU. Both give the same hits.

use rayon::prelude::*;
use warpsmith_kernels_sweep::comb::{self, Unchanged, comb_through};
use warpsmith_runtime::{Launch, Result, Stream};

use super::cpu::{LANES, through};
use super::{Comb, CombHit, Probe};
use crate::sweep::Progress;

/// A launch takes about so many words of starts over all its combs, and the CPU a sixteenth between two looks at the clock.
const BATCH_WORDS: usize = 1 << 28;

/// A stream as words whose lowest bit comes first. Zeros follow it.
pub struct Plane(Vec<u64>);

impl Plane {
    /// A start has 32 bits.
    pub const MOST_BYTES: usize = 1 << 28;

    pub fn new(stream: &[u8]) -> Self {
        let (whole, rest) = stream[..stream.len().min(Self::MOST_BYTES)].as_chunks();
        let last = (!rest.is_empty()).then(|| std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        let words = whole.iter().copied().chain(last).map(|own| u64::from_be_bytes(own).reverse_bits());
        Self(words.chain([0; LANES + 1]).collect())
    }

    fn words(&self) -> usize {
        self.0.len() - LANES - 1
    }
}

/// Some combs, each from the first `starts` of a plane, rounded up to whole words.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub plane: &'a Plane,
    pub combs: &'a [Comb],
    pub starts: usize,
}

impl Pass<'_> {
    fn words(&self) -> usize {
        self.starts.div_ceil(64).min(self.plane.words())
    }

    /// The pairs of a comb and a start.
    pub fn offsets(&self) -> u64 {
        64 * (self.words() * self.combs.len()) as u64
    }
}

/// The hits of each pass, in order. Characters have `width` bits, which is 7 or 8.
pub fn hits(
    passes: &[Pass],
    (probes, width): (&[Probe], usize),
    gpu: Option<&Stream>,
    progress: Progress,
) -> Result<Vec<Vec<CombHit>>> {
    match gpu.filter(|_| width == 8) {
        Some(stream) => on_gpu(stream, passes, probes, progress),
        None => Ok(passes.iter().map(|pass| on_cpu(pass, probes, width, progress)).collect()),
    }
}

fn on_cpu(pass: &Pass, probes: &[Probe], width: usize, progress: Progress) -> Vec<CombHit> {
    let (words, mut hits) = (pass.words(), Vec::new());
    let size = (BATCH_WORDS / 16 / words.max(1)).max(1);
    for (batch, first) in pass.combs.chunks(size).zip((0..).step_by(size)) {
        if progress(64 * (words * batch.len()) as u64).is_break() {
            break;
        }
        let numbered = batch.par_iter().enumerate().with_min_len((1 << 14) / words.max(1) + 1);
        hits.par_extend(numbered.flat_map_iter(|(number, &comb)| {
            through(&pass.plane.0, words, first + number as u32, comb, probes, width)
        }));
    }
    hits.sort_unstable();
    hits
}

/// The planes lie end to end, the combs are numbered through, and a launch takes as many passes as it can.
fn on_gpu(stream: &Stream, passes: &[Pass], probes: &[Probe], progress: Progress) -> Result<Vec<Vec<CombHit>>> {
    let (mut planes, mut combs, mut plane_start) = (Vec::new(), Vec::new(), 0);
    // Each launch's passes, with its blocks and its words of starts.
    let mut launches = vec![(Vec::new(), 0, 0)];
    for (index, pass) in passes.iter().enumerate() {
        if index == 0 || !std::ptr::eq(pass.plane, passes[index - 1].plane) {
            plane_start = planes.len() as u32;
            planes.extend_from_slice(&pass.plane.0);
        }
        let (words, plane_words) = (pass.words(), pass.plane.words() as u32);
        for own in pass.combs.chunks((BATCH_WORDS / words.max(1)).max(1)) {
            let first_comb = combs.len() as u32;
            combs.extend_from_slice(own);
            if let Some((laid, blocks, work)) = launches.last_mut().filter(|_| words > 0) {
                let own_pass =
                    comb::Pass { first_block: *blocks, first_comb, plane_start, plane_words, words: words as u32 };
                (*blocks, *work) = (*blocks + own.len() as u32 * own_pass.stretches(), *work + own.len() * words);
                laid.push(own_pass);
                if *work >= BATCH_WORDS / 2 {
                    launches.push((Vec::new(), 0, 0));
                }
            }
        }
    }
    let (planes, combs) = (stream.upload_roomy(&planes)?, stream.upload_roomy(&combs)?);
    let (unchanged, probes) =
        (stream.upload(&Vec::from_iter(probes.iter().map(Unchanged::from)))?, stream.upload(probes)?);
    let (mut all, mut hits) = (Vec::new(), stream.alloc(1 << 18)?);
    for (laid, blocks, _) in
        launches.into_iter().take_while(|(.., work)| *work > 0 && progress(64 * *work as u64).is_continue())
    {
        let laid = stream.upload_roomy(&laid)?;
        // A list that turns out too short is never a loss, only a second run.
        all.extend(loop {
            let (mut found, planes) = (stream.zeros(1)?, planes.view().cast());
            let call = comb_through(
                planes,
                laid.view(),
                combs.view(),
                probes.view(),
                unchanged.view(),
                hits.view_mut(),
                found.view_mut(),
            );
            stream.launch(
                Launch::exact(blocks as usize, comb::Pass::THREADS).shared_bytes(comb::Pass::SHARED_BYTES),
                call,
            )?;
            match found.to_vec()?[0] as usize {
                found if found <= hits.len() => break stream.download(hits.view().range(0..found))?,
                found => hits = stream.alloc(found.next_power_of_two())?,
            }
        });
    }
    all.par_sort_unstable();
    let (mut rest, mut first) = (&all[..], 0);
    let of_pass = |pass: &Pass| {
        let end = first + pass.combs.len() as u32;
        let own = rest.split_off(..rest.partition_point(|hit| hit.comb < end)).unwrap_or_default();
        let first = std::mem::replace(&mut first, end);
        own.iter().map(|hit| CombHit { comb: hit.comb - first, ..*hit }).collect()
    };
    Ok(passes.iter().map(of_pass).collect())
}
