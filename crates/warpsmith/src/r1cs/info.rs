//! `warpsmith r1cs info`.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use anyhow::Result;
use serde::Serialize;
use warpsmith_r1cs::{Decimal, Header};

use super::{Common, counted, parse_limit};
use crate::Status;
use crate::terminal::{self, inert};

/// The unconstrained wires that a person is shown unless more are asked for.
const TEXT_WIRES: usize = 100;

/// Show a circuit's prime and sizes, and the wires that no constraint mentions
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if the circuit could be read, 2 on an error.")]
pub struct Arguments {
    #[command(flatten)]
    common: Common,

    /// How many unconstrained wires to list [default: 100, or all with --json]
    #[arg(long, value_name = "N|all", value_parser = parse_limit)]
    limit: Option<usize>,
}

#[derive(Serialize)]
struct Report<'a> {
    circuit: Cow<'a, str>,
    prime: String,
    prime_name: Option<&'static str>,
    constraints: u32,
    terms: usize,
    wires: u32,
    public_outputs: u32,
    public_inputs: u32,
    private_inputs: u32,
    labels: u64,
    custom_gates: bool,
    unconstrained_count: usize,
    unconstrained: Vec<Wire<'a>>,
}

#[derive(Serialize)]
struct Wire<'a> {
    wire: u32,
    name: Option<&'a str>,
    role: &'static str,
}

pub fn run(Arguments { common, limit }: &Arguments) -> Result<Status> {
    let (circuit, mut symbols) = common.open(&[])?;
    let (header, unconstrained) = (circuit.header(), circuit.unconstrained_wires().collect::<Vec<_>>());
    let limit = limit.unwrap_or(if common.json { usize::MAX } else { TEXT_WIRES });
    if limit.min(unconstrained.len()) > 0 {
        symbols.load(&circuit);
    }
    let describe = |&wire: &u32| Wire { wire, name: symbols.names().get(wire), role: role(header, wire) };
    let report = Report {
        circuit: common.circuit.to_string_lossy(),
        prime: Decimal::from(header.prime.value()).to_string(),
        prime_name: header.prime.name(),
        constraints: header.constraints,
        terms: circuit.term_count(),
        wires: header.wires,
        public_outputs: header.public_outputs,
        public_inputs: header.public_inputs,
        private_inputs: header.private_inputs,
        labels: header.labels,
        custom_gates: header.custom_gates,
        unconstrained_count: unconstrained.len(),
        unconstrained: unconstrained.iter().take(limit).map(describe).collect(),
    };
    let mut out = BufWriter::new(terminal::Output::default());
    if common.json { out.write_all(terminal::json_line(&report)?.as_bytes()) } else { report.text(&mut out) }?;
    out.flush()?;
    Ok(symbols.status)
}

/// Private inputs may have been optimised away, so the counts do not tell them from other private signals.
fn role(header: &Header, wire: u32) -> &'static str {
    match wire.saturating_sub(header.public_outputs) {
        0 => "output",
        input if input <= header.public_inputs => "public input",
        _ => "private",
    }
}

impl Report<'_> {
    fn text(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}", inert(&self.circuit))?;
        let name = self.prime_name.map(|name| format!("{name}, ")).unwrap_or_default();
        writeln!(out, "  prime           {name}{}", self.prime)?;
        writeln!(out, "  constraints     {}, with {}", self.constraints, counted(self.terms, "term"))?;
        writeln!(out, "  wires           {}", self.wires)?;
        writeln!(out, "  outputs         {}", self.public_outputs)?;
        writeln!(out, "  public inputs   {}", self.public_inputs)?;
        writeln!(out, "  private inputs  {}", self.private_inputs)?;
        writeln!(out, "  labels          {}", self.labels)?;
        if self.custom_gates {
            writeln!(
                out,
                "It has custom gates: no witness can be checked, and a gate may bind a wire that is listed here."
            )?;
        }
        if self.unconstrained_count == 0 {
            return writeln!(out, "Every wire is in some constraint.");
        }
        writeln!(out, "No constraint mentions {}:", counted(self.unconstrained_count, "wire"))?;
        for Wire { wire, name, role } in &self.unconstrained {
            match name {
                Some(name) => writeln!(out, "  {} (wire {wire}, {role})", inert(name)),
                None => writeln!(out, "  wire {wire} ({role})"),
            }?;
        }
        match self.unconstrained_count - self.unconstrained.len() {
            0 => Ok(()),
            more => writeln!(out, "  [{}; --limit shows more]", counted(more, "more wire")),
        }
    }
}
