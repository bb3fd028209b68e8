//! What a detector may read, and what it may propose. It changes nothing itself, so detectors run side by side.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Instant;

use twox_hash::XxHash3_128;
use warpsmith_formats::{Gap, Options};
use warpsmith_media::image::{Raster, Rect};
use warpsmith_reader::Page;
use warpsmith_sweep::search::{Content, Wanted};
use warpsmith_text::charsets::Charset;

use super::{Holder, Kind, Node, Origin, content_of};
use crate::detectors::{Piece, Sibling};
use crate::gpus::Turn;
use crate::keyring::Locked;
use crate::step::Step;
use crate::value::Value;
use crate::{Area, EmbeddingRate, Error, Extractor, Finding, Layout, Metadata, NestedFile, Stats};

/// What a search tells its watcher.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something has been found. It may be told twice, and the report may have it in a better form, or as part of more.
    Found(&'a Finding),
    /// The detector of this name starts on something.
    Running(&'static str),
    /// The sweep of a picture or a recording has come this far, from 0 to 1.
    Swept(f64),
}

pub(crate) type Watcher<'a> = &'a (dyn Fn(Event) + Sync);

/// What holds for all of one file's search.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub extractor: &'a Extractor,
    pub watcher: Option<Watcher<'a>>,
    pub deadline: Option<Instant>,
    /// Whether the file is only looked at for its locks, so that one pass over the keys serves many files.
    pub is_preparing: bool,
}

impl Scene<'_> {
    pub fn is_out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether long work is to end.
    pub fn is_stopped(&self) -> bool {
        self.extractor.is_stopped() || self.is_out_of_time()
    }

    pub fn tell(&self, event: Event) {
        self.watcher.inspect(|watcher| watcher(event));
    }

    /// Reads the writing in a picture.
    pub fn read(&self, picture: &Raster) -> Page {
        self.read_where(picture, |_| true)
    }

    /// Reads the lines whose areas pass a test.
    pub fn read_where(&self, picture: &Raster, counts: impl Fn(Rect) -> bool) -> Page {
        /// The CPU reads a pixel in the time that it takes to sweep so many bits.
        const BITS_A_PIXEL: u64 = 80;
        /// It has read a smaller picture before a GPU has answered.
        const LEAST_PIXELS: u64 = 1 << 16;
        let (gpus, pixels) = (&self.extractor.gpus, picture.bounds().area() as u64);
        let turn = (pixels >= LEAST_PIXELS).then(|| gpus.for_chore(BITS_A_PIXEL * pixels)).flatten();
        let page = gpus.attempt(turn, |turn| warpsmith_reader::read_where(turn.map(Turn::reader), picture, &counts));
        page.map_err(|error| gpus.put_off(error)).unwrap_or_default()
    }

    /// A number for a node's bytes or samples that is the same in all of the extractor's searches.
    pub fn fingerprint(&self, node: &Node) -> u128 {
        const END: usize = 1 << 20;
        let seed = self.extractor.salt.hash_one(node.surface().map(|surface| format!("{:?}", surface.samples)));
        match &node.value {
            Value::Bytes(_) | Value::File(_) if node.bytes().is_empty() => {
                // An archive that is too large for memory has a checksum for each member at one end or the other.
                let bytes = node.blob();
                let ends = [bytes.head(END), bytes.slice(bytes.len().saturating_sub(END)..bytes.len()).head(END)];
                XxHash3_128::oneshot_with_seed(seed ^ bytes.len() as u64, &ends.concat())
            }
            _ => XxHash3_128::oneshot_with_seed(seed, node.source().bytes),
        }
    }

    /// What nodes share that need to be examined only once.
    pub(super) fn key(&self, node: &Node) -> Option<u128> {
        let label = node.label.as_ref().map(|label| (label, node.origin.order, &node.origin.part));
        let of_kind = self.extractor.salt.hash_one((
            node.kind,
            node.origin.is_deliberate(),
            node.origin.is_in_plain_sight,
            label,
        ));
        (!node.bytes().is_empty() && node.window_on.is_none()).then(|| self.fingerprint(node) ^ u128::from(of_kind))
    }
}

/// What a detector says of the bytes that it reports.
#[derive(Clone)]
pub(crate) struct Claim {
    pub content: Content,
    pub evidence: f64,
    /// Where they are a stretch of a layout other than the plain one.
    pub layout: Option<Layout>,
    pub tool: Option<&'static str>,
    pub password: Option<String>,
    pub area: Option<Area>,
    /// A few words on what it shows, if its first bytes say nothing.
    pub preview: Option<String>,
    /// The detector whose finding in the same node would explain this one away.
    pub yields_to: Option<&'static str>,
}

impl Claim {
    /// As much as bytes get that need no evidence.
    pub const SURE: f64 = 128.0;

    pub fn new(content: Content, evidence: f64) -> Self {
        Self { content, evidence, layout: None, tool: None, password: None, area: None, preview: None, yields_to: None }
    }

    pub fn text(evidence: f64) -> Self {
        Self::new(Content::Text(Charset::Utf8), evidence)
    }

    /// That the node is whatever its bytes look like.
    pub fn of(node: &Node, evidence: f64) -> Self {
        Self::new(content_of(node.bytes()), evidence)
    }
}

pub(super) struct Found {
    pub node: Node,
    pub claim: Claim,
    pub detector: &'static str,
}

/// A step that is only taken when its turn comes, since what it gives may be large.
pub(crate) struct Unmade {
    /// With the origin that the result is to have, but for the step.
    pub from: Node,
    pub step: Step,
    pub kind: Kind,
    pub file_name: Option<String>,
    pub is_deleted: bool,
    /// Its start in `from`, if it is a window.
    pub window_at: Option<usize>,
    /// About how many bytes it gives.
    pub size: usize,
    /// The same, weighted by the work that each will be.
    pub work: usize,
}

pub(super) enum Proposal {
    Examine(Node, Option<u128>),
    Make(Unmade),
    /// With whether it is to be examined.
    Report(Found, bool),
    /// What only looks like a flag.
    Dismiss(String),
    /// For the finding that the origin is.
    Preview(Origin, String),
    Hint(Origin, String),
    /// With its score.
    ViewHint(Origin, String, f64),
    Warning(Origin, String),
    Gap(Origin, String),
    Failure(Origin, Error),
    Format(&'static str),
    File(NestedFile),
    Metadata(Metadata),
    Rates(Vec<EmbeddingRate>),
    Stats(Stats),
    /// Bytes that were unpacked.
    Spent(u64),
    /// A deep search would try more.
    Shallow,
    Lock(Box<Locked>),
    /// Text that may hold a password, and whether somebody put it there.
    Guess(String, bool),
    Piece(Piece),
    Sibling(Sibling),
}

/// What one detector makes of one node.
pub(crate) struct Proposals<'a> {
    pub scene: Scene<'a>,
    pub(super) detector: &'static str,
    /// What nested files may still take, all together.
    pub bytes_left: u64,
    pub(super) list: Vec<Proposal>,
}

impl<'a> Proposals<'a> {
    pub(super) fn new(scene: Scene<'a>, detector: &'static str, bytes_left: u64) -> Self {
        Self { scene, detector, bytes_left, list: Vec::new() }
    }

    pub fn wanted(&self) -> &'a Wanted {
        &self.scene.extractor.wanted
    }

    /// How to open a file within what is left of the limits.
    pub fn options(&self) -> Options {
        Options { budget: self.bytes_left, wants_channels: self.scene.extractor.runs(crate::detectors::CHANNELS) }
    }

    /// Whether the user has asked for the running detector by name.
    pub fn is_named(&self) -> bool {
        self.scene.extractor.named.contains(&self.detector)
    }

    /// Whether to try what only a deep search does. The report of any other then says that there was more to try.
    pub fn goes_deep(&mut self) -> bool {
        let is_deep = self.scene.extractor.is_deep();
        self.list.extend((!is_deep).then_some(Proposal::Shallow));
        is_deep
    }

    /// Has a node examined, unless one like it has been or a limit forbids it.
    pub fn examine(&mut self, node: Node) {
        let key = self.scene.key(&node);
        self.list.push(Proposal::Examine(node, key));
    }

    pub fn make_later(&mut self, unmade: Unmade) {
        self.list.push(Proposal::Make(unmade));
    }

    /// Reports a finding, and has it examined in turn.
    pub fn report(&mut self, node: Node, claim: Claim) {
        self.list.push(Proposal::Report(Found { node, claim, detector: self.detector }, true));
    }

    /// Reports a finding that is being examined already.
    pub fn list(&mut self, node: Node, claim: Claim) {
        self.list.push(Proposal::Report(Found { node, claim, detector: self.detector }, false));
    }

    /// Gives the node as the inside of a finding that stands only if something is found in it.
    pub fn lead(&self, node: Node, claim: Claim) -> Node {
        lead(Found { node, claim, detector: self.detector })
    }

    /// Keeps what only looks like a flag from being reported as one.
    pub fn dismiss_flag(&mut self, flag: String) {
        self.list.push(Proposal::Dismiss(flag));
    }

    /// Gives a finding that is an archive the names of its members as its preview.
    pub fn describe_members(&mut self, origin: &Origin, members: &[warpsmith_formats::Member]) {
        if !members.is_empty() && origin.parent.as_ref().is_some_and(|parent| parent.steps == origin.path.len()) {
            self.list.push(Proposal::Preview(origin.clone(), super::describe::members(members)));
        }
    }

    pub fn hint(&mut self, origin: &Origin, text: impl Into<String>) {
        self.list.push(Proposal::Hint(origin.clone(), text.into()));
    }

    /// Hints at the view that `origin` leads to, if it is among the few with the best scores.
    pub fn hint_at_view(&mut self, origin: &Origin, text: impl Into<String>, score: f64) {
        self.list.push(Proposal::ViewHint(origin.clone(), text.into(), score));
    }

    pub fn warn(&mut self, origin: &Origin, warning: impl Into<String>) {
        self.list.push(Proposal::Warning(origin.clone(), warning.into()));
    }

    /// Says that something is not opened or not searched.
    pub fn leave_out(&mut self, origin: &Origin, reason: impl Into<String>) {
        self.list.push(Proposal::Gap(origin.clone(), reason.into()));
    }

    /// Passes on what a parser has said of a file.
    pub fn note_flaws(&mut self, origin: &Origin, warnings: &[String], gaps: &[Gap]) {
        warnings.iter().filter(|_| !origin.is_incidental()).for_each(|warning| self.warn(origin, warning));
        for gap in
            gaps.iter().filter(|gap| !(gap.may_be_chance && (origin.is_incidental() || origin.is_in_plain_sight)))
        {
            self.leave_out(origin, &gap.reason);
        }
    }

    /// Says what the file that is searched is.
    pub fn name_format(&mut self, format: &'static str) {
        self.list.push(Proposal::Format(format));
    }

    pub fn list_file(&mut self, file: NestedFile) {
        self.list.push(Proposal::File(file));
    }

    pub fn list_metadata(&mut self, metadata: Metadata) {
        self.list.push(Proposal::Metadata(metadata));
    }

    pub fn list_rates(&mut self, rates: Vec<EmbeddingRate>) {
        self.list.push(Proposal::Rates(rates));
    }

    pub fn count(&mut self, stats: Stats) {
        self.list.push(Proposal::Stats(stats));
    }

    /// Has passwords tried on it.
    pub fn lock(&mut self, mut locked: Locked) {
        (locked.detector, locked.is_named) = (self.detector, self.is_named());
        self.list.push(Proposal::Lock(locked.into()));
    }

    /// Has the words of a text tried as passwords.
    pub fn guess(&mut self, text: &[u8], is_deliberate: bool) {
        const LONGEST: usize = 16 << 10;
        self.list
            .push(Proposal::Guess(String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).into(), is_deliberate));
    }

    pub fn keep_piece(&mut self, piece: Piece) {
        self.list.push(Proposal::Piece(piece));
    }

    pub fn keep_sibling(&mut self, sibling: Sibling) {
        self.list.push(Proposal::Sibling(sibling));
    }
}

pub(super) fn lead(found: Found) -> Node {
    let mut inside = found.node.clone();
    if !inside.origin.is_deep() {
        inside.origin = inside.origin.inside(Arc::new(Holder::lead(found)));
    }
    inside
}
