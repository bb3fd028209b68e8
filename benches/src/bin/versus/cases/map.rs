//! The algorithms that work out each item alone. Most of their peers are Thrust's.

use anyhow::Result;
use warpsmith_kernels_harness::fill_ramp;
use warpsmith_primitives::{self as primitives, IndexCheck, Order};
use warpsmith_simt::{Slice, SliceMut};

use super::Case;
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::large("adjacent difference u32", |bench, size| differences(bench, size.items)),
        Case::large("sequence u32", |bench, size| sequence(bench, size.items)),
        Case::large("gather u32", |bench, size| {
            shuffle(bench, size.items, "gather", |input, indices, output| {
                primitives::gather(&bench.stream, input, indices, output)
            })
        }),
        Case::large("scatter u32", |bench, size| {
            shuffle(bench, size.items, "scatter", |input, indices, output| {
                primitives::scatter(&bench.stream, input, indices, output)
            })
        }),
    ]
}

fn differences(bench: &Bench, len: usize) -> Result<Outcome> {
    let (input, mut output) = (bench.random(len)?, bench.stream.alloc(len)?);
    let (input, output) = (input.view(), output.view_mut());
    // SAFETY: both have that length.
    let peer = unsafe { bench.peer("adjacent_difference", &[input.address(), output.address(), len as u64])? };
    Ok(bench
        .race_and_compare(|| primitives::adjacent_difference(&bench.stream, input, output), &peer, &[output])?
        .moving(8 * len))
}

fn sequence(bench: &Bench, len: usize) -> Result<Outcome> {
    let mut output = bench.stream.alloc(len)?;
    let output = output.view_mut();
    // SAFETY: it has that length.
    let peer = unsafe { bench.peer("sequence", &[output.address(), len as u64])? };
    Ok(bench.race_and_compare(|| primitives::sequence(&bench.stream, 5, 3, output), &peer, &[output])?.moving(4 * len))
}

/// The indices are a random permutation.
fn shuffle(
    bench: &Bench,
    len: usize,
    peer: &str,
    ours: impl Fn(Slice<u32>, Slice<u32>, SliceMut<u32>) -> primitives::Result<IndexCheck>,
) -> Result<Outcome> {
    let (mut input, mut indices, mut output) =
        (bench.random::<u32>(len)?, bench.stream.alloc(len)?, bench.stream.alloc(len)?);
    bench.launch(len, fill_ramp(indices.view_mut(), 0, 1))?;
    primitives::sort_pairs(&bench.stream, &mut input, indices.view_mut(), Order::ASCENDING)?;
    let (input, indices, output) = (input.view(), indices.view(), output.view_mut());
    // SAFETY: all three have that length, and the indices are below it.
    let peer = unsafe { bench.peer(peer, &[input.address(), indices.address(), output.address(), len as u64])? };
    Ok(bench.race_and_compare(|| ours(input, indices, output), &peer, &[output])?.moving(12 * len))
}
