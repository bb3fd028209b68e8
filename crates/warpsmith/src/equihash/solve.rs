//! `warpsmith equihash solve`.

use std::io::{self, IsTerminal, Write};
use std::num::NonZero;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use data_encoding::HEXLOWER;
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use warpsmith_equihash::{Error, Params, Solution, Solver};

use super::{input, nonces};
use crate::terminal::{self, counted};
use crate::{Status, gpu};

/// Find the solutions for a run of nonces
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if a solution was found, 1 if none was, 2 for bad input.")]
pub struct Arguments {
    /// The puzzle's parameters
    #[arg(long, value_name = "N,K", default_value_t = Params::ZCASH)]
    params: Params,

    /// What is hashed before the nonce; in Zcash, the first 108 bytes of the header
    #[arg(long, value_name = "HEX")]
    input: String,

    /// The first nonce, with its bytes as they are hashed; in Zcash, 32 bytes
    #[arg(long, value_name = "HEX")]
    nonce: String,

    /// How many nonces to try, counting up as a little-endian number
    #[arg(long, value_name = "N", default_value = "1")]
    count: NonZero<usize>,

    /// Print JSON, one object for each nonce, and send the statistics to standard error
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    gpu: gpu::Choice,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let &Arguments { params, count, json, .. } = arguments;
    let input = input::hex(&arguments.input).context("--input")?;
    let first = input::hex(&arguments.nonce).context("--nonce")?;
    let nonces = nonces::counting_from(&first, count.get())?;
    let mut place = arguments.gpu.place(is_solving_worth_a_gpu(params, count.get()))?;
    let mut solver = solver(params, &mut place)?;

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} nonces, {eta} left")?;
    let progress = ProgressBar::new(count.get() as u64).with_style(style);
    // Taking the bar down for each line is needed only where the two meet, and would cost a GPU much of its pace.
    let shares_terminal = io::stdout().is_terminal();
    let (mut tally, start) = (Tally::default(), Instant::now());
    let mut out = terminal::Output::default();
    progress.tick();
    loop {
        let mut failure = None;
        for result in solver.solve_each(&input, nonces.clone().skip(tally.nonces)) {
            let Ok((nonce, outcome)) = result.map_err(|error| failure = Some(error)) else { break };
            tally.nonces += 1;
            tally.solutions += outcome.solutions.len();
            tally.dropped_rows += outcome.dropped_rows;
            let line = Line::new(params, &nonce, &outcome.solutions)?;
            let text = if json { terminal::json_line(&line)? } else { line.text() };
            let mut print = || out.write_all(text.as_bytes());
            if shares_terminal { progress.suspend(print) } else { print() }?;
            progress.inc(1);
            // Nobody reads further solutions, and they would not change the status.
            if out.is_closed() && tally.solutions > 0 {
                break;
            }
        }
        let Some(failure) = failure else { break };
        progress.suspend(|| place.leave_gpu(failure))?;
        solver = Solver::on_cpu(params)?;
    }
    progress.finish_and_clear();

    let summary = tally.summary(start.elapsed(), place.device.as_ref().map_or("the CPU", |device| &device.info().name));
    if json {
        _ = writeln!(io::stderr(), "{summary}");
    } else {
        writeln!(out, "{summary}")?;
    }
    Ok(if tally.solutions > 0 { Status::Success } else { Status::Negative })
}

fn solver(params: Params, place: &mut gpu::Place) -> Result<Solver> {
    match place.device.as_ref().map(|device| Solver::on_device(params, device)) {
        Some(Err(error @ (Error::TooLittleMemory { .. } | Error::Runtime(_)))) => place.leave_gpu(error)?,
        Some(solver) => return Ok(solver?),
        None => {}
    }
    Ok(Solver::on_cpu(params)?)
}

/// Whether a GPU would win back the time that it takes to start. Its time for a nonce is too small to count.
pub fn is_solving_worth_a_gpu(params: Params, count: usize) -> bool {
    // In seconds, roughly.
    const START: f64 = 0.4;
    const ZCASH_NONCE_ON_ONE_CORE: f64 = 0.33;

    let work = |params: Params| f64::from(params.k() + 1) * f64::from(params.digit_bits()).exp2();
    let cores = rayon::current_num_threads();
    count.div_ceil(cores) as f64 * ZCASH_NONCE_ON_ONE_CORE * work(params) / work(Params::ZCASH) > START
}

/// What is printed for a nonce.
#[derive(Serialize)]
struct Line<'a> {
    nonce: String,
    solutions: Vec<Encoded<'a>>,
}

#[derive(Serialize)]
struct Encoded<'a> {
    indices: &'a [u32],
    hex: String,
}

impl<'a> Line<'a> {
    fn new(params: Params, nonce: &[u8], solutions: &'a [Solution]) -> Result<Self> {
        let encode = |solution: &'a Solution| {
            Ok(Encoded { indices: solution.indices(), hex: HEXLOWER.encode(&solution.encode(params)?) })
        };
        Ok(Self { nonce: HEXLOWER.encode(nonce), solutions: solutions.iter().map(encode).collect::<Result<_>>()? })
    }

    fn text(&self) -> String {
        let heading = format!("nonce {}: {}\n", self.nonce, counted(self.solutions.len(), "solution"));
        self.solutions.iter().fold(heading, |text, solution| text + "  " + &solution.hex + "\n")
    }
}

#[derive(Default)]
struct Tally {
    nonces: usize,
    solutions: usize,
    dropped_rows: u64,
}

impl Tally {
    fn summary(&self, time: Duration, place: &str) -> String {
        let seconds = time.as_secs_f64();
        format!(
            "{} from {} in {seconds:.2} s on {place}: {:.1} solutions/s, {:.1} nonces/s; {} dropped",
            counted(self.solutions, "solution"),
            counted(self.nonces, "nonce"),
            self.solutions as f64 / seconds,
            self.nonces as f64 / seconds,
            counted(self.dropped_rows as usize, "row"),
        )
    }
}
