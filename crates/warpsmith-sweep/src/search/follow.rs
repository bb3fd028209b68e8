//! Follows up hits, and makes candidates of those that are something.

use rayon::prelude::*;
use warpsmith_formats::ZLIB;
use warpsmith_runtime::Result;
use warpsmith_types::sweep::{Hit, View, kind};

use super::long_text::LongText;
use super::{Candidate, Target, Wanted, files, text};
use crate::evidence::Threshold;
use crate::layout::Reading;
use crate::sweep::{Place, Plan, Question};

pub(super) struct Follower<'a> {
    pub plan: &'a Plan<'a>,
    pub place: &'a Place<'a>,
    pub threshold: Threshold,
    pub wanted: &'a Wanted,
    pub long_text: Option<&'a LongText>,
}

/// What following up hits has given so far, in no particular order.
#[derive(Default)]
pub(super) struct Leads {
    pub candidates: Vec<Candidate>,
    pub gave_up: bool,
}

/// The hits that show in one view of a stream, in its own order.
struct Trail {
    stream: usize,
    view: View,
    marks: Vec<Mark>,
}

struct Mark {
    position: u64,
    kind: u8,
    /// What must be so for it to be followed up, and whether it is, once a GPU has said.
    question: Option<Question>,
    answer: Option<bool>,
}

impl Follower<'_> {
    /// `hits` has all the hits of each of its streams, together.
    pub fn follow(&self, hits: &[Hit], leads: &mut Leads) -> Result<()> {
        let least = if hits.len() < 1 << 16 { 64 } else { 1 };
        let streams = Vec::from_iter(hits.chunk_by(|a, b| a.stream() == b.stream()));
        let mut trails: Vec<_> =
            streams.par_iter().with_min_len(8 * least).flat_map_iter(|own| self.trails(own)).collect();
        if let Place::Resident(resident) = self.place {
            let asking = trails.iter_mut().flat_map(|trail| &mut trail.marks);
            let (questions, marks): (Vec<_>, Vec<_>) = asking.filter_map(|own| Some((own.question?, own))).unzip();
            marks
                .into_iter()
                .zip(resident.answers(self.plan, &questions)?)
                .for_each(|(mark, own)| mark.answer = Some(own));
            trails.retain(|trail| trail.marks.iter().any(|mark| mark.answer != Some(false)));
        }
        for own in trails.par_iter().map(|trail| self.follow_trail(trail)).collect::<Vec<_>>() {
            leads.candidates.extend(own.candidates);
            leads.gave_up |= own.gave_up;
        }
        Ok(())
    }

    fn target(&self, kind: u8) -> Option<&Target> {
        self.wanted.targets.get(usize::from(kind)).map(|(_, target)| target)
    }

    fn trails(&self, hits: &[Hit]) -> Vec<Trail> {
        let (stream, own) = (hits[0].stream(), self.plan.reading(hits[0].stream()));
        let of_view = |view: View| {
            // A window of ASCII or UTF-16 reads as text in both directions.
            let mirror = View(view.0 ^ View::BACKWARD ^ View::MSB);
            let is_seen = |hit: &&Hit| {
                hit.view() == view || hit.view() == mirror && matches!(hit.kind(), kind::ASCII | kind::UTF16)
            };
            let mark = |hit: &Hit| {
                let (position, kind) = (in_view(&own, view, *hit)?, hit.kind());
                let question = match self.target(kind) {
                    Some(Target::File(format, _)) if **format == ZLIB => {
                        Question::of_zlib(stream, own.bits(), view, position)
                    }
                    None if kind != kind::UTF16 => Question::of_text(stream, own.bits(), view, position + 64),
                    _ => None,
                };
                Some(Mark { position, kind, question, answer: None })
            };
            let mut marks = Vec::from_iter(hits.iter().filter(is_seen).filter_map(mark));
            marks.sort_unstable_by_key(|mark| (mark.position, mark.kind));
            (!marks.is_empty()).then_some(Trail { stream, view, marks })
        };
        own.layout.views().filter_map(of_view).collect()
    }

    fn follow_trail(&self, Trail { stream, view, marks }: &Trail) -> Leads {
        let reading = self.plan.reading(*stream).through(*view);
        let mut files = files::Parser::new(&reading, self.threshold);
        let mut texts = text::Reader::new(&reading, self.threshold, self.long_text);
        for &Mark { position, kind, question, answer } in marks {
            let is_promising = || answer.unwrap_or_else(|| question.is_none_or(|own| own.answer(&reading)));
            match (kind, self.target(kind), &self.wanted.pattern) {
                (_, Some(Target::File(format, signature)), _) if is_promising() => {
                    files.try_at(position, format, signature)
                }
                (_, Some(Target::File(..)), _) => {}
                (_, Some(Target::Digits), _) => texts.try_digits(position),
                (kind::UTF16, ..) => texts.try_utf16(position),
                (kind::ASCII, ..) => texts.try_ascii(position, is_promising),
                (kind::UTF8, ..) => texts.try_utf8(position + 64, is_promising),
                (_, Some(Target::Match), Some(pattern)) => texts.try_match(position, pattern),
                _ => texts.try_utf8(position, || true),
            }
        }
        let mut candidates = texts.finish();
        Leads { gave_up: !files.finish(&mut candidates), candidates }
    }
}

/// Where a hit starts in a view's own stream. For UTF-16 that is at a high byte.
fn in_view(stream: &Reading, view: View, hit: Hit) -> Option<u64> {
    let window_bytes = match hit.kind() {
        kind::ASCII => 16,
        kind::UTF8 => 24,
        kind::UTF16 => 23,
        _ => 0,
    };
    if view.has(View::BACKWARD) {
        stream.bits().checked_sub(hit.position() + 8 * window_bytes)
    } else {
        Some(hit.position())
    }
}
