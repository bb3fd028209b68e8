//! A long text reads as text in hundreds of wrong layouts too, and following each of them to its end would take long.
//!
//! So it is looked for before the sweep. Within it, another layout is followed only where that reads better.

use std::iter::successors;

use warpsmith_text::charsets::{self, Charset};
use warpsmith_types::sweep::View;

use super::claims::Claims;
use super::passage::{Passage, glyphs};
use super::{Candidate, Content, text};
use crate::evidence::{Threshold, layout_cost};
use crate::layout::{Layout, Order, Reading};
use crate::sweep::Plan;

const LEAST_BYTES: usize = 4096;

/// Each passage of it gains this much, and the next is looked for so far from its end.
const LEAST_GAIN: f64 = 256.0;
const GAP_BITS: u64 = 8 * 96;

/// Layouts are compared by so many bits of each.
pub(super) const SAMPLE_BITS: u64 = 8 * 256;

pub(super) struct LongText {
    layout: Layout,
    claims: Claims,
    /// What a sample of it is worth.
    worth: f64,
}

impl LongText {
    /// The best of the texts that pass through the start or the middle of a common layout, if it is long.
    pub fn find(plan: &Plan, threshold: Threshold) -> Option<Self> {
        /// A tool's header may stand first.
        const AFTER_HEADER: u64 = 8 * 16;
        let mut best: Option<(f64, f64, Reading, u64)> = None;
        for stream in plan.searched().filter(|&stream| plan.outline.common_views[stream] != 0) {
            let own = plan.reading(stream);
            let is_common = |view: &View| plan.outline.common_views[stream] >> view.0 & 1 == 1;
            for view in View::all().filter(is_common).filter(|_| own.bytes_from(0) >= LEAST_BYTES) {
                for seed in [AFTER_HEADER, own.bits() / 16 * 8] {
                    let reading = own.through(view);
                    let head = reading.read(seed, 24);
                    if charsets::leading_text(&head).len() < 20 {
                        continue;
                    }
                    let worth = worth(&reading, seed);
                    let merit = worth - layout_cost(&reading.layout);
                    if best.as_ref().is_none_or(|(best, ..)| merit > *best) {
                        best = Some((merit, worth, Reading::new(plan.source, reading.layout.clone()).ok()?, seed));
                    }
                }
            }
        }
        let (_, worth, reading, seed) = best.filter(|(_, worth, ..)| *worth > SAMPLE_BITS as f64 / 8.0)?;
        let passage_at = |seed| {
            (seed < reading.bits()).then_some(())?;
            let Passage { core, gain, .. } = Passage::around(&reading, seed, Charset::Utf8);
            let length = (core.end - core.start) as usize / 8;
            (gain >= LEAST_GAIN)
                .then(|| Candidate::new(reading.layout.clone(), core.start, length, Content::Text(Charset::Utf8), gain))
        };
        let first = passage_at(seed)?;
        let needed = threshold.needed(&first.layout, first.start, reading.bits());
        (text::weigh(&reading, &first, Charset::Utf8) >= needed).then_some(())?;

        // A form feed or a stray byte ends a passage, and the text goes on after it.
        let later = successors(Some(first.clone()), |last| {
            passage_at(last.end() + GAP_BITS).filter(|next| next.end() > last.end())
        });
        let earlier = successors(Some(first), |last| {
            passage_at(last.start.checked_sub(GAP_BITS)?).filter(|next| next.start < last.start)
        });
        let passages: Vec<_> = later.chain(earlier.skip(1)).collect();
        (passages.iter().map(|passage| passage.length).sum::<usize>() >= LEAST_BYTES).then(|| {
            let mut claims = Claims::default();
            passages.iter().for_each(|passage| claims.add(&reading, passage));
            Self { layout: reading.layout.clone(), claims, worth }
        })
    }

    /// Whether a layout has the text's own lines. Then only a reading of the whole shows which order of them is right.
    pub fn shares_lines_with(&self, layout: &Layout) -> bool {
        let in_any_order = |layout: &Layout| {
            let Order { columns_first, right_to_left, bottom_up, .. } = layout.order;
            let order = Order {
                right_to_left: right_to_left && !columns_first,
                bottom_up: bottom_up && columns_first,
                ..layout.order
            };
            Layout { order, ..layout.clone() }
        };
        in_any_order(layout) == in_any_order(&self.layout)
    }

    /// Whether the bytes at `start` are the text's bits.
    pub fn holds(&self, reading: &Reading, start: u64) -> bool {
        self.claims.holds(reading, start, 64)
    }

    pub fn reads_better_than(&self, reading: &Reading, start: u64) -> bool {
        /// Samples of one text differ by about this much.
        const DOUBT: f64 = 1.05;
        worth(reading, start) < DOUBT * self.worth
    }
}

fn worth(reading: &Reading, start: u64) -> f64 {
    let as_text: f64 = glyphs(reading, start..start + SAMPLE_BITS, Charset::Utf8).iter().map(|glyph| glyph.gain).sum();
    let first = start - start.min(8 * 16) / 8 * 8;
    as_text + text::decodes(&reading.read(first, SAMPLE_BITS as usize / 8))
}
