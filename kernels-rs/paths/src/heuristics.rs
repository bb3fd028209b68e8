//! The heuristics of a string, in constant time from its parent's.

use warpsmith_types::paths::{ByCount, Node, SPREAD_UNIT, Weights};

use crate::Table;

#[derive(Clone, Copy, Debug)]
pub struct Measures {
    pub entropy: f64,
    pub printable: f64,
    pub control: f64,
    pub utf8: f64,
    pub score: f64,
    pub all_equal: bool,
}

/// The sums after one more byte, which has occurred `seen` times before.
#[inline(always)]
pub fn append(mut node: Node, byte: u8, seen: u32, by_count: impl Table<ByCount>) -> Node {
    node.spread += by_count.at(seen + 1).spread - by_count.at(seen).spread;
    node.printable += u32::from(matches!(byte, 0x20..=0x7E));
    node.control += u32::from(byte < 0x20 && !matches!(byte, b'\t' | b'\n' | b'\r'));
    node.trailing_zeros = if byte == 0 { node.trailing_zeros + 1 } else { 0 };
    node.longest_zeros = node.longest_zeros.max(node.trailing_zeros);
    node.recent = node.recent << 8 | u32::from(byte);
    node.pending += 1;
    if sequence_bytes(node.recent, node.pending) == node.pending {
        node.valid_sequences += u32::from(is_valid(node.recent, node.pending));
        node.sequences += 1;
        node.pending = 0;
    }
    node
}

#[inline(always)]
pub fn measure(node: &Node, length: u32, weights: &Weights, by_count: impl Table<ByCount>) -> Measures {
    let whole = by_count.at(length);
    let entropy = (whole.spread - node.spread) as i64 as f64 * (whole.share * (1.0 / SPREAD_UNIT));
    let (printable, control) = (f64::from(node.printable) * whole.share, f64::from(node.control) * whole.share);
    let (valid, sequences) = close_sequences(node);
    let utf8 = f64::from(valid) * by_count.at(sequences).share;

    let from_extreme = if entropy < 4.0 { entropy } else { 8.0 - entropy };
    let entropy_term = if from_extreme < 0.5 { 2.0 * from_extreme } else { 1.0 };
    let score = weights.entropy * entropy_term
        + weights.printable * printable
        + weights.control * (1.0 - control)
        + weights.zeros * by_count.at(node.longest_zeros).zeros_term
        + weights.utf8 * utf8;
    Measures { entropy, printable, control, utf8, score, all_equal: node.spread == whole.spread }
}

/// Valid and attempted sequences if the string ends here: a cut-off one takes a byte, and the rest are read afresh.
#[inline(always)]
fn close_sequences(node: &Node) -> (u32, u32) {
    let (mut valid, mut sequences, mut left) = (node.valid_sequences, node.sequences, node.pending);
    while left > 0 {
        let bytes = sequence_bytes(node.recent, left);
        sequences += 1;
        if bytes <= left {
            left -= bytes;
            valid += u32::from(is_valid(node.recent >> (8 * left), bytes));
        } else {
            left -= 1;
        }
    }
    (valid, sequences)
}

/// The length of the sequence that starts `back` bytes from the end.
#[inline(always)]
fn sequence_bytes(recent: u32, back: u32) -> u32 {
    let lead = (recent >> (8 * (back - 1))) as u8;
    if matches!(lead, 0xC2..=0xF4) { 2 + u32::from(lead >= 0xE0) + u32::from(lead >= 0xF0) } else { 1 }
}

/// Whether the last `bytes` bytes, whose first announces that length, encode a character.
#[inline(always)]
fn is_valid(recent: u32, bytes: u32) -> bool {
    match bytes {
        1 => recent & 0x80 == 0,
        2 => recent & 0xC0 == 0x80,
        3 => recent & 0xC0C0 == 0x8080 && matches!(recent >> 8 & 0xFFFF, 0xE0A0..=0xED9F | 0xEE80..),
        _ => recent & 0xC0_C0C0 == 0x80_8080 && matches!(recent >> 16, 0xF090..=0xF48F),
    }
}
