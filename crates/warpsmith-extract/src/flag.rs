//! Flags: the `name{…}` of capture-the-flag contests, or whatever the user says they look like.

use std::ops::Range;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, meta};
use regex_syntax::hir::literal::Extractor;

use crate::sweep::Magic;

/// Names, or ends of names, that mark a flag, and the bits that each costs with its brace. Longer ones come first.
const KNOWN_NAMES: [(&str, f32); 8] = [
    ("picoCTF", 7.0),
    ("flag", 4.0),
    ("FLAG", 6.0),
    ("Flag", 7.0),
    ("CTF", 5.0),
    ("ctf", 6.0),
    ("HTB", 7.0),
    ("THM", 7.0),
];

const LONGEST_NAME: usize = 24;
const LONGEST_BODY: usize = 256;

/// The length and cost of the known name that `text` ends with.
pub(crate) fn known_name_ending(text: &[char]) -> Option<(usize, f32)> {
    let ends = |name: &str| text.len() >= name.len() && name.chars().rev().zip(text.iter().rev()).all(|(a, &b)| a == b);
    KNOWN_NAMES.iter().find(|(name, _)| ends(name)).map(|&(name, cost)| (name.len(), cost))
}

/// What the sweep looks for, so that a flag too short for its text windows is still found.
pub(crate) fn magics() -> impl Iterator<Item = Magic> {
    KNOWN_NAMES.iter().map(|(name, _)| Magic::literal(format!("{name}{{").as_bytes()))
}

/// Where `bytes` holds flags. Code and markup are full of braces, so a name that is not known needs a flag-like body.
pub(crate) fn find(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> {
    memchr::memchr_iter(b'{', bytes).filter_map(|brace| {
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        let mut start = brace - bytes[..brace].iter().rev().take(LONGEST_NAME).take_while(in_name).count();
        let length =
            bytes[brace + 1..].iter().take(LONGEST_BODY).position(|&byte| byte < b' ' || b"{}".contains(&byte))?;
        let (name, end) = (&bytes[start..brace], brace + 1 + length);
        let body = str::from_utf8(&bytes[brace + 1..end]).ok().filter(|_| bytes[end] == b'}')?;

        let is_flag = match KNOWN_NAMES.iter().find(|(known, _)| name.ends_with(known.as_bytes())) {
            Some((known, _)) => {
                // A letter or two before a whole name are the carrier's; before `CTF` they are the contest's.
                if known.len() > 3 && name.len() <= known.len() + 2 {
                    start = brace - known.len();
                }
                body.len() >= 3 && !body.contains(';')
            }
            None => {
                let is_markup = start > 0 && b"\\$#.@%".contains(&bytes[start - 1]);
                let wordy = body.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_!?@$-'".contains(&byte));
                let joins_words = body.trim_matches('_').contains('_') || body.len() >= 32 && !body.contains('-');
                name.len() >= 2 && !name.ends_with(b"_") && !is_markup && wordy && body.len() >= 8 && joins_words
            }
        };
        is_flag.then_some(start..end + 1)
    })
}

/// A regular expression that says what a flag looks like. It matches bytes: `\w` is ASCII unless `(?u)` is given.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: meta::Regex,
    automaton: dense::DFA<Vec<u32>>,
    magics: Vec<Magic>,
}

/// Why a regular expression cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(String);

impl Pattern {
    const MOST_STARTS: usize = 64;
    const AUTOMATON_BYTES: usize = 8 << 20;

    /// Compiles `regex`.
    ///
    /// # Errors
    /// If it is not valid, matches the empty string, or is too large.
    pub fn new(regex: &str) -> Result<Self, PatternError> {
        // The parser draws the place of a mistake over several lines, and names the mistake in the last.
        let refuse = |error: &dyn std::error::Error| {
            PatternError(error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned())
        };
        let syntax = syntax::Config::new().unicode(false).utf8(false);
        let parsed = syntax::parse_with(regex, &syntax).map_err(|error| refuse(&error))?;
        if parsed.properties().minimum_len() == Some(0) {
            return Err(PatternError("it matches the empty string".to_owned()));
        }
        let limit = Some(Self::AUTOMATON_BYTES);
        let automaton = dense::Builder::new()
            .syntax(syntax)
            .thompson(thompson::Config::new().nfa_size_limit(limit))
            .configure(
                dense::Config::new()
                    .start_kind(StartKind::Anchored)
                    .dfa_size_limit(limit)
                    .determinize_size_limit(limit),
            )
            .build(regex)
            .map_err(|_| PatternError("it is too large, or has a Unicode word boundary".to_owned()))?;
        let regex = meta::Builder::new().build_from_hir(&parsed).map_err(|error| refuse(&error))?;

        let starts = Extractor::new().limit_total(Self::MOST_STARTS).limit_literal_len(8).extract(&parsed);
        let starts = starts.literals().unwrap_or_default();
        let usable = starts.iter().all(|start| start.len() >= 3);
        let magics = starts.iter().filter(|_| usable).map(|start| Magic::literal(start.as_bytes())).collect();
        Ok(Self { regex, automaton, magics })
    }

    /// Whether every match starts with three or more fixed bytes, which the sweep can look for at every offset.
    /// Otherwise the pattern is tried only on what is found as text, and on metadata.
    pub fn is_swept(&self) -> bool {
        !self.magics.is_empty()
    }

    pub(crate) fn magics(&self) -> &[Magic] {
        &self.magics
    }

    pub(crate) fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex.find_iter(bytes).map(|found| found.range())
    }

    /// The bits it takes to pick `matched` among the strings that the pattern allows.
    pub(crate) fn cost(&self, matched: &[u8]) -> f64 {
        let Ok(mut state) = self.automaton.start_state(&start::Config::new().anchored(Anchored::Yes)) else {
            return 8.0 * matched.len() as f64;
        };
        let step = |&byte: &u8| {
            let choices =
                (0..=u8::MAX).filter(|&other| !self.automaton.is_dead_state(self.automaton.next_state(state, other)));
            let cost = (choices.count().max(1) as f64).log2();
            state = self.automaton.next_state(state, byte);
            cost
        };
        matched.iter().map(step).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_are_told_from_code_and_markup() {
        let found = |text: &str| find(text.as_bytes()).map(|range| text[range].to_owned()).collect::<Vec<_>>();
        assert_eq!(found("?Xflag{abc} and DUCTF{a b c}."), ["flag{abc}", "DUCTF{a b c}"]);
        assert_eq!(found("see corp{n0t_a_known_name}"), ["corp{n0t_a_known_name}"]);
        for code in [
            "body{margin:0}",
            r"\label{fig_one_two}",
            "x_{i_1_and_more}",
            "${HOME_DIR_NAME}",
            ".flag{top:0;}",
            "flag{open",
        ] {
            assert!(found(code).is_empty(), "{code}");
        }
    }

    #[test]
    fn a_match_costs_only_the_choices_that_the_pattern_leaves() {
        let pattern = Pattern::new("KEY-[0-9a-f]{4}").unwrap();
        assert!(pattern.is_swept());
        assert_eq!(pattern.cost(b"KEY-12ab"), 16.0);
        assert!(!Pattern::new("[A-Z]+-[0-9]+").unwrap().is_swept());
    }

    #[test]
    fn bad_patterns_get_one_line() {
        assert_eq!(Pattern::new("a(b").unwrap_err().to_string(), "unclosed group");
        assert_eq!(Pattern::new("a*").unwrap_err().to_string(), "it matches the empty string");
    }
}
