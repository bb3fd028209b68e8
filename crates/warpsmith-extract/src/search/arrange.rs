//! Puts findings in order, and folds many of one kind into one entry.

use std::collections::{BTreeMap, HashMap};

use warpsmith_sweep::search::Content;
use warpsmith_text::charsets::Charset;

use super::{Order, Origin, describe};
use crate::Finding;
use crate::step::{Chains, Path, joining};
use crate::value::Joint;

/// More findings of one kind than this are folded.
const MOST_OF_A_KIND: usize = 8;

/// A finding, with the route to it.
pub(super) struct Entry {
    pub finding: Finding,
    pub cost: f64,
    path: Path,
    order: Order,
}

impl Entry {
    pub fn new(finding: Finding, Origin { path, order, cost, .. }: &Origin) -> Self {
        Self { finding: Finding { steps: path.written(), ..finding }, cost: *cost, path: path.clone(), order: *order }
    }
}

/// Flags come first, and then the rest by their evidence.
pub(super) fn arrange(mut entries: Vec<Entry>) -> Vec<Finding> {
    drop_misspelt_names(&mut entries);
    let mut entries: Vec<_> = entries.into_iter().enumerate().collect();
    entries.sort_by_key(|(_, entry)| entry.order);
    let (count, mut kinds) = (entries.len(), BTreeMap::<_, Vec<_>>::new());
    for (index, entry) in entries {
        // What was joined already is not joined again.
        let joined = entry.path.names_backwards().any(Chains::are_held_by).then_some(index);
        let Finding { format, flags, guess, place, detector, .. } = &entry.finding;
        // Where a document hides something is half of the answer.
        let place = place.clone().filter(|_| *detector == crate::detectors::HIDDEN_TEXT);
        kinds.entry((*format, flags.is_empty(), guess.clone(), joined, place)).or_default().push((index, entry));
    }
    // Each finding, with the indices that it stands for.
    let mut listed: Vec<(Vec<usize>, Order, Finding)> = Vec::new();
    for mut kind in kinds.into_values() {
        if kind.len() > MOST_OF_A_KIND {
            let outstanding = take_outstanding(&mut kind);
            let (indices, entries): (_, Vec<_>) = kind.into_iter().unzip();
            listed.push((indices, entries[0].order, fold(entries)));
            kind = outstanding;
        }
        listed.extend(kind.into_iter().map(|(index, entry)| (vec![index], entry.order, entry.finding)));
    }
    listed.sort_by(|(first, first_order, a), (second, second_order, b)| {
        let rank = |own: &Finding| (own.guess.is_some(), own.flags.is_empty(), own.folded.is_some());
        let by_merit = rank(a).cmp(&rank(b)).then(b.evidence_bits.total_cmp(&a.evidence_bits));
        by_merit.then((first_order, first[0]).cmp(&(second_order, second[0])))
    });
    let mut new_index = vec![0; count];
    for (new, (indices, ..)) in listed.iter().enumerate() {
        indices.iter().for_each(|&old| new_index[old] = new);
    }
    let renumbered = listed.into_iter().enumerate().map(|(own, (.., finding))| {
        let parent = finding.parent.map(|old| new_index[old]).filter(|&parent| parent != own);
        Finding { parent, ..finding }
    });
    renumbered.collect()
}

/// Where a flag is repeated, noise corrupts the name of some copies. The name that most have is the right one.
fn drop_misspelt_names(entries: &mut [Entry]) {
    let mut names: HashMap<String, HashMap<String, usize>> = HashMap::new();
    for (name, body) in entries.iter().flat_map(|entry| &entry.finding.flags).filter_map(|flag| flag.split_once('{')) {
        *names.entry(body.into()).or_default().entry(name.into()).or_default() += 1;
    }
    let is_outvoted = |(name, body): (&str, &str)| names[body].values().any(|&count| count > 3 * names[body][name]);
    for entry in entries {
        entry.finding.flags.retain(|flag| !flag.split_once('{').is_some_and(is_outvoted));
    }
}

/// Takes out the few findings that were come by in another way than the crowd, which is where decoys differ.
fn take_outstanding(kind: &mut Vec<(usize, Entry)>) -> Vec<(usize, Entry)> {
    let way = |entry: &Entry| (Vec::from_iter(entry.path.names_backwards()), entry.finding.layout.bits.to_string());
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    kind.iter().for_each(|(_, entry)| *counts.entry(way(entry)).or_default() += 1);
    let is_rare = |entry: &Entry| counts[&way(entry)] <= MOST_OF_A_KIND / 2;
    let rare = kind.iter().filter(|(_, entry)| is_rare(entry)).count();
    if rare > MOST_OF_A_KIND / 2 { Vec::new() } else { kind.extract_if(.., |(_, entry)| is_rare(entry)).collect() }
}

fn fold(mut entries: Vec<Entry>) -> Finding {
    // The sweep gives the findings of one stream by their merit.
    let stream = |Entry { finding, .. }: &Entry| (finding.layout.clone(), finding.parent, finding.member.clone());
    for alike in entries.chunk_by_mut(|a, b| stream(a) == stream(b)) {
        alike.sort_by_key(|entry| entry.finding.bit_offset);
    }
    let (paths, findings): (Vec<_>, Vec<_>) = entries.into_iter().map(|entry| (entry.path, entry.finding)).unzip();
    let first = &findings[0];
    let shares = |count: &usize| findings.iter().all(|finding| finding.steps.get(*count) == first.steps.get(*count));
    let shared = (0..first.steps.len()).take_while(shares).count();
    let is_text = first.extension == "txt";
    let joint = if is_text { Joint::Lines } else { Joint::Tar };
    let step = joining(joint, paths.iter().map(|path| path.after(shared)).collect()).to_string();

    let bytes = joint.join(findings.iter().map(|finding| &finding.bytes));
    let evidence = findings.iter().map(|finding| finding.evidence_bits).fold(0.0, f64::max);
    let content = if is_text { Content::Text(Charset::Utf8) } else { Content::Data };
    let joined = describe::finding(first.layout.clone(), bytes, &content, evidence);
    let same = |of: fn(&Finding) -> &Option<String>| {
        of(first).clone().filter(|_| findings.iter().all(|other| of(other) == of(first)))
    };
    Finding {
        bit_offset: first.bit_offset,
        format: if is_text { first.format } else { "tar" },
        extension: if is_text { "txt" } else { "tar" },
        preview: if is_text {
            joined.preview.clone()
        } else {
            format!("{} files of type {}", findings.len(), first.format)
        },
        flags: findings.iter().flat_map(|finding| finding.flags.iter().cloned()).collect(),
        place: same(|finding| &finding.place),
        member: same(|finding| &finding.member),
        parent: first.parent.filter(|_| findings.iter().all(|other| other.parent.is_some())),
        steps: first.steps[..shared].iter().cloned().chain([step]).collect(),
        folded: Some(findings.len()),
        detector: first.detector,
        guess: first.guess.clone(),
        ..joined
    }
}
