//! Searches one source: sweep, follow up each hit, and keep one finding for each payload.

mod files;
mod framing;
mod merge;
mod openings;
mod passage;
mod text;
pub(crate) mod tools;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use warpsmith_runtime::Stream;
use warpsmith_types::sweep::{Hit, View, kind};

use crate::evidence::{Bar, layout_cost};
use crate::flag::{self, Pattern};
use crate::formats::{Format, SIGNATURES};
use crate::layout::{Layout, Reading};
use crate::sweep::{self, Magic, Plan, Rules};
use crate::writing::Encoding;

/// A stretch of one layout's stream that may be a payload.
#[derive(Clone, Debug)]
pub(crate) struct Suspect {
    pub layout: Layout,
    pub start: u64,
    pub length: usize,
    pub content: Content,
    /// For text this is a quick upper bound, until merging has weighed it against the carrier.
    pub evidence: f64,
    /// The length prefix that stands just before it.
    pub frame: Option<framing::Frame>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Content {
    File {
        format: Format,
        damage: Option<String>,
    },
    Text(Encoding),
    /// A match of the user's pattern.
    Match,
    /// Bytes of no known kind.
    Data,
}

impl Suspect {
    pub fn new(layout: Layout, start: u64, length: usize, content: Content, evidence: f64) -> Self {
        Self { layout, start, length, content, evidence, frame: None }
    }

    pub fn end(&self) -> u64 {
        self.start + 8 * self.length as u64
    }

    fn is_damaged(&self) -> bool {
        matches!(self.content, Content::File { damage: Some(_), .. })
    }

    /// Where it starts with its frame.
    fn outer_start(&self) -> u64 {
        self.start - self.frame.as_ref().map_or(0, |frame| 8 * frame.bytes as u64)
    }

    /// Of two readings of the same bits, the one with the higher merit is the payload.
    ///
    /// A small member of an archive may show whole in a wrong order too, so among sound files the longest comes first.
    fn merit(&self) -> (bool, usize, i64) {
        let is_file = matches!(self.content, Content::File { .. });
        let at_start = if self.outer_start() == 0 { 8.0 } else { 0.0 };
        let sixteenths = 16.0 * (self.evidence - layout_cost(&self.layout) + at_start);
        (is_file, if is_file && !self.is_damaged() { self.length } else { 0 }, sixteenths as i64)
    }
}

/// What is looked for: files, text, flags, and the user's pattern.
pub(crate) struct Wanted {
    pub rules: Rules,
    pub pattern: Option<Pattern>,
    /// The first kind of hit that is a match of the pattern. Those before it are files, then flags.
    first_match: usize,
}

impl Wanted {
    pub fn new(pattern: Option<Pattern>) -> Self {
        let mut magics = Self::magics();
        let first_match = magics.len();
        magics.extend(pattern.iter().flat_map(Pattern::magics));
        Self { rules: Rules::new(&magics), pattern, first_match }
    }

    pub fn magics() -> Vec<Magic> {
        let files = SIGNATURES.iter().map(|signature| Magic {
            bytes: u64::from_le_bytes(signature.bytes),
            mask: u64::from_le_bytes(signature.mask),
            deflate: signature.format == Format::Zlib,
        });
        files.chain(flag::magics()).collect()
    }
}

#[derive(Default)]
pub(crate) struct Outcome {
    /// Best first.
    pub findings: Vec<Suspect>,
    /// What a flood of suspects made us leave out.
    pub omissions: Vec<String>,
    pub sweep_time: Duration,
    pub hits: u64,
}

/// Searches the plan's source. `known` are payloads found by other means, whose bits are taken.
pub(crate) fn search(
    plan: &Plan,
    bar: Bar,
    wanted: &Wanted,
    known: &[Suspect],
    gpu: Option<&Stream>,
) -> warpsmith_runtime::Result<Outcome> {
    /// A larger batch of hits is followed up before the sweep goes on, so that a flood does not pile up.
    const MOST_WAITING: usize = 1 << 18;
    let mut outcome = Outcome::default();
    let leads = Mutex::new(Leads::default());
    let follow_all = |hits: &[Hit]| {
        let streams =
            hits.par_chunk_by(|a, b| a.stream() == b.stream()).map(|hits| (&plan.readings[hits[0].stream()], hits));
        let views = streams
            .flat_map(|(stream, hits)| stream.layout.views().map(|view| (stream, view, hits)).collect::<Vec<_>>());
        views.for_each(|(stream, view, hits)| follow_up(stream, view, hits, bar, wanted, &leads));
    };
    rayon::in_place_scope(|scope| {
        let (started, mut paused) = (Instant::now(), Duration::ZERO);
        let swept = sweep::sweep(plan, &wanted.rules, gpu, &mut |hits| {
            outcome.hits += hits.len() as u64;
            // While a GPU sweeps on, the host's threads are free.
            if gpu.is_some() && hits.len() <= MOST_WAITING {
                scope.spawn(move |_| follow_all(&hits));
            } else {
                let pause = Instant::now();
                follow_all(&hits);
                paused += pause.elapsed();
            }
        });
        outcome.sweep_time = started.elapsed().saturating_sub(paused);
        swept
    })?;

    let Leads { mut suspects, gave_up } = leads.into_inner().unwrap_or_else(PoisonError::into_inner);
    if gave_up {
        outcome.omissions.push("a stream is so full of broken files that some were not parsed".to_owned());
    }
    suspects.par_extend(plan.readings.par_iter().flat_map_iter(|reading| openings::suspects(reading, bar)));
    merge::merge(plan.source, known, suspects, bar, &mut outcome);
    Ok(outcome)
}

/// What following up hits has given so far, in no particular order.
#[derive(Default)]
struct Leads {
    suspects: Vec<Suspect>,
    gave_up: bool,
}

/// Follows up those of a stream's hits that show in one of its views.
fn follow_up(stream: &Reading, view: View, hits: &[Hit], bar: Bar, wanted: &Wanted, leads: &Mutex<Leads>) {
    // A window of ASCII or UTF-16 reads as text in both directions.
    let mirror = View(view.0 ^ View::BACKWARD ^ View::MSB);
    let is_seen =
        |hit: &&Hit| hit.view() == view || hit.view() == mirror && matches!(hit.kind(), kind::ASCII | kind::UTF16);
    let mut seen: Vec<(u64, u8)> = hits.iter().filter(is_seen).filter_map(|hit| in_view(stream, view, *hit)).collect();
    if seen.is_empty() {
        return;
    }
    seen.sort_unstable();

    let reading = stream.through(view);
    let (mut files, mut texts) = (files::Parser::new(&reading, bar), text::Reader::new(&reading, bar));
    for (position, kind) in seen {
        match (kind, SIGNATURES.get(usize::from(kind)), &wanted.pattern) {
            (_, Some(signature), _) => files.try_at(position, signature),
            (kind::UTF16, ..) => texts.try_utf16(position),
            (kind::ASCII | kind::UTF8, ..) => texts.try_utf8(position + 64),
            (_, _, Some(pattern)) if usize::from(kind) >= wanted.first_match => texts.try_match(position, pattern),
            _ => texts.try_utf8(position),
        }
    }
    let mut leads = leads.lock().unwrap_or_else(PoisonError::into_inner);
    leads.gave_up |= !files.finish(&mut leads.suspects);
    leads.suspects.extend(texts.finish());
}

/// Where a hit starts in a view's own stream, with its kind. For UTF-16 that is at a high byte.
fn in_view(stream: &Reading, view: View, hit: Hit) -> Option<(u64, u8)> {
    let window_bytes = match hit.kind() {
        kind::ASCII => 16,
        kind::UTF8 => 24,
        kind::UTF16 => 23,
        _ => 0,
    };
    let backward = || stream.bits().checked_sub(hit.position() + 8 * window_bytes);
    Some((if view.has(View::BACKWARD) { backward()? } else { hit.position() }, hit.kind()))
}
