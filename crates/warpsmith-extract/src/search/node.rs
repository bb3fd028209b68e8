//! What detectors look at.

use std::ops::Range;
use std::sync::Arc;

use warpsmith_formats::coefficients::Coefficients;
use warpsmith_formats::{Blob, Role, Samples, Surface};
use warpsmith_sweep::layout::Source;
use warpsmith_text::transform::Transform;

use super::{Intent, Origin};
use crate::Error;
use crate::step::{Budget, Step, describe};
use crate::value::{Opened, Value};

/// A value, with how it came to be and what it is taken for.
#[derive(Clone)]
pub(crate) struct Node {
    pub value: Value,
    pub kind: Kind,
    /// Its name as a piece of metadata.
    pub label: Option<Label>,
    pub origin: Origin,
    /// How many of the value's bytes it stands for, if not all.
    length: usize,
    /// If it is one window on more bytes than memory should hold: those, and its start among them.
    pub(super) window_on: Option<Arc<(Node, usize)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    /// A whole file that has yet to be opened.
    File,
    /// A file that did not open cleanly.
    Damaged,
    /// A file of no known format.
    Data,
    /// The bytes of a file that has been opened, as they stand.
    Raw,
    /// A part of a file, or text.
    Region(Role),
    /// Bytes that look enciphered, and how many such came before them.
    Puzzle(usize),
    /// A recording, or one frame of a picture, counted from 0.
    Samples(usize),
    /// A JPEG file, with its coefficients.
    Coefficients,
    /// A file that needs a password.
    Locked,
    /// An animation.
    Frames,
    /// A file with tracks of video.
    Film,
    /// A file with channels.
    Channels,
    /// A picture that a detector has drawn. It has no bytes of anyone's choosing, only pixels.
    View,
    /// Two pictures of one size.
    Pair,
    Numbers,
    Group,
}

impl Kind {
    pub const TEXT: Self = Self::Region(Role::Text);
}

#[derive(Clone, Debug, Hash)]
pub(crate) struct Label {
    pub name: String,
    /// Whether it is a field, and not a region with none.
    pub is_field: bool,
    pub is_written: bool,
    /// Of the region that it lies in.
    pub length: usize,
}

impl Node {
    /// For a value that the origin's last step gives. Where that step is costly, a detector hands over what it has got from
    /// the step's own function, and does not make it a second time.
    pub fn new(value: impl Into<Value>, origin: Origin) -> Self {
        let value = value.into();
        let kind = match value {
            Value::Bytes(_) | Value::File(_) => Kind::File,
            Value::Picture(_) => Kind::View,
            Value::Numbers(_) => Kind::Numbers,
            Value::Group(..) => Kind::Group,
        };
        Self { value, kind, label: None, origin, length: usize::MAX, window_on: None }
    }

    /// Takes a step.
    pub fn then(&self, step: Step) -> Result<Self, Error> {
        Ok(Self::new(step.apply(&self.value, &mut Budget::whole())?, self.origin.then(step)))
    }

    /// Takes a step to something that is no stretch of its part. `how` says so in words.
    pub fn derived(&self, step: Step, how: &str) -> Result<Self, Error> {
        Ok(Self::new(step.apply(&self.value, &mut Budget::whole())?, self.origin.derived(step, how)))
    }

    /// Undoes a code or a cipher, and pays for its key.
    pub fn transformed(&self, transform: &Transform) -> Result<Self, Error> {
        let mut next = self.derived(transform.clone().into(), &describe(transform))?;
        next.origin.cost += transform.cost();
        Ok(next)
    }

    /// Some of its bytes. A file that the end of a window cuts off is given whole.
    pub fn stretch(&self, range: Range<usize>) -> Self {
        let bytes = self.value.blob();
        let Some((whole, offset)) = self.window_on.as_deref() else {
            return Self::new(Value::Bytes(bytes.slice(range.clone())), self.origin.stretch(range, bytes.len()));
        };
        let (all, start) = (whole.value.blob(), offset + range.start);
        let rest = all.slice(start..usize::MAX);
        let file = (range.end == bytes.len()).then(|| warpsmith_formats::identify_on(&mut rest.tape())).flatten();
        let length = file.map_or(range.len(), |(_, parsed)| parsed.length.max(range.len()));
        let own = if length == range.len() { bytes.slice(range) } else { rest.slice(0..length) };
        let origin = Origin { order: self.origin.order, ..whole.origin.stretch(start..start + length, all.len()) };
        Self::new(Value::Bytes(own), origin)
    }

    pub fn taken_for(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }

    pub fn with_intent(mut self, intent: Intent) -> Self {
        self.origin.intent = intent;
        self
    }

    /// As one of so many that were tried.
    pub fn among_choices(self, choices: usize) -> Self {
        Self { origin: self.origin.among_choices(choices), ..self }
    }

    /// As a file inside the one that it came from.
    pub fn nested(mut self) -> Self {
        self.origin.depth += 1;
        self.taken_for(Kind::File)
    }

    /// Standing for only its first bytes.
    pub fn cut_to(self, length: usize) -> Self {
        Self { length, ..self }
    }

    pub fn blob(&self) -> Blob {
        self.value.blob().slice(0..self.length)
    }

    /// Its bytes, if it has some in memory. Only a file that is still to be opened or unlocked may have them elsewhere.
    pub fn bytes(&self) -> &[u8] {
        let bytes = match &self.value {
            Value::Bytes(bytes) => bytes.in_memory(),
            Value::File(file) => file.bytes.in_memory(),
            _ => None,
        };
        bytes.map_or(&[], |bytes| &bytes[..bytes.len().min(self.length)])
    }

    pub fn file(&self) -> Option<&Arc<Opened>> {
        if let Value::File(file) = &self.value { Some(file) } else { None }
    }

    /// The type of the file that it is, if it has been opened.
    pub fn format(&self) -> &'static str {
        self.file().map_or("", |file| file.contents.format)
    }

    pub fn surface(&self) -> Option<&Surface> {
        if let Kind::Samples(frame) = self.kind { self.file()?.contents.surfaces.get(frame) } else { None }
    }

    pub fn coefficients(&self) -> Option<&Coefficients> {
        self.file().filter(|_| self.kind == Kind::Coefficients)?.contents.coefficients.as_ref()
    }

    pub fn source(&self) -> Source<'_> {
        self.surface().map_or_else(|| Source::of_bytes(self.bytes()), Source::of)
    }

    /// Whether it is a picture as a file holds it.
    pub fn is_picture(&self) -> bool {
        self.kind == Kind::Coefficients || self.source().picture().is_some()
    }

    /// Whether it is samples of sound, or a file that a codec may make some of.
    pub fn is_sound(&self) -> bool {
        match self.surface() {
            Some(surface) => matches!(surface.samples, Samples::Sound(_)),
            None => self.is_as_it_stands() && self.file().is_some_and(|file| file.contents.has_coded_sound),
        }
    }

    /// Whether it is the bytes of a file whose parts have been taken out.
    pub fn is_as_it_stands(&self) -> bool {
        self.kind == Kind::Raw || self.kind == Kind::Region(Role::Internal) && self.file().is_some()
    }

    /// Whether it is the samples of a recording or a still picture, or of a first frame.
    pub fn is_first_frame(&self) -> bool {
        self.kind == Kind::Samples(0)
    }

    /// Whether it is text, or metadata that is.
    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Region(Role::Text | Role::HiddenText | Role::Aside))
            || self.label.as_ref().is_some_and(|label| label.is_field)
    }

    /// Whether it is text that somebody wrote as a whole.
    pub fn is_written(&self) -> bool {
        self.is_text() && self.origin.is_deliberate()
    }

    /// Whether its bytes are to be read as they stand. Those of a file are first opened, and stray ones are all findings.
    pub fn is_readable(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::Raw | Kind::Region(_)) && self.kind != Kind::Region(Role::Stray)
    }

    /// Whether it is a small picture among very many.
    pub fn is_icon(&self) -> bool {
        self.origin.is_in_crowd && (1..=crate::limits::ICON_PIXELS).contains(&self.pixels())
    }

    /// How many pixels it has to be looked at.
    pub(super) fn pixels(&self) -> u64 {
        let of = |surface| Source::of(surface).picture().map_or(0, |picture| picture.pixels.cells());
        match (self.kind, self.file().map(|file| &file.contents)) {
            (Kind::Samples(frame), Some(contents)) => of(&contents.surfaces[frame]),
            // A small frame takes next to no bytes, and makes a whole picture.
            (Kind::Frames, Some(contents)) => of(&contents.surfaces[0]) * contents.surfaces.len() as u64,
            _ => self.coefficients().map_or(0, |own| u64::from(own.width) * u64::from(own.height)),
        }
    }

    /// About how many bytes of memory it keeps in use.
    pub(super) fn size(&self) -> usize {
        const OF_ITSELF: usize = 512;
        OF_ITSELF
            + match self.kind {
                Kind::Samples(_) => self.source().bytes.len(),
                Kind::Coefficients => 4 * self.pixels() as usize,
                _ => self.value.size(),
            }
    }
}
