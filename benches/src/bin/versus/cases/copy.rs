//! A copy within the device, which is also the yardstick for the other cases' bandwidth.

use anyhow::Result;

use super::{Case, NEAR};
use crate::bench::{Bench, Outcome};

pub fn cases() -> Vec<Case> {
    vec![Case::at("copy u32", &[(24, NEAR), (28, NEAR)], |bench, size| copy(bench, size.items))]
}

/// The bytes that the CUDA runtime's copy reads and writes in a second, on far more than the cache holds.
pub fn copy_bandwidth(bench: &Bench) -> Result<f64> {
    const ITEMS: usize = 1 << 28;
    Ok((2 * ITEMS * size_of::<u32>()) as f64 / copy(bench, ITEMS)?.peer.time.as_secs_f64())
}

fn copy(bench: &Bench, len: usize) -> Result<Outcome> {
    let (input, mut output) = (bench.random::<u32>(len)?, bench.stream.alloc(len)?);
    let (input, output, bytes) = (input.view(), output.view_mut(), len * size_of::<u32>());
    // SAFETY: both buffers have that many bytes.
    let peer = unsafe { bench.peer("copy_bytes", &[input.address(), output.address(), bytes as u64])? };
    let ours = || Ok(bench.stream.copy(input, output)?);
    let outcome = bench.race(ours, &peer)?;

    let expected = bench.take(output)?;
    ours()?;
    bench.compare("items", output.read_only(), expected.view())?;
    Ok(outcome.moving(2 * bytes))
}
