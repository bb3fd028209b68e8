//! Keeps one finding for each payload: the best candidate claims its bits of the carrier, and others that read them go.

use std::cmp::Reverse;

use rayon::prelude::*;
use warpsmith_text::codes;

use super::claims::Claims;
use super::{Candidate, Content, MOST_FINDINGS, Outcome, Wanted, text};
use crate::evidence::Threshold;
use crate::layout::{Reading, Source};

pub(super) fn merge(
    source: &Source,
    known: &[Candidate],
    mut candidates: Vec<Candidate>,
    threshold: Threshold,
    wanted: &Wanted,
    outcome: &mut Outcome,
) {
    // The rest of the key makes the order total, so it does not depend on how threads ran.
    candidates.par_sort_by_cached_key(|candidate| {
        let Candidate { layout, start, length, content, frame, .. } = candidate;
        (Reverse(candidate.merit()), *start, *length, format!("{layout} {content:?} {frame:?}"))
    });

    // Weighing is costly, and a long message has many duplicates in other layouts that its claim will rule out unweighed.
    let mut claims = Claims::default();
    for payload in known {
        Reading::new(source, payload.layout.clone()).iter().for_each(|reading| claims.add(reading, payload));
    }
    let mut rest = &candidates[..];
    for size in (0..).map(|round: u32| 1 << round.min(10)) {
        let (batch, later) = rest.split_at(rest.len().min(size));
        // Past the limit, only what may be a flag is still looked at.
        let is_full = outcome.findings.len() >= MOST_FINDINGS;
        let weigh = |candidate: &Candidate| {
            let reading = Reading::new(source, candidate.layout.clone())
                .ok()
                .filter(|reading| !claims.cover(reading, candidate))?;
            (!is_full || holds_flag(&reading, candidate, wanted)).then_some(())?;
            let Content::Text(encoding) = candidate.content else { return Some((reading, candidate.clone())) };
            let evidence = text::weigh(&reading, candidate, encoding);
            let clears = evidence >= threshold.needed(&candidate.layout, candidate.outer_start(), reading.bits());
            clears.then(|| (reading, Candidate { evidence, ..candidate.clone() }))
        };
        for (reading, finding) in batch.par_iter().filter_map(weigh).collect::<Vec<_>>() {
            if claims.cover(&reading, &finding) {
                continue;
            }
            claims.add(&reading, &finding);
            outcome.findings.push(finding);
        }
        outcome.is_full |= is_full;
        if later.is_empty() {
            return;
        }
        rest = later;
    }
}

/// Whether a flag stands in the candidate, plainly or under one layer of compression or of a code.
pub fn holds_flag(reading: &Reading, candidate: &Candidate, wanted: &Wanted) -> bool {
    let bytes = reading.read(candidate.start, candidate.length);
    let has_flag = |bytes: &[u8]| !wanted.flags_in(bytes).is_empty();
    let in_members = || {
        let contents =
            warpsmith_formats::open(&bytes[..].into(), &warpsmith_formats::Options::default()).ok().flatten();
        contents.is_some_and(|contents| contents.members.iter().take(64).any(|member| has_flag(&member.to_vec())))
    };
    match candidate.content {
        Content::File { .. } => has_flag(&bytes) || in_members(),
        Content::Text(encoding) => {
            has_flag(encoding.lossy(&bytes).as_bytes())
                || codes::find(&bytes).iter().any(|found| has_flag(&found.decoded))
        }
        Content::Match | Content::Data => has_flag(&bytes),
    }
}
