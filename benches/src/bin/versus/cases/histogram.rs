//! Histograms with equal bins.

use anyhow::Result;
use bytemuck::Pod;
use warpsmith_primitives::histogram;
use warpsmith_runtime::Stream;
use warpsmith_simt::{Slice, SliceMut};

use super::{Case, LEVEL};
use crate::bench::{Bench, Outcome};

const BINS: usize = 256;

pub fn cases() -> Vec<Case> {
    vec![
        Case::primitive("histogram u8", LEVEL, |bench, size| {
            count::<u8>(bench, size.items, "histogram_u8", 256, |stream, input, counts| {
                histogram(stream, input, .., counts)
            })
        }),
        // The range stops one short of the whole type, which would force 64-bit levels on CUB.
        Case::primitive("histogram u32", LEVEL, |bench, size| {
            count(bench, size.items, "histogram_u32", u32::MAX, |stream, input, counts| {
                histogram(stream, input, 0..u32::MAX, counts)
            })
        }),
    ]
}

/// Both sides count the samples in `0..end`.
fn count<T: Pod>(
    bench: &Bench,
    len: usize,
    peer: &str,
    end: u32,
    ours: fn(&Stream, Slice<T>, SliceMut<u64>) -> warpsmith_primitives::Result<()>,
) -> Result<Outcome> {
    let (input, mut counts) = (bench.random::<T>(len)?, bench.stream.alloc(BINS)?);
    let (input, counts) = (input.view(), counts.view_mut());
    // SAFETY: the peer is the one for `T`. Its counts are half as wide as ours.
    let peer = unsafe { bench.peer(peer, &[input.address(), counts.address(), len as u64, BINS as u64, end.into()])? };
    let ours = || ours(&bench.stream, input, counts);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.widen(bench.take(counts)?.view().cast().range(0..BINS))?;
    ours()?;
    bench.compare("counts", counts.read_only(), expected.view())?;
    Ok(outcome.moving(len * size_of::<T>()))
}
