//! Sorts in place. CUB gets a `DoubleBuffer`, whose second half counts as its scratch.

use anyhow::Result;
use warpsmith_kernels_harness::fill_ramp;
use warpsmith_primitives::{Key, Order, sort, sort_pairs};
use warpsmith_runtime::Buffer;

use super::{Case, NEAR, Size};
use crate::bench::{Bench, Outcome};

/// The mark for large inputs of 32-bit keys and pairs.
const CLOSE: f64 = 0.95;

pub fn cases() -> Vec<Case> {
    vec![
        Case::primitive("sort u32", CLOSE, |bench, size| keys::<u32>(bench, "sort_u32", bench.random(size.items)?)),
        Case::primitive("sort u32 pairs", CLOSE, pairs),
        Case::primitive("sort u64", NEAR, |bench, size| keys::<u64>(bench, "sort_u64", bench.random(size.items)?)),
        Case::primitive("sort f32", NEAR, |bench, size| {
            keys(bench, "sort_f32", bench.whole_floats(size.items, i32::MAX as u32)?)
        }),
    ]
}

fn keys<K: Key>(bench: &Bench, peer: &str, unsorted: Buffer<K>) -> Result<Outcome> {
    let len = unsorted.len();
    let (mut keys, mut spare) = (bench.stream.alloc(len)?, bench.stream.alloc::<K>(len)?);
    let keys = keys.view_mut();
    // SAFETY: the peer is the one for `K`, and both buffers have that length.
    let peer = unsafe { bench.peer(peer, &[keys.address(), spare.view_mut().address(), len as u64])? };
    let restore = || Ok(bench.stream.copy(unsorted.view(), keys)?);
    let ours = || sort(&bench.stream, keys, Order::ASCENDING);
    let mut outcome = bench.race_after(restore, ours, &peer)?;
    outcome.peer.scratch_bytes += len * size_of::<K>();

    let expected = bench.take(keys)?;
    restore()?;
    ours()?;
    bench.compare("keys", keys.read_only(), expected.view())?;
    Ok(outcome.moving(2 * len * size_of::<K>()))
}

fn pairs(bench: &Bench, &Size { items: len, .. }: &Size) -> Result<Outcome> {
    let (unsorted, words) = (bench.random::<u32>(len)?, || bench.stream.alloc::<u32>(len));
    let mut buffers = [words()?, words()?, words()?, words()?];
    let [keys, spare_keys, values, spare_values] = buffers.each_mut().map(Buffer::view_mut);
    let arguments = [keys.address(), spare_keys.address(), values.address(), spare_values.address(), len as u64];
    // SAFETY: all four buffers have that length.
    let peer = unsafe { bench.peer("sort_pairs_u32", &arguments)? };
    let restore = || {
        bench.stream.copy(unsorted.view(), keys)?;
        bench.launch(len, fill_ramp(values, 0, 1))
    };
    let ours = || sort_pairs(&bench.stream, keys, values, Order::ASCENDING);
    let (mut outcome, bytes) = (bench.race_after(restore, ours, &peer)?, len * size_of::<[u32; 2]>());
    outcome.peer.scratch_bytes += bytes;

    let (expected_keys, expected_values) = (bench.take(keys)?, bench.take(values)?);
    restore()?;
    ours()?;
    bench.compare("keys", keys.read_only(), expected_keys.view())?;
    bench.compare("values", values.read_only(), expected_values.view())?;
    Ok(outcome.moving(2 * bytes))
}
