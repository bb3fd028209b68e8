//! Two orders that differ only in which line comes first read the same bits within each line.
//!
//! So only one of them is swept in full. Of its twin, only the ends of the lines are, joined as the twin joins them.

use std::collections::BTreeMap;
use std::ops::Range;

use warpsmith_types::sweep::{CutSequence, Hit, Sequence, View, Walk, kind};

/// The bits that are kept at either end of a line, which is more than any hit depends on.
const END_BITS: u32 = 512;

/// The walk that takes the same lines, last first.
pub(super) fn mirrored(walk: Walk) -> Walk {
    let last_line = i64::from(walk.cells / walk.line_cells) - 1;
    Walk { origin: walk.origin + last_line * walk.line_step, line_step: -walk.line_step, ..walk }
}

/// A stream of which only the ends of the lines are swept.
#[derive(Clone, Copy, Debug)]
pub(super) struct Twin {
    pub id: u32,
    lines: u64,
    line_bits: u64,
    /// Where in each line the cut is, and how much it takes out.
    cut_at: u64,
    cut_bits: u64,
}

impl Twin {
    /// The twin, and the sequence of its ends, unless its lines are too short to gain by it.
    pub fn new(id: u32, sequence: Sequence, cell_bits: u32) -> Option<(Self, CutSequence)> {
        let walk = sequence.walk;
        // Few different cuts let streams share their sequences. A cut of whole units keeps windows where they were.
        let cut_at = END_BITS.div_ceil(cell_bits).next_power_of_two().max(32);
        let cut_cells = walk.line_cells.checked_sub(2 * cut_at)? / 64 * 64;
        let (lines, line_cells) = (walk.cells / walk.line_cells, walk.line_cells - cut_cells);
        let ends = Sequence { walk: Walk { line_cells, cells: lines * line_cells, ..walk }, ..sequence };
        let bits = |cells: u32| u64::from(cells) * u64::from(cell_bits);
        let twin = Self {
            id,
            lines: lines.into(),
            line_bits: bits(walk.line_cells),
            cut_at: bits(cut_at),
            cut_bits: bits(cut_cells),
        };
        (2 * cut_cells >= line_cells).then_some((twin, CutSequence { sequence: ends, cut_at, cut_cells }))
    }

    /// The length of the stream of its ends.
    pub fn swept_bits(&self) -> u64 {
        self.lines * (self.line_bits - self.cut_bits)
    }

    /// A hit of the stream that is swept in full, as a hit of this one, if it lies within a line.
    fn borrow(&self, hit: Hit) -> Option<Hit> {
        let (line, offset) = (hit.position() / self.line_bits, hit.position() % self.line_bits);
        let reach = reach(hit, offset);
        let is_within = reach.start >= 0 && reach.end <= self.line_bits as i64 && line < self.lines;
        is_within.then(|| self.hit_at((self.lines - 1 - line) * self.line_bits + offset, hit))
    }

    /// A hit in the stream of ends, at its place in the whole stream, unless it lies across a cut.
    fn restore(&self, hit: Hit) -> Option<Hit> {
        let kept = self.line_bits - self.cut_bits;
        // The stretches between cuts are counted from the one that lies before the first cut.
        let stretch = (hit.position() + kept - self.cut_at) / kept;
        let reach = reach(hit, (hit.position() + kept - self.cut_at) % kept);
        let is_within = reach.start >= 0 && reach.end <= kept as i64;
        is_within.then(|| self.hit_at(hit.position() + stretch * self.cut_bits, hit))
    }

    fn hit_at(&self, position: u64, like: Hit) -> Hit {
        Hit::new(self.id, position, like.kind(), like.view())
    }
}

/// The bits that a hit depends on, if it is at `position`.
fn reach(hit: Hit, position: u64) -> Range<i64> {
    /// The opening of a deflate stream is followed for this long, and a flat area is told by the next cell.
    const SIGNATURE: Range<i64> = 0..456;
    const CELL: i64 = 32;
    /// From the start of a window's first unit to the end of a long look at base64.
    const TEXT: Range<i64> = -40..384;
    let around = match hit.kind() {
        kind::ASCII.. => TEXT,
        _ if hit.view().has(View::BACKWARD) => -SIGNATURE.end..CELL,
        _ => SIGNATURE,
    };
    position as i64 + around.start..position as i64 + around.end
}

/// Puts each twin's hits together. Those of its ends must come no later than those of the stream that it borrows from.
pub(super) struct Joiner<'a> {
    /// Indexed by stream: its twin, or what it is itself.
    twins: &'a [Option<Twin>],
    waiting: BTreeMap<u32, Vec<Hit>>,
}

impl<'a> Joiner<'a> {
    pub fn new(twins: &'a [Option<Twin>]) -> Self {
        Self { twins, waiting: BTreeMap::new() }
    }

    /// Takes sorted hits as they were swept, and gives those of the streams that are now complete, sorted.
    pub fn join(&mut self, mut hits: Vec<Hit>) -> Vec<Hit> {
        hits.retain(|&hit| match self.twins[hit.stream()].filter(|twin| twin.id as usize == hit.stream()) {
            Some(twin) => {
                self.waiting.entry(twin.id).or_default().extend(twin.restore(hit));
                false
            }
            None => true,
        });
        let mut joined = Vec::new();
        for own in hits.chunk_by(|a, b| a.stream() == b.stream()) {
            if let Some(twin) = self.twins[own[0].stream()] {
                joined.extend(own.iter().filter_map(|&hit| twin.borrow(hit)));
                joined.extend(self.waiting.remove(&twin.id).into_iter().flatten());
            }
        }
        hits.append(&mut joined);
        hits.sort_unstable();
        hits.dedup();
        hits
    }

    /// The hits of the twins that had none to borrow.
    pub fn finish(self) -> Vec<Hit> {
        self.waiting.into_values().flatten().collect()
    }
}
