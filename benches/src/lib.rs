//! What several benchmarks share.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// Runs `work` once to warm up, and `runs` times more. Gives the median wall time of those, and every result.
///
/// # Errors
/// If `work` fails.
pub fn timed_runs<T>(runs: u32, mut work: impl FnMut() -> Result<T>) -> Result<(Duration, Vec<T>)> {
    let (mut times, mut results) = (Vec::new(), vec![work()?]);
    for _ in 0..runs {
        let start = Instant::now();
        results.push(work()?);
        times.push(start.elapsed());
    }
    times.sort();
    Ok((times[times.len() / 2], results))
}

/// The same for work that has one right result.
///
/// # Errors
/// If `work` fails, or two of its results differ.
pub fn median<T: PartialEq>(runs: u32, work: impl FnMut() -> Result<T>) -> Result<(Duration, T)> {
    let (time, mut results) = timed_runs(runs, work)?;
    ensure!(results.iter().all(|result| *result == results[0]), "two runs gave different results");
    Ok((time, results.swap_remove(0)))
}
