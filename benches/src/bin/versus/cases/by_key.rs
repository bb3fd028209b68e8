//! Runs of equal keys, four on average, and segments.

use anyhow::Result;
use warpsmith_primitives::{self as primitives, Inclusion, Op, Order, Value};
use warpsmith_simt::{Slice, SliceMut};

use super::Case;
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::large("reduce by key", |bench, size| {
            one_for_each_run(bench, size.items, "reduce_by_key", |keys, values, kept, sums| {
                primitives::reduce_by_key(&bench.stream, keys, values, Op::Sum, kept, sums)
            })
        }),
        Case::large("unique by key", |bench, size| {
            one_for_each_run(bench, size.items, "unique_by_key", |keys, values, kept, firsts| {
                primitives::unique_by_key(&bench.stream, keys, values, kept, firsts)
            })
        }),
        Case::large("scan by key", |bench, size| scan_by_key(bench, size.items)),
        Case::large("scan segments of about 16", |bench, size| scan_segments(bench, size.items, 16)),
        Case::large("scan segments of about 8192", |bench, size| scan_segments(bench, size.items, 8192)),
        Case::large("sort segments of about 16", |bench, size| sort_segments(bench, size.items, 16)),
        Case::large("sort segments of about 8192", |bench, size| sort_segments(bench, size.items, 8192)),
    ]
}

fn one_for_each_run(
    bench: &Bench,
    len: usize,
    peer: &str,
    ours: impl Fn(Slice<u32>, Slice<u32>, SliceMut<u32>, SliceMut<u32>) -> primitives::Result<Value<u64>>,
) -> Result<Outcome> {
    let (keys, values, mut outputs) = (
        bench.short_runs(len)?,
        bench.random(len)?,
        [bench.stream.alloc(len)?, bench.stream.alloc(len)?, bench.stream.alloc(1)?],
    );
    let (keys, values, [kept, results, count]) =
        (keys.view(), values.view(), outputs.each_mut().map(|output| output.view_mut()));
    // SAFETY: the outputs have room for the whole input.
    let peer = unsafe {
        bench.peer(
            peer,
            &[keys.address(), values.address(), kept.address(), results.address(), count.address(), len as u64],
        )?
    };
    Ok(bench.race_and_compare(|| ours(keys, values, kept, results), &peer, &[kept, results])?.moving(10 * len))
}

fn scan_by_key(bench: &Bench, len: usize) -> Result<Outcome> {
    let (keys, values, mut sums) = (bench.short_runs(len)?, bench.random(len)?, bench.stream.alloc(len)?);
    let (keys, values, sums) = (keys.view(), values.view(), sums.view_mut());
    // SAFETY: all three have that length.
    let peer = unsafe { bench.peer("scan_by_key", &[keys.address(), values.address(), sums.address(), len as u64])? };
    let ours = || primitives::scan_by_key(&bench.stream, keys, values, Op::Sum, Inclusion::Inclusive, sums);
    Ok(bench.race_and_compare(ours, &peer, &[sums])?.moving(12 * len))
}

fn scan_segments(bench: &Bench, len: usize, mean_length: usize) -> Result<Outcome> {
    let (input, offsets, mut sums) = (bench.random(len)?, bench.offsets(len, mean_length)?, bench.stream.alloc(len)?);
    let (input, offsets, sums) = (input.view(), offsets.view(), sums.view_mut());
    // SAFETY: the offsets end at the length of the input and of the sums.
    let peer = unsafe {
        bench.peer("segmented_scan", &[input.address(), offsets.address(), sums.address(), offsets.len() as u64 - 1])?
    };
    let ours = || primitives::segmented_scan(&bench.stream, input, offsets, Op::Sum, Inclusion::Inclusive, sums);
    Ok(bench.race_and_compare(ours, &peer, &[sums])?.moving(8 * len))
}

fn sort_segments(bench: &Bench, len: usize, mean_length: usize) -> Result<Outcome> {
    let (unsorted, offsets, mut buffers) = (
        bench.random::<u32>(len)?,
        bench.offsets(len, mean_length)?,
        [bench.stream.alloc(len)?, bench.stream.alloc(len)?],
    );
    let (offsets, [keys, theirs]) = (offsets.view(), buffers.each_mut().map(|buffer| buffer.view_mut()));
    // SAFETY: the offsets end at the length of both buffers.
    let peer = unsafe {
        bench.peer(
            "segmented_sort",
            &[keys.address(), offsets.address(), theirs.address(), offsets.len() as u64 - 1, len as u64],
        )?
    };
    bench.race_sorts(
        unsorted.view(),
        keys,
        || primitives::segmented_sort(&bench.stream, keys, offsets, Order::ASCENDING),
        &peer,
        theirs,
    )
}
