//! Searches one source: sweep, follow up each hit, and keep one finding for each payload.

mod claims;
mod files;
mod follow;
mod framing;
mod long_text;
mod merge;
mod openings;
mod passage;
mod text;
pub mod tools;
mod zlib;

use std::ops::ControlFlow::Continue;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use self::follow::{Follower, Leads};
use self::long_text::LongText;
pub use self::merge::holds_flag;
use crate::evidence::{Threshold, layout_cost};
use crate::layout::{Depth, Layout, Reading, Source};
use crate::sweep::{self, Gpu, Magic, Place, Plan, Progress, Rules};
use warpsmith_formats::{FORMATS, Format, Signature, ZLIB};
use warpsmith_text::charsets::Charset;
use warpsmith_text::flag::{self, Flag, Pattern};

/// The most findings that are kept of one picture, recording or region, apart from flags.
pub const MOST_FINDINGS: usize = 1000;

/// A stretch of one layout's stream that may be a payload.
#[derive(Clone, Debug)]
pub struct Candidate {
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
pub enum Content {
    File {
        format: &'static Format,
        damage: Option<String>,
    },
    Text(Charset),
    /// A match of the user's pattern.
    Match,
    /// Bytes of no known kind.
    Data,
}

impl Candidate {
    pub fn new(layout: Layout, start: u64, length: usize, content: Content, evidence: f64) -> Self {
        Self { layout, start, length, content, evidence, frame: None }
    }

    pub fn end(&self) -> u64 {
        self.start + 8 * self.length as u64
    }

    /// Whether it is some of the source's bytes just as they stand.
    pub fn is_plain(&self) -> bool {
        // Taking each byte's bits backwards twice leaves them as they are.
        let twice = Layout { msb: true, low_first: true, ..Layout::plain() };
        (self.layout == Layout::plain() || self.layout == twice) && self.start.is_multiple_of(8)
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
pub struct Wanted {
    pub pattern: Option<Pattern>,
    /// Indexed by a hit's kind. The signatures of rare payloads come last.
    targets: Vec<(Magic, Target)>,
    /// For samples, and for whole bytes.
    rules: [OnceLock<Rules>; 2],
}

enum Target {
    File(&'static Format, &'static Signature),
    Flag,
    Digits,
    Match,
}

impl Wanted {
    pub fn new(pattern: Option<Pattern>) -> Self {
        let files = |are_rare: bool| {
            let signatures =
                FORMATS.iter().flat_map(|&format| format.signatures.iter().map(move |signature| (format, signature)));
            signatures.filter(move |(_, signature)| signature.is_rare == are_rare).map(|(format, signature)| {
                let (bytes, mask) = (u64::from_le_bytes(signature.bytes), u64::from_le_bytes(signature.mask));
                (Magic { bytes, mask, deflate: *format == ZLIB }, Target::File(format, signature))
            })
        };
        let flags = flag::known_names().map(|name| (Magic::literal(&name), Target::Flag));
        // The letter e and the first letter of `flag`, in binary digits.
        let digits = [b"01100101", b"01100110"].map(|digits| (Magic::literal(digits), Target::Digits));
        let matches = pattern.iter().flat_map(Pattern::starts).map(|start| (Magic::literal(&start), Target::Match));
        let targets = files(false).chain(flags).chain(digits).chain(matches).chain(files(true)).collect();
        Self { pattern, targets, rules: Default::default() }
    }

    pub(crate) fn magics(&self, depth: Depth) -> Vec<Magic> {
        let is_rare = |target: &Target| matches!(target, Target::File(_, signature) if signature.is_rare);
        let targets = self.targets.iter().take_while(|(_, target)| depth == Depth::WholeBytes || !is_rare(target));
        targets.map(|(magic, _)| *magic).collect()
    }

    fn rules(&self, depth: Depth) -> &Rules {
        self.rules[usize::from(depth == Depth::WholeBytes)].get_or_init(|| Rules::new(&self.magics(depth)))
    }

    /// The matches of the pattern in `bytes`, and then the flags that are none.
    pub fn flags_in(&self, bytes: &[u8]) -> Vec<Flag> {
        flag::find_with(self.pattern.as_ref(), bytes)
    }
}

#[derive(Default)]
pub struct Outcome {
    /// Best first.
    pub findings: Vec<Candidate>,
    /// Whether only flags were kept after the best [`MOST_FINDINGS`].
    pub is_full: bool,
    /// Whether a stream was so full of broken files that some were not parsed.
    pub gave_up: bool,
    pub sweep_time: Duration,
    pub hits: u64,
}

/// Searches the plan's source. `known` are payloads found by other means, whose bits are taken.
pub fn search(
    plan: &Plan,
    threshold: Threshold,
    wanted: &Wanted,
    known: &[Candidate],
    gpu: Option<Gpu>,
    progress: Progress,
) -> warpsmith_runtime::Result<Outcome> {
    /// More hits than this are followed up before the sweep goes on, so that a flood does not pile up.
    const MOST_WAITING: usize = 1 << 18;
    let (long_text, started) = (LongText::find(plan, threshold), Instant::now());
    let (long_text, place) = (long_text.as_ref(), &Place::of(plan, gpu)?);
    let follower = Follower { plan, place, threshold, wanted, long_text };
    let (mut outcome, mut leads, mut waiting) = (Outcome::default(), Leads::default(), Vec::new());
    let (mut followed, mut paused) = (Ok(()), Duration::ZERO);
    place.sweep(plan, wanted.rules(plan.outline.depth), progress, &mut |hits| {
        outcome.hits += hits.len() as u64;
        waiting.extend(hits);
        if waiting.len() > MOST_WAITING && followed.is_ok() {
            let pause = Instant::now();
            followed = follower.follow(&std::mem::take(&mut waiting), &mut leads);
            paused += pause.elapsed();
        }
    })?;
    outcome.sweep_time = started.elapsed().saturating_sub(paused);
    followed.and_then(|()| follower.follow(&waiting, &mut leads))?;

    let Leads { mut candidates, gave_up } = leads;
    outcome.gave_up = gave_up;
    let streams = plan.searched().collect::<Vec<_>>().into_par_iter().with_min_len(128);
    candidates.par_extend(streams.flat_map_iter(|stream| {
        openings::candidates(&plan.reading(stream), plan.outline.common_views[stream], threshold, long_text)
    }));
    merge::merge(plan.source, known, candidates, threshold, wanted, &mut outcome);
    Ok(outcome)
}

/// Has the kernels loaded and the tables made, so that the first real sweep need not wait for that.
pub fn warm_up(stream: &warpsmith_runtime::Stream, wanted: &Wanted) -> warpsmith_runtime::Result<()> {
    let source = Source::of_bytes(&[0; 64]);
    let plan = sweep::Planner::default().plan(&source, Depth::Full);
    Place::of(&plan, Some(Gpu::new(stream, None)))?.sweep(
        &plan,
        wanted.rules(Depth::Full),
        &|_| Continue(()),
        &mut |_| {},
    )
}

/// The files that start at a whole byte after the first, with no sweep. The flag says whether all were looked at.
pub fn embedded_files(bytes: &[u8], margin: f64) -> (Vec<Candidate>, bool) {
    let hits = warpsmith_formats::find_signatures(bytes).into_iter().filter(|&(start, ..)| start > 0);
    let source = Source::of_bytes(bytes);
    let reading = Reading::new(&source, Layout::plain()).expect("any bytes can be read plainly");
    let (mut parser, mut files) = (files::Parser::new(&reading, Threshold::new(1, 1, margin)), Vec::new());
    for (start, format, signature) in hits {
        parser.try_at(8 * (start + signature.offset) as u64, format, signature);
    }
    let is_complete = parser.finish(&mut files);
    (files, is_complete)
}
