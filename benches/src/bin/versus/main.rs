//! Times warpsmith beside its CUDA C++ peers, in one process, on the same buffers and stream, and compares results.

mod bench;
mod cases;
mod peer;
mod plot;
mod table;
mod wagner;

use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use warpsmith_runtime::Device;

use crate::bench::Bench;
use crate::cases::Size;
use crate::peer::Peers;
use crate::table::{Row, Table};

/// Times warpsmith beside its CUDA C++ peers, and prints a table
#[derive(Parser)]
struct Options {
    /// Only cases whose names contain one of these
    #[arg(long = "case", value_name = "TEXT", value_delimiter = ',')]
    cases: Vec<String>,
    /// Only sizes with one of these labels; 24 is short for 2^24
    #[arg(long = "size", value_name = "LABEL", value_delimiter = ',')]
    sizes: Vec<String>,
    /// How many timed runs the median is taken of
    #[arg(long, default_value_t = 31, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The library that `cargo xtask bench --peers-only` builds [default: peers.so beside this program]
    #[arg(long, value_name = "FILE")]
    peers: Option<PathBuf>,
    /// Write versus.md and versus.svg to this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

impl Options {
    fn wants(&self, case: &str, size: &Size) -> bool {
        let is_label = |label: &String| *label == size.label || Some(label.as_str()) == size.label.strip_prefix("2^");
        (self.cases.is_empty() || self.cases.iter().any(|text| case.contains(text)))
            && (self.sizes.is_empty() || self.sizes.iter().any(is_label))
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let cases = cases::all();
    let mut chosen: Vec<_> = cases.iter().flat_map(|case| case.sizes.iter().map(move |size| (case, size))).collect();
    chosen.retain(|(case, size)| options.wants(case.name, size));
    let names: Vec<_> = cases.iter().map(|case| case.name).collect();
    ensure!(!chosen.is_empty(), "no case has that name and size; the cases are: {}", names.join(", "));

    let beside_program = std::env::current_exe()?.with_file_name("peers.so");
    let peers = Peers::load(options.peers.as_ref().unwrap_or(&beside_program))?;
    // Each measurement opens the device afresh, and this handle keeps the driver's context alive between them.
    let device = Device::best()?;
    let fresh = || Bench::open(device.info().ordinal, &peers, options.runs);

    let mut table = Table {
        device: device.info().name.clone(),
        runs: options.runs,
        copy_bandwidth: cases::copy_bandwidth(&fresh()?)?,
        warm_allocation: time_warm_allocation(&device)?,
        rows: Vec::new(),
    };
    let mut failures = 0;
    for (case, size) in chosen {
        match fresh().and_then(|bench| (case.run)(&bench, size)) {
            Ok(outcome) => table.rows.push(Row::new(case.name, size.clone(), outcome, table.copy_bandwidth)),
            Err(error) => {
                eprintln!("FAILED {} at {}: {error:#}", case.name, size.label);
                failures += 1;
            }
        }
    }

    print!("{table}");
    if let Some(folder) = &options.out {
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        fs::write(folder.join("versus.md"), table.to_string())?;
        plot::draw(&table, &folder.join("versus.svg"))?;
    }
    ensure!(failures == 0, "{failures} measurements failed, and are not in the table");
    Ok(())
}

/// The host's time to take a buffer from a pool that has one spare, and to give it back.
fn time_warm_allocation(device: &Device) -> Result<Duration> {
    const ROUNDS: u32 = 100_000;
    const ITEMS: usize = 1 << 20;
    let stream = device.stream();
    stream.alloc::<u32>(ITEMS)?;
    let start = Instant::now();
    for _ in 0..ROUNDS {
        black_box(stream.alloc::<u32>(ITEMS)?);
    }
    Ok(start.elapsed() / ROUNDS)
}
