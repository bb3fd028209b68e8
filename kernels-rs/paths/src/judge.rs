//! All that is decided about one child of a node: its score, whether it stops, and its keys.

use warpsmith_types::paths::{ByCount, Level, NOWHERE, Node, Signature, TICKS};

use crate::heuristics::{self, Measures};
use crate::signature::{Dictionary, Lead, Match};
use crate::structure::{self, Halt};
use crate::{Table, bits_needed, key};

/// A node whose children are being judged.
#[derive(Clone, Copy)]
pub struct Parent<T, L> {
    pub node: Node,
    pub text: T,
    pub leads: L,
    pub lead_count: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    pub measures: Measures,
    pub matched: Match,
    pub length_score: f64,
    pub structure_score: f64,
    pub score: u32,
    /// The score with the signatures' hope in place of their confidence.
    pub promise: u32,
    /// The stage of early stopping that stops it, from 1 to 3, or 0.
    pub stopped: u32,
}

/// The nearest whole number of [`TICKS`].
#[inline(always)]
pub fn ticks(value: f64) -> u32 {
    (value * f64::from(TICKS) + 0.5) as u32
}

/// Judges the parent's bytes followed by `byte`, which occurs `seen` times in them.
#[inline(always)]
pub fn judge(
    level: &Level,
    dictionary: Dictionary<impl Table<Signature>, impl Table<u8>>,
    by_count: impl Table<ByCount>,
    parent: &Parent<impl Table<u8>, impl Table<Lead>>,
    byte: u8,
    seen: u32,
) -> Verdict {
    let (length, last, weights) = (level.length, level.length - 1, &level.weights);
    let node = heuristics::append(parent.node, byte, seen, by_count);
    let measures = heuristics::measure(&node, length, weights, by_count);

    let mut matched = Match::NONE;
    for lead in 0..parent.lead_count {
        dictionary.follow(parent.leads.at(lead), last, byte, |count| by_count.at(count).share, &mut matched);
    }

    let (mut structure_score, mut length_score) = (0.5, length_alone(length));
    if matched.signature != NOWHERE {
        let (start, validator) = (matched.start, dictionary.signatures.at(matched.signature).validator);
        let present = length - start;
        let text = |at| if start + at == last { byte } else { parent.text.at(start + at) };
        match structure::read(validator, present, text) {
            Ok(size) if size == present => (structure_score, length_score) = (1.0, 1.0),
            Err(Halt::Broken) => structure_score = 0.0,
            Err(Halt::Short(0)) => {}
            Ok(size) | Err(Halt::Short(size)) => length_score = length_against(present, size),
        }
    }

    let rest = weights.heuristic * measures.score + weights.length * length_score + weights.structure * structure_score;
    let score = ticks(weights.signature * matched.confidence + rest);
    let promise = ticks(weights.signature * matched.hope + rest);
    let stopped = stopping_stage(level, &measures, node.longest_zeros, matched.begins);
    Verdict { measures, matched, length_score, structure_score, score, promise, stopped }
}

#[inline(always)]
fn length_alone(length: u32) -> f64 {
    match length {
        ..=3 => 0.3,
        4..=15 => 0.5,
        _ => 0.7,
    }
}

#[inline(always)]
fn length_against(length: u32, expected: u32) -> f64 {
    if length < expected {
        f64::from(length) / f64::from(expected)
    } else if 10 * length <= 11 * expected {
        1.0
    } else if 2 * length <= 3 * expected {
        0.8
    } else {
        0.5
    }
}

#[inline(always)]
fn stopping_stage(level: &Level, measures: &Measures, longest_zeros: u32, begins_signature: bool) -> u32 {
    let (score, entropy) = (ticks(measures.score), ticks(measures.entropy));
    if level.stops_repeats != 0 && measures.all_equal || score < level.first_bar && !begins_signature {
        1
    } else if score < level.second_bar || entropy < level.least_entropy || entropy > level.most_entropy {
        2
    } else if score < level.third_bar || longest_zeros > level.most_zeros {
        3
    } else {
        0
    }
}

impl Verdict {
    /// Whether it is a candidate only when partial ones are asked for.
    #[inline(always)]
    pub fn is_partial(&self, level: &Level) -> bool {
        self.stopped != 0 || self.score < level.least_score
    }

    /// Its key as a candidate whose shortest path ends at `end`, or 0.
    #[inline(always)]
    pub fn candidate_key(&self, level: &Level, index: u32, end: u32) -> u64 {
        let key = self.key_with(self.score, level, index, end);
        if key >= level.least_key { key } else { 0 }
    }

    /// Its key among the candidates with a signature when all count as scoring the same, or 0.
    #[inline(always)]
    pub fn tightness_key(&self, level: &Level, index: u32, end: u32) -> u64 {
        if self.matched.signature == NOWHERE { 0 } else { self.key_with(TICKS, level, index, end) }
    }

    #[inline(always)]
    fn key_with(&self, score: u32, level: &Level, index: u32, end: u32) -> u64 {
        let tail_bits = bits_needed(index as u8);
        let key = key::candidate(score, end - 8 * (level.length - 1) - tail_bits, tail_bits, index);
        if level.keeps_partials != 0 || !self.is_partial(level) { key } else { 0 }
    }

    /// Its key as a node whose path, with all eight bits of the last byte, ends at `end`, or 0.
    #[inline(always)]
    pub fn node_key(&self, level: &Level, index: u32, end: u32) -> u64 {
        if self.stopped == 0 && end < level.input_bytes { key::node(self.promise, end, index) } else { 0 }
    }
}
