//! What an opened file consists of, and the bounds that keep a hostile file from flooding that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::coefficients::Coefficients;
use crate::limits::{self, FRAMES};
use crate::{DecodeError, Member, Samples, Surface};

/// Regions past this many are joined, one for each role.
const REGIONS: usize = 1024;
const FIELDS: usize = 4096;
const WARNINGS: usize = 32;

/// An opened file.
#[derive(Debug, Default)]
pub struct Contents {
    /// Lower-case name of the file's type, such as `png`.
    pub format: &'static str,
    /// What its own bytes are like.
    pub body: Body,
    /// One for a still picture or a recording, otherwise one for each frame or page.
    pub surfaces: Vec<Surface>,
    /// Those of a JPEG picture.
    pub coefficients: Option<Coefficients>,
    /// Whether it holds sound that only a codec can make samples of.
    pub has_coded_sound: bool,
    /// Its tracks of video.
    pub videos: Vec<crate::film::Video>,
    /// The rows of like things in it, such as one field of a flow's packets.
    pub channels: Vec<Channel>,
    /// The parts that are neither samples nor whole files.
    pub regions: Vec<Region>,
    /// Metadata by name and value.
    pub fields: Vec<Field>,
    /// The files that it holds by design.
    pub members: Vec<Member>,
    /// The names of those that a document has no use for.
    pub unused: Vec<String>,
    /// Those that a reader or a viewer sees none of, or only a part of, by their names.
    pub unseen: BTreeMap<String, Unseen>,
    /// A document's text, with what it hides.
    pub manuscript: crate::Manuscript,
    /// The stretches of an archive that lie around its members, if those are known.
    pub framing: Option<Vec<Range<usize>>>,
    /// The names of the members that need a password. An empty name stands for all of the file.
    pub locked: Vec<String>,
    /// What is worth a look, though ordinary files have it too.
    pub hints: Vec<String>,
    /// Damage that was read past, with nothing lost.
    pub warnings: Vec<String>,
    /// What is known to be there and was not examined. A report is complete only if there are none.
    pub gaps: Vec<Gap>,
}

/// How a member escapes notice.
#[derive(Clone, Debug, PartialEq)]
pub struct Unseen {
    /// Where it lies, in words that follow "found".
    pub place: String,
    /// Whether ordinary files have such members too, so that it gets a hint and is no finding.
    pub is_ordinary: bool,
    /// If only some boxes of a picture are unseen: their left, top, right and bottom, as shares of its size.
    pub boxes: Vec<[f32; 4]>,
}

impl Unseen {
    pub(crate) fn new(place: impl Into<String>, is_ordinary: bool) -> Self {
        Self { place: place.into(), is_ordinary, boxes: Vec::new() }
    }

    pub(crate) fn object() -> Self {
        Self::new("in an embedded object", false)
    }
}

/// A part of a file that was not examined.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    /// Which part, and why.
    pub reason: String,
    /// Whether bytes that only happen to look like the format would show the same, as they show damage.
    pub may_be_chance: bool,
}

impl Gap {
    /// For what is past a limit or has no decoder.
    pub fn left_out(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), may_be_chance: false }
    }

    /// For what damage has made unreadable.
    pub fn lost(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), may_be_chance: true }
    }
}

/// What a file's own bytes are like, as they stand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Body {
    /// All that they mean has been taken out of them.
    #[default]
    Decoded,
    /// The first so many have a structure that is not read, in which strings and embedded files are ordinary.
    Opaque(usize),
    /// Anyone can read them.
    Text,
    /// They are too many to hold at once, and have no structure that is read.
    Large,
}

/// Bytes of a file that are not samples.
#[derive(Debug)]
pub struct Region {
    /// Unique in its file, of ASCII letters, digits and `-`: `trailer`, `chunk4-tEXt`. A layout name selects it by this.
    pub name: String,
    /// Where it lies, in words that follow "found": `after the IEND chunk`, `in the tEXt chunk "Comment"`.
    pub place: String,
    /// Decompressed, where the container compresses it.
    pub bytes: Vec<u8>,
    /// What it may hold.
    pub role: Role,
}

/// What a region may hold in an ordinary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The format does not account for these bytes, so any are a finding.
    Stray,
    /// The format allows bytes here but we do not know these; a file or text in them is a finding.
    Unknown,
    /// A camera's bytes of no known layout; text, or a file that is no picture or video, is a finding.
    Vendor,
    /// Ordinary metadata; only a flag or a file in it is a finding.
    Metadata,
    /// Metadata in which previews and compressed streams are at home too, such as EXIF.
    MetadataWithFiles,
    /// The format's own working data, such as a font's table; only a flag in it is a finding.
    Internal,
    /// What is left over, such as free space. It is searched as working data is, and sentences in it get a hint.
    Remains,
    /// Text that a viewer shows, in UTF-8.
    Text,
    /// The same text with nothing put between its runs. It would spell words that nobody wrote, so only steps reach it.
    RunsJoined,
    /// Text that a reader of the document would not see, in UTF-8.
    HiddenText,
    /// The same, of a kind that ordinary documents have too. It gets a hint.
    Aside,
    /// A choice that the writer was free to make many times, as one UTF-8 character for each time.
    Choices,
}

/// A row of like things that may spell something together.
#[derive(Debug)]
pub struct Channel {
    /// Unique in its file, and in words: `ttl of icmp from 10.0.0.1 to 10.0.0.2`.
    pub name: String,
    /// In the order of time.
    pub items: Items,
}

/// What a channel is a row of.
#[derive(Debug, PartialEq)]
pub enum Items {
    /// Values that are exact.
    Numbers(Vec<i64>),
    /// Lengths of time, which are measured.
    Gaps(Vec<i64>),
    /// Short pieces of bytes.
    Pieces(Vec<Vec<u8>>),
    /// Lines through points, with y counted downwards.
    Strokes(Vec<Vec<[i64; 2]>>),
    /// Notes, each with its start, its end and its key.
    Notes(Vec<[i64; 3]>),
}

/// One piece of metadata.
#[derive(Clone, Debug)]
pub struct Field {
    /// As the standard calls it, such as `Artist`.
    pub name: String,
    /// Decoded to text.
    pub value: String,
    /// Whether people write it, as they do a comment, and not programs.
    pub is_written: bool,
    /// The index of the region that it lies in, if any.
    pub region: Option<usize>,
}

/// The one rule for padding: a few bytes that are no word, or one or two runs of a value, with any line ends around them.
pub fn is_padding(bytes: &[u8]) -> bool {
    /// Writers round a file's size up to a multiple of four with whatever is in their buffer.
    const SLACK: usize = 3;
    let is_kept = |byte: &u8| !b"\r\n".contains(byte);
    let start = bytes.iter().position(is_kept).unwrap_or(0);
    let kept = &bytes[start..bytes.iter().rposition(is_kept).map_or(start, |last| last + 1)];
    kept.len() <= SLACK && !kept.iter().all(u8::is_ascii_alphabetic) || kept.chunk_by(|a, b| a == b).nth(2).is_none()
}

/// Ends the name of a channel that is another one without the items that were sent again.
pub(crate) const ONCE: &str = ", each once";

impl Contents {
    pub(crate) fn new(format: &'static str) -> Self {
        Self { format, ..Self::default() }
    }

    /// A file of `length` bytes whose structure is not read.
    pub(crate) fn opaque(format: &'static str, length: usize) -> Self {
        Self { body: Body::Opaque(length), ..Self::new(format) }
    }

    /// Whether it shows damage, or anything was left out.
    pub fn is_flawed(&self) -> bool {
        !self.warnings.is_empty() || !self.gaps.is_empty()
    }

    /// Only for damage that costs no byte of what the file holds.
    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if self.warnings.len() < WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        } else if self.warnings.len() == WARNINGS {
            self.warnings.push("further warnings are left out".into());
        }
    }

    pub(crate) fn hint(&mut self, hint: String) {
        self.hints.extend((self.hints.len() < 4 * WARNINGS).then_some(hint));
    }

    /// Names a part that is past a limit or has no decoder.
    pub(crate) fn leave_out(&mut self, reason: impl Into<String>) {
        self.add_gap(Gap::left_out(reason));
    }

    /// Names a part that damage has made unreadable.
    pub(crate) fn lose(&mut self, reason: impl Into<String>) {
        self.add_gap(Gap::lost(reason));
    }

    pub(crate) fn add_gap(&mut self, gap: Gap) {
        let reason = if self.gaps.len() < WARNINGS { gap.reason } else { "further parts are not examined".into() };
        let gap = Gap { reason, ..gap };
        self.gaps.extend(Some(gap).filter(|gap| !self.gaps.contains(gap)));
    }

    /// Adds a region and returns its index, unless it is empty.
    pub(crate) fn add(
        &mut self,
        name: impl Into<String>,
        place: impl Into<String>,
        bytes: &[u8],
        role: Role,
    ) -> Option<usize> {
        if bytes.is_empty() {
            return None;
        }
        let (mut name, mut place) = (name.into(), place.into());
        if self.regions.len() >= REGIONS {
            if let Some(index) = (REGIONS..self.regions.len()).find(|&index| self.regions[index].role == role) {
                self.regions[index].bytes.extend_from_slice(bytes);
                return Some(index);
            }
            name = format!("joined{}", self.regions.len() - REGIONS);
            place += ", or in a later block like it";
        } else if self.regions.iter().any(|region| region.name == name) {
            // A name reads its region back, and damage can put two in what a decoder counts as one place.
            name = format!("{name}-{}", self.regions.len());
        }
        self.regions.push(Region { name, place, bytes: bytes.to_vec(), role });
        Some(self.regions.len() - 1)
    }

    /// Adds bytes that the format does not account for, unless they are mere padding.
    pub(crate) fn add_stray(&mut self, name: impl Into<String>, place: &str, bytes: &[u8]) {
        if !is_padding(bytes) {
            self.add(name, place, bytes, Role::Stray);
        }
    }

    /// Adds the choices that a writer made, if they vary and are enough to spell a word.
    pub(crate) fn add_choices(&mut self, name: &str, place: &str, choices: &[char]) {
        if choices.len() >= 6 && choices.iter().any(|&choice| choice != choices[0]) {
            self.add(name, place, String::from_iter(choices).as_bytes(), Role::Choices);
        }
    }

    /// Its channels, but for those that it also has without the items that were sent again.
    pub fn telling_channels(&self) -> impl Iterator<Item = &Channel> {
        let bettered: BTreeSet<_> = self.channels.iter().filter_map(|own| own.name.strip_suffix(ONCE)).collect();
        self.channels.iter().filter(move |own| !bettered.contains(&*own.name))
    }

    /// Adds a channel, if its items vary and are enough to spell a word.
    pub(crate) fn add_channel(&mut self, name: impl FnOnce() -> String, items: Items) {
        fn varies<T: PartialEq>(items: &[T], fewest: usize) -> bool {
            items.len() >= fewest && items.iter().any(|item| *item != items[0])
        }
        let may_spell = match &items {
            Items::Numbers(numbers) | Items::Gaps(numbers) => varies(numbers, 8),
            Items::Pieces(pieces) => varies(pieces, 2) || pieces.len() == 1 && pieces[0].len() >= 16,
            Items::Strokes(strokes) => strokes.iter().map(Vec::len).sum::<usize>() >= 32,
            // Letters have upright strokes, which are chords.
            Items::Notes(notes) => notes.chunk_by(|a, b| a[0] == b[0]).filter(|chord| chord.len() >= 3).count() >= 4,
        };
        self.channels.extend(may_spell.then(|| Channel { name: name(), items }));
    }

    /// Adds a field, unless its value is blank.
    pub(crate) fn add_field(&mut self, region: Option<usize>, name: impl Into<String>, value: &str, is_written: bool) {
        let value = value.trim_matches('\0');
        if self.fields.len() == FIELDS {
            self.warn(format!("fields of metadata after the first {FIELDS} are searched but not listed"));
        } else if !value.trim_matches([' ', '\0', '\r', '\n']).is_empty() {
            self.fields.push(Field { name: name.into(), value: value.to_owned(), is_written, region });
        }
    }

    /// Adds a region that holds one comment.
    pub(crate) fn add_comment(&mut self, name: impl Into<String>, place: &str, bytes: &[u8]) {
        let region = self.add(name, place, bytes, Role::Metadata);
        self.add_field(region, "Comment", &crate::metadata::text(bytes), true);
    }

    /// A payload may be cut up among several blocks of one kind, so each such kind also gets a region of them all.
    pub(crate) fn join_pieces(&mut self) {
        let mut kinds: BTreeMap<&str, Vec<&Region>> = BTreeMap::new();
        let pieces =
            self.regions.iter().filter(|region| matches!(region.role, Role::Stray | Role::Unknown | Role::Metadata));
        pieces.for_each(|region| kinds.entry(&region.place).or_default().push(region));
        let joined = kinds.into_iter().filter(|(_, pieces)| pieces.len() > 1).map(|(place, pieces)| Region {
            name: format!("{}-and-later", pieces[0].name),
            place: format!("{place} and in {} more like it", pieces.len() - 1),
            bytes: pieces.iter().flat_map(|piece| piece.bytes.iter().copied()).collect(),
            role: if pieces[0].role == Role::Metadata { Role::Internal } else { Role::Vendor },
        });
        let joined: Vec<_> = joined.collect();
        self.regions.extend(joined);
    }

    /// Checks that one more picture of this size stays within the limit.
    pub(crate) fn check_size(&self, width: u32, height: u32) -> Result<(), DecodeError> {
        let pixels = self.pixel_count() + u64::from(width) * u64::from(height);
        if pixels > limits::PIXELS { Err(DecodeError::OverLimit { pixels }) } else { Ok(()) }
    }

    /// Whether to read one more frame or page. Only the first is refused with an error; later ones get a warning.
    pub(crate) fn admit_frame(&mut self, width: u32, height: u32) -> Result<bool, DecodeError> {
        let limit = match self.check_size(width, height) {
            Err(error) if self.surfaces.is_empty() => return Err(error),
            Err(_) => format!("{} pixels", limits::PIXELS),
            Ok(()) if self.surfaces.len() == FRAMES => format!("{FRAMES} frames"),
            Ok(()) => return Ok(true),
        };
        self.leave_out(format!("frames past the limit of {limit} are not examined"));
        Ok(false)
    }

    fn pixel_count(&self) -> u64 {
        let counts = self.surfaces.iter().map(|surface| match &surface.samples {
            Samples::Picture(picture) => picture.pixels.cells(),
            _ => 0,
        });
        counts.sum()
    }
}

/// A block's type as it may appear in a region's name.
pub(crate) fn name_part(kind: &[u8]) -> String {
    kind.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(|&byte| char::from(byte)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn padding_is_what_can_say_nothing() {
        let padding: [&[u8]; 5] = [b"", b"\x07ab", b"\r\n\r\n\r\n", b"\0\0\0\0\xFF\xFF\r\n", &[0xCD; 500]];
        assert!(padding.into_iter().all(super::is_padding));
        let messages: [&[u8]; 3] = [b"psst", b" \t\t  \t", b"\0\xFF\xFF\0\0\xFF"];
        assert!(!messages.into_iter().any(super::is_padding));
    }
}
