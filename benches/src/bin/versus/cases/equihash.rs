//! Solving Equihash (200, 9) for a batch of nonces. The peer only sorts and gathers, so it has no result to compare
//! with; the `equihash` crate checks our solutions instead.

use anyhow::{Result, anyhow, ensure};
use warpsmith_equihash::{Params, Solution, Solver};
use warpsmith_kernels_harness::fill_ramp;
use warpsmith_runtime::Device;

use super::{Case, Size};
use crate::bench::{Bench, Outcome};
use crate::wagner::Wagner;

const PARAMS: Params = Params::ZCASH;
const NONCES: usize = 64;
/// For each nonce. The rates count these.
const STRINGS: usize = 1 << 21;
/// As long as a Zcash header is up to its nonce.
const INPUT: [u8; 108] = [0x5a; 108];

const MARK: f64 = 2.0;
const MOST_BYTES_PER_NONCE: usize = 512 << 20;

type Nonce = [u8; 32];
type PeerRow = [u64; 4];

pub fn cases() -> Vec<Case> {
    let sizes = |mark| vec![Size { label: format!("{NONCES} nonces"), items: NONCES * STRINGS, mark }];
    vec![
        Case { name: "equihash 200,9", sizes: sizes(Some(MARK)), run: |bench, _| buckets(bench) },
        Case { name: "equihash 200,9 by plain sorts", sizes: sizes(None), run: |bench, _| sorts(bench) },
    ]
}

fn nonces() -> impl Iterator<Item = Nonce> {
    (0..NONCES as u64).map(|count| bytemuck::cast([count.to_le(), 0, 0, 0]))
}

/// The solver uses every stream, but returns only when the host has its solutions, so events on one stream time it.
fn buckets(bench: &Bench) -> Result<Outcome> {
    let mut solver = Solver::on_device(PARAMS, bench.stream.device())?;
    let mut dropped_rows = 0;
    let mut outcome = race(bench, || {
        let outcomes = solver.solve_each(&INPUT, nonces()).collect::<Result<Vec<_>, _>>()?;
        dropped_rows = outcomes.iter().map(|(_, outcome)| outcome.dropped_rows).sum();
        Ok(outcomes.into_iter().map(|(_, outcome)| outcome.solutions).collect())
    })?;
    outcome.ours.scratch_bytes = solver.bytes_per_nonce();
    outcome.remark += &format!(" {dropped_rows} rows dropped; {} nonces in flight.", solver.nonces_in_flight());
    if let Some(bytes) = solver.bytes_moved_per_nonce() {
        outcome.remark += &format!(" A nonce moves {} MB.", bytes / 1_000_000);
        outcome = outcome.moving(NONCES * bytes);
    }
    Ok(outcome)
}

fn sorts(bench: &Bench) -> Result<Outcome> {
    let wagner = Wagner { stream: &bench.stream, params: PARAMS };
    let solve = |nonce: Nonce| wagner.solve(&[&INPUT[..], &nonce].concat());
    // The device is fresh, so the pool's peak is this nonce's.
    solve(Nonce::default())?;
    let scratch_bytes = bench.stream.device().memory_stats().peak;
    let mut outcome = race(bench, || nonces().map(solve).collect())?;
    outcome.ours.scratch_bytes = scratch_bytes;
    outcome.remark += " This is the yardstick for the solver proper, so it has no mark to meet.";
    Ok(outcome)
}

/// Races `solve`, which gives the solutions of each of [`nonces`], and checks those of its last run.
fn race(bench: &Bench, mut solve: impl FnMut() -> Result<Vec<Vec<Solution>>>) -> Result<Outcome> {
    let (rows, keys) = (bench.random::<PeerRow>(STRINGS)?, bench.random::<u32>(STRINGS)?);
    let (mut ramp, mut words) =
        (bench.stream.alloc::<u32>(STRINGS)?, bench.stream.alloc::<u32>(Device::STREAMS * 3 * STRINGS)?);
    let mut tables = bench.stream.alloc::<PeerRow>(Device::STREAMS * 2 * STRINGS)?;
    bench.launch(STRINGS, fill_ramp(ramp.view_mut(), 0, 1))?;
    let (rows_at, keys_at, ramp_at) = (rows.view().address(), keys.view().address(), ramp.view().address());
    let arguments = [rows_at, keys_at, ramp_at, tables.view_mut().address(), words.view_mut().address(), NONCES as u64];
    // SAFETY: the buffers have the lengths that the peer's comment asks for.
    let peer = unsafe { bench.peer("equihash_sorts", &arguments)? };

    let mut found = Vec::new();
    let mut outcome = bench.race_in_turn(|| Ok(()), || solve().map(|solutions| found = solutions), &peer)?;
    outcome.peer.scratch_bytes += tables.len() * size_of::<PeerRow>() + words.len() * size_of::<u32>();
    outcome.peer.scratch_bytes /= Device::STREAMS;
    outcome.scratch_limit = Some(MOST_BYTES_PER_NONCE);

    for (nonce, solutions) in nonces().zip(&found) {
        for solution in solutions {
            equihash::is_valid_solution(PARAMS.n(), PARAMS.k(), &INPUT, &nonce, &solution.encode(PARAMS)?)
                .map_err(|error| anyhow!("the equihash crate refuses a solution for nonce {}: {error}", nonce[0]))?;
        }
    }
    let count = found.iter().map(Vec::len).sum::<usize>();
    ensure!(count > NONCES, "{NONCES} nonces gave only {count} solutions");
    let [ours, peer] = [outcome.ours, outcome.peer].map(|side| side.time.as_secs_f64());
    outcome.remark = format!(
        "{:.0} nonces a second to the peer's {:.0}, and {:.0} solutions a second, of {count} in all. The scratch is \
         for one nonce, and its limit is {} MiB.",
        NONCES as f64 / ours,
        NONCES as f64 / peer,
        count as f64 / ours,
        MOST_BYTES_PER_NONCE >> 20,
    );
    Ok(outcome)
}
