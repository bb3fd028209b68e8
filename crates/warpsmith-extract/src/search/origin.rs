//! Where something came from.

use std::ops::Range;
use std::sync::Arc;

use super::Holder;
use crate::step::{BYTES, Path, Step};

/// How much it means that something is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Intent {
    /// It was come upon among the working data of an ordinary file, so that being odd or broken means nothing.
    Incidental,
    #[default]
    Ordinary,
    /// A person put all of it there, so that whatever it turns out to mean was meant.
    Deliberate,
}

/// A place in the order in which a reader would meet things: each after what holds it, and before what follows that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Order([u32; 10]);

impl Order {
    /// For something inside it. `number` is higher than any so far.
    pub fn inner(mut self, number: u32) -> Self {
        let free = self.0.iter().position(|&own| own == 0).unwrap_or(self.0.len() - 1);
        self.0[free] = number;
        self
    }
}

#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub path: Path,
    pub order: Order,
    /// How many files it lies inside.
    pub depth: usize,
    /// The finding that it lies in.
    pub parent: Option<Arc<Holder>>,
    /// The member that it lies in, through all archives since that finding.
    pub member: Option<String>,
    /// The name of the file that it is, if it has one.
    pub file_name: Option<String>,
    /// The frame or region that it is or came from, as a layout names it.
    pub part: Option<String>,
    /// That part's place in words, and what was done to it since.
    pub place: Option<String>,
    /// How many parts like it the file has.
    pub among: usize,
    /// Where in that part it came from, if it is not the part itself.
    pub bit_offset: Option<u64>,
    /// Why what comes of it may be wrong.
    pub guess: Option<String>,
    /// The bits that the choices since the last finding cost.
    pub cost: f64,
    pub intent: Intent,
    /// Whether it comes of writing that anyone can see, or of the talk of programs. Then only a flag is a finding.
    pub is_in_plain_sight: bool,
    /// Whether it is a file whose samples came out of a lossy codec.
    pub is_lossy: bool,
    /// Whether it comes of an archive of hundreds of pictures.
    pub is_in_crowd: bool,
    /// Whether it lies in a PDF or office document, whose pictures are mostly charts that many programs have handled.
    pub is_in_document: bool,
}

impl Origin {
    /// One step further.
    pub fn then(&self, step: Step) -> Self {
        Self { path: self.path.then(step), file_name: None, ..self.clone() }
    }

    /// One step further, to something that is no longer a stretch of the part. `how` says so in words.
    pub fn derived(&self, step: Step, how: &str) -> Self {
        let next = self.then(step).placed(how);
        Self { bit_offset: self.bit_offset.or(Some(0)), ..next }
    }

    /// A stretch of `length` bytes. It takes no step if it is all of them.
    pub fn stretch(&self, range: Range<usize>, length: usize) -> Self {
        let bit_offset = self.bit_offset.or(Some(8 * range.start as u64));
        let next =
            if range == (0..length) { self.clone() } else { self.then(BYTES.with((range.start, Some(range.len())))) };
        Self { bit_offset, ..next }
    }

    /// With more words on its place.
    pub fn placed(self, how: &str) -> Self {
        /// The steps tell the rest of a longer story.
        const LONGEST: usize = 120;
        let place = match &self.place {
            Some(place) if place.len() > LONGEST => place.trim_end_matches('…').to_owned() + "…",
            Some(place) => format!("{place}, {how}"),
            None => how.to_owned(),
        };
        Self { place: Some(place), ..self }
    }

    /// As one of so many that were tried.
    pub fn among_choices(self, choices: usize) -> Self {
        Self { cost: self.cost + (choices.max(1) as f64).log2(), ..self }
    }

    /// Of what lies inside a finding from here.
    pub(super) fn inside(&self, holder: Arc<Holder>) -> Self {
        let Self { path, order, depth, guess, cost, intent, is_in_plain_sight, .. } = self.clone();
        Self { path, order, depth, guess, cost, intent, is_in_plain_sight, parent: Some(holder), ..Self::default() }
    }

    /// Whether a step of this name lies on the way to it.
    pub fn has_step(&self, name: &str) -> bool {
        self.path.names_backwards().any(|own| own == name)
    }

    pub fn is_deliberate(&self) -> bool {
        self.intent == Intent::Deliberate
    }

    pub fn is_incidental(&self) -> bool {
        self.intent == Intent::Incidental
    }

    /// The intent of a part of it, which somebody has `written` or not. Nothing in working data means anything.
    pub fn intent_of_part(&self, is_written: bool) -> Intent {
        match self.intent {
            Intent::Incidental => Intent::Incidental,
            _ if is_written => Intent::Deliberate,
            _ => Intent::Ordinary,
        }
    }

    /// Whether it lies in so many files that each further one is only another layer, and not worth a finding.
    pub fn is_deep(&self) -> bool {
        self.depth > 8
    }
}
