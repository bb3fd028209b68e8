//! `warpsmith r1cs witness`, and the running of a generator that it shares with `check`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use warpsmith_r1cs::{Generated, Generator, Inputs};

use crate::output::{Kind, Output};
use crate::{Status, files, terminal};

/// Far above the largest modules that circom writes.
const MAX_MODULE_BYTES: u64 = 2 << 30;

const WITNESS: Kind = Kind {
    name: "a witness",
    recognises: |file| {
        let mut magic = [0; 4];
        file.read_exact(&mut magic).is_ok() && magic == *b"wtns"
    },
    is_secret: true,
};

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
    /// Stop the witness generator after this long [default: a minute, and a millisecond for each wire]
    #[arg(long, value_name = "SECONDS", requires = "wasm")]
    timeout: Option<u64>,
}

pub fn open_generator(path: &Path, limit: &TimeLimit) -> Result<Generator> {
    let generator = files::read(path, MAX_MODULE_BYTES).and_then(|wasm| Ok(Generator::new(&wasm)?));
    let mut generator = generator.with_context(|| path.display().to_string())?;
    if let Some(seconds) = limit.timeout {
        generator.set_time_limit(Duration::from_secs(seconds));
    }
    Ok(generator)
}

pub fn read_inputs(path: &Path) -> warpsmith_r1cs::Result<Inputs> {
    Inputs::read(files::open(path)?)
}

/// What the circuit logs goes to standard error, which keeps it out of the JSON.
pub fn generate(generator: &Generator, inputs: &Inputs) -> warpsmith_r1cs::Result<Generated> {
    generator.generate(inputs, |line| terminal::complain(&format!("log: {line}")))
}

pub fn run(Arguments { wasm, input, witness, limit }: &Arguments) -> Result<Status> {
    let mut output = Output::new(witness, WITNESS, [&**wasm, input])?;
    let generator = open_generator(wasm, limit)?;
    let generated = read_inputs(input).and_then(|inputs| generate(&generator, &inputs));
    let generated = generated.with_context(|| input.display().to_string())?;
    match generated.witness {
        Ok(values) if generated.failed.is_empty() => {
            values.write(&mut output)?;
            output.commit().map(|()| Status::Success)
        }
        _ => {
            generated.failed.iter().for_each(|failed| terminal::complain(&format!("{}: {failed}", input.display())));
            terminal::complain("no witness was written; `warpsmith r1cs check --wasm` shows the violated constraints");
            Ok(Status::Negative)
        }
    }
}
