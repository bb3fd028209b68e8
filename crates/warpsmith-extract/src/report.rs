//! What a search gives back. Serialised, it is the JSON of `warpsmith extract --json`.

use serde::Serialize;

use crate::Layout;

/// The result of searching one file.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The file's type, told by its content: `png`, `wav`, `zip`, `text`, or `data` if it is none that is known.
    pub format: &'static str,
    /// Its size in bytes.
    pub size: u64,
    /// Of its bytes, in hex. It is missing if it was not wanted, or if the search of a large file was stopped early.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
    /// The version of warpsmith that searched it.
    pub version: &'static str,
    /// The options that shaped the search, as the command writes them. Passwords are not spelt out.
    pub options: Vec<String>,
    /// Flags first, and then the rest by their evidence.
    pub findings: Vec<Finding>,
    /// What is worth a look, though ordinary files have it too.
    pub hints: Vec<Hint>,
    /// Damage that was read past, and what was not examined.
    pub warnings: Vec<String>,
    /// Ordinary metadata, which is no finding.
    pub metadata: Vec<Metadata>,
    /// The first thousand files inside it, each before those that it holds.
    pub files: Vec<NestedFile>,
    /// For each colour channel of an 8-bit picture. A hint at payloads that have no signature, never a finding.
    pub embedding_rates: Vec<EmbeddingRate>,
    /// False if some of the file was not opened or a limit kept it from being searched; a warning then says which.
    pub complete: bool,
    /// Whether the search was told to leave out some detectors, as a quick one is.
    pub partial: bool,
    /// Whether a [deep](crate::Extractor::deep) search would try more on this file.
    pub deep_tries_more: bool,
    /// What was searched, and how long it took.
    pub stats: Stats,
}

/// A payload.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The layout that reads it out of its carrier: the file searched, or else `parent` or `member`. For a finding
    /// that is no stretch of a layout, this names the region that it came from.
    pub layout: Layout,
    /// Where it starts in that layout's stream.
    pub bit_offset: u64,
    /// Its size in bytes.
    pub length: usize,
    /// A file format such as `png` or `zip`, or `text`, `flag`, `utf-16`, `base64`, `base32`, `hex` or `data`.
    pub format: &'static str,
    /// How unlikely it is by chance, in bits.
    pub evidence_bits: f64,
    /// Of its bytes, in hex.
    pub sha256: String,
    /// The start of its text, or a few words on its contents. It may hold any character of the payload.
    pub preview: String,
    /// The flags, and matches of the user's pattern, in its text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<String>,
    /// The hiding tool whose framing it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<&'static str>,
    /// The password that opened it, which may be empty. One that is not UTF-8 is written as `$HEX[…]`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// What is wrong with it, if it is a partial or broken file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<String>,
    /// Why it may be wrong, if it was joined by a guess, has gaps, or was read with doubts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guess: Option<String>,
    /// Where it lies, in words, if that is not in samples: `after the IEND chunk`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// The index of the finding that it was found in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// The member of an archive that it was found in, named as the archive names it. Never use this as a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// The pixels of its carrier that it lies among.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area: Option<Area>,
    /// The steps that lead to its bytes from the file searched. Joined by `|`, they go to [`replay`](crate::replay).
    pub steps: Vec<String>,
    /// How many findings of one kind it stands for, if there were so many that they were folded into it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub folded: Option<usize>,
    /// The name of the detector that found it.
    pub detector: &'static str,
    /// The usual ending for a file of its format, without the dot.
    #[serde(skip)]
    pub extension: &'static str,
    /// The payload itself.
    #[serde(skip)]
    pub bytes: Vec<u8>,
}

/// Something that is worth a look, though ordinary files have it too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Hint {
    /// The name of the detector that gave it.
    pub detector: &'static str,
    /// What was seen.
    pub text: String,
    /// The steps that lead to what it is about.
    pub steps: Vec<String>,
    /// Whether they lead to a picture that is worth a look. Such hints come first, the best at the top.
    #[serde(rename = "view", skip_serializing_if = "std::ops::Not::not")]
    pub is_view: bool,
}

/// A file inside the one that was searched.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NestedFile {
    /// As its archive names it, if it has a name. Never use this as a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its type, told by its content.
    pub format: &'static str,
    /// Its size in bytes.
    pub length: usize,
    /// The steps that lead to its bytes. Those of a file that holds it are the start of them.
    pub steps: Vec<String>,
}

/// A rectangle of pixels, counted from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[allow(missing_docs)]
pub struct Area {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

/// One piece of ordinary metadata.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Metadata {
    /// The layout that reads the region that it lies in.
    pub layout: Layout,
    /// Where it lies, in words.
    pub place: String,
    /// The size of that region in bytes, decompressed.
    pub length: usize,
    /// Its start, if it is text.
    pub preview: String,
    /// The field's name, such as `Artist`, or else the region's.
    pub name: String,
    /// The field's decoded value, up to 4,096 characters. It is empty for a region that is not text.
    pub value: String,
    /// Whether people write this field, as they do a comment, and not programs.
    pub written: bool,
    /// The member of an archive that it belongs to. Never use this as a path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    /// The steps that lead to its value.
    pub steps: Vec<String>,
}

/// An estimate of how many of a channel's lowest bits have been overwritten.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct EmbeddingRate {
    /// `r`, `g` or `b`; a grey picture has only `r`.
    pub channel: char,
    /// From 0 to 1.
    pub rate: f64,
    /// The standard error that the picture's own noise causes.
    pub error: f64,
}

impl EmbeddingRate {
    /// Whether the rate is higher than clean pictures of this noise show.
    pub fn is_notable(&self) -> bool {
        self.rate - 4.0 * self.error >= 0.15
    }
}

/// The work done for one file, nested files included.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// `cuda` if any of the sweep or of a search for keys ran on a device, else `cpu`.
    pub backend: &'static str,
    /// Layouts swept.
    pub layouts: u64,
    /// Pairs of a layout and a bit offset examined.
    pub offsets: u64,
    /// Places that the sweep passed on for a closer look.
    pub hits: u64,
    /// Time in the sweep, transfers included.
    pub sweep_ms: f64,
    /// Time for everything, from decoding on.
    pub total_ms: f64,
}

/// `text` with each character spelt out that a terminal obeys, or that hides or reorders what stands beside it. Text from
/// a file goes through this before it is shown. `spell` gives the spelling of one such character.
pub fn inert(text: &str, spell: impl Fn(char) -> String) -> String {
    warpsmith_types::Inert(text, spell).to_string()
}
