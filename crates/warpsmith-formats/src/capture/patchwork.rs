//! Puts together pieces that come in any order, with repeats and gaps.

use std::collections::BTreeMap;

use crate::Blob;

/// Pieces, each with its position.
#[derive(Default)]
pub(super) struct Patchwork(Vec<(i64, Blob)>);

impl Patchwork {
    pub fn add(&mut self, at: i64, piece: Blob) {
        self.0.extend(Some((at, piece)).filter(|(_, piece)| !piece.is_empty()));
    }

    /// The bytes from `start` on, or from the first piece on, and how many of them no piece gave. Zeros stand for those,
    /// so that lengths in the bytes stay right. Where pieces overlap, the one that came first counts.
    pub fn join(&mut self, start: Option<i64>) -> (Blob, usize) {
        /// A longer gap comes of a wild position, and not of packets that were lost.
        const LONGEST_GAP: usize = 16 << 20;
        if !self.0.array_windows().all(|[(at, piece), (next, _)]| at + piece.len() as i64 <= *next) {
            self.remove_overlaps();
        }
        let first = self.0.first().map_or(0, |(at, _)| *at);
        let (mut end, mut missing) = (start.unwrap_or(first), 0);
        let pieces = self.0.iter().flat_map(|(at, piece)| {
            let gap = (at - std::mem::replace(&mut end, at + piece.len() as i64)).max(0) as usize;
            missing += gap;
            [Blob::zeros(if gap <= LONGEST_GAP { gap } else { 0 }), piece.clone()]
        });
        (Blob::joined(pieces), missing)
    }

    /// Leaves the pieces in order.
    fn remove_overlaps(&mut self) {
        // The end of each stretch that is covered, by its start. Stretches that touch are one.
        let mut covered = BTreeMap::<i64, i64>::new();
        for (at, piece) in std::mem::take(&mut self.0) {
            let end = at + piece.len() as i64;
            let (mut start, mut reach) = (at, at);
            if let Some((&before, &its_end)) = covered.range(..=at).next_back().filter(|(_, own)| **own >= at) {
                (start, reach) = (before, its_end);
            }
            let later = covered.extract_if(at + 1..=end, |_, _| true);
            for (next, its_end) in later.chain([(end, end)]) {
                if reach < next {
                    self.0.push((reach, piece.slice((reach - at) as usize..(next - at) as usize)));
                }
                reach = reach.max(its_end);
            }
            covered.insert(start, reach);
        }
        self.0.sort_unstable_by_key(|(at, _)| *at);
    }
}
