//! Reports as lines for people, and as JSON.

use std::io;

use indicatif::HumanCount;
use serde::{Deserialize, Serialize};
use warpsmith_extract::{Hint, Report};

use super::save::Saved;
use super::worker::Job;
use super::{Arguments, advice, story};
use crate::terminal::{self, counted, inert};

/// Of each of these, the terminal shows no more; the JSON has them all.
const MOST_FIELDS: usize = 40;
const MOST_HINTS: usize = 8;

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
    Text(Vec<Line>),
    /// With what is to be said of them on standard error.
    Flags {
        lines: String,
        remarks: Vec<String>,
    },
    /// One object.
    Json(String),
}

#[derive(Serialize, Deserialize)]
pub enum Line {
    Plain(String),
    /// The start of the line that names the file which the finding with this index is saved as.
    Saved(String, usize),
    /// The same for what the hint with this index points at.
    SavedHint(usize),
}

impl Printed {
    pub fn with_saved(self, Saved { findings, hints }: &Saved) -> io::Result<String> {
        Ok(match self {
            Self::Json(object) => {
                let of_hints =
                    (0..hints.last_key_value().map_or(0, |(last, _)| last + 1)).map(|index| hints.get(&index));
                let mut keys = object.trim_end().strip_suffix('}').unwrap_or_default().to_owned();
                for (key, paths) in
                    [("saved", Vec::from_iter(findings.iter().map(Some))), ("saved_hints", of_hints.collect())]
                {
                    let names = Vec::from_iter(paths.iter().map(|path| path.map(|own| own.to_string_lossy())));
                    if !names.is_empty() {
                        keys += &format!(",\"{key}\":{}", terminal::json_line(&names)?.trim_end());
                    }
                }
                keys + "}\n"
            }
            Self::Text(lines) => {
                let written = |line| match line {
                    Line::Plain(line) => Some(line),
                    Line::Saved(start, index) => {
                        findings.get(index).map(|path| format!("{start}saved as {}", path.display()))
                    }
                    Line::SavedHint(index) => hints.get(&index).map(|path| format!("    saved as {}", path.display())),
                };
                lines.into_iter().filter_map(written).map(|line| inert(&line) + "\n").collect()
            }
            Self::Flags { lines, .. } => lines,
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

/// A guess is no line of its own, since a script would take it for the answer.
pub fn flags(file: &str, report: &Report) -> Printed {
    let (mut lines, mut remarks) = (String::new(), Vec::new());
    for (flag, guess) in story::flags(report) {
        match guess {
            Some(guess) => remarks.push(format!("{file}: {flag} is a guess: {guess}")),
            None => lines += &(inert(flag) + "\n"),
        }
    }
    if let Some(warning) = report.warnings.first().filter(|_| lines.is_empty() && !report.complete) {
        remarks.push(format!("{file}: not searched in full: {warning}"));
    }
    Printed::Flags { lines, remarks }
}

/// A file that is searched alone gets its metadata, what was searched, and advice too.
pub fn text(job: &Job, report: &Report, arguments: &Arguments) -> Printed {
    let verdict = match report.findings.len() {
        0 if report.complete && report.partial => "nothing found in a partial search".to_owned(),
        0 if report.complete => "nothing found".to_owned(),
        0 => "not searched in full".to_owned(),
        count if report.complete => counted(count, "finding"),
        count => counted(count, "finding") + ", but not searched in full",
    };
    let mut story = vec![Line::Plain(format!("{}: {verdict}", job.name))];
    story.extend(story::lines(report, job.columns));
    story.extend(report.warnings.iter().map(|warning| Line::Plain(format!("  warning: {warning}"))));
    for (index, line) in at_most(MOST_HINTS, "hint", report.hints.iter().map(hint).collect()).enumerate() {
        story.extend([Line::Plain(line)].into_iter().chain((index < MOST_HINTS).then_some(Line::SavedHint(index))));
    }
    let mut lines = Vec::new();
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
    story.extend(lines.into_iter().map(Line::Plain));
    Printed::Text(story)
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
