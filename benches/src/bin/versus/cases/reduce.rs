//! Sums of a whole array, and of its segments.

use anyhow::Result;
use warpsmith_primitives::{Key, Op, reduce, segmented_reduce};
use warpsmith_runtime::Buffer;

use super::{Case, summable_floats};
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::primitive("reduce u32", |bench, size| sum::<u32>(bench, "sum_u32", bench.random(size.items)?)),
        Case::primitive("reduce f32", |bench, size| sum(bench, "sum_f32", summable_floats(bench, size.items)?)),
        Case::primitive("reduce u64", |bench, size| sum::<u64>(bench, "sum_u64", bench.random(size.items)?)),
        Case::primitive("segments of about 16", |bench, size| segmented_sum(bench, size.items, 16)),
        Case::primitive("segments of about 8192", |bench, size| segmented_sum(bench, size.items, 8192)),
        Case::large("one segment", |bench, size| segmented_sum(bench, size.items, size.items)),
    ]
}

fn sum<T: Key>(bench: &Bench, peer: &str, input: Buffer<T>) -> Result<Outcome> {
    let mut expected = bench.stream.alloc::<T>(1)?;
    // SAFETY: the peer is the one for `T`, and writes one item.
    let peer =
        unsafe { bench.peer(peer, &[input.view().address(), expected.view_mut().address(), input.len() as u64])? };
    let ours = || reduce(&bench.stream, &input, Op::Sum);
    let outcome = bench.race(ours, &peer)?;

    bench.compare("sums", ours()?.view(), expected.view())?;
    Ok(outcome.moving(input.len() * size_of::<T>()))
}

fn segmented_sum(bench: &Bench, len: usize, mean_length: usize) -> Result<Outcome> {
    let (input, offsets, segments) = (bench.random::<u32>(len)?, bench.offsets(len, mean_length)?, len / mean_length);
    let mut sums = bench.stream.alloc(segments)?;
    let (input, offsets, sums) = (input.view(), offsets.view(), sums.view_mut());
    let arguments = [input.address(), offsets.address(), sums.address(), segments as u64];
    // SAFETY: the offsets end at the input's length, and there is a sum for each segment.
    let peer = unsafe { bench.peer("segmented_sum_u32", &arguments)? };
    let ours = || segmented_reduce(&bench.stream, input, offsets, Op::Sum, sums);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.take(sums)?;
    ours()?.wait()?;
    bench.compare("sums", sums.read_only(), expected.view())?;
    Ok(outcome.moving((len + offsets.len() + segments) * size_of::<u32>()))
}
