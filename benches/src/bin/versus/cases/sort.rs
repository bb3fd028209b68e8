//! Sorts in place. CUB gets a `DoubleBuffer`, whose second half counts as its scratch.

use anyhow::Result;
use warpsmith_kernels_harness::{fill_ramp, fill_sparse};
use warpsmith_primitives::{Key, Order, sort, sort_pairs};
use warpsmith_runtime::Buffer;

use super::Case;
use crate::bench::{Bench, Outcome};

/// How the bits of the keys are spread.
#[derive(Clone, Copy)]
enum Keys {
    Uniform,
    /// One bit in 16 is set.
    Sparse,
    Equal,
    Sorted,
    /// Only the low 16 bits are used.
    Narrow,
}

impl Keys {
    fn draw(self, bench: &Bench, len: usize) -> Result<Buffer<u32>> {
        let mut keys = bench.random(len)?;
        match self {
            Self::Uniform => {}
            Self::Sparse => bench.launch(len, fill_sparse(keys.view_mut(), 4, u32::MAX))?,
            Self::Equal => bench.launch(len, fill_ramp(keys.view_mut(), 0x1234_5678, 0))?,
            Self::Sorted => sort(&bench.stream, &mut keys, Order::ASCENDING)?,
            Self::Narrow => bench.launch(len, fill_sparse(keys.view_mut(), 1, 0xFFFF))?,
        }
        Ok(keys)
    }
}

pub fn cases() -> Vec<Case> {
    macro_rules! spread {
        ($case:ident, $keys:ident, $name:literal) => {
            [
                Case::$case(concat!("sort u32", $name), |bench, size| {
                    keys(bench, "sort_u32", Keys::$keys.draw(bench, size.items)?)
                }),
                Case::$case(concat!("sort u32 pairs", $name), |bench, size| {
                    pairs(bench, Keys::$keys.draw(bench, size.items)?)
                }),
            ]
        };
    }
    let others = [
        Case::primitive("sort u64", |bench, size| keys::<u64>(bench, "sort_u64", bench.random(size.items)?)),
        Case::primitive("sort f32", |bench, size| {
            keys(bench, "sort_f32", bench.whole_floats(size.items, i32::MAX as u32)?)
        }),
    ];
    let spreads = [
        spread!(primitive, Uniform, ""),
        spread!(large, Sparse, ", sparse"),
        spread!(large, Equal, ", equal"),
        spread!(large, Sorted, ", sorted"),
        spread!(large, Narrow, ", narrow"),
    ];
    spreads.into_iter().flatten().chain(others).collect()
}

fn keys<K: Key>(bench: &Bench, peer: &str, unsorted: Buffer<K>) -> Result<Outcome> {
    let len = unsorted.len();
    let (mut keys, mut spare) = (bench.stream.alloc(len)?, bench.stream.alloc::<K>(len)?);
    let keys = keys.view_mut();
    // SAFETY: the peer is the one for `K`, and both buffers have that length.
    let peer = unsafe { bench.peer(peer, &[keys.address(), spare.view_mut().address(), len as u64])? };
    let mut outcome =
        bench.race_sorts(unsorted.view(), keys, || sort(&bench.stream, keys, Order::ASCENDING), &peer, keys)?;
    outcome.peer.scratch_bytes += len * size_of::<K>();
    Ok(outcome)
}

fn pairs(bench: &Bench, unsorted: Buffer<u32>) -> Result<Outcome> {
    let (len, words) = (unsorted.len(), || bench.stream.alloc::<u32>(unsorted.len()));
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
