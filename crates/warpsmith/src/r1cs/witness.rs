//! `warpsmith r1cs witness`, and the running of a generator that it shares with `check`.

use std::collections::VecDeque;
use std::panic::resume_unwind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use warpsmith_r1cs::{Assertion, Compiled, Error, Generated, Generator, Inputs};

use crate::output::{Kind, Output, starts_with};
use crate::{Status, files, terminal};

/// Far above the largest modules that circom writes.
const MAX_MODULE_BYTES: u64 = 2 << 30;

const WITNESS: Kind = Kind { name: "a witness", recognises: |file| starts_with(file, b"wtns"), is_secret: true };

/// Compute the witness for an input, as `snarkjs wtns calculate` does
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if the witness was written, 1 if an assertion failed, 2 on an error.")]
pub struct Arguments {
    /// The .wasm file that `circom --wasm` writes
    wasm: PathBuf,

    /// The input signals' values as JSON, or - for standard input
    input: PathBuf,

    /// The .wtns file to write, or - for standard output
    witness: PathBuf,

    #[command(flatten)]
    limit: TimeLimit,
}

#[derive(clap::Args)]
pub struct TimeLimit {
    /// Stop the witness generator after the work of this many seconds, however busy the machine is [default: a minute, and a millisecond for each wire]
    #[arg(long, value_name = "SECONDS", requires = "wasm")]
    timeout: Option<u64>,
}

pub fn open_generator(path: &Path, limit: &TimeLimit) -> Result<Generator> {
    let generator =
        files::read(path, MAX_MODULE_BYTES).and_then(|wasm| Ok(Generator::new_with(&wasm, Compiled::Keep)?));
    let mut generator = generator.with_context(|| path.display().to_string())?;
    if let Some(seconds) = limit.timeout {
        generator.set_time_limit(Duration::from_secs(seconds));
    }
    Ok(generator)
}

/// What the circuit logs goes to standard error after `prefix`, which keeps it out of the JSON.
fn generate(generator: &Generator, input: &Path, prefix: &str) -> Result<Generated, Refusal> {
    let inputs = Inputs::read(files::open(input).map_err(Error::Io)?)?;
    let generated = generator.generate(&inputs, |line| terminal::complain(&format!("{prefix}log: {line}")));
    generated.map_err(|error| Refusal { error, inputs })
}

/// Why an input gave no witness.
#[derive(Debug)]
pub struct Refusal {
    pub error: Error,
    /// As far as they were read.
    pub inputs: Inputs,
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self { error, inputs: Inputs::default() }
    }
}

pub fn witness_of(generator: &Generator, input: &Path) -> Result<Generated> {
    generate(generator, input, "").map_err(|refusal| refusal.error).with_context(|| input.display().to_string())
}

/// Hands `take` each input's witness in turn, while all cores work on the next ones.
pub fn for_each_input(
    generator: &Generator,
    inputs: &[PathBuf],
    mut take: impl FnMut(&Path, Result<Generated, Refusal>) -> Result<()>,
) -> Result<()> {
    /// A module keeps every signal, and those are often ten times as many as the wires.
    const BYTES_A_WIRE: usize = 500;
    const MAX_BYTES: usize = 8 << 30;
    let ahead = (MAX_BYTES / BYTES_A_WIRE / (generator.wires() as usize + 1)).clamp(1, rayon::current_num_threads());
    let prefix = |input: &Path| if inputs.len() > 1 { format!("{}: ", input.display()) } else { String::new() };
    thread::scope(|scope| {
        let mut started =
            inputs.iter().map(|input| (input, scope.spawn(|| generate(generator, input, &prefix(input)))));
        let mut running: VecDeque<_> = started.by_ref().take(ahead).collect();
        while let Some((input, thread)) = running.pop_front() {
            let generated = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            running.extend(started.next());
            take(input, generated)?;
        }
        Ok(())
    })
}

/// `outcome` says what was not done because of them.
pub fn complain_of_assertions(failed: &[Assertion], input: &Path, outcome: &str) {
    failed.iter().for_each(|failed| terminal::complain(&format!("{}: {failed}", input.display())));
    terminal::complain(&format!("{outcome}; `warpsmith r1cs check --wasm` shows the violated constraints"));
}

pub fn run(Arguments { wasm, input, witness, limit }: &Arguments) -> Result<Status> {
    let mut output = Output::new(witness, WITNESS, [&**wasm, input])?;
    let generated = witness_of(&open_generator(wasm, limit)?, input)?;
    match generated.witness {
        Ok(values) if generated.failed.is_empty() => {
            values.write(&mut output)?;
            output.commit().map(|()| Status::Success)
        }
        _ => {
            complain_of_assertions(&generated.failed, input, "no witness was written");
            Ok(Status::Negative)
        }
    }
}
