//! `warpsmith r1cs check`.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use warpsmith_r1cs::{Checker, Circuit, Error, Verdict, Witness};

use super::violation::{Explainer, Violation};
use super::{Common, counted, is_standard_input, parse_limit};
use crate::{Status, gpu, terminal};

/// How much is shown unless more is asked for.
struct Defaults {
    violations: usize,
    terms: usize,
}

const TEXT: Defaults = Defaults { violations: 10, terms: 12 };
const JSON: Defaults = Defaults { violations: 100, terms: 1000 };

/// Find the constraints that each witness violates
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if all constraints hold, 1 if one is violated, 2 if something cannot be checked."
)]
pub struct Arguments {
    #[command(flatten)]
    common: Common,

    /// .wtns files or JSON arrays of decimal strings, or - for standard input
    #[arg(required = true, value_name = "WITNESS")]
    witnesses: Vec<PathBuf>,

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
    let Arguments { common, witnesses, .. } = arguments;
    // The first witness is read alongside the circuit, unless it is a pipe, which could keep an error waiting.
    let first = witnesses.first().filter(|path| !is_standard_input(path) && path.is_file());
    let (opened, mut read_ahead) = rayon::join(|| common.open(witnesses), || first.map(Witness::open));
    let (circuit, mut symbols) = opened?;
    let on_cpu = Checker::on_cpu(&circuit).with_context(|| common.circuit.display().to_string())?;
    let mut place = arguments.gpu.place(is_worth_a_gpu(&circuit, witnesses.len()))?;
    let on_gpu = place.device.as_ref().map(|device| Checker::on_device(&circuit, &device.stream())).transpose();
    let mut on_gpu = on_gpu.or_else(|error| place.leave_gpu(error).map(|()| None))?;

    let defaults = if common.json { JSON } else { TEXT };
    let limit = arguments.limit.unwrap_or(defaults.violations);
    let max_terms = if arguments.full { usize::MAX } else { defaults.terms };
    let (mut status, mut out) = (Status::Success, BufWriter::new(terminal::Output::default()));
    for path in witnesses {
        let read = || if is_standard_input(path) { Witness::read(io::stdin()) } else { Witness::open(path) };
        let witness = read_ahead.take().unwrap_or_else(read);
        let checked = match witness.map(|witness| (on_gpu.as_ref().unwrap_or(&on_cpu).check(&witness), witness)) {
            Ok((Err(Error::Device(error)), witness)) => {
                place.leave_gpu(error)?;
                on_gpu = None;
                Ok((on_cpu.check(&witness), witness))
            }
            checked => checked,
        };
        let written = match checked.and_then(|(verdict, witness)| Ok((verdict?, witness))) {
            Ok((verdict, witness)) => {
                status = status.max(if verdict.is_satisfied() { Status::Success } else { Status::Negative });
                if limit.min(verdict.violated_count()) > 0 {
                    symbols.load(&circuit);
                }
                let explainer =
                    Explainer { circuit: &circuit, witness: witness.values(), names: symbols.names(), max_terms };
                let report = Report { path, verdict, explainer, limit };
                if common.json { report.json(&mut out) } else { report.text(&mut out) }
            }
            Err(error) => {
                status = Status::Failure;
                terminal::complain(&format!("{}: {error}", path.display()));
                if common.json { write_refusal(path, &error, &mut out) } else { Ok(()) }
            }
        };
        written.and_then(|()| out.flush())?;
    }
    Ok(status.max(symbols.status))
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

fn write_refusal(path: &Path, error: &Error, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        witness: Cow<'a, str>,
        error: String,
    }
    out.write_all(terminal::json_line(&Line { witness: path.to_string_lossy(), error: error.to_string() })?.as_bytes())
}

/// The result for one witness.
struct Report<'a> {
    path: &'a Path,
    verdict: Verdict,
    explainer: Explainer<'a>,
    limit: usize,
}

impl Report<'_> {
    fn shown(&self) -> impl Iterator<Item = usize> {
        self.verdict.violated().take(self.limit)
    }

    fn json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            witness: Cow<'a, str>,
            satisfied: bool,
            constraints: u32,
            violated_count: usize,
            violated: Vec<Violation<'a>>,
        }
        let line = Line {
            witness: self.path.to_string_lossy(),
            satisfied: self.verdict.is_satisfied(),
            constraints: self.explainer.circuit.header().constraints,
            violated_count: self.verdict.violated_count(),
            violated: self.shown().map(|index| self.explainer.explain(index)).collect(),
        };
        out.write_all(terminal::json_line(&line)?.as_bytes())
    }

    fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let (path, header) = (terminal::inert(&self.path.to_string_lossy()), self.explainer.circuit.header());
        let (all, violated) = (counted(header.constraints as usize, "constraint"), self.verdict.violated_count());
        if violated == 0 {
            return writeln!(out, "{path}: satisfied ({all})");
        }
        writeln!(out, "{path}: {violated} of {all} violated")?;
        self.shown().try_for_each(|index| self.explainer.text(index, out))?;
        if violated > self.limit {
            writeln!(out, "  [{}; --limit shows more]", counted(violated - self.limit, "more violation"))?;
        }
        Ok(())
    }
}
