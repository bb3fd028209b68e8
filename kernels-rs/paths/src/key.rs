//! Children as 64-bit keys that sort from worst to best. No two are equal, so no choice depends on timing, and none
//! is 0, which stands for a child that is out.
//!
//! Each ends in the child's index, inverted. A level is kept in the order of its bytes, so the lower bytes win a tie.

const INDEX_BITS: u32 = 24;
const INDEX: u64 = (1 << INDEX_BITS) - 1;
const POSITION_BITS: u32 = 20;
const POSITION: u64 = (1 << POSITION_BITS) - 1;
/// A score of 1 takes one bit more than those below it.
const SCORE_BITS: u32 = 17;
const SCORE: u64 = (1 << SCORE_BITS) - 1;
/// The bits that a path gives its last byte, less one.
const TAIL_BITS: u32 = 3;

/// The index of the child that any of these keys stands for.
#[inline(always)]
pub fn index(key: u64) -> u32 {
    (!key & INDEX) as u32
}

/// Ranks candidates by score, then by the fewest input bytes skipped, then by the longest path.
#[inline(always)]
pub fn candidate(score: u32, skipped: u32, tail_bits: u32, index: u32) -> u64 {
    let merit = u64::from(score) << POSITION_BITS | (POSITION - u64::from(skipped));
    (merit << TAIL_BITS | u64::from(tail_bits - 1)) << INDEX_BITS | (INDEX - u64::from(index))
}

/// The part of a candidate's key that can be compared between levels.
#[inline(always)]
pub fn merit(candidate: u64) -> u64 {
    candidate & u64::MAX << (TAIL_BITS + INDEX_BITS)
}

/// Ranks nodes by promise, then by the earliest end.
#[inline(always)]
pub fn node(promise: u32, end: u32, index: u32) -> u64 {
    (u64::from(promise) << POSITION_BITS | (POSITION - u64::from(end))) << INDEX_BITS | (INDEX - u64::from(index))
}

/// The key of a node that leads its lane: above all others, and among leaders by the earliest end.
#[inline(always)]
pub fn leader(node: u64) -> u64 {
    1 << 63 | node & (POSITION << INDEX_BITS | INDEX)
}

/// Where the earliest path to a node ends.
#[inline(always)]
pub fn end(node: u64) -> u32 {
    (!(node >> INDEX_BITS) & POSITION) as u32
}

/// Ranks the nodes of one lane: by the earliest end, then by promise.
#[inline(always)]
pub fn bid(node: u64) -> u64 {
    let (earliness, promise) = (node >> INDEX_BITS & POSITION, node >> (INDEX_BITS + POSITION_BITS) & SCORE);
    (earliness << SCORE_BITS | promise) << INDEX_BITS | node & INDEX
}
