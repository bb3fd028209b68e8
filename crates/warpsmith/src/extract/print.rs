//! Reports as lines for people, and as JSON.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};

use indicatif::HumanCount;
use serde::Serialize;
use warpsmith_extract::{Finding, Report};

use crate::terminal::{self, inert};

#[derive(Default)]
pub struct Tally {
    pub files: usize,
    pub with_findings: usize,
    pub failed: usize,
}

pub fn json(path: &Path, report: &Report, saved: &[PathBuf], error: Option<&str>) -> io::Result<String> {
    #[derive(Serialize)]
    struct Line<'a> {
        file: Cow<'a, str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<&'a str>,
        #[serde(flatten)]
        report: &'a Report,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        saved: Vec<Cow<'a, str>>,
    }
    let saved = saved.iter().map(|path| path.to_string_lossy()).collect();
    terminal::json_line(&Line { file: path.to_string_lossy(), error, report, saved })
}

/// A file that is searched `alone` gets its metadata and what was searched too.
pub fn text(path: &Path, report: &Report, saved: &[PathBuf], alone: bool) -> String {
    let verdict = match report.findings.len() {
        0 if report.complete => "nothing found".to_owned(),
        0 => "not searched in full".to_owned(),
        1 => "1 finding".to_owned(),
        count => format!("{count} findings"),
    };
    let mut lines = vec![format!("{}: {verdict}", path.display())];
    for (index, found) in report.findings.iter().enumerate() {
        lines.push(format!("  {}. {}", index + 1, headline(found)));
        let flags = found.flags.iter().filter(|flag| **flag != found.preview).map(|flag| format!("flag: {flag}"));
        let saved = saved.get(index).map(|path| format!("saved as {}", path.display()));
        lines.extend([found.preview.clone()].into_iter().chain(flags).chain(saved).map(|line| format!("     {line}")));
    }
    lines.extend(report.warnings.iter().map(|warning| format!("  warning: {warning}")));

    let notable = report.embedding_rates.iter().filter(|rate| rate.is_notable());
    let rates: Vec<_> = notable.map(|rate| format!("{} {:.0}%", rate.channel, 100.0 * rate.rate)).collect();
    if !rates.is_empty() {
        lines.push(format!("  hint: the lowest bits look overwritten ({})", rates.join(", ")));
    }
    if alone {
        for item in &report.metadata {
            let preview: String = item.preview.chars().take(80).collect();
            lines.push(format!(
                "  metadata: {} bytes {}{}{preview}",
                item.length,
                item.place,
                if preview.is_empty() { "" } else { ": " }
            ));
        }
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
            lines.push("  An encrypted payload has no signature, and would not show.".to_owned());
        }
    }
    lines.iter().map(|line| inert(line) + "\n").collect()
}

fn headline(finding: &Finding) -> String {
    let Finding { format, length, layout, bit_offset, evidence_bits, .. } = finding;
    let mut parts = vec![format!("{format}, {} bytes", HumanCount(*length as u64))];
    parts.extend(finding.damage.as_ref().map(|damage| format!("partial ({damage})")));
    parts.extend(finding.parent.map(|parent| format!("inside finding {}", parent + 1)));
    parts.extend(finding.member.as_ref().map(|member| format!("in member {member:?}")));
    parts.extend(finding.place.clone());
    if finding.place.is_none() || finding.parent.is_none() {
        parts.push(format!("{layout} at bit {bit_offset}"));
    }
    parts.extend(finding.tool.map(|tool| format!("hidden by {tool}")));
    parts.push(format!("{evidence_bits:.0} bits of evidence"));
    parts.join("; ")
}

pub fn summary(&Tally { files, with_findings, failed }: &Tally) -> String {
    match (files, failed) {
        (1, _) => String::new(),
        (_, 0) => format!("{files} files: {with_findings} with findings\n"),
        _ => format!("{files} files: {with_findings} with findings, {failed} not searched\n"),
    }
}
