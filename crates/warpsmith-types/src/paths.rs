//! What the bit-path search shares with its kernels.

use bytemuck::{Pod, Zeroable};

/// Scores are ranked, and compared with thresholds, in this many steps to 1.
pub const TICKS: u32 = 1 << 16;

/// The fixed-point unit of [`ByCount::spread`].
pub const SPREAD_UNIT: f64 = (1u64 << 44) as f64;

/// A node has one child for each value of the next byte.
pub const FAN: usize = 256;

/// The most nodes that a level may have, so that a child's index fits in 24 bits.
pub const MAX_WIDTH: usize = 1 << 16;

/// The longest input, so that a position fits in 20 bits.
pub const MAX_INPUT: usize = 1 << 20;

/// The longest header or footer.
pub const MAX_MAGIC: usize = 32;

/// A header may start this many bytes after its offset.
pub const MAX_SLIDE: u32 = 512;

/// The end of a path that does not exist.
pub const NOWHERE: u32 = u32::MAX;

/// Which of 32 input bytes offer a bit value. The table has the two values' entries side by side.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Offers {
    pub here: u32,
    /// One past the first later byte that offers the value, or [`NOWHERE`].
    pub later: u32,
}

/// A distinct prefix in the trie, with the running sums from which its children's heuristics follow.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Node {
    /// The sum of [`ByCount::spread`] over the counts of its byte values.
    pub spread: u64,
    /// The parent's index in the level above, times [`FAN`], plus the last byte.
    pub link: u32,
    /// The first input byte that the earliest path to it leaves unused.
    pub end: u32,
    /// The last four bytes, the latest lowest.
    pub recent: u32,
    /// How many of those belong to an unfinished UTF-8 sequence.
    pub pending: u32,
    pub valid_sequences: u32,
    pub sequences: u32,
    pub printable: u32,
    pub control: u32,
    pub trailing_zeros: u32,
    pub longest_zeros: u32,
}

/// Functions of a count, worked out on the host so that every back end sees the same bits.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct ByCount {
    /// count × log₂ count
    pub spread: u64,
    /// 1 / count
    pub share: f64,
    /// The heuristic term for a run of so many zeros.
    pub zeros_term: f64,
}

/// A header, with its format's footer. The bytes lie in a separate table, in [`Self::PARTS`] runs of [`MAX_MAGIC`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Signature {
    /// The confidence when the footer is absent.
    pub open: f64,
    /// The confidence when it is there.
    pub closed: f64,
    pub offset: u32,
    pub header_bytes: u32,
    pub footer_bytes: u32,
    /// One of [`validator`].
    pub validator: u32,
}

impl Signature {
    pub const MAGIC: usize = 0;
    pub const MASK: usize = 1;
    pub const FOOTER: usize = 2;
    pub const PARTS: usize = 3;
}

/// The structures that can be checked.
pub mod validator {
    pub const NONE: u32 = 0;
    pub const PNG: u32 = 1;
    pub const GIF: u32 = 2;
    pub const BMP: u32 = 3;
    pub const RIFF: u32 = 4;
}

/// The weights of the heuristic score, and those of the whole score. Each group adds up to 1.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Weights {
    pub entropy: f64,
    pub printable: f64,
    pub control: f64,
    pub zeros: f64,
    pub utf8: f64,
    pub signature: f64,
    pub heuristic: f64,
    pub length: f64,
    pub structure: f64,
}

/// The rules for the strings of one length. Thresholds are in [`TICKS`]; one that does not apply yet stops nothing.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Level {
    pub weights: Weights,
    /// A candidate whose key is below this cannot enter the top any more.
    pub least_key: u64,
    pub length: u32,
    pub input_bytes: u32,
    pub stops_repeats: u32,
    pub first_bar: u32,
    pub second_bar: u32,
    pub third_bar: u32,
    pub least_entropy: u32,
    pub most_entropy: u32,
    pub most_zeros: u32,
    pub least_score: u32,
    /// Whether strings that are stopped, or score too little, are candidates all the same.
    pub keeps_partials: u32,
    pub signatures: u32,
}

/// What a level counts, by index.
pub mod counter {
    pub const EVALUATED: usize = 0;
    /// The first of three, one for each stage of early stopping.
    pub const STOPPED: usize = 1;
    /// Children that a path can go on from.
    pub const LIVE: usize = 4;
    pub const CANDIDATES: usize = 5;
    /// From here on they are not sums but maxima.
    pub const BEST_SCORE: usize = 6;
    /// The key of the child with a signature whose path skips the fewest input bytes.
    pub const TIGHTEST: usize = 7;
    pub const COUNT: usize = 8;
}

const _: () = {
    assert!(size_of::<Offers>() == 8 && size_of::<Node>() == 48 && size_of::<ByCount>() == 24);
    assert!(size_of::<Signature>() == 32 && size_of::<Weights>() == 72 && size_of::<Level>() == 128);
};
