//! The long search for a chain of codes and ciphers, and what it shares with the brief ones.

use std::collections::HashSet;

use warpsmith_text::chains::{self, Goal, Task};
use warpsmith_text::transform::Transform;
use warpsmith_text::{codes, flag, language};

use super::{Detector, enciphered_files, rewrites};
use crate::Error;
use crate::judge::Case;
use crate::keyring;
use crate::search::{Claim, Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "chains",
    "Searches for up to half a second for the chain of codes and ciphers that a text or a small file is under, if it \
     looks like nothing else. The ciphers may follow each other in any order.",
    |node| {
        matches!(node.kind, Kind::Puzzle(_))
            || [&rewrites::DETECTOR, &enciphered_files::DETECTOR].iter().any(|own| (own.accepts)(node))
    },
    run,
)
.thorough();

/// In units of about a nanosecond.
pub(super) const BRIEF: u64 = 1_500_000;
const LONG: u64 = 400_000_000;
const DEEPER: u64 = 30;
/// So many puzzles of a file get all the work, and later ones less and less, so that their sum is bounded.
const FIRST_PUZZLES: f64 = 3.0;

/// What a search may end with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    Anything,
    /// For bytes that were picked out of others, in which a sentence or a file in some code is nothing unusual.
    Flag,
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Kind::Puzzle(before) = node.kind else {
        let own = trimmed(node);
        if is_puzzle(&own, out) {
            out.examine(own.taken_for(Kind::Puzzle(0)));
        }
        return Ok(());
    };
    let share = (FIRST_PUZZLES / (1 + before) as f64).powf(1.5).min(1.0);
    // Any code or table in a screenshot looks like a puzzle once a few letters are misread.
    let share = if node.origin.is_in_plain_sight { share / 20.0 } else { share };
    let work = (LONG as f64 * share) as u64 * if out.scene.extractor.is_deep() { DEEPER } else { 1 };
    if work > BRIEF && solve(node, work, Aim::Anything, out)? == Solved::CutShort {
        out.goes_deep();
    }
    Ok(())
}

/// Without a byte order mark, or the line end that an editor adds.
pub(super) fn trimmed(node: &Node) -> Node {
    let bytes = node.bytes();
    let ends = [&b"\r\n"[..], b"\n"].into_iter().filter(|_| node.is_text() || bytes.len() < 1024);
    // Among other control characters, a line end is one more symbol.
    let is_added = |end: &&[u8]| {
        bytes
            .strip_suffix(*end)
            .is_some_and(|rest| !rest.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace()))
    };
    let start = if bytes.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let end = bytes.len() - ends.into_iter().find(is_added).map_or(0, <[u8]>::len);
    node.stretch(start..end.max(start))
}

/// Whether it is small, and is neither words nor a layer that a plain code accounts for.
fn is_puzzle(node: &Node, out: &Proposals) -> bool {
    const LONGEST: usize = 1 << 16;
    let bytes = node.bytes();
    if !(16..=LONGEST).contains(&bytes.len()) || starts_with_flags(bytes, out) {
        return false;
    }
    let head = &bytes[..bytes.len().min(1024)];
    let mut counts = [0usize; 256];
    head.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
    let symbols = counts.iter().filter(|&&count| count > 0).count();
    // A table or a header is mostly zeros.
    if symbols < 2 || 4 * counts[0] > head.len() && symbols > 20 {
        return false;
    }
    let Ok(text) = str::from_utf8(head) else { return true };
    let mut lengths = text.lines().map(str::len);
    let first = lengths.next().unwrap_or(0);
    let is_block = text.lines().nth(1).is_none() || first >= 32 && lengths.rev().skip(1).all(|own| own == first);
    let is_worded = symbols > 20 && 12 * counts[usize::from(b' ')] > head.len();
    let is_markup =
        text.starts_with(['<', '{', '[']) && 20 * (counts[usize::from(b'"')] + counts[usize::from(b'>')]) > head.len();
    let is_layer = || {
        node.origin.path.len() > 6
            && codes::find(head).iter().any(|own| 2 * own.range.len() > head.len() && own.evidence > 0.0)
    };
    let has_controls = head.iter().any(|&byte| byte < b' ' && !byte.is_ascii_whitespace());
    has_controls || is_block && !is_worded && !is_markup && !chains::reads_as_it_stands(head) && !is_layer()
}

/// Text with a flag in the clear is not enciphered, though some key would give another.
fn starts_with_flags(bytes: &[u8], out: &Proposals) -> bool {
    out.wanted().flags_in(&bytes[..bytes.len().min(4096)]).iter().any(|own| own.kind == flag::Kind::Known)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Solved {
    Yes,
    No,
    /// More work would try more.
    CutShort,
}

/// Reports what a chain leads to, if one is found within so much work.
pub(super) fn solve(node: &Node, work: u64, aim: Aim, out: &mut Proposals) -> Result<Solved, Error> {
    let (bytes, scene) = (node.bytes(), out.scene);
    if bytes.len() < 8
        || warpsmith_formats::identify(bytes).is_some()
        || starts_with_flags(bytes, out)
        || is_large_table(bytes)
    {
        return Ok(Solved::No);
    }
    let accepts = |goal, evidence: f64, cost: f64| match goal {
        Goal::KnownFlag => Case::DecipheredFlag.holds(evidence - cost, &node.origin),
        _ => aim == Aim::Anything && Case::Deciphered.holds(evidence - cost, &node.origin),
    };
    // Each layer of a large text has to be made once.
    let may_be_coded = bytes.iter().take(1024).collect::<HashSet<_>>().len() < 100;
    let work = work + if may_be_coded { 100 * bytes.len().min(1 << 24) as u64 } else { 0 };
    let (pattern, keys) = (out.wanted().pattern.as_ref(), keyring::given(out));
    let outcome =
        chains::solve(bytes, Task { work, pattern, keys, accepts: &accepts, is_stopped: &|| scene.is_out_of_time() });
    let Some(solution) = outcome.solution else {
        return Ok(if outcome.is_cut_short { Solved::CutShort } else { Solved::No });
    };
    let mut plain = solution.chain.iter().try_fold(node.clone(), |own, transform| own.transformed(transform))?;
    // The columns of a table are runs of one character, which are cheap to describe but say nothing.
    let doubled = plain.bytes().array_windows().filter(|[a, b]| a == b && a.is_ascii_graphic()).count();
    let is_text = plain.bytes().is_ascii() && out.wanted().flags_in(plain.bytes()).is_empty();
    if is_text && 5 * doubled > plain.bytes().len() {
        return Ok(Solved::No);
    }
    let has_long_key = solution.chain.iter().any(|own| matches!(own, Transform::Vigenere(_)));
    if solution.goal == Goal::KnownFlag && has_long_key && is_only_renamed(bytes, plain.bytes()) {
        return Ok(Solved::No);
    }
    if solution.is_doubtful() {
        plain.origin.guess = Some("another key gives a flag that reads nearly as well".into());
    }
    if solution.goal == Goal::KnownFlag {
        // Under a cipher of letters, it looked like a flag of another name.
        let stored = out.wanted().flags_in(bytes).into_iter().filter(|own| own.kind < flag::Kind::Known);
        stored.for_each(|own| out.dismiss_flag(String::from_utf8_lossy(&bytes[own.range]).into_owned()));
    }
    let claim = Claim::of(&plain, (solution.evidence - solution.cost()).min(4.0 * Claim::SURE));
    out.report(plain, claim);
    Ok(Solved::Yes)
}

/// Whether a large text is mostly short words that repeat the one before, in its first megabyte and its last. Every layer of a chain
/// would take seconds, and a plain code in it is found without one.
fn is_large_table(bytes: &[u8]) -> bool {
    const PART: usize = 1 << 20;
    let is_table = |part: &[u8]| {
        let words = Vec::from_iter(part.split(u8::is_ascii_whitespace).filter(|own| !own.is_empty()));
        4 * words.array_windows().filter(|[own, next]| own == next).count() > 3 * words.len().max(PART / 8)
    };
    bytes.len() > 4 * PART && is_table(&bytes[..PART]) && is_table(&bytes[bytes.len() - PART..])
}

/// A key that is as long as a flag's name turns it into any other. Then the words in the braces must gain by it too.
fn is_only_renamed(stored: &[u8], plain: &[u8]) -> bool {
    /// In bits. Letters of chance among the same digits gain a few as often as they lose them.
    const LEAST_GAIN: f64 = 6.0;
    let body = |text: &[u8], own: flag::Flag| {
        let body = text[own.range].rsplit(|&byte| byte == b'{').next().unwrap_or_default();
        (body.len(), language::bits(body))
    };
    let Some((length, bits)) = flag::find(plain).next().map(|own| body(plain, own)) else { return false };
    let rivals = flag::find(stored).filter(|own| own.kind == flag::Kind::Leet);
    rivals.map(|own| body(stored, own)).any(|own| own.0 == length && own.1 < bits + LEAST_GAIN)
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;
    use warpsmith_tests::chains::wrapped_flag;

    use crate::detectors::testing::search;

    fn missed(depths: std::ops::RangeInclusive<usize>, seeds: u64) -> Vec<Vec<&'static str>> {
        let cases: Vec<_> = depths.flat_map(|depth| (0..seeds).map(move |seed| wrapped_flag(depth, seed))).collect();
        let is_missed = |case: &warpsmith_tests::chains::Wrapped| {
            !search(&case.bytes).findings.iter().any(|finding| finding.flags.contains(&case.flag))
        };
        cases.into_par_iter().filter(is_missed).map(|case| case.layers).collect()
    }

    #[test]
    fn all_random_chains_of_up_to_three_transforms_are_undone() {
        assert_eq!(missed(1..=3, 100), [[""; 0]; 0]);
    }

    #[test]
    fn so_are_95_in_100_of_four_to_six() {
        let missed = missed(4..=6, 40);
        assert!(missed.len() <= 6, "{missed:?}");
    }

    #[test]
    fn a_flag_that_reads_well_is_not_deciphered_into_another() {
        const FLAG: &str = "gray{dn5_3xf11724710n_15_c001}";
        let coded = data_encoding::BASE64.encode(format!("It went out by night, piece by piece. {FLAG}\n").as_bytes());
        assert_eq!(Vec::from_iter(search(coded.as_bytes()).findings.iter().flat_map(|own| &own.flags)), [FLAG]);
        assert!(super::is_only_renamed(FLAG.as_bytes(), b"flag{ch5_3tn11724710m_15_w001}"));
        assert!(!super::is_only_renamed(b"gmbh{u1ef_0g_u1n3_bxb1ut}", b"flag{t1de_0f_t1m3_awa1ts}"));
    }
}
