//! Weighs bytes that were picked out or put together on the chance that they spell something.

use std::ops::Range;

use warpsmith_text::{charsets, codes, flag, language};

use crate::judge::Case;
use crate::search::{Claim, Intent, Kind, Node, Proposals};

/// How the bytes were come by.
#[derive(Clone, Copy)]
pub(super) enum Making<'a> {
    /// Nothing of them was in plain view, so any sense is new, but a flag must be most of them.
    Picked,
    /// The same, but out of a text that has its own braces, so a flag needs a known name.
    Selected,
    /// From pieces that end at these places. Only what reaches over several is new.
    Joined { ends: &'a [usize], is_order_known: bool },
}

/// Where each piece ends once they are joined.
pub(super) fn ends_of(pieces: &[Vec<u8>]) -> Vec<usize> {
    pieces.iter().scan(0, |end, piece| Some(std::mem::replace(end, *end + piece.len()) + piece.len())).collect()
}

/// Picked characters often look like a name, and like digits among letters. So a flag among them needs a known name, or
/// must be all of them, or must read as words.
pub(super) fn is_named_or_clear(own: &flag::Flag, picked: &Node) -> bool {
    let text = &picked.bytes()[own.range.clone()];
    let is_clear = || {
        Case::Spelt.holds(language::legibility(text), &picked.origin)
            && language::bits_a_character(&String::from_utf8_lossy(text)) < language::TOKENS - 0.5
    };
    own.kind == flag::Kind::Known || own.kind == flag::Kind::Leet && text.len() == picked.bytes().len() || is_clear()
}

/// Reports a file, a flag, a web address or writing, and has a text in some code searched. Says whether it was any of these.
pub(super) fn offer(node: Node, making: Making, out: &mut Proposals) -> bool {
    let (bytes, origin) = (node.bytes(), &node.origin);
    let is_new = |range: &Range<usize>| match making {
        Making::Picked | Making::Selected => 2 * range.len() >= bytes.len().min(256),
        Making::Joined { ends, .. } => {
            ends.get(ends.partition_point(|&end| end <= range.start)).is_some_and(|&end| end < range.end)
        }
    };
    if let Some((_, parsed)) = warpsmith_formats::identify(bytes) {
        let is_file =
            parsed.damage.is_none() && is_new(&(0..parsed.length)) && Case::Spelt.holds(parsed.evidence, origin);
        if is_file {
            out.guess(&bytes[parsed.length..bytes.len().min(parsed.length + 256)], true);
            let file = node.stretch(0..parsed.length);
            let claim = Claim::of(&file, parsed.evidence);
            out.report(file, claim);
        }
        return is_file;
    }
    let is_flag = |own: &flag::Flag| {
        let is_believed = match making {
            Making::Picked => is_named_or_clear(own, &node),
            Making::Selected => own.kind == flag::Kind::Known,
            Making::Joined { .. } => own.kind >= flag::Kind::Leet,
        };
        is_believed
            && is_new(&own.range)
            && flag::is_credible(&bytes[own.range.clone()])
            && !bytes[own.range.clone()].contains(&b' ')
    };
    let flags: Vec<_> = out.wanted().flags_in(bytes).into_iter().filter(is_flag).collect();
    for flag in &flags {
        let mut own = node.stretch(flag.range.clone());
        if matches!(making, Making::Joined { is_order_known: false, .. }) {
            own.origin.guess = Some(super::pieces::DOUBT.into());
        }
        out.report(own, Claim::text(language::legibility(&bytes[flag.range.clone()])));
    }
    if !flags.is_empty() {
        return true;
    }
    let head = &bytes[..bytes.len().min(1 << 14)];
    let is_code = |own: &codes::Encoded| {
        2 * own.range.len() >= head.len() && is_new(&own.range) && Case::Decoded.holds(own.evidence, origin)
    };
    if codes::find(head).iter().any(is_code) {
        out.examine(node.taken_for(Kind::TEXT).with_intent(Intent::Deliberate));
        return true;
    }
    let is_address = [&b"http://"[..], b"https://"].iter().any(|own| head.starts_with(own))
        && head.trim_ascii_end().iter().all(u8::is_ascii_graphic);
    if is_address && matches!(making, Making::Picked) {
        let claim = Claim::text(language::legibility(head));
        out.report(node, claim);
        return true;
    }
    let text = charsets::leading_text(head);
    if matches!(making, Making::Joined { .. })
        || text.len() < head.len()
        || !text.is_ascii()
        || !is_varied(head)
        || !language::is_writing(text)
    {
        return false;
    }
    // First letters read a little like words in any order, but chance gives few of them spaces at the right rate.
    let is_spaced = (3..9).contains(&(text.len() / (1 + text.matches(' ').count()))) && text.len() >= 16;
    let evidence = if is_spaced {
        language::legibility(head).min(4.0 * language::orderliness(head))
    } else {
        language::orderliness(head)
    };
    let is_writing = Case::Spelt.holds(evidence, origin);
    if is_writing {
        out.report(node, Claim::text(evidence));
    }
    is_writing
}

/// A list or a table repeats a few letters, or a few runs of them.
fn is_varied(text: &[u8]) -> bool {
    let head = &text[..text.len().min(256)];
    let triples: std::collections::HashSet<_> = head.array_windows::<3>().collect();
    let in_words = head.iter().filter(|byte| byte.is_ascii_alphabetic() || b" .,".contains(byte)).count();
    let doubled = text.array_windows().filter(|[a, b]| a == b).count();
    crate::keyring::varies(head)
        && 8 * doubled <= text.len()
        && 10 * in_words >= 9 * head.len()
        && 5 * triples.len() >= 3 * head.len()
}
