//! Prefix sums.

use anyhow::Result;
use warpsmith_primitives::{Key, Op, exclusive_scan, inclusive_scan};
use warpsmith_runtime::Buffer;

use super::{Case, summable_floats};
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::primitive("inclusive scan u32", |bench, size| {
            scan::<u32>(bench, Kind::Inclusive, "inclusive_sum_u32", bench.random(size.items)?)
        }),
        Case::primitive("inclusive scan f32", |bench, size| {
            scan(bench, Kind::Inclusive, "inclusive_sum_f32", summable_floats(bench, size.items)?)
        }),
        Case::primitive("inclusive scan u64", |bench, size| {
            scan::<u64>(bench, Kind::Inclusive, "inclusive_sum_u64", bench.random(size.items)?)
        }),
        Case::primitive("exclusive scan u32", |bench, size| {
            scan::<u32>(bench, Kind::Exclusive, "exclusive_sum_u32", bench.random(size.items)?)
        }),
    ]
}

enum Kind {
    Inclusive,
    Exclusive,
}

fn scan<T: Key>(bench: &Bench, kind: Kind, peer: &str, input: Buffer<T>) -> Result<Outcome> {
    let mut output = bench.stream.alloc(input.len())?;
    let (input, output) = (input.view(), output.view_mut());
    // SAFETY: the peer is the one for `T`, and both buffers have that length.
    let peer = unsafe { bench.peer(peer, &[input.address(), output.address(), input.len() as u64])? };
    let ours = || match kind {
        Kind::Inclusive => inclusive_scan(&bench.stream, input, Op::Sum, output),
        Kind::Exclusive => exclusive_scan(&bench.stream, input, Op::Sum, output),
    };
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.take(output)?;
    ours()?;
    bench.compare("sums", output.read_only(), expected.view())?;
    Ok(outcome.moving(2 * input.len() * size_of::<T>()))
}
