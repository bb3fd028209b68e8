//! Tells what was found: first the flags, and then the way to each finding as a tree.

use std::collections::HashSet;

use indicatif::HumanCount;
use warpsmith_extract::{Finding, Report};

use super::print::Line;
use super::sketch;

/// Of each of these, the terminal shows no more; the JSON has them all.
const MOST_FLAGS: usize = 20;
const MOST_SKETCHES: usize = 3;
const LONGEST_STEPS: usize = 200;
/// What lies deeper is not indented further.
const MOST_LEVELS: usize = 8;

/// Each flag once, with why it may be wrong.
pub fn flags(report: &Report) -> impl Iterator<Item = (&str, Option<&str>)> {
    let mut seen = HashSet::new();
    let all = report.findings.iter().flat_map(|own| own.flags.iter().map(|flag| (&**flag, own.guess.as_deref())));
    all.filter(move |(flag, _)| seen.insert(*flag))
}

pub fn lines(report: &Report, columns: Option<u16>) -> Vec<Line> {
    let mut lines: Vec<_> = flags(report)
        .map(|(flag, guess)| format!("  flag: {flag}{}", if guess.is_some() { " (a guess)" } else { "" }))
        .collect();
    let has_one_flag = lines.len() == 1;
    if lines.len() > MOST_FLAGS {
        let left_out = lines.drain(MOST_FLAGS..).count();
        lines.push(format!("  flag: --flags lists {left_out} more"));
    }
    let mut lines: Vec<_> = lines.into_iter().map(Line::Plain).collect();

    // The findings are sorted by merit, so each branch takes the place of the best one on it.
    let findings = &report.findings;
    let (mut inner, mut is_placed) = (vec![Vec::new(); findings.len() + 1], vec![false; findings.len()]);
    for best in 0..findings.len() {
        let mut next = Some(best).filter(|&index| !is_placed[index]);
        let mut branch = HashSet::new();
        while let Some(index) = next {
            is_placed[index] = branch.insert(index);
            // Folded findings may lie in each other.
            let outer = findings[index].parent.filter(|outer| !branch.contains(outer));
            inner[outer.unwrap_or(findings.len())].push(index);
            next = outer.filter(|&outer| !is_placed[outer]);
        }
    }
    let branches = |outer: usize, indent: &str| {
        let last = inner[outer].last().copied();
        Vec::from_iter(inner[outer].iter().rev().map(|&index| (index, indent.to_owned(), Some(index) == last)))
    };
    let (mut waiting, mut sketches) = (branches(findings.len(), "  "), 0);
    while let Some((index, indent, is_last)) = waiting.pop() {
        let (finding, has_inner) = (&findings[index], !inner[index].is_empty());
        lines.push(Line::Plain(format!("{indent}{} {}", if is_last { "└─" } else { "├─" }, headline(finding))));
        let below = format!("{indent}{}", if is_last { "   " } else { "│  " });
        let margin = format!("{below}{}", if has_inner { "│  " } else { "   " });
        let mut details = Vec::new();
        // A layer that has been opened says nothing that its inside does not, and a flag has been shown.
        let is_hex = finding.bytes.first().is_some_and(|first| finding.preview.starts_with(&format!("{first:02x} ")));
        let is_layer = has_inner && (is_hex || finding.extension == "txt" && finding.format != "text");
        let is_shown = has_one_flag && finding.flags == [&*finding.preview];
        details.extend((!is_layer && !is_shown).then(|| finding.preview.clone()));
        let steps = Some(finding.steps.join(" | ")).filter(|steps| !steps.is_empty() && steps.len() <= LONGEST_STEPS);
        details.extend(
            steps.filter(|_| !has_inner || !finding.flags.is_empty()).map(|steps| format!("--steps '{steps}'")),
        );
        if let Some(columns) = columns.filter(|_| sketches < MOST_SKETCHES) {
            let sketch = sketch::lines(&finding.bytes, usize::from(columns).saturating_sub(margin.chars().count() + 1));
            sketches += usize::from(!sketch.is_empty());
            details.extend(sketch);
        }
        lines.extend(details.into_iter().map(|detail| Line::Plain(format!("{margin}{detail}"))));
        lines.push(Line::Saved(margin, index));
        waiting.extend(branches(index, if below.chars().count() > 3 * MOST_LEVELS { &indent } else { &below }));
    }
    lines
}

fn headline(finding: &Finding) -> String {
    let Finding { format, length, layout, .. } = finding;
    let mut parts = vec![format!("{format}, {} bytes", HumanCount(*length as u64))];
    parts.extend(finding.guess.as_ref().map(|guess| format!("a guess ({guess})")));
    parts.extend(finding.folded.map(|count| format!("{count} findings in one")));
    parts.extend(finding.damage.as_ref().map(|damage| format!("partial ({damage})")));
    parts.extend(finding.member.as_ref().map(|member| format!("in member {member:?}")));
    parts.extend(finding.place.clone());
    if finding.folded.is_none() && finding.steps.last().is_some_and(|step| step.starts_with("layout:")) {
        parts.push(format!("in the layout {layout}"));
    }
    parts.extend(finding.tool.map(|tool| format!("hidden by {tool}")));
    parts.extend(finding.password.as_ref().map(|password| format!("password \"{password}\"")));
    parts.join("; ")
}
