//! A layout together with the part of a file that it reads, and reading one stream with no search.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use warpsmith_formats::Body;
use warpsmith_sweep::layout::{self as bits, Order, Reading, Source, Unstated};
use warpsmith_sweep::search::tools;

use crate::Error;
use crate::step::{Action, Argument, Budget, Problem, Several, Step};
use crate::value::Value;

/// The part that is the file itself, container and all.
pub(crate) const FILE: &str = "file";

/// A way to read bytes out of a carrier: which bits, of which channels, in which order, packed how.
///
/// It is parsed from, and displayed as, a name such as `b1,rgb,lsb,xy`. Each of zsteg's names gives zsteg's bytes. So a
/// name that gives no order stands for `xy`, except that it reads a BMP file from the bottom row up.
#[derive(Clone, Debug)]
pub struct Layout {
    pub(crate) bits: bits::Layout,
    /// The frame or region of the file, where that is not its first picture or recording.
    pub(crate) part: Option<String>,
    /// The first zlib stream in what is read takes its place.
    zlib: bool,
    /// What it reads in a BMP file, if its name gave no order.
    in_bmp: Option<bits::Layout>,
}

/// Why a layout cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LayoutError {
    /// The name is not a layout's.
    #[error("{word:?} {problem}; a layout looks like b1,rgb,lsb,xy")]
    Name {
        /// The part of the name at fault.
        word: String,
        /// What is wrong with it.
        problem: &'static str,
    },
    /// The layout asks for a channel, byte or part that the file does not have.
    #[error("the file has no {0}")]
    Absent(String),
}

/// This is no `From`, which would make the sweep's type a part of this crate's interface.
pub(crate) fn layout_error(error: bits::LayoutError) -> LayoutError {
    match error {
        bits::LayoutError::Name { word, problem } => LayoutError::Name { word, problem },
        bits::LayoutError::Absent(what) => LayoutError::Absent(what),
    }
}

impl Layout {
    pub(crate) fn new(bits: bits::Layout, part: Option<&str>) -> Self {
        Self { bits, part: part.map(str::to_owned), zlib: false, in_bmp: None }
    }

    /// A part's bytes just as they are.
    pub(crate) fn plain(part: Option<&str>) -> Self {
        Self::new(bits::Layout::plain(), part)
    }
}

impl PartialEq for Layout {
    fn eq(&self, other: &Self) -> bool {
        (&self.bits, &self.part, self.zlib) == (&other.bits, &other.part, other.zlib)
    }
}

impl Eq for Layout {}

impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.bits, &self.part, self.zlib).hash(state);
    }
}

impl FromStr for Layout {
    type Err = LayoutError;

    fn from_str(name: &str) -> Result<Self, LayoutError> {
        let (mut layout, mut words) = (Self::plain(None), Vec::new());
        for word in name.split(',').map(str::trim) {
            let is_zstegs = word == "imagedata" || word.starts_with("extradata:") || word.starts_with("chunk:");
            let repeated = match word.strip_prefix('@').or(is_zstegs.then_some(word)) {
                Some(part) => layout.part.replace(part.to_owned()).is_some(),
                None if word.eq_ignore_ascii_case("zlib") => std::mem::replace(&mut layout.zlib, true),
                None => {
                    words.push(word);
                    false
                }
            };
            if repeated {
                return Err(LayoutError::Name { word: word.into(), problem: "repeats or contradicts an earlier part" });
            }
        }
        let parse = |unstated| bits::Layout::parse(&words.join(","), unstated).map_err(layout_error);
        if layout.part.is_none() {
            layout.bits = parse(Unstated::Order(Order::ROWS))?;
            layout.in_bmp = parse(Unstated::Order(Order { bottom_up: true, ..Order::ROWS })).ok();
        } else if !words.is_empty() {
            layout.bits = parse(Unstated::WholeBytes)?;
        }
        Ok(layout)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = Some(&self.bits).filter(|&bits| self.part.is_none() || *bits != bits::Layout::plain());
        let words = [bits.map(ToString::to_string), self.part.as_ref().map(|part| format!("@{part}"))];
        f.pad(&words.into_iter().flatten().chain(self.zlib.then(|| "zlib".into())).collect::<Vec<_>>().join(","))
    }
}

impl serde::Serialize for Layout {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The name of a frame or page. The first needs none.
pub(crate) fn frame_name(index: usize) -> Option<String> {
    (index > 0).then(|| format!("frame{}", index + 1))
}

/// Reads one layout's stream out of a file, from `bit_offset` on: `length` bytes, or as many whole bytes as there are.
///
/// # Errors
/// If the file cannot be decoded, lacks what the layout names, or the offset is past the stream's end.
pub fn read_stream(file: &[u8], layout: &Layout, bit_offset: u64, length: Option<usize>) -> Result<Vec<u8>, Error> {
    Error::check_size(file.len())?;
    let stretch = Stretch { layout: layout.clone(), bit_offset, length };
    Ok(Step::from(stretch).apply(&Value::Bytes(file.into()), &mut Budget::whole())?.blob().head(usize::MAX))
}

pub(crate) static STEP: Several = Several::new(
    "layout:NAME:OFFSET:LENGTH, layout:NAME",
    "so many bytes of a layout from a bit offset, or all of it",
    |_, written| {
        let argument = String::read(written)?;
        let numbers = || {
            let (rest, length) = argument.rsplit_once(':')?;
            let (name, offset) = rest.rsplit_once(':')?;
            Some((name, offset.parse().ok()?, Some(length.parse().ok()?)))
        };
        let (name, bit_offset, length) = numbers().unwrap_or((&argument, 0, None));
        Some(Stretch { layout: name.parse().ok()?, bit_offset, length }.into())
    },
);

/// Some bytes of a layout's stream, as a step.
pub(crate) struct Stretch {
    pub layout: Layout,
    pub bit_offset: u64,
    /// With none, as many as there are.
    pub length: Option<usize>,
}

impl Action for Stretch {
    fn name(&self) -> &'static str {
        "layout"
    }

    fn argument(&self) -> String {
        let Self { layout, bit_offset, length } = self;
        length.map_or_else(|| layout.to_string(), |length| format!("{layout}:{bit_offset}:{length}")).write()
    }

    fn apply(&self, value: &Value, _: &mut Budget) -> Result<Value, Problem> {
        let Self { layout, bit_offset, length } = self;
        let read_bytes = |bytes: &[u8], bits| Ok(read(&Source::of_bytes(bytes), bits, *bit_offset, *length)?.into());
        if layout.zlib {
            let whole = Self { layout: Layout { zlib: false, ..layout.clone() }, bit_offset: 0, length: None };
            return read_bytes(
                &whole.apply(value, &mut Budget::whole())?.with_bytes(first_zlib_stream)??,
                &bits::Layout::plain(),
            );
        }
        let (part, whole) = (layout.part.as_deref(), value.blob());
        let whole = whole.read().map_err(warpsmith_formats::DecodeError::from)?;
        if let Some(bytes) = part.and_then(|part| warpsmith_formats::zsteg_part(&whole, part)) {
            return read_bytes(&bytes, &layout.bits);
        }
        if part == Some(FILE) {
            return read_bytes(&whole, &layout.bits);
        }
        let file = value.opened()?;
        let contents = &file.contents;
        let is_named = |index: &usize| frame_name(*index).as_deref() == part || *index == 0 && part == Some("frame1");
        if let Some(index) = (0..contents.surfaces.len()).find(is_named) {
            let bits = layout.in_bmp.as_ref().filter(|_| contents.format == "bmp").unwrap_or(&layout.bits);
            return Ok(read(&Source::of(&contents.surfaces[index]), bits, *bit_offset, *length)?.into());
        }
        let is_lossy = contents.body == Body::Decoded && matches!(contents.format, "jpeg" | "webp");
        if part.is_none() && !is_lossy {
            return read_bytes(&whole, &layout.bits);
        }
        if let Some(region) = part.and_then(|part| file.region(part)?.in_memory()) {
            return read_bytes(region, &layout.bits);
        }
        let by_tool = |surface| tools::decode(&Source::of(surface)).find(|decoded| Some(decoded.part) == part);
        let absent = part.map_or_else(|| "samples that can be read".to_owned(), |part| format!("part {part:?}"));
        let decoded = contents.surfaces.first().and_then(by_tool).ok_or(Error::from(LayoutError::Absent(absent)))?;
        read_bytes(&decoded.bytes, &layout.bits)
    }
}

fn read(source: &Source, layout: &bits::Layout, bit_offset: u64, length: Option<usize>) -> Result<Vec<u8>, Error> {
    let reading = Reading::new(source, layout.clone()).map_err(layout_error)?;
    if bit_offset > reading.bits() {
        return Err(Error::Offset { offset: bit_offset, bits: reading.bits() });
    }
    Ok(reading.read(bit_offset, length.unwrap_or(usize::MAX)))
}

/// zsteg takes the first pair of bytes that is a usual zlib header.
fn first_zlib_stream(stream: &[u8]) -> Result<Vec<u8>, Error> {
    let limit = crate::limits::STREAM_BYTES;
    let start = stream.windows(2).position(|pair| matches!(pair, [0x78, 0x01 | 0x9C | 0xDA]));
    let bytes = start.map(|start| warpsmith_formats::inflate_zlib(&stream[start..], limit + 1)).unwrap_or_default();
    match bytes.len() {
        0 => Err(LayoutError::Absent("zlib stream in this layout".into()).into()),
        length if length > limit => Err(warpsmith_formats::DecodeError::Bomb { limit: limit as u64 }.into()),
        _ => Ok(bytes),
    }
}

#[cfg(test)]
mod tests {
    use super::Layout;

    #[test]
    fn parts_and_zstegs_names_keep_their_meaning_when_written_out() {
        let pairs = [
            ("b1,i,lsb,xy,@frame2", "b1,i,lsb,xy,@frame2"),
            ("@trailer", "@trailer"),
            ("msb,@trailer", "b8,msb,by,@trailer"),
            ("chunk:2:tEXt", "@chunk:2:tEXt"),
            ("extradata:0,zlib", "@extradata:0,zlib"),
            ("1b,r,ZLIB", "b1,r,lsb,xy,zlib"),
        ];
        for (name, written) in pairs {
            let layout: Layout = name.parse().unwrap();
            assert_eq!((layout.to_string(), Ok(layout)), (written.to_owned(), written.parse()));
        }
        assert!("@a,imagedata".parse::<Layout>().is_err());
    }
}
