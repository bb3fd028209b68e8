//! Histograms.

use anyhow::Result;
use bytemuck::Pod;
use warpsmith_primitives::{histogram, histogram_by_edges};
use warpsmith_simt::{Slice, SliceMut};

use super::Case;
use crate::bench::{Bench, Outcome};

const BINS: usize = 256;

pub fn cases() -> Vec<Case> {
    vec![
        Case::primitive("histogram u8", |bench, size| {
            count::<u8>(bench, size.items, "histogram_u8", 256, |input, counts| {
                histogram(&bench.stream, input, .., counts)
            })
        }),
        // The range stops one short of the whole type, which would force 64-bit levels on CUB.
        Case::primitive("histogram u32", |bench, size| {
            count(bench, size.items, "histogram_u32", u32::MAX.into(), |input, counts| {
                histogram(&bench.stream, input, 0..u32::MAX, counts)
            })
        }),
        Case::large("histogram by edges", |bench, size| {
            let edges = bench.stream.upload(&Vec::from_iter((0..=BINS as u32).map(|edge| edge * edge * 65_535)))?;
            count(bench, size.items, "histogram_by_edges", edges.view().address(), |input, counts| {
                histogram_by_edges(&bench.stream, input, edges.view(), counts)
            })
        }),
    ]
}

/// `bins` is the peer's last argument: the end of the range, or the address of the edges.
fn count<T: Pod>(
    bench: &Bench,
    len: usize,
    peer: &str,
    bins: u64,
    ours: impl Fn(Slice<T>, SliceMut<u64>) -> warpsmith_primitives::Result<()>,
) -> Result<Outcome> {
    let (input, mut counts) = (bench.random::<T>(len)?, bench.stream.alloc(BINS)?);
    let (input, counts) = (input.view(), counts.view_mut());
    // SAFETY: the peer is the one for `T`. Its counts are half as wide as ours.
    let peer = unsafe { bench.peer(peer, &[input.address(), counts.address(), len as u64, BINS as u64, bins])? };
    let ours = || ours(input, counts);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.widen(bench.take(counts)?.view().cast().range(0..BINS))?;
    ours()?;
    bench.compare("counts", counts.read_only(), expected.view())?;
    Ok(outcome.moving(len * size_of::<T>()))
}
