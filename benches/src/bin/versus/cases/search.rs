//! Arg-min, top-k, merge and binary search.

use anyhow::Result;
use warpsmith_primitives::{self as primitives, Order, sort};

use super::Case;
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![
        Case::large("arg-min u32", |bench, size| arg_min(bench, size.items)),
        Case::large("top 1024 of u32", |bench, size| top_k(bench, size.items, 1024)),
        Case::large("merge u32", |bench, size| merge(bench, size.items)),
        Case::large("lower bound u32", |bench, size| lower_bound(bench, size.items)),
    ]
}

fn arg_min(bench: &Bench, len: usize) -> Result<Outcome> {
    let (input, mut item, mut index) = (bench.random::<u32>(len)?, bench.stream.alloc(1)?, bench.stream.alloc(1)?);
    // SAFETY: the peer writes one item and one index of 64 bits.
    let peer = unsafe {
        bench.peer(
            "arg_min",
            &[input.view().address(), item.view_mut().address(), index.view_mut().address(), len as u64],
        )?
    };
    let ours = || primitives::arg_min(&bench.stream, &input);
    let (outcome, found) = (bench.race(ours, &peer)?, ours()?);
    bench.compare("items", found.item.view(), item.view())?;
    bench.compare("indices", found.index.view(), index.view())?;
    Ok(outcome.moving(4 * len))
}

fn top_k(bench: &Bench, len: usize, k: usize) -> Result<Outcome> {
    let (input, mut best) = (bench.random::<u32>(len)?, bench.stream.alloc(k)?);
    let best = best.view_mut();
    // SAFETY: the output has room for `k` items.
    let peer = unsafe { bench.peer("top_k", &[input.view().address(), best.address(), len as u64, k as u64])? };
    let ours = || primitives::top_k(&bench.stream, &input, Order::DESCENDING, best, None);
    let (outcome, mut expected) = (bench.race(ours, &peer)?, bench.take(best)?);
    ours()?;
    [best, expected.view_mut()].into_iter().try_for_each(|side| sort(&bench.stream, side, Order::ASCENDING))?;
    bench.compare("items", best.read_only(), expected.view())?;
    Ok(outcome.moving(4 * len))
}

fn merge(bench: &Bench, len: usize) -> Result<Outcome> {
    let (mut halves, mut merged) = (bench.random::<u32>(len)?, bench.stream.alloc(len)?);
    let (halves, merged) = (halves.view_mut(), merged.view_mut());
    let (left, right) = (halves.range(0..len / 2), halves.skip(len / 2));
    [left, right].into_iter().try_for_each(|half| sort(&bench.stream, half, Order::ASCENDING))?;
    // SAFETY: both have that length, which is even.
    let peer = unsafe { bench.peer("merge", &[halves.address(), merged.address(), len as u64])? };
    let ours = || primitives::merge(&bench.stream, left, right, Order::ASCENDING, merged);
    Ok(bench.race_and_compare(ours, &peer, &[merged])?.moving(8 * len))
}

/// There are as many needles as items, in no order.
fn lower_bound(bench: &Bench, len: usize) -> Result<Outcome> {
    let (mut sorted, needles, mut places) = (bench.random::<u32>(len)?, bench.random(len)?, bench.stream.alloc(len)?);
    sort(&bench.stream, &mut sorted, Order::ASCENDING)?;
    let (sorted, needles, places) = (sorted.view(), needles.view(), places.view_mut());
    // SAFETY: all three have that length.
    let peer =
        unsafe { bench.peer("lower_bound", &[sorted.address(), needles.address(), places.address(), len as u64])? };
    bench.race_and_compare(
        || primitives::lower_bound(&bench.stream, sorted, needles, Order::ASCENDING, places),
        &peer,
        &[places.cast()],
    )
}
