//! Keeps one finding for each payload: the best suspect claims its bits of the carrier, and others that read them go.

use rayon::prelude::*;

use super::{Content, Outcome, Suspect, text};
use crate::evidence::Bar;
use crate::layout::{Reading, Source};
use crate::limits;

pub(super) fn merge(source: &Source, mut suspects: Vec<Suspect>, bar: Bar, outcome: &mut Outcome) {
    // The name and place make the order total, so it does not depend on the back end's batches.
    suspects.par_sort_by_cached_key(|suspect| {
        let (is_file, merit) = suspect.merit();
        (
            !is_file,
            (-16.0 * merit) as i64,
            suspect.layout.to_string(),
            suspect.start,
            suspect.length,
            suspect.frame.is_none(),
        )
    });

    // Weighing is costly, and a long message has many echoes in other layouts that its claim will rule out unweighed.
    let mut claims = Claims::default();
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

    /// Whether a quarter of the suspect's bits are taken, judged by a few stretches of it.
    fn cover(&self, reading: &Reading, suspect: &Suspect) -> bool {
        const STRETCHES: u64 = 16;
        if self.0.is_empty() {
            return false;
        }
        // A file read in the wrong order is right for one row and then runs on through anything.
        let end = if suspect.is_damaged() { suspect.end().min(suspect.start + 32 * STRETCHES) } else { suspect.end() };
        let step = (end - suspect.start).div_ceil(STRETCHES).max(1);
        let (mut taken, mut all) = (0, 0);
        for start in (suspect.start..end).step_by(step as usize) {
            reading.visit(start, step.min(32).min(end - start), |sample| {
                taken += sample.address.map_or(0, |address| (self.0[address] & sample.mask).count_ones());
                all += sample.mask.count_ones();
            });
        }
        4 * taken >= all
    }
}
