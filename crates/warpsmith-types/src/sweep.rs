//! What the hidden-data sweep is told, and what it answers.
//!
//! A [`Walk`] visits a carrier's cells. A [`Sequence`] takes some bytes of each cell, and a [`Stream`] some bits of
//! each of those bytes. A stream is examined in all eight [`View`]s at once, and gives [`Hit`]s.

use bytemuck::{Pod, Zeroable};

/// An order in which to visit the cells of a grid: along a line, then line after line.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct Walk {
    /// Address of the first cell.
    pub origin: i64,
    /// From one cell to the next in a line.
    pub cell_step: i64,
    /// From the start of one line to the next.
    pub line_step: i64,
    pub line_cells: u32,
    /// How many cells are taken.
    pub cells: u32,
}

impl Walk {
    /// The address of the cell that is visited after `position` others.
    #[inline(always)]
    pub fn address(&self, position: u32) -> i64 {
        let (line, cell) = (position / self.line_cells, position % self.line_cells);
        self.origin + i64::from(line) * self.line_step + i64::from(cell) * self.cell_step
    }
}

/// Samples in reading order, gathered into 64-bit slots with each sample's bits reversed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Sequence {
    pub walk: Walk,
    /// Where in a cell each of its samples lies, 16 bits each, the first lowest.
    pub lanes: u64,
    /// Samples in a cell, 1 to 4.
    pub lane_count: u32,
    /// Samples in a slot: 8, or 6 where a stream's pattern of masks repeats in threes.
    pub slot_samples: u32,
    /// Non-zero if only the cells at prime positions are taken.
    pub prime: u32,
    /// Where its slots start among those of a launch.
    pub first_slot: u32,
}

/// A sequence whose walk leaves out the middle of each line, or nothing.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct CutSequence {
    /// Its walk counts only the cells that are kept.
    pub sequence: Sequence,
    /// The cells of a line that come before the cut.
    pub cut_at: u32,
    pub cut_cells: u32,
}

impl CutSequence {
    /// The address of the cell that is visited after `position` others, and how many lie in a row from there.
    #[inline(always)]
    pub fn run_at(&self, position: u32) -> (i64, u32) {
        let walk = self.sequence.walk;
        let cell = position % walk.line_cells;
        let (skipped, end) = if cell < self.cut_at { (0, self.cut_at) } else { (self.cut_cells, walk.line_cells) };
        (walk.address(position) + i64::from(skipped) * walk.cell_step, end - cell)
    }
}

/// Which bits of a slot's samples make up a stream: always a whole number of bytes.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct Packing {
    /// For each sample, how far its bits move down within their half of the slot.
    pub shifts: [u32; 8],
    /// For each sample, where its bits then lie.
    pub masks: [u32; 8],
    /// Bits that come from the first four samples.
    pub low_bits: u32,
    pub bytes: u32,
}

/// How a stream repeats itself where the carrier is smooth.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Rhythm {
    /// Bits from one sample to the next, and from one cell to the next. Both are 1 to 32.
    pub lags: [u32; 2],
    /// Bits this far apart have the same weight in their samples: 1, 2, 4, 8 or 16.
    pub columns: u32,
}

/// A string of bits, the first being the lowest of the first byte. It reads as zeros beyond both ends.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Stream {
    pub bits: u64,
    pub packing: Packing,
    pub rhythm: Rhythm,
    /// What its hits are labelled with.
    pub id: u32,
    /// Where its sequence's slots start among those of a launch.
    pub first_slot: u32,
    pub slots: u32,
    /// Where its tiles start among those of a launch.
    pub first_tile: u32,
    pub padding: u32,
}

/// One of the eight ways to read bytes out of a stream.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct View(pub u8);

impl View {
    /// The first bit read is a byte's lowest, not its highest.
    pub const MSB: u8 = 1;
    pub const INVERTED: u8 = 2;
    /// The stream is read from its end to its start.
    pub const BACKWARD: u8 = 4;

    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (0..8).map(Self)
    }

    #[inline(always)]
    pub fn has(self, flag: u8) -> bool {
        self.0 & flag != 0
    }
}

/// What a hit looks like: one of these, or else the index of a signature.
pub mod kind {
    /// 16 bytes of ASCII, in either direction.
    pub const ASCII: u8 = 253;
    /// 24 bytes of UTF-8 that is not all ASCII.
    pub const UTF8: u8 = 254;
    /// 24 bytes of UTF-16 in an alphabet, in either direction, starting at a high byte.
    pub const UTF16: u8 = 255;
}

/// A place in a stream that deserves the host's attention. Hits sort by stream, then position.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Hit(u64);

impl Hit {
    /// How many streams one sweep can tell apart.
    pub const STREAMS: usize = 1 << 16;

    #[inline(always)]
    pub fn new(stream: u32, position: u64, kind: u8, view: View) -> Self {
        Self(u64::from(stream) << 48 | position << 11 | u64::from(kind) << 3 | u64::from(view.0))
    }

    pub fn stream(self) -> usize {
        (self.0 >> 48) as usize
    }

    /// How many of the stream's bits lie before a text window, or before the point where a signature starts.
    pub fn position(self) -> u64 {
        self.0 << 16 >> 27
    }

    pub fn kind(self) -> u8 {
        (self.0 >> 3) as u8
    }

    pub fn view(self) -> View {
        View(self.0 as u8 & 7)
    }
}

impl core::fmt::Debug for Hit {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "stream {} bit {} kind {} view {}", self.stream(), self.position(), self.kind(), self.view().0)
    }
}

/// A signature as it appears in a stream, in one view at one of the eight bit phases.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Pattern {
    pub value: u64,
    pub mask: u64,
    /// Two whole bytes of the stream that it covers, by which it is looked up.
    pub key: u16,
    /// Bits from the start of `value` to the start of `key`.
    pub lead: i16,
    /// Non-zero if a deflate stream must follow its two bytes.
    pub deflate: u16,
    pub kind: u8,
    pub view: View,
}

/// The bits of an entry of [`Tables::pairs`]. Patterns fall in three classes so that short ones do not blunt the
/// filter.
pub mod pair {
    /// The key of a short pattern that also reaches into the byte before.
    pub const SHORT_LATE_KEY: u8 = 1;
    /// The key of a long pattern.
    pub const LONG_KEY: u8 = 2;
    /// The key of a short pattern that also reaches into the byte after.
    pub const SHORT_EARLY_KEY: u8 = 4;
    /// A key's bit, moved up by this, marks the pair that starts one byte before such a key.
    pub const BEFORE: u32 = 3;
    /// A key's bit, moved up by this, marks the pair that starts one byte after such a key.
    pub const AFTER: u32 = 5;
}

/// Costs are counted in these parts of a bit.
pub const COST_PER_BIT: u32 = 4;

/// What one byte costs to describe, as each kind of text. Added as one `u64`, the sums stay apart.
#[repr(C, align(8))]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct ByteCosts {
    pub prose: u16,
    pub capitals: u16,
    pub hex: u16,
    /// One if it is neither base64 nor found in a flag.
    pub not_token: u8,
    /// One, plus the UTF-8 continuation bytes that it calls for, less one if it is such a byte.
    pub balance: u8,
}

/// The places in a table of the least that a character can cost as text. An entry has a byte for each style of text.
pub struct TextCosts;

impl TextCosts {
    /// Its costs are counted in these parts of a bit.
    pub const PER_BIT: u32 = 8;
    /// Of changing to each style.
    pub const CHANGES: usize = 128 * 128;
    /// Of an ASCII character that comes for the fourth time in a row.
    pub const RULER: usize = Self::CHANGES + 1;
    /// The last block stands for all later ones too.
    pub const BLOCKS: u32 = 513;

    /// Of an ASCII character after another.
    #[inline(always)]
    pub fn of_pair(last: u8, character: u8) -> usize {
        usize::from(last) * 128 + usize::from(character)
    }

    /// Of any other character. The entry's bytes are for when the last such one is far off, among the same 128, and among
    /// the same 32.
    #[inline(always)]
    pub fn of_block(character: u32) -> usize {
        Self::RULER + 1 + (character / 128).min(Self::BLOCKS - 1) as usize
    }
}

/// The bits, three units, over which a stream's roughness is measured.
pub const ROUGHNESS_BITS: usize = 192;

pub const BUCKETS: usize = 4096;

/// The bucket of patterns that a key belongs to.
#[inline(always)]
pub fn bucket_of(key: u16) -> usize {
    (key.wrapping_mul(0x9E37) >> 4) as usize
}

/// Pairs of bytes are looked up by where their bits change, so a pair and its inverse share an entry.
pub const PAIRS: usize = 1 << 15;

/// What the sweep looks up. On the device it lies in shared memory.
#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Tables {
    /// For each pair of bytes, where in some pattern it can stand: see [`pair`].
    pub pairs: [u8; PAIRS],
    pub costs: [ByteCosts; 256],
    /// The entropy of a bit that flips in so many of [`ROUGHNESS_BITS`] cases, in 256ths of a bit.
    pub entropy: [u16; ROUGHNESS_BITS + 8],
    /// Where each bucket starts in the list of patterns, and where the last one ends.
    pub buckets: [u16; BUCKETS + 8],
}

const _: () = {
    assert!(size_of::<Walk>() == 32 && size_of::<Sequence>() == 56);
    assert!(size_of::<Packing>() == 72 && size_of::<Rhythm>() == 12 && size_of::<Stream>() == 112);
    assert!(size_of::<Hit>() == 8 && size_of::<Pattern>() == 24 && size_of::<ByteCosts>() == 8);
    assert!(size_of::<Tables>() == 43_424);
};
