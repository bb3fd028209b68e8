//! What ends a search for a chain: a flag, writing, or a file.

use warpsmith_formats::Tape;

use super::reading::Reading;
use super::size;
use crate::charsets::leading_text;
use crate::flag::{self, Pattern};
use crate::language::{self, legibility};
use crate::transform::Transform;

/// What a chain leads to. A later one is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    Writing,
    /// Braces after a name that is not known.
    OtherFlag,
    KnownFlag,
    File,
}

/// A chain that leads somewhere.
#[derive(Clone, Debug)]
pub struct Solution {
    pub chain: Vec<Transform>,
    pub goal: Goal,
    /// Before the chain is paid for.
    pub evidence: f64,
    /// Whether another key gives another flag that reads about as well.
    pub(super) has_rival: bool,
    /// Of the chain and of its result, in bits. Of two solutions the shorter is the right one.
    pub(super) size: f64,
    pub(super) flag: Vec<u8>,
}

pub(super) fn cost(chain: &[Transform]) -> f64 {
    chain.iter().map(Transform::cost).sum()
}

pub(super) fn ends_in_cipher(chain: &[Transform]) -> bool {
    !matches!(chain.last(), Some(Transform::Decode(_) | Transform::Charset(_)))
}

impl Solution {
    /// The bits that the chain's choices cost.
    pub fn cost(&self) -> f64 {
        cost(&self.chain)
    }

    /// `head` is the start of what the chain's last steps make of the `reading`.
    pub(super) fn of_text(
        reading: &Reading,
        head: &[u8],
        chain: impl FnOnce() -> Vec<Transform>,
        pattern: Option<&Pattern>,
    ) -> Option<Self> {
        let (text, length) = (leading_text(head), reading.bytes.len());
        (text.len() + 3 >= head.len() && text.len() >= 8).then_some(())?;
        let is_credible = |own: &flag::Flag| match own.kind {
            flag::Kind::Known => {
                flag::is_credible(&head[own.range.clone()]) || pattern.is_some() && !head.contains(&b'{')
            }
            _ => own.range.len() + 2 >= length && flag::is_credible(&head[own.range.clone()]),
        };
        let found = flag::find_with(pattern, head).into_iter().filter(is_credible).max_by_key(|own| own.kind);
        let goal = match &found {
            Some(found) if found.kind == flag::Kind::Known => Goal::KnownFlag,
            Some(_) => Goal::OtherFlag,
            None => Some(Goal::Writing).filter(|_| text.is_ascii() && language::is_writing(text))?,
        };
        let flag = found.map_or(Vec::new(), |found| head[found.range].to_vec());
        let (mut evidence, chain) = (legibility(head).max(legibility(&flag)), chain());
        let size = size::as_text(head).unwrap_or(8.0 * head.len() as f64) * length as f64 / head.len() as f64;
        if ends_in_cipher(&chain) {
            evidence = evidence.min(reading.size_to_beat - size);
        }
        let size = size + cost(&chain);
        Some(Self { chain, goal, evidence, has_rival: false, size, flag })
    }

    /// `start` gives at least so many of the first bytes of the chain's result, which has `length`.
    pub(super) fn of_file(
        length: usize,
        start: impl Fn(usize) -> Vec<u8>,
        chain: impl FnOnce() -> Vec<Transform>,
    ) -> Option<Self> {
        /// A key that fits only a magic is told by this much, and a parser may read on to the end.
        const FIRST_LOOK: usize = 1 << 17;
        let identify =
            |length| warpsmith_formats::identify_on(&mut Tape::lazy(length, |bytes, end| *bytes = start(end)));
        (length <= FIRST_LOOK || identify(FIRST_LOOK).is_some()).then_some(())?;
        let (_, parsed) = identify(length)?;
        let chain = chain();
        // A key that is nearly right gives a file that is nearly sound.
        let evidence = parsed.evidence - if parsed.damage.is_some() { 2.0 * cost(&chain) } else { 0.0 };
        let size = cost(&chain) - evidence + if parsed.damage.is_some() { 1e9 } else { 0.0 };
        Some(Self { chain, goal: Goal::File, evidence, has_rival: false, size, flag: Vec::new() })
    }

    /// Whether the chain ends with no key that had to be solved for.
    fn is_keyless(&self) -> bool {
        self.chain.iter().rev().take_while(|own| !matches!(own, Transform::Decode(_))).all(|own| own.cost() < 2.0)
    }

    /// A key that is nearly right leaves a few odd signs in a flag.
    fn has_odd_signs(&self) -> bool {
        !self.is_keyless() && !self.flag.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_{}-!".contains(byte))
    }

    /// Whether some characters of its flag may be wrong.
    pub fn is_doubtful(&self) -> bool {
        self.has_rival || self.has_odd_signs()
    }

    /// Whether nothing better is to be expected from a longer search.
    pub(super) fn is_final(&self) -> bool {
        let reads_well = || size::as_text(&self.flag).is_some_and(|bits| bits < 4.6 * self.flag.len() as f64);
        match self.goal {
            Goal::File => self.size < 1e8,
            Goal::KnownFlag => self.is_keyless() || !self.has_odd_signs() && reads_well(),
            Goal::OtherFlag => false,
            Goal::Writing => self.is_keyless() || self.evidence > 96.0,
        }
    }
}
