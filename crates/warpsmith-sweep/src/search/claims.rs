//! The bits of a source that findings have read.

use std::ops::Range;

use super::Candidate;
use crate::layout::Reading;

/// For each byte of the source, the bits that a finding has read. It is empty until there is one.
#[derive(Default)]
pub(super) struct Claims(Vec<u8>);

impl Claims {
    pub fn add(&mut self, reading: &Reading, finding: &Candidate) {
        if self.0.is_empty() {
            self.0 = vec![0; reading.source.bytes.len()];
        }
        reading.visit(finding.outer_start(), finding.end() - finding.outer_start(), |sample| {
            sample.address.into_iter().for_each(|address| self.0[address] |= sample.mask);
        });
    }

    /// Whether the candidate is a duplicate of a finding. One that is read in the wrong order may be right for only its first
    /// row, and then run on through anything, so its beginning is judged too.
    pub fn cover(&self, reading: &Reading, candidate: &Candidate) -> bool {
        let beginning = candidate.start..candidate.end().min(candidate.start + 256);
        // A broken archive may hold a sound member that has been claimed already.
        let is_mostly_taken =
            || !candidate.is_damaged() && self.share(reading, candidate.start..candidate.end()) >= 0.25;
        !self.0.is_empty() && (self.share(reading, beginning) >= 0.4 || is_mostly_taken())
    }

    /// Whether there are `count` bits from `start` on, and all are taken.
    pub fn holds(&self, reading: &Reading, start: u64, count: u64) -> bool {
        let mut taken = 0;
        reading.visit(start, count, |sample| {
            taken += sample.address.map_or(0, |address| (self.0[address] & sample.mask).count_ones());
        });
        u64::from(taken) == count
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
