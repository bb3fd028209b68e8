//! What `check` prints for one witness or input.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use serde::Serialize;
use warpsmith_r1cs::{Assertion, Verdict};

use super::counted;
use super::violation::{Explainer, Violation};
use crate::terminal::{inert, json_line};

pub struct Report<'a> {
    pub path: &'a Path,
    pub constraints: u32,
    pub outputs: Option<Vec<String>>,
    /// Only an input has assertions.
    pub failed: Option<Vec<Assertion>>,
    pub outcome: Outcome<'a>,
    pub limit: usize,
}

pub enum Outcome<'a> {
    Checked(Verdict, Explainer<'a>),
    /// Why the generator gave no witness after an assertion had failed.
    Stopped(&'a str),
}

pub fn write_refusal(path: &Path, error: &anyhow::Error, out: &mut impl Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line<'a> {
        witness: Cow<'a, str>,
        error: String,
    }
    out.write_all(json_line(&Line { witness: path.to_string_lossy(), error: error.to_string() })?.as_bytes())
}

impl Report<'_> {
    fn failed(&self) -> &[Assertion] {
        self.failed.as_deref().unwrap_or_default()
    }

    pub fn is_satisfied(&self) -> bool {
        self.failed().is_empty() && matches!(&self.outcome, Outcome::Checked(verdict, _) if verdict.is_satisfied())
    }

    pub fn json(&self, out: &mut impl Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Line<'a> {
            witness: Cow<'a, str>,
            satisfied: bool,
            constraints: u32,
            violated_count: usize,
            violated: Vec<Violation<'a>>,
            outputs: Option<&'a [String]>,
            #[serde(skip_serializing_if = "Option::is_none")]
            failed_assertions: Option<&'a [Assertion]>,
            #[serde(skip_serializing_if = "Option::is_none")]
            stopped: Option<&'a str>,
        }
        let (violated_count, violated, stopped) = match &self.outcome {
            Outcome::Checked(verdict, explainer) => {
                let shown = verdict.violated().take(self.limit).map(|index| explainer.explain(index));
                (verdict.violated_count(), shown.collect(), None)
            }
            Outcome::Stopped(reason) => (0, Vec::new(), Some(*reason)),
        };
        let line = Line {
            witness: self.path.to_string_lossy(),
            satisfied: self.is_satisfied(),
            constraints: self.constraints,
            violated_count,
            violated,
            outputs: self.outputs.as_deref(),
            failed_assertions: self.failed.as_deref(),
            stopped,
        };
        out.write_all(json_line(&line)?.as_bytes())
    }

    pub fn text(&self, out: &mut impl Write) -> io::Result<()> {
        let (path, all) = (inert(&self.path.to_string_lossy()), counted(self.constraints as usize, "constraint"));
        match &self.outcome {
            _ if self.is_satisfied() => writeln!(out, "{path}: satisfied ({all})"),
            Outcome::Stopped(reason) => {
                writeln!(out, "{path}: no witness")?;
                self.write_assertions(out)?;
                writeln!(out, "  {}", inert(reason))
            }
            Outcome::Checked(verdict, _) if verdict.is_satisfied() => {
                writeln!(out, "{path}: refused by the witness generator, with none of {all} violated")?;
                self.write_assertions(out)?;
                writeln!(
                    out,
                    "  An `assert` is no constraint, and optimisation may remove a linear one; --O0 keeps all."
                )
            }
            Outcome::Checked(verdict, explainer) => {
                let violated = verdict.violated_count();
                writeln!(out, "{path}: {violated} of {all} violated")?;
                self.write_assertions(out)?;
                verdict.violated().take(self.limit).try_for_each(|index| explainer.text(index, out))?;
                write_rest(violated, self.limit, "more violation", out)
            }
        }
    }

    fn write_assertions(&self, out: &mut impl Write) -> io::Result<()> {
        let mut shown = self.failed().iter().take(self.limit);
        shown.try_for_each(|failed| writeln!(out, "  {}", inert(&failed.to_string())))?;
        write_rest(self.failed().len(), self.limit, "more failed assertion", out)
    }
}

fn write_rest(count: usize, limit: usize, noun: &str, out: &mut impl Write) -> io::Result<()> {
    if count > limit { writeln!(out, "  [{}; --limit shows more]", counted(count - limit, noun)) } else { Ok(()) }
}
