//! What a search reports.

use std::fmt;

use serde::{Serialize, Serializer};

/// The result of a search.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The best strings, best first: by score, then the fewest input bytes skipped, the longest path, the lowest bytes.
    pub candidates: Vec<Candidate>,
    /// The string with a signature that comes first when scores are left aside. The score favours printable bytes, so
    /// a binary payload can lose to text that is picked out of its own bits; its path still skips the least.
    pub tightest: Option<Candidate>,
    /// The limits that the search ran into. With none, no path was left out but by early stopping.
    pub cut_short: Vec<Limit>,
    /// The work done.
    pub metrics: Metrics,
}

/// What can cut a search short.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Limit {
    /// The trie had no room for some prefixes, and kept the most promising.
    Nodes,
    /// Paths go on beyond the longest candidate.
    Length,
    /// The time ran out.
    Time,
}

/// A string that some path spells.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The string.
    #[serde(rename = "hex", serialize_with = "hex")]
    pub bytes: Vec<u8>,
    /// Its score, and the reasons for it.
    #[serde(flatten)]
    pub assessment: Assessment,
    /// Whether it is here only because partial candidates were asked for.
    pub partial: bool,
    /// The probability that a random file of the input's size spells this string too.
    pub chance: f64,
    /// The same as a logarithm, which does not underflow.
    pub chance_log10: f64,
    /// The first path in canonical order that spells it, unless paths are left out. Padding supplies final zeros.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub path: Vec<Coordinate>,
}

/// One bit of the input. In JSON it is `[byte, bit]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "(u32, u8)")]
#[non_exhaustive]
pub struct Coordinate {
    /// The index of the byte.
    pub byte: u32,
    /// The bit, 0 being the lowest.
    pub bit: u8,
}

impl From<Coordinate> for (u32, u8) {
    fn from(Coordinate { byte, bit }: Coordinate) -> Self {
        (byte, bit)
    }
}

/// How a string scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Assessment {
    /// From 0 to 1, in steps of 1/65,536.
    pub score: f64,
    /// The most confident signature in it.
    pub signature: Option<SignatureMatch>,
    /// What its bytes look like.
    pub heuristics: Heuristics,
    /// The score's term for the length.
    pub length_score: f64,
    /// 1 for exactly one sound file, 0 for a broken one, and otherwise 0.5.
    pub structure_score: f64,
}

/// A signature that was found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SignatureMatch {
    /// The format's name.
    pub format: String,
    /// The format's category.
    pub category: String,
    /// Where the header starts.
    pub offset: usize,
    /// The signature's confidence, adjusted for its footer.
    pub confidence: f64,
}

/// What a string's bytes look like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Heuristics {
    /// Shannon entropy, in bits a byte.
    pub entropy: f64,
    /// The share of bytes from 0x20 to 0x7E.
    pub printable_ratio: f64,
    /// The share of bytes below 0x20, other than tab, line feed and carriage return.
    pub control_ratio: f64,
    /// The longest run of zeros.
    pub max_null_run: usize,
    /// The share of UTF-8 sequences that are valid.
    pub utf8_validity: f64,
    /// Their weighted mean.
    pub score: f64,
    /// Whether the printable share reaches `min_printable_ratio`.
    pub is_text: bool,
}

/// The work that a search did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// All paths through the input.
    pub paths_total: Count,
    /// Paths whose string was evaluated, or lies under a stopped one. After a search that was cut short, a lower bound.
    pub paths_covered: Count,
    /// Paths whose string was evaluated. It is counted when `paths_total` is exact.
    pub paths_evaluated: Option<Count>,
    /// Paths that go on from a stopped string. It is counted when `paths_total` is exact and nothing was cut short.
    pub paths_pruned: Option<Count>,
    /// Distinct strings that were scored.
    pub prefixes_evaluated: u64,
    /// Those that each stage of early stopping stopped.
    pub prefixes_stopped: [u64; 3],
    /// Those that a limit kept from being followed.
    pub prefixes_dropped: u64,
    /// Those that were followed, which are the nodes of the trie under its root.
    pub trie_nodes: u64,
    /// The length of the longest string evaluated.
    pub depth_bytes: usize,
    /// The mean number of a node's 256 children that could be followed.
    pub effective_branching_factor: f64,
    /// The time taken.
    pub wall_seconds: f64,
    /// The share of it for which the GPU had work, if one was used.
    pub gpu_busy_share: Option<f64>,
}

/// A number of paths, which may have a million digits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// The number, if it fits. JSON has it as a string, which no reader rounds.
    #[serde(serialize_with = "digits")]
    pub exact: Option<u128>,
    /// Its logarithm.
    pub log10: f64,
}

impl From<u128> for Count {
    fn from(exact: u128) -> Self {
        Self { exact: Some(exact), log10: (exact as f64).log10() }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.exact {
            Some(exact) => write!(f, "{exact}"),
            None => write!(f, "10^{:.1}", self.log10),
        }
    }
}

fn hex<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&data_encoding::HEXLOWER.encode(bytes))
}

fn digits<S: Serializer>(number: &Option<u128>, serializer: S) -> Result<S::Ok, S::Error> {
    number.map(|number| number.to_string()).serialize(serializer)
}
