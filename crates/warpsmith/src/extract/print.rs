//! Reports as lines for people, and as JSON.

use std::io;
use std::path::PathBuf;

use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Finding, Hint, Report};

use super::worker::Job;
use super::{Arguments, advice, sketch};
use crate::terminal::{self, counted, inert};

/// Of each of these, the terminal shows no more; the JSON has them all.
const MOST_FIELDS: usize = 40;
const MOST_HINTS: usize = 8;
const MOST_SKETCHES: usize = 3;
/// Longer steps are left to the JSON.
const LONGEST_STEPS: usize = 200;

#[derive(Default)]
pub struct Tally {
    pub files: usize,
    pub with_findings: usize,
    pub failed: usize,
    /// How many files `--first` needed, if not all.
    pub stopped_after: Option<usize>,
}

/// What is printed about one file, but for the names that its findings are saved under.
#[derive(Serialize, Deserialize)]
pub enum Printed {
    /// A piece that ends with each finding, and one more.
    Text(Vec<String>),
    /// One object.
    Json(String),
}

impl Printed {
    pub fn with_saved(self, saved: &[PathBuf]) -> io::Result<String> {
        let mut names = saved.iter().map(|path| path.to_string_lossy());
        Ok(match self {
            Self::Json(object) if saved.is_empty() => object,
            Self::Json(object) => {
                let (keys, list) = (object.trim_end().strip_suffix('}'), terminal::json_line(&Vec::from_iter(names))?);
                format!("{},\"saved\":{}}}\n", keys.unwrap_or_default(), list.trim_end())
            }
            Self::Text(pieces) => {
                let mut line =
                    || names.next().map(|name| format!("     saved as {}\n", inert(&name))).unwrap_or_default();
                pieces.into_iter().map(|piece| piece + &line()).collect()
            }
        })
    }
}

pub fn json(file: &str, report: &Report, error: Option<&str>) -> io::Result<Printed> {
    #[derive(Serialize)]
    struct Line<'a> {
        file: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a str>,
        #[serde(flatten)]
        report: &'a Report,
    }
    terminal::json_line(&Line { file, error, report }).map(Printed::Json)
}

/// A file that is searched alone gets its metadata, what was searched, and advice too.
pub fn text(job: &Job, report: &Report, arguments: &Arguments) -> Printed {
    let (file, mut sketches) = (&job.name, 0);
    let verdict = match report.findings.len() {
        0 if report.complete && report.partial => "nothing found in a partial search".to_owned(),
        0 if report.complete => "nothing found".to_owned(),
        0 => "not searched in full".to_owned(),
        count if report.complete => counted(count, "finding"),
        count => counted(count, "finding") + ", but not searched in full",
    };
    let (mut pieces, mut lines) = (Vec::new(), vec![format!("{file}: {verdict}")]);
    let piece = |lines: &mut Vec<String>| lines.drain(..).map(|line| inert(&line) + "\n").collect::<String>();
    for (index, found) in report.findings.iter().enumerate() {
        lines.push(format!("  {}. {}", index + 1, headline(found)));
        let flags = found.flags.iter().filter(|flag| **flag != found.preview).map(|flag| format!("flag: {flag}"));
        // The headline says as much as a single step does.
        let steps = Some(found.steps.join(" | ")).filter(|steps| found.steps.len() > 1 && steps.len() <= LONGEST_STEPS);
        let details =
            [found.preview.clone()].into_iter().chain(flags).chain(steps.map(|steps| format!("--steps '{steps}'")));
        lines.extend(details.map(|line| format!("     {line}")));
        if let Some(columns) = job.columns.filter(|_| sketches < MOST_SKETCHES) {
            let sketch = sketch::lines(&found.bytes, usize::from(columns).saturating_sub(6));
            sketches += usize::from(!sketch.is_empty());
            lines.extend(sketch.iter().map(|line| format!("     {line}")));
        }
        pieces.push(piece(&mut lines));
    }
    lines.extend(report.warnings.iter().map(|warning| format!("  warning: {warning}")));
    lines.extend(at_most(MOST_HINTS, "hint", report.hints.iter().map(hint).collect()));
    if job.is_alone {
        let written = report.metadata.iter().filter(|field| field.written).map(|field| {
            let member = field.member.as_ref().map(|member| format!(" (in {member:?})")).unwrap_or_default();
            format!("{}{member}: {}", field.name, field.preview)
        });
        lines.extend(at_most(MOST_FIELDS, "metadata", written.collect()));
        let stats = &report.stats;
        if stats.layouts > 0 {
            let (layouts, offsets, seconds) =
                (HumanCount(stats.layouts), HumanCount(stats.offsets), stats.total_ms / 1e3);
            lines.push(format!(
                "  searched {offsets} bit offsets of {layouts} layouts in {seconds:.2} s ({})",
                stats.backend
            ));
        }
        if report.findings.is_empty() {
            lines.extend(advice::after_nothing(report, arguments).iter().map(|advice| format!("  {advice}")));
        }
    }
    pieces.push(piece(&mut lines));
    Printed::Text(pieces)
}

fn hint(hint: &Hint) -> String {
    if hint.is_view { format!("{}; --steps '{}'", hint.text, hint.steps.join(" | ")) } else { hint.text.clone() }
}

fn at_most(most: usize, label: &str, mut items: Vec<String>) -> impl Iterator<Item = String> {
    if items.len() > most {
        let left_out = items.drain(most..).count();
        items.push(format!("--json lists {left_out} more"));
    }
    items.into_iter().map(move |item| format!("  {label}: {item}"))
}

fn headline(finding: &Finding) -> String {
    let Finding { format, length, layout, bit_offset, evidence_bits, .. } = finding;
    let mut parts = vec![format!("{format}, {} bytes", HumanCount(*length as u64))];
    parts.extend(finding.guess.as_ref().map(|guess| format!("a guess ({guess})")));
    parts.extend(finding.folded.map(|count| format!("{count} findings in one")));
    parts.extend(finding.damage.as_ref().map(|damage| format!("partial ({damage})")));
    parts.extend(finding.parent.map(|parent| format!("inside finding {}", parent + 1)));
    parts.extend(finding.member.as_ref().map(|member| format!("in member {member:?}")));
    parts.extend(finding.place.clone());
    let is_stretch = |step: &String| matches!(step.split(':').next(), Some("layout" | "bytes" | "part"));
    let is_read_as_it_lies = finding.parent.is_none() && finding.steps.last().is_some_and(is_stretch);
    if finding.folded.is_none() && (finding.place.is_none() || is_read_as_it_lies && finding.tool.is_none()) {
        parts.push(format!("{layout} at bit {bit_offset}"));
    }
    parts.extend(finding.tool.map(|tool| format!("hidden by {tool}")));
    parts.extend(finding.password.as_ref().map(|password| format!("password \"{password}\"")));
    parts.push(format!("{evidence_bits:.0} bits of evidence"));
    parts.join("; ")
}

pub fn summary(&Tally { files, with_findings, failed, stopped_after }: &Tally) -> String {
    if let Some(searched) = stopped_after {
        return format!("stopped at the first flag, after {searched} of {files} files\n");
    }
    match (files, failed) {
        (1, _) => String::new(),
        (_, 0) => format!("{files} files: {with_findings} with findings\n"),
        _ => format!("{files} files: {with_findings} with findings, {failed} not searched in full\n"),
    }
}
