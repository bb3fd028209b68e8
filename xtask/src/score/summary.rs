//! The scoreboard as text.

use std::collections::BTreeMap;

use super::case::{Case, Outcome, Rule};

const SLOWEST: usize = 8;

type Outcomes = BTreeMap<String, Outcome>;

pub fn of(cases: &[Case], outcomes: &Outcomes, last: Option<&Outcomes>) -> String {
    let all = || cases.iter().map(|case| (case, &outcomes[&case.file]));
    let (right, count) = (all().filter(|(_, outcome)| outcome.is_right).count(), cases.len());
    let are_ordinary = cases[0].rule == Rule::Ordinary;
    let mut lines = Vec::new();
    let mut section = |title: &str, items: Vec<String>| {
        lines.extend((!items.is_empty()).then(|| format!("{title}:")));
        // Names and previews come from the files, and must stay text.
        lines.extend(items.iter().map(|item| format!("  {}", item.replace(char::is_control, "·"))));
    };

    let mut kinds: BTreeMap<&str, [usize; 2]> = BTreeMap::new();
    for (case, outcome) in all() {
        let [right, count] = kinds.entry(&case.kind).or_default();
        (*right, *count) = (*right + usize::from(outcome.is_right), *count + 1);
    }
    let mut kinds: Vec<_> = kinds.into_iter().filter(|(_, [right, count])| !are_ordinary || right < count).collect();
    kinds.sort_by_key(|&(_, [_, count])| std::cmp::Reverse(count));
    section(
        "Right, by kind",
        kinds.iter().map(|(kind, [right, count])| format!("{right:4} of {count:<4} {kind}")).collect(),
    );

    let is_false =
        |(case, outcome): &(&Case, &Outcome)| !outcome.is_right && matches!(case.rule, Rule::Ordinary | Rule::Nothing);
    let described = |(case, own): (&Case, &Outcome)| {
        format!("{}: {}", case.file, own.findings.first().or(own.gap.as_ref()).map_or("", |own| own))
    };
    section("False findings", all().filter(is_false).map(described).collect());
    let wrong = all().filter(|(_, outcome)| !outcome.wrong_flags.is_empty()).map(|(case, own)| {
        let beside = if own.is_right { ", beside the answer" } else { "" };
        format!("{}: {:.90} ({} in all{beside})", case.file, own.wrong_flags[0], own.wrong_flags.len())
    });
    section("Flags that are not the answer", wrong.collect());

    let mut slowest: Vec<_> = all().collect();
    slowest.sort_by(|(_, a), (_, b)| b.seconds.total_cmp(&a.seconds));
    section(
        "Slowest",
        slowest.iter().take(SLOWEST).map(|(case, own)| format!("{:6.1} s {}", own.seconds, case.file)).collect(),
    );
    for (title, is_right) in [("Won since the last run", true), ("Lost since the last run", false)] {
        let was_other =
            |case: &Case| last.and_then(|last| last.get(&case.file)).is_some_and(|own| own.is_right != is_right);
        let changed = all().filter(|(case, outcome)| outcome.is_right == is_right && was_other(case));
        section(title, changed.map(|(case, _)| format!("{} ({})", case.file, case.kind)).collect());
    }

    let seconds = |outcomes: &Outcomes| outcomes.values().map(|outcome| outcome.seconds).sum::<f64>();
    let before = last.map_or(String::new(), |last| format!(" (last run: {:.0} s)", seconds(last)));
    let verdict = match are_ordinary {
        true => format!(
            "{} of {count} give a finding, or {:.1} in 1,000",
            count - right,
            1e3 * (count - right) as f64 / count as f64
        ),
        false => format!("{right} of {count} are right, or {:.0}%", 1e2 * right as f64 / count as f64),
    };
    let gaps = all().filter(|(_, outcome)| outcome.gap.is_some()).count();
    lines.push(format!(
        "{verdict}. {gaps} are not searched in full. They took {:.0} s of one core{before}.",
        seconds(outcomes)
    ));
    lines.join("\n") + "\n"
}
