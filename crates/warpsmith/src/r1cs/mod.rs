//! `warpsmith r1cs`.

mod check;
mod info;
mod number;
mod repair;
mod report;
mod symbols;
mod violation;
pub mod witness;

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpsmith_r1cs::{Circuit, Witness};

pub use self::check::outputs;
pub use self::violation::{Explainer, Violation};
use crate::Status;
use crate::files::is_standard_stream;
use crate::terminal::counted;

/// Compute witnesses and check them against circom circuits
#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Arguments),
    Witness(witness::Arguments),
    Info(info::Arguments),
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Check(arguments) => check::run(arguments),
        Command::Witness(arguments) => witness::run(arguments),
        Command::Info(arguments) => info::run(arguments),
    }
}

/// The arguments of `check` and `info`.
#[derive(clap::Args)]
struct Common {
    /// An .r1cs file, or - for standard input
    circuit: PathBuf,

    /// The signals' names [default: the .sym file beside the circuit, if there is one]
    #[arg(long, value_name = "FILE")]
    sym: Option<PathBuf>,

    /// Print JSON, one object to a line
    #[arg(long)]
    json: bool,
}

impl Common {
    /// `others` are the command's further files.
    fn open(&self, others: &[PathBuf]) -> Result<(Circuit, symbols::Symbols)> {
        let named = others.iter().chain([&self.circuit]).chain(&self.sym);
        ensure!(
            named.filter(|path| is_standard_stream(path)).count() <= 1,
            "only one file can come from standard input"
        );
        let symbols = symbols::Symbols::find(self.sym.as_deref(), &self.circuit)?;
        let circuit = match is_standard_stream(&self.circuit) {
            true => Circuit::read(io::stdin()),
            false => Circuit::open(&self.circuit),
        };
        Ok((circuit.with_context(|| self.circuit.display().to_string())?, symbols))
    }
}

pub fn open_witness(path: &Path) -> warpsmith_r1cs::Result<Witness> {
    if is_standard_stream(path) { Witness::read(io::stdin()) } else { Witness::open(path) }
}

/// The value of `--limit`.
fn parse_limit(text: &str) -> Result<usize> {
    if text.eq_ignore_ascii_case("all") { Ok(usize::MAX) } else { text.parse().context("it takes a number, or `all`") }
}
