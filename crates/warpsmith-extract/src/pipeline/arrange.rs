//! Puts findings in order, and folds many of one kind into one entry.

use std::collections::{BTreeMap, HashSet};

use warpsmith_sweep::search::Content;
use warpsmith_text::charsets::Charset;

use super::{Step, describe, step};
use crate::{Error, Finding};

/// More findings of one kind than this are folded.
const MOST_OF_A_KIND: usize = 8;

const JOINS: [&str; 3] = [Step::JOIN, Step::LINES, Step::TAR];

/// Drops the `leads` that came to nothing. Flags come first, and then the rest by their evidence.
pub(super) fn arrange(findings: Vec<Finding>, leads: &HashSet<usize>) -> Vec<Finding> {
    let count = findings.len();
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, finding) in findings.into_iter().enumerate().filter(|(index, _)| !leads.contains(index)) {
        // What was joined already is not joined again.
        let joined = finding.steps.iter().any(|step| JOINS.contains(&Step::parse(step).name)).then_some(index);
        kinds
            .entry((finding.format, finding.flags.is_empty(), finding.guess.clone(), joined))
            .or_default()
            .push((index, finding));
    }
    // Each entry, with the indices that it stands for.
    let mut entries: Vec<(Vec<usize>, Finding)> = Vec::new();
    for mut kind in kinds.into_values() {
        if kind.len() > MOST_OF_A_KIND {
            let outstanding = take_outstanding(&mut kind);
            let (indices, findings) = kind.into_iter().unzip();
            entries.push((indices, fold(findings)));
            kind = outstanding;
        }
        entries.extend(kind.into_iter().map(|(index, finding)| (vec![index], finding)));
    }
    entries.sort_by(|(first, a), (second, b)| {
        let rank = |own: &Finding| (own.guess.is_some(), own.flags.is_empty(), own.folded.is_some());
        let by_kind = rank(a).cmp(&rank(b));
        by_kind.then(b.evidence_bits.total_cmp(&a.evidence_bits)).then(first[0].cmp(&second[0]))
    });
    let mut new_index = vec![0; count];
    for (new, (indices, _)) in entries.iter().enumerate() {
        indices.iter().for_each(|&old| new_index[old] = new);
    }
    let renumbered = entries.into_iter().enumerate().map(|(own, (_, finding))| {
        let parent = finding.parent.map(|old| new_index[old]).filter(|&parent| parent != own);
        Finding { parent, ..finding }
    });
    renumbered.collect()
}

/// Takes out the few findings that were come by in another way than the crowd, which is where decoys differ.
fn take_outstanding(kind: &mut Vec<(usize, Finding)>) -> Vec<(usize, Finding)> {
    let way = |finding: &Finding| {
        let names: Vec<_> = finding.steps.iter().map(|step| Step::parse(step).name.to_owned()).collect();
        (names, finding.layout.bits.to_string())
    };
    let mut counts: BTreeMap<_, usize> = BTreeMap::new();
    kind.iter().for_each(|(_, finding)| *counts.entry(way(finding)).or_default() += 1);
    let is_rare = |finding: &Finding| counts[&way(finding)] <= MOST_OF_A_KIND / 2;
    let rare = kind.iter().filter(|(_, finding)| is_rare(finding)).count();
    if rare > MOST_OF_A_KIND / 2 { Vec::new() } else { kind.extract_if(.., |(_, finding)| is_rare(finding)).collect() }
}

fn fold(mut findings: Vec<Finding>) -> Finding {
    // The sweep gives the findings of one stream by their merit.
    let stream = |finding: &Finding| (finding.layout.clone(), finding.parent, finding.member.clone());
    for alike in findings.chunk_by_mut(|a, b| stream(a) == stream(b)) {
        alike.sort_by_key(|finding| finding.bit_offset);
    }
    let first = &findings[0];
    let shares = |count: &usize| findings.iter().all(|finding| finding.steps.get(*count) == first.steps.get(*count));
    let shared = (0..first.steps.len()).take_while(shares).count();
    let chains: Vec<_> = findings.iter().map(|finding| &finding.steps[shared..]).collect();
    let is_text = first.extension == "txt";
    let name = if is_text { Step::LINES } else { Step::TAR };
    let step = Step::joining(name, &chains).to_string();

    let bytes = join(name, findings.iter().map(|finding| &finding.bytes[..]));
    let evidence = findings.iter().map(|finding| finding.evidence_bits).fold(0.0, f64::max);
    let content = if is_text { Content::Text(Charset::Utf8) } else { Content::Data };
    let joined = describe::finding(first.layout.clone(), bytes, &content, evidence);
    let same = |of: fn(&Finding) -> &Option<String>| {
        of(first).clone().filter(|_| findings.iter().all(|other| of(other) == of(first)))
    };
    Finding {
        bit_offset: first.bit_offset,
        format: if is_text { first.format } else { Step::TAR },
        extension: if is_text { "txt" } else { Step::TAR },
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

fn join<'a>(name: &str, pieces: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    if name != Step::TAR {
        return pieces.collect::<Vec<_>>().join(if name == Step::LINES { &b"\n"[..] } else { b"" });
    }
    let mut archive = tar::Builder::new(Vec::new());
    for (number, piece) in (1..).zip(pieces) {
        let extension = warpsmith_formats::identify(piece).map_or("bin", |(format, _)| format.extension());
        let mut header = tar::Header::new_ustar();
        header.set_size(piece.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, format!("{number:05}.{extension}"), piece).expect("memory takes any write");
    }
    archive.into_inner().expect("memory takes any write")
}

pub(super) fn replay(step: &Step, bytes: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    JOINS.contains(&step.name).then_some(())?;
    let mut room = crate::MAX_FILE_BYTES as usize;
    let piece = |chain: &str| {
        // Nothing nests these steps, and doing so could fill the stack.
        if chain.split('>').any(|inner| JOINS.contains(&Step::parse(inner).name)) {
            return Err(step.refuse("holds another step of its kind"));
        }
        let piece = step::apply_all(bytes, chain.split('>'))?;
        room = room.checked_sub(piece.len()).ok_or_else(|| step.refuse("gives more than a file may hold"))?;
        Ok(piece)
    };
    let pieces: Result<Vec<_>, _> = step.written.split(';').map(piece).collect();
    Some(pieces.map(|pieces| join(step.name, pieces.iter().map(Vec::as_slice))))
}
