//! The bytes by which a file is noticed inside a stream.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::{FORMATS, Format};

/// Up to 8 bytes that stand `offset` bytes after a file's start. Only the bits of `mask` count; `bytes` has no others.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Signature {
    pub offset: usize,
    pub bytes: [u8; 8],
    pub mask: [u8; 8],
    /// Each signature slows the sweep of samples, so those of rare payloads are looked for in whole bytes only.
    pub is_rare: bool,
}

impl Signature {
    pub(crate) const fn new(offset: usize, start: &[u8]) -> Self {
        let (mut bytes, mut mask) = ([0; 8], [0; 8]);
        let mut index = 0;
        while index < start.len() {
            (bytes[index], mask[index]) = (start[index], 0xFF);
            index += 1;
        }
        Self { offset, bytes, mask, is_rare: false }
    }

    /// Keeps only the bits of `mask`, whose highest byte goes with the first.
    pub(crate) const fn masked(self, mask: u64) -> Self {
        Self { bytes: (u64::from_be_bytes(self.bytes) & mask).to_be_bytes(), mask: mask.to_be_bytes(), ..self }
    }

    /// Whether a file that begins with `head` has this signature.
    pub fn matches(&self, head: &[u8]) -> bool {
        let byte = |index: usize| head.get(self.offset + index).map(|byte| byte & self.mask[index]);
        (0..8).all(|index| self.mask[index] == 0 || byte(index) == Some(self.bytes[index]))
    }

    pub(crate) const fn rare(self) -> Self {
        Self { is_rare: true, ..self }
    }
}

/// Finds all signatures in a few passes. Vectors filter by the first bytes of the shortest pattern, so patterns of two
/// bytes have a pass of their own.
struct Finder {
    /// Each with the longest stretch of it that has no free bit.
    signatures: Vec<(&'static Format, &'static Signature, Range<usize>)>,
    patterns: AhoCorasick,
}

static FINDERS: LazyLock<[Finder; 2]> = LazyLock::new(|| {
    [false, true].map(|is_short| {
        let all = FORMATS.iter().flat_map(|&format| format.signatures.iter().map(move |own| (format, own)));
        let with_stretch = |(format, own): (_, &'static Signature)| {
            let runs =
                (0..8).map(|start| start..start + own.mask[start..].iter().take_while(|&&mask| mask == 0xFF).count());
            (format, own, runs.max_by_key(Range::len).unwrap_or_default())
        };
        let signatures = Vec::from_iter(all.map(with_stretch).filter(|(.., fixed)| (fixed.len() < 3) == is_short));
        let patterns = signatures.iter().map(|(_, own, fixed)| &own.bytes[fixed.clone()]);
        let patterns = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(patterns);
        Finder { patterns: patterns.expect("the patterns are few and short"), signatures }
    })
});

/// Each place at which a file may start, in order, with the signature that says so.
pub fn find_signatures(bytes: &[u8]) -> Vec<(usize, &'static Format, &'static Signature)> {
    let mut hits = Vec::new();
    for Finder { signatures, patterns } in &*FINDERS {
        let mut from = 0;
        while let Some(place) = patterns.find(&bytes[from..]).map(|found| from + found.start()) {
            for &(format, signature, ref fixed) in
                signatures.iter().filter(|(_, own, fixed)| own.bytes[fixed.start] == bytes[place])
            {
                let start = place.checked_sub(fixed.start + signature.offset);
                hits.extend(
                    start.filter(|&start| signature.matches(&bytes[start..])).map(|start| (start, format, signature)),
                );
            }
            from = place + 1;
        }
    }
    hits.sort_by_key(|&(start, ..)| start);
    hits
}
