//! The operations that keep some of their input: select, partition, unique and run-length encode.

use anyhow::Result;
use warpsmith_kernels_harness::reverse;
use warpsmith_primitives::{self as primitives, Keep};
use warpsmith_runtime::Buffer;

use super::{Case, Size};
use crate::bench::{Bench, Outcome};

/// Half of all words are below this.
const MIDDLE: u32 = 1 << 31;
const WORD: usize = size_of::<u32>();

pub fn cases() -> Vec<Case> {
    vec![
        Case::large("select 1% of u32", |bench, size| select(bench, size.items, u32::MAX / 100)),
        Case::primitive("select half of u32", |bench, size| select(bench, size.items, MIDDLE)),
        Case::large("select 99% of u32", |bench, size| select(bench, size.items, u32::MAX / 100 * 99)),
        Case::primitive("partition u32", partition),
        Case::primitive("unique u32", unique),
        Case::primitive("run-length encode u32", run_length_encode),
    ]
}

fn select(bench: &Bench, len: usize, limit: u32) -> Result<Outcome> {
    let (input, mut kept, count) = (bench.random::<u32>(len)?, bench.stream.alloc(len)?, PeerCount::new(bench)?);
    let (input, kept) = (input.view(), kept.view_mut());
    let arguments = [input.address(), kept.address(), count.address(), len as u64, limit.into()];
    // SAFETY: the output has room for the whole input.
    let peer = unsafe { bench.peer("select_u32", &arguments)? };
    let ours = || primitives::select(&bench.stream, input, Keep::within(..limit), kept);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.take(kept.range(0..count.get()?))?;
    let count = ours()?.get()? as usize;
    bench.compare("kept items", kept.read_only().range(0..count), expected.view())?;
    Ok(outcome.moving((len + count) * WORD))
}

fn partition(bench: &Bench, &Size { items: len, .. }: &Size) -> Result<Outcome> {
    let (input, count) = (bench.random::<u32>(len)?, PeerCount::new(bench)?);
    let (mut kept, mut rejected) = (bench.stream.alloc(len)?, bench.stream.alloc(len)?);
    let (input, kept, rejected) = (input.view(), kept.view_mut(), rejected.view_mut());
    let arguments = [input.address(), kept.address(), count.address(), len as u64, MIDDLE.into()];
    // SAFETY: the output has room for the whole input.
    let peer = unsafe { bench.peer("partition_u32", &arguments)? };
    let ours = || primitives::partition(&bench.stream, input, Keep::within(..MIDDLE), kept, rejected);
    let outcome = bench.race(ours, &peer)?;

    // CUB has one output, which the rejected items fill from the end.
    let (both, peer_count) = (bench.take(kept)?, count.get()?);
    let mut expected_rejected = bench.stream.alloc(len - peer_count)?;
    bench.launch(len, reverse(both.view().range(peer_count..len), expected_rejected.view_mut()))?;
    let count = ours()?.get()? as usize;
    bench.compare("kept items", kept.read_only().range(0..count), both.view().range(0..peer_count))?;
    bench.compare("rejected items", rejected.read_only().range(0..len - count), expected_rejected.view())?;
    Ok(outcome.moving(2 * len * WORD))
}

fn unique(bench: &Bench, &Size { items: len, .. }: &Size) -> Result<Outcome> {
    let (input, mut values, count) = (bench.short_runs(len)?, bench.stream.alloc(len)?, PeerCount::new(bench)?);
    let (input, values) = (input.view(), values.view_mut());
    // SAFETY: the output has room for the whole input.
    let peer = unsafe { bench.peer("unique_u32", &[input.address(), values.address(), count.address(), len as u64])? };
    let ours = || primitives::unique(&bench.stream, input, values);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.take(values.range(0..count.get()?))?;
    let runs = ours()?.get()? as usize;
    bench.compare("values", values.read_only().range(0..runs), expected.view())?;
    Ok(outcome.moving((len + runs) * WORD))
}

fn run_length_encode(bench: &Bench, &Size { items: len, .. }: &Size) -> Result<Outcome> {
    let (input, count) = (bench.short_runs(len)?, PeerCount::new(bench)?);
    let (mut values, mut lengths) = (bench.stream.alloc(len)?, bench.stream.alloc::<u64>(len)?);
    let (input, values, lengths) = (input.view(), values.view_mut(), lengths.view_mut());
    let arguments = [input.address(), values.address(), lengths.address(), count.address(), len as u64];
    // SAFETY: the outputs have room for the whole input. The peer's lengths are half as wide as ours.
    let peer = unsafe { bench.peer("run_length_encode_u32", &arguments)? };
    let ours = || primitives::run_length_encode(&bench.stream, input, values, lengths);
    let outcome = bench.race(ours, &peer)?;

    let expected_values = bench.take(values.range(0..count.get()?))?;
    let expected_lengths = bench.widen(bench.take(lengths)?.view().cast().range(0..count.get()?))?;
    let runs = ours()?.get()? as usize;
    bench.compare("values", values.read_only().range(0..runs), expected_values.view())?;
    bench.compare("lengths", lengths.read_only().range(0..runs), expected_lengths.view())?;
    Ok(outcome.moving((len + runs) * WORD + runs * size_of::<u64>()))
}

/// Where the peer writes how many items it kept.
struct PeerCount(Buffer<u32>);

impl PeerCount {
    fn new(bench: &Bench) -> Result<Self> {
        Ok(Self(bench.stream.alloc(1)?))
    }

    fn address(&self) -> u64 {
        self.0.view().address()
    }

    fn get(&self) -> Result<usize> {
        Ok(self.0.to_vec()?[0] as usize)
    }
}
