//! What a later save has taken out of a document's text.

use std::collections::{BTreeSet, HashMap};

use super::sight::Sight;
use crate::{Contents, Role};

/// Adds the difference, with `-` before each line that is gone and `+` before each that is new on those pages.
pub(super) fn add_removed(before: &Sight, after: &Sight, revision: usize, contents: &mut Contents) {
    const NAMED: usize = 8;
    let (gone, new) = (lacking(before, after), lacking(after, before));
    let pages = BTreeSet::from_iter(gone.iter().map(|(page, _)| *page));
    let signed = |lines: &[(usize, &str)], sign| {
        Vec::from_iter(
            lines.iter().filter(|own| pages.contains(&own.0)).map(|own| (own.0, format!("{sign} {}", own.1))),
        )
    };
    let mut lines = [signed(&gone, '-'), signed(&new, '+')].concat();
    lines.sort_by_key(|(page, _)| *page);
    let named = Vec::from_iter(pages.iter().take(NAMED).map(usize::to_string)).join(", ");
    let (plural, more) = (if pages.len() > 1 { "s" } else { "" }, if pages.len() > NAMED { " and later" } else { "" });
    let place = format!("in what the save after revision {revision} removed, on page{plural} {named}{more}");
    contents.add(
        "removed",
        place,
        Vec::from_iter(lines.into_iter().map(|own| own.1)).join("\n").as_bytes(),
        Role::HiddenText,
    );
}

/// The lines of `one` that have a word which `other` has less often. Text that only flows anew lacks nothing.
fn lacking<'a>(one: &'a Sight, other: &Sight) -> Vec<(usize, &'a str)> {
    let mut counts = HashMap::<_, usize>::new();
    other.lines().flat_map(|(_, line)| words(line)).for_each(|word| *counts.entry(word).or_default() += 1);
    let mut same = HashMap::<_, usize>::new();
    other.lines().for_each(|(_, line)| *same.entry(line).or_default() += 1);
    let take = |counts: &mut HashMap<&str, usize>, key: &str| {
        counts.get_mut(key).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
    };
    let (kept, changed): (Vec<_>, Vec<_>) = one.lines().partition(|(_, line)| take(&mut same, line));
    kept.iter().flat_map(|(_, line)| words(line)).for_each(|word| _ = take(&mut counts, word));
    let has_lost = |(_, line): &(usize, &str)| words(line).filter(|word| !take(&mut counts, word)).count() > 0;
    changed.into_iter().filter(has_lost).collect()
}

/// Without the marks of footnotes and other single signs, which programs draw in many ways.
fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|own: char| !own.is_alphanumeric())
        .filter(|word| word.len() > 1 || word.starts_with(|own: char| own.is_ascii_digit()))
}
