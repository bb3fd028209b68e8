//! Puts together pieces that come in any order, with repeats and gaps.

use crate::Blob;

/// Pieces, each with its position.
#[derive(Default)]
pub(super) struct Patchwork(Vec<(i64, Blob)>);

impl Patchwork {
    pub fn add(&mut self, at: i64, piece: Blob) {
        self.0.extend(Some((at, piece)).filter(|(_, piece)| !piece.is_empty()));
    }

    /// The bytes from `start` on, or from the first piece on, and how many of them no piece gave. Zeros stand for those,
    /// so that lengths in the bytes stay right. Where pieces overlap, the one that starts first counts.
    pub fn join(&mut self, start: Option<i64>) -> (Blob, usize) {
        /// A longer gap comes of a wild position, and not of packets that were lost.
        const LONGEST_GAP: usize = 16 << 20;
        self.0.sort_by_key(|(at, _)| *at);
        let first = self.0.first().map_or(0, |(at, _)| *at);
        let (mut end, mut missing) = (start.unwrap_or(first), 0);
        let pieces = self.0.iter().flat_map(|(at, piece)| {
            let (gap, repeated) = ((at - end).max(0) as usize, (end - at).max(0) as usize);
            end = end.max(at + piece.len() as i64);
            missing += gap;
            [Blob::zeros(if gap <= LONGEST_GAP { gap } else { 0 }), piece.slice(repeated..usize::MAX)]
        });
        (Blob::joined(pieces), missing)
    }
}
