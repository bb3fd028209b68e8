//! Times the CPU solver at (200, 9) beside the `equihash` crate's, on the same nonces, and checks the solutions.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use rayon::prelude::*;
use warpsmith_equihash::{Params, Solver};

const PARAMS: Params = Params::ZCASH;
/// As long as a Zcash header is up to its nonce.
const INPUT: [u8; 108] = [0x5a; 108];

type Nonce = [u8; 32];
/// The encoded solutions of each nonce.
type Found = Vec<Vec<Vec<u8>>>;
/// A name, the cores used, and a run.
type Side<'a> = (&'a str, usize, &'a dyn Fn() -> Result<Found>);

/// Times the CPU's Equihash solver beside the equihash crate's, and prints a table
#[derive(Parser)]
struct Options {
    /// How many nonces a run solves
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u64).range(1..=1 << 16))]
    nonces: u64,
    /// How many runs the median is taken of
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let nonces: Vec<Nonce> = (0..options.nonces).map(|count| bytemuck::cast([count.to_le(), 0, 0, 0])).collect();
    let cores = Solver::on_cpu(PARAMS)?.nonces_in_flight();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(cores).build()?;
    let sides: [Side; _] = [
        ("`equihash`", 1, &|| Ok(nonces.iter().map(peer).collect())),
        ("ours", 1, &|| ours(nonces.chunks(1), true)),
        ("ours, a new solver for each nonce", 1, &|| ours(nonces.chunks(1), false)),
        ("`equihash`", cores, &|| Ok(pool.install(|| nonces.par_iter().with_max_len(1).map(peer).collect()))),
        ("ours", cores, &|| ours(nonces.chunks(nonces.len()), true)),
    ];

    let mut results = sides.map(|_| (Vec::<Duration>::new(), Found::new()));
    for _ in 0..options.runs {
        for ((.., solve), (times, found)) in sides.iter().zip(&mut results) {
            let start = Instant::now();
            *found = solve()?;
            times.push(start.elapsed());
        }
    }

    let peers = results[0].1.clone();
    println!("| solver | cores | solutions | nonces a second | solutions a second |");
    println!("| --- | ---: | ---: | ---: | ---: |");
    for ((name, cores, _), (mut times, found)) in sides.into_iter().zip(results) {
        check(&nonces, &found, &peers)?;
        times.sort();
        let (seconds, count) = (times[times.len() / 2].as_secs_f64(), found.iter().map(Vec::len).sum::<usize>());
        let [nonce_rate, solution_rate] = [nonces.len(), count].map(|count| count as f64 / seconds);
        println!("| {name} | {cores} | {count} | {nonce_rate:.2} | {solution_rate:.2} |");
    }
    Ok(())
}

/// The crate's solver returns at the first nonce that has a solution, so it takes its memory anew for each.
fn peer(nonce: &Nonce) -> Vec<Vec<u8>> {
    let mut nonce = Some(*nonce);
    equihash::tromp::solve_200_9(&INPUT, || nonce.take())
}

/// The nonces of a batch are solved side by side.
fn ours<'a>(batches: impl Iterator<Item = &'a [Nonce]>, keep_solver: bool) -> Result<Found> {
    let (mut kept, mut found) = (None, Found::new());
    for batch in batches {
        let mut solver = kept.take().map_or_else(|| Solver::on_cpu(PARAMS), Ok)?;
        for result in solver.solve_each(&INPUT, batch) {
            found.push(result?.1.solutions.iter().map(|solution| solution.encode(PARAMS)).collect::<Result<_, _>>()?);
        }
        kept = keep_solver.then_some(solver);
    }
    Ok(found)
}

/// Every solution must be valid, and none of the peer's may be missing.
fn check(nonces: &[Nonce], found: &Found, peers: &Found) -> Result<()> {
    for (count, ((nonce, solutions), peers)) in nonces.iter().zip(found).zip(peers).enumerate() {
        for solution in solutions {
            equihash::is_valid_solution(PARAMS.n(), PARAMS.k(), &INPUT, nonce, solution)
                .map_err(|error| anyhow!("the equihash crate refuses a solution for nonce {count}: {error}"))?;
        }
        ensure!(peers.iter().all(|solution| solutions.contains(solution)), "a solution for nonce {count} is missing");
    }
    Ok(())
}
