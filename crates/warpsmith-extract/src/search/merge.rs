//! Keeps one finding for each payload: the best suspect claims its bits of the carrier, and others that read them go.

use std::cmp::Reverse;
use std::ops::Range;

use rayon::prelude::*;

use super::{Content, Outcome, Suspect, text};
use crate::evidence::Bar;
use crate::layout::{Reading, Source};
use crate::limits;

pub(super) fn merge(source: &Source, known: &[Suspect], mut suspects: Vec<Suspect>, bar: Bar, outcome: &mut Outcome) {
    // The rest of the key makes the order total, so it does not depend on how threads ran.
    suspects.par_sort_by_cached_key(|suspect| {
        let Suspect { layout, start, length, content, frame, .. } = suspect;
        (Reverse(suspect.merit()), *start, *length, format!("{layout} {content:?} {frame:?}"))
    });

    // Weighing is costly, and a long message has many echoes in other layouts that its claim will rule out unweighed.
    let mut claims = Claims::default();
    for payload in known {
        Reading::new(source, payload.layout.clone()).iter().for_each(|reading| claims.add(reading, payload));
    }
    let mut rest = &suspects[..];
    for size in (0..).map(|round: u32| 1 << round.min(10)) {
        let (batch, later) = rest.split_at(rest.len().min(size));
        let weigh = |suspect: &Suspect| {
            let reading =
                Reading::new(source, suspect.layout.clone()).ok().filter(|reading| !claims.cover(reading, suspect))?;
            let Content::Text(encoding) = suspect.content else { return Some((reading, suspect.clone())) };
            let evidence = text::weigh(&reading, suspect, encoding);
            let clears = evidence >= bar.needed(&suspect.layout, suspect.outer_start(), reading.bits());
            clears.then(|| (reading, Suspect { evidence, ..suspect.clone() }))
        };
        for (reading, finding) in batch.par_iter().filter_map(weigh).collect::<Vec<_>>() {
            if claims.cover(&reading, &finding) {
                continue;
            }
            if outcome.findings.len() == limits::FINDINGS {
                outcome.omissions.push(format!("only the best {} findings are reported", limits::FINDINGS));
                return;
            }
            claims.add(&reading, &finding);
            outcome.findings.push(finding);
        }
        if later.is_empty() {
            return;
        }
        rest = later;
    }
}

/// For each byte of the source, the bits that a finding has read. It is empty until there is one.
#[derive(Default)]
struct Claims(Vec<u8>);

impl Claims {
    fn add(&mut self, reading: &Reading, finding: &Suspect) {
        if self.0.is_empty() {
            self.0 = vec![0; reading.source.bytes.len()];
        }
        reading.visit(finding.outer_start(), finding.end() - finding.outer_start(), |sample| {
            sample.address.into_iter().for_each(|address| self.0[address] |= sample.mask);
        });
    }

    /// Whether the suspect is an echo of a finding. One that is read in the wrong order may be right for only its first
    /// row, and then run on through anything, so its beginning is judged too.
    fn cover(&self, reading: &Reading, suspect: &Suspect) -> bool {
        let beginning = suspect.start..suspect.end().min(suspect.start + 256);
        // A broken archive may hold a sound member that has been claimed already.
        let is_mostly_taken = || !suspect.is_damaged() && self.share(reading, suspect.start..suspect.end()) >= 0.25;
        !self.0.is_empty() && (self.share(reading, beginning) >= 0.4 || is_mostly_taken())
    }

    /// The share of these bits that is taken, judged by a few stretches of them.
    fn share(&self, reading: &Reading, bits: Range<u64>) -> f64 {
        let step = (bits.end - bits.start).div_ceil(16).max(1);
        let (mut taken, mut all) = (0, 0);
        for start in bits.clone().step_by(step as usize) {
            reading.visit(start, step.min(32).min(bits.end - start), |sample| {
                taken += sample.address.map_or(0, |address| (self.0[address] & sample.mask).count_ones());
                all += sample.width;
            });
        }
        f64::from(taken) / f64::from(all.max(1))
    }
}
