//! What detectors look at, and how it came to be.

use std::cell::OnceCell;
use std::ops::{Deref, Range};
use std::rc::Rc;

use warpsmith_formats::coefficients::Coefficients;
use warpsmith_formats::{Role, Samples, Surface};
use warpsmith_media::audio::{Recording, Spectrogram, Track};
use warpsmith_media::image::Raster;
use warpsmith_sweep::layout::Source;

use super::Step;

/// Bytes, text or samples, with the steps that led to them.
pub(crate) struct Artifact<'f> {
    content: Content<'f>,
    pub kind: Kind,
    /// Its name as a piece of metadata.
    pub label: Option<Label>,
    pub origin: Origin,
    /// For samples and raw bytes, the type of the file that they came from.
    pub format: &'static str,
    pub coefficients: Option<Rc<Coefficients>>,
    pub frames: Vec<Rc<Surface>>,
    pub has_coded_sound: bool,
    /// These are worked out for the first detector that asks.
    picture: OnceCell<Option<Rc<Raster>>>,
    sound: OnceCell<Option<Sound>>,
}

/// A recording, with the spectrogram of each of its tracks.
pub(crate) struct Sound {
    pub recording: Recording,
    pub tracks: Vec<(Track, Spectrogram)>,
}

#[derive(Clone)]
enum Content<'f> {
    /// The start of the file that the user gave, which is never copied.
    Input(&'f [u8]),
    /// The first so many of some bytes that several artifacts may share.
    Bytes(Rc<Vec<u8>>, usize),
    Samples(Rc<Surface>),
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
    /// Text that was rewritten on the chance that it makes more sense so.
    Guess,
    /// A picture or a recording.
    Samples,
    /// A JPEG file, with its coefficients.
    Coefficients,
    /// A file that needs a password.
    Locked,
    /// An animation, with its frames.
    Frames,
    /// A PNG file that a detector has drawn. It has no bytes of anyone's choosing, only pixels.
    View,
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

/// Where an artifact came from.
#[derive(Clone, Default)]
pub(crate) struct Origin {
    pub steps: Vec<String>,
    /// How many files it lies inside.
    pub depth: usize,
    /// The finding that it lies in.
    pub parent: Option<usize>,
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
    /// The bits that the choices on the way to it cost.
    pub cost: f64,
    /// Whether a person put all of it there, so that whatever it turns out to mean was meant.
    pub is_deliberate: bool,
    /// Whether it was come upon among the working data of an ordinary file, so that being odd or broken means nothing.
    pub is_incidental: bool,
}

impl Origin {
    /// One step further, which had so many `choices`.
    pub fn then(&self, step: Step, choices: usize) -> Self {
        let mut next = Self { file_name: None, cost: self.cost + (choices.max(1) as f64).log2(), ..self.clone() };
        next.steps.push(step.to_string());
        next
    }

    /// A stretch of the artifact's `length` bytes. It takes no step if it is all of them.
    pub fn stretch(&self, range: Range<usize>, length: usize) -> Self {
        let bit_offset = self.bit_offset.or(Some(8 * range.start as u64));
        let whole = if range == (0..length) { self.clone() } else { self.then(Step::bytes(range), 1) };
        Self { bit_offset, ..whole }
    }

    /// One step further, to bytes that are no longer those of the part. `how` says so in words.
    pub fn derived(&self, step: Step, choices: usize, how: &str) -> Self {
        /// The steps tell the rest of a longer story.
        const LONGEST: usize = 120;
        let place = match &self.place {
            Some(place) if place.len() > LONGEST => place.trim_end_matches('…').to_owned() + "…",
            Some(place) => format!("{place}, {how}"),
            None => how.to_owned(),
        };
        Self { place: Some(place), bit_offset: self.bit_offset.or(Some(0)), ..self.then(step, choices) }
    }
}

impl<'f> Artifact<'f> {
    fn of(content: Content<'f>, kind: Kind, origin: Origin) -> Self {
        Self {
            content,
            kind,
            label: None,
            origin,
            format: "",
            coefficients: None,
            frames: Vec::new(),
            has_coded_sound: false,
            picture: OnceCell::new(),
            sound: OnceCell::new(),
        }
    }

    pub(super) fn input(name: &str, file: &'f [u8]) -> Self {
        let origin = Origin { file_name: Some(name.to_owned()), ..Origin::default() };
        Self::of(Content::Input(file), Kind::File, origin)
    }

    pub fn new(bytes: Vec<u8>, kind: Kind, origin: Origin) -> Self {
        let length = bytes.len();
        Self::of(Content::Bytes(Rc::new(bytes), length), kind, origin)
    }

    pub fn samples(surface: Rc<Surface>, format: &'static str, origin: Origin) -> Self {
        Self { format, ..Self::of(Content::Samples(surface), Kind::Samples, origin) }
    }

    pub(super) fn view(png: Vec<u8>, picture: Raster, origin: Origin) -> Self {
        Self { picture: Some(Rc::new(picture)).into(), ..Self::new(png, Kind::View, origin) }
    }

    /// Whether it is a picture as a file holds it.
    pub fn is_picture(&self) -> bool {
        self.kind == Kind::Coefficients || self.source().picture().is_some()
    }

    /// The number of its frame, unless that is the first.
    pub fn later_frame(&self) -> Option<usize> {
        self.origin.part.as_deref().filter(|_| self.kind == Kind::Samples)?.strip_prefix("frame")?.parse().ok()
    }

    pub fn picture(&self) -> Option<&Rc<Raster>> {
        let decode = || match &self.coefficients {
            Some(coefficients) => Raster::of_jpeg(self, coefficients),
            // A later frame is reached as a PNG file, which keeps no indices.
            None => Raster::of_surface(self.surface()?).map(|picture| {
                if self.later_frame().is_some() { Raster { indices: None, ..picture } } else { picture }
            }),
        };
        self.picture.get_or_init(|| decode().map(Rc::new)).as_ref()
    }

    /// Whether it is samples of sound, or a file that a codec may make some of.
    pub fn is_sound(&self) -> bool {
        match self.surface() {
            Some(surface) => matches!(surface.samples, Samples::Sound(_)),
            None => self.has_coded_sound,
        }
    }

    pub fn sound(&self) -> Option<&Sound> {
        let decode = || {
            let recording = self.surface().map_or_else(|| Recording::decode(self), Recording::of_surface)?;
            let drawn = |track| Some((track, Spectrogram::of(&recording.signal(track)?)));
            Some(Sound { tracks: recording.tracks().into_iter().filter_map(drawn).collect(), recording })
        };
        self.sound.get_or_init(decode).as_ref()
    }

    /// Its first `length` bytes, as an artifact of another kind.
    pub fn recast(&self, length: usize, kind: Kind, origin: Origin) -> Self {
        let content = match &self.content {
            Content::Input(file) => Content::Input(&file[..length]),
            Content::Bytes(bytes, _) => Content::Bytes(Rc::clone(bytes), length),
            samples @ Content::Samples(_) => samples.clone(),
        };
        Self::of(content, kind, origin)
    }

    /// Whether it has bytes of its own, and does not share those of the file that it was recast from.
    pub(super) fn is_own(&self) -> bool {
        !matches!(&self.content, Content::Bytes(bytes, _) if Rc::strong_count(bytes) > 1)
    }

    pub fn surface(&self) -> Option<&Surface> {
        if let Content::Samples(surface) = &self.content { Some(surface) } else { None }
    }

    pub fn shared_surface(&self) -> Option<Rc<Surface>> {
        if let Content::Samples(surface) = &self.content { Some(surface.clone()) } else { None }
    }

    /// Whether it is the samples of a recording or a still picture, or of a first frame.
    pub fn is_first_frame(&self) -> bool {
        self.kind == Kind::Samples && self.origin.part.is_none()
    }

    pub fn source(&self) -> Source<'_> {
        self.surface().map_or_else(|| Source::of_bytes(self), Source::of)
    }

    /// Whether it is text, or metadata that is.
    pub fn is_text(&self) -> bool {
        matches!(self.kind, Kind::Region(Role::Text | Role::HiddenText))
            || self.label.as_ref().is_some_and(|label| label.is_field)
    }

    /// Whether its bytes are to be read as they stand. Those of a file are first opened, and stray ones are all findings.
    pub fn is_readable(&self) -> bool {
        matches!(self.kind, Kind::Data | Kind::Raw | Kind::Region(_))
            && !matches!(self.kind, Kind::Region(Role::Stray | Role::RunsJoined))
    }
}

impl Deref for Artifact<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.content {
            Content::Input(file) => file,
            Content::Bytes(bytes, length) => &bytes[..*length],
            Content::Samples(surface) => &surface.bytes,
        }
    }
}
