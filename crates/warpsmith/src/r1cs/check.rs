//! `warpsmith r1cs check`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use warpsmith_r1cs::{Assertion, Checker, Circuit, Decimal, Error, Generated, Generator, Verdict, Witness};

use super::report::{Outcome, Report, write_refusal};
use super::symbols::Symbols;
use super::violation::Explainer;
use super::witness::{Refusal, TimeLimit, for_each_input, open_generator};
use super::{Common, is_standard_stream, open_witness, parse_limit};
use crate::{Status, gpu, terminal};

/// How much is shown unless more is asked for.
struct Defaults {
    violations: usize,
    terms: usize,
}

const TEXT: Defaults = Defaults { violations: 10, terms: 12 };
const JSON: Defaults = Defaults { violations: 100, terms: 1000 };

/// Find the constraints that each witness or input violates
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if all constraints hold, 1 if one is violated or an assertion fails, \
                  2 if something cannot be checked.")]
pub struct Arguments {
    #[command(flatten)]
    common: Common,

    /// .wtns files or JSON arrays of decimal strings, or with --wasm input files; - is standard input
    #[arg(required = true, value_name = "WITNESS")]
    witnesses: Vec<PathBuf>,

    /// Compute each witness from an input file, with the module that `circom --wasm` writes
    #[arg(long, value_name = "FILE")]
    wasm: Option<PathBuf>,

    #[command(flatten)]
    time_limit: TimeLimit,

    /// How many violations to show for each witness [default: 10, or 100 with --json]
    #[arg(long, value_name = "N|all", value_parser = parse_limit)]
    limit: Option<usize>,

    /// Show every term of long constraints
    #[arg(long)]
    full: bool,

    #[command(flatten)]
    gpu: gpu::Choice,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let Arguments { common, witnesses, wasm, .. } = arguments;
    // The first witness is read alongside the circuit, unless it is a pipe, which could keep an error waiting.
    let first = witnesses.first().filter(|path| wasm.is_none() && !is_standard_stream(path) && path.is_file());
    let (opened, mut read_ahead) = rayon::join(|| common.open(witnesses), || first.map(Witness::open));
    let (circuit, mut symbols) = opened?;
    let on_cpu = Checker::on_cpu(&circuit).with_context(|| common.circuit.display().to_string())?;
    let generator = wasm.as_ref().map(|path| generator_of(&circuit, path, &arguments.time_limit)).transpose()?;
    let mut place = arguments.gpu.place(is_worth_a_gpu(&circuit, witnesses.len()))?;
    let on_gpu = place.device.as_ref().map(|device| Checker::on_device(&circuit, &device.stream())).transpose();
    let mut on_gpu = on_gpu.or_else(|error| place.leave_gpu(error).map(|()| None))?;

    let defaults = if common.json { JSON } else { TEXT };
    let limit = arguments.limit.unwrap_or(defaults.violations);
    let max_terms = if arguments.full { usize::MAX } else { defaults.terms };
    let (mut status, mut out) = (Status::Success, BufWriter::new(terminal::Output::default()));
    let mut check = |path: &Path, subject: Result<Subject>, symbols: &mut Symbols| -> Result<()> {
        let verdict = match subject.as_ref().ok().and_then(|subject| subject.witness.as_ref().ok()) {
            Some(witness) => match on_gpu.as_ref().unwrap_or(&on_cpu).check(witness) {
                Err(Error::Device(error)) => {
                    place.leave_gpu(error)?;
                    on_gpu = None;
                    on_cpu.check(witness)
                }
                verdict => verdict,
            },
            None => Ok(Verdict::default()),
        };
        let written = match subject.and_then(|subject| Ok((verdict?, subject))) {
            Ok((verdict, Subject { witness, failed })) => {
                if limit.min(verdict.violated_count()) > 0 {
                    symbols.load(&circuit);
                }
                let outputs = witness.as_ref().ok().filter(|_| common.json).map(|own| outputs(&circuit, own));
                let outcome = match &witness {
                    Ok(witness) => {
                        let (witness, names) = (witness.values(), symbols.names());
                        Outcome::Checked(verdict, Explainer { circuit: &circuit, witness, names, max_terms })
                    }
                    Err(reason) => Outcome::Stopped(reason),
                };
                let report =
                    Report { path, constraints: circuit.header().constraints, outputs, failed, outcome, limit };
                status = status.max(if report.is_satisfied() { Status::Success } else { Status::Negative });
                if common.json { report.json(&mut out) } else { report.text(&mut out) }
            }
            Err(error) => {
                status = Status::Failure;
                terminal::complain(&format!("{}: {error}", path.display()));
                if common.json { write_refusal(path, &error, &mut out) } else { Ok(()) }
            }
        };
        Ok(written.and_then(|()| out.flush())?)
    };
    match &generator {
        Some(generator) => for_each_input(generator, witnesses, |path, generated| {
            check(path, Subject::of_input(generator, generated, &circuit, &mut symbols), &mut symbols)
        }),
        None => witnesses.iter().try_for_each(|path| {
            let witness = read_ahead.take().unwrap_or_else(|| open_witness(path));
            check(path, witness.map(Subject::from).map_err(Into::into), &mut symbols)
        }),
    }?;
    Ok(status.max(symbols.status))
}

/// The values of the main component's outputs, in the order of their wires.
pub fn outputs(circuit: &Circuit, witness: &Witness) -> Vec<String> {
    let values = witness.values().iter().skip(1).take(circuit.header().public_outputs as usize);
    values.map(|&value| Decimal::from(value).to_string()).collect()
}

fn generator_of(circuit: &Circuit, path: &Path, time_limit: &TimeLimit) -> Result<Generator> {
    let (generator, header, name) = (open_generator(path, time_limit)?, circuit.header(), path.display());
    let (prime, wires) = (generator.prime(), generator.wires());
    ensure!(prime == header.prime, "{name}: the module is for the prime {prime}, and the circuit for {}", header.prime);
    ensure!(
        wires == header.wires,
        "{name}: the module has {wires} wires, and the circuit {}; \
         is it for another circuit, or was one of them compiled with another --O level?",
        header.wires
    );
    Ok(generator)
}

/// What one of the named files gives to check.
struct Subject {
    /// The witness, or why the generator could not go on.
    witness: Result<Witness, String>,
    /// Only an input has assertions.
    failed: Option<Vec<Assertion>>,
}

impl From<Witness> for Subject {
    fn from(witness: Witness) -> Self {
        Self { witness: Ok(witness), failed: None }
    }
}

impl Subject {
    fn of_input(
        generator: &Generator,
        generated: Result<Generated, Refusal>,
        circuit: &Circuit,
        symbols: &mut Symbols,
    ) -> Result<Self> {
        match generated {
            Ok(generated) => Ok(Self { witness: generated.witness, failed: Some(generated.failed) }),
            Err(Refusal { error: error @ Error::MissingInputs { .. }, inputs }) => {
                symbols.load(circuit);
                let names = (1..circuit.header().wires).filter_map(|wire| symbols.names().get(wire));
                Err(match &generator.missing(&inputs, names)?[..] {
                    [] => error.into(),
                    missing => anyhow!("{error}; it lacks `{}`", missing.join("`, `")),
                })
            }
            Err(refusal) => Err(refusal.error.into()),
        }
    }
}

/// Whether a GPU would win back the time that it takes to start and to fill.
fn is_worth_a_gpu(circuit: &Circuit, witnesses: usize) -> bool {
    // In nanoseconds, roughly.
    const START: f64 = 4e8;
    const TERM_ON_ONE_CORE: f64 = 10.0;
    const UPLOAD_TERM: f64 = 1.0;
    const UPLOAD_VALUE: f64 = 4.0;

    let cores = std::thread::available_parallelism().map_or(1, usize::from) as f64;
    let (terms, wires) = (circuit.term_count() as f64, f64::from(circuit.header().wires));
    let saved_on_each = terms * TERM_ON_ONE_CORE / cores - wires * UPLOAD_VALUE;
    saved_on_each * witnesses as f64 > START + terms * UPLOAD_TERM
}
