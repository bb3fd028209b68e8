//! Flags: the `name{…}` of capture-the-flag contests, or whatever the user says they look like.

use std::ops::Range;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, meta};
use regex_syntax::hir::literal::Extractor;

use crate::language::{self, legibility};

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
pub fn known_name_ending(text: &[char]) -> Option<(usize, f32)> {
    let ends = |name: &str| text.len() >= name.len() && name.chars().rev().zip(text.iter().rev()).all(|(a, &b)| a == b);
    KNOWN_NAMES.iter().find(|(name, _)| ends(name)).map(|&(name, cost)| (name.len(), cost))
}

/// How the known names end, each with its brace.
pub fn known_starts() -> impl Iterator<Item = Vec<u8>> {
    let is_shortest = |name: &&str| !KNOWN_NAMES.iter().any(|(other, _)| name != other && name.ends_with(other));
    KNOWN_NAMES.iter().map(|(name, _)| *name).filter(is_shortest).map(|name| format!("{name}{{").into_bytes())
}

/// Each known name with its brace.
pub fn known_names() -> impl Iterator<Item = Vec<u8>> {
    KNOWN_NAMES.iter().map(|(name, _)| format!("{name}{{").into_bytes())
}

/// The matches of the `pattern` in `bytes`, and then the flags that are none.
pub fn find_with(pattern: Option<&Pattern>, bytes: &[u8]) -> Vec<Flag> {
    let matches = pattern.into_iter().flat_map(|pattern| pattern.find(bytes));
    let mut flags: Vec<_> = matches.map(|range| Flag { start: range.start, range, kind: Kind::Known }).collect();
    let matched = flags.len();
    for flag in find(bytes) {
        let next = flags[..matched].partition_point(|found| found.range.end <= flag.range.start);
        if flags[..matched].get(next).is_none_or(|found| found.range.start >= flag.range.end) {
            flags.push(flag);
        }
    }
    flags
}

/// A flag among some bytes.
#[derive(Clone, Debug)]
pub struct Flag {
    /// With every letter before the brace, so that none of its name is lost.
    pub range: Range<usize>,
    /// Where it most likely starts: a letter or two before `flag` may have come by chance.
    pub start: usize,
    pub kind: Kind,
}

/// How surely something is a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// Any name before a few words. Templates and format strings look the same.
    Plain,
    /// Any name before words that are spelt with digits, as only flags are.
    Leet,
    /// Its name holds `ctf` or `flag`, is that of a large site, or the user gave its pattern.
    Known,
}

/// Where `bytes` holds flags. Code and markup are full of braces, so what stands around them counts too.
pub fn find(bytes: &[u8]) -> impl Iterator<Item = Flag> {
    memchr::memchr_iter(b'{', bytes).filter_map(|brace| {
        let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
        // Some contests put a hyphen before the brace.
        let end = brace - usize::from(bytes[..brace].ends_with(b"CTF-"));
        let start = end - bytes[..end].iter().rev().take(LONGEST_NAME).take_while(in_name).count();
        let name = Some(&bytes[start..brace]).filter(|name| name.len() >= 2)?;
        let length =
            bytes[brace + 1..].iter().take(LONGEST_BODY).position(|&byte| byte < b' ' || b"{}".contains(&byte))?;
        let end = brace + 1 + length;
        let body = str::from_utf8(&bytes[brace + 1..end]).ok().filter(|_| bytes[end] == b'}')?;
        let range = start..end + 1;
        let is_break = |beside: Option<&u8>| beside.is_none_or(|own| b"\r\n".contains(own));
        let is_alone = is_break(bytes[..start].last()) && is_break(bytes.get(end + 1));
        let kind =
            kind(name, body, &bytes[range.clone()], is_alone).filter(|&kind| !is_code(kind, body, bytes, &range))?;
        let whole_name = KNOWN_NAMES.iter().find(|(known, _)| known.len() > 3 && name.ends_with(known.as_bytes()));
        // Small letters before a name in small letters belong to it, as in `utflag`, and so do capitals before capitals.
        let is_stray = |&stray: &usize| {
            let is_all = |test: fn(&u8) -> bool| name.iter().all(test);
            stray <= 2 && !is_all(u8::is_ascii_lowercase) && !is_all(u8::is_ascii_uppercase)
        };
        let stray = whole_name.map(|(known, _)| name.len() - known.len()).filter(is_stray).unwrap_or(0);
        Some(Flag { range, start: start + stray, kind })
    })
}

/// For a flag that a key gave. So many keys are tried that only words, digits or a long token are believed.
pub fn is_credible(flag: &[u8]) -> bool {
    let usual = flag.iter().filter(|byte| byte.is_ascii_alphanumeric() || b"_{}".contains(byte)).count();
    let body = String::from_utf8_lossy(&flag[flag.iter().position(|&byte| byte == b'{').unwrap_or(0)..]);
    // Samples that hover around one value spell a token of letters alone, and a pattern repeats its brace.
    let is_token = usual == flag.len()
        && flag.len() >= 24
        && body.contains(|sign: char| !sign.is_alphabetic() && !"{}".contains(sign));
    flag.len() >= 10
        && body.matches('{').count() <= 1
        && 10 * usual >= 8 * flag.len()
        && (is_token || language::bits_a_character(&body) < language::TOKENS)
}

/// A longer text that speaks of a flag is more likely a manual than an answer.
pub const LONGEST_STATEMENT: usize = 1024;

/// Where a text states an answer that has no braces: `flag_…` as a word of its own, or what follows "the flag is".
pub fn stated(text: &[u8]) -> Vec<Range<usize>> {
    let (lower, mut answers) = (text.to_ascii_lowercase(), Vec::new());
    for at in memchr::memmem::find_iter(&lower, b"flag") {
        let (before, after) = (&lower[..at], &lower[at + 4..]);
        let word =
            |start: usize| start..start + text[start..].iter().take_while(|byte| byte.is_ascii_graphic()).count();
        let is_token = |word: &[u8]| word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-!?@$".contains(byte));
        if before.last().is_none_or(u8::is_ascii_whitespace) && after.starts_with(b"_") {
            answers.extend(Some(word(at)).filter(|own| own.len() >= 12 && is_token(&text[own.clone()])));
            continue;
        }
        // A manual says what happens if the flag is set.
        let clause = before.rsplit(|byte| b".,;\n".contains(byte)).next().unwrap_or_default();
        let mut words = clause.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        let is_named = words.next_back().is_some_and(|last| [&b"the"[..], b"your"].contains(&last));
        let is_condition = words.any(|word| {
            ["if", "when", "whether", "unless", "while", "until", "that", "and", "but"]
                .map(str::as_bytes)
                .contains(&word)
        });
        let Some(rest) = after.strip_prefix(b" is").filter(|_| is_named && !is_condition) else { continue };
        let skipped = rest.iter().take_while(|byte| b" :\"'\r\n".contains(byte)).count();
        let mut answer = word(text.len() - rest.len() + skipped);
        answer.end -= text[answer.clone()].iter().rev().take_while(|byte| b".,\"'".contains(byte)).count();
        let own = &text[answer.clone()];
        let is_last = text[answer.end..].iter().all(|byte| !byte.is_ascii_alphanumeric());
        let is_marked = own.iter().any(|byte| byte.is_ascii_digit() || *byte == b'_') || is_last && own.len() >= 8;
        answers.extend(Some(answer).filter(|_| skipped > 0 && own.len() >= 6 && is_token(own) && is_marked));
    }
    answers
}

/// Whether a name holds `ctf` or `flag` in any case, or ends like that of a large site.
pub fn is_known_name(name: &[u8]) -> bool {
    let holds = |word: &[u8]| name.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    holds(b"ctf") || holds(b"flag") || ends_with_known_name(name)
}

fn ends_with_known_name(name: &[u8]) -> bool {
    KNOWN_NAMES.iter().any(|(known, _)| name.ends_with(known.as_bytes()))
}

/// How often a digit stands between letters, or at the start of a word.
pub fn leet_digits(body: &str) -> usize {
    body.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()).count()
}

/// `is_alone` says that it has a line to itself.
fn kind(name: &[u8], body: &str, whole: &[u8], is_alone: bool) -> Option<Kind> {
    /// What chance bytes with a brace at either end come to once in a few gigabytes.
    const LEAST_LEGIBILITY: f64 = 32.0;
    if is_known_name(name) {
        return (body.len() >= 3 && body.chars().any(char::is_alphanumeric)).then_some(Kind::Known);
    }
    // A body in base64 may end with padding.
    let body = if body.len().is_multiple_of(4) && body.len() >= 16 { body.trim_end_matches('=') } else { body };
    let is_wordy = body.chars().all(|own| own.is_alphanumeric() || "_!?@$-'.,+ ".contains(own));
    (is_wordy && body.len() >= 6 && !name.ends_with(b"_") && name.iter().any(u8::is_ascii_alphabetic)).then_some(())?;
    let is_joined = body.len() >= 8 && body.trim_matches('_').contains('_') && !body.contains([' ', ',', '.']);
    let is_digest = body.len() >= 16 && body.bytes().all(|byte| byte.is_ascii_alphanumeric()) && leet_digits(body) > 0;
    let is_marked = is_joined || is_digest || is_alone && name.len() >= 3;
    (legibility(whole) >= LEAST_LEGIBILITY - if is_marked { 12.0 } else { 0.0 }).then_some(())?;
    // A name such as `utf8_b64` has digits too, but those stand for no letters.
    let is_respelt = |word: &&str| {
        let digits = Vec::from_iter(word.bytes().filter(u8::is_ascii_digit));
        digits.len() < word.len() && matches!(digits[..], [b'0' | b'1' | b'3' | b'4'])
    };
    let is_leet = leet_digits(body) >= 2 || leet_digits(body) == 1 && body.split('_').filter(is_respelt).count() >= 2;
    Some(if is_leet && (is_joined || is_digest) { Kind::Leet } else { Kind::Plain })
}

/// Whether the braces are those of a program, a style sheet or TeX, by what is in them and what stands beside them.
fn is_code(kind: Kind, body: &str, bytes: &[u8], range: &Range<usize>) -> bool {
    const NEAR: usize = 48;
    const STRAYS: usize = 12;
    let is_text = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
    let before: Vec<u8> = bytes[..range.start].iter().rev().take(NEAR).take_while(is_text).copied().collect();
    let after: Vec<u8> = bytes[range.end..].iter().take(NEAR).take_while(is_text).copied().collect();
    // Among binary bytes, any character stands beside a flag by chance.
    let is_amid_text = before.len() >= range.start.min(6) && after.len() >= (bytes.len() - range.end).min(1);
    // No language repeats a sign so often, but a field that rests at one value does.
    let is_in_a_run = matches!(before[..], [a, b, c, d, ..] if [b, c, d] == [a; 3]);
    let follows =
        |signs: &[u8]| is_amid_text && !is_in_a_run && before.first().is_some_and(|sign| signs.contains(sign));
    let precedes =
        |signs: &[u8]| is_amid_text && after.trim_ascii_start().first().is_some_and(|sign| signs.contains(sign));
    let is_amid_code = is_amid_text && before.iter().chain(&after).any(|byte| b"{};".contains(byte));

    // Samples that hover around the letters spell braces too.
    let beside = bytes[..range.start].iter().rev().take(16).chain(bytes[range.end..].iter().take(16));
    let is_amid_samples = beside.filter(|byte| (0x41..0xA0).contains(*byte)).count() >= 28 && !before.contains(&b' ');
    let steps: usize = bytes[range.clone()].windows(2).map(|pair| usize::from(pair[0].abs_diff(pair[1]))).sum();
    let is_smooth = range.len() >= 24 && steps < 6 * range.len();
    if kind < Kind::Known && (is_amid_samples || is_smooth) && leet_digits(body) < 2 {
        return true;
    }

    let is_identifier = leet_digits(body) == 0 && body.matches('_').count() <= 2 && !body.contains([' ', '!', '?']);
    let is_address = ["http://", "https://"].iter().any(|own| body.starts_with(own)) && !body.contains(['$', ' ']);
    let is_statement = !is_address
        && body.contains([';', ':', '=', '(', '"', ',', '$', '%', '\\', '<', '['])
        && (leet_digits(body) < 2 || !body.contains('_'))
        || body.trim() != body
        || body.starts_with('\'');
    // A page of a PDF document draws a few letters at a time, each in brackets with numbers between them.
    if body.find(')').is_some_and(|close| !body[..close].contains('('))
        && body.contains('(')
        && body.matches(' ').count() >= 2
    {
        return true;
    }
    // PostScript puts `if` behind the braces.
    let goes_on_as_code = precedes(b";,)[{=") || after.trim_ascii_start().starts_with(b"if");
    // A hidden message has a few stray characters at either end. They may be any, but seldom make words on both sides.
    let is_amid_words = [&before, &after].iter().all(|side| side.iter().any(u8::is_ascii_whitespace));
    let is_amid_strays = before.len().max(after.len()) <= STRAYS && !is_amid_words;
    let name = &bytes[range.start..range.end - body.len() - 2];
    match kind {
        Kind::Known if is_statement => is_amid_code || follows(b"$@%\\&.#->") || body.ends_with(';'),
        // A name such as `selectfont` holds `ctf` by accident.
        Kind::Known if is_amid_strays && ends_with_known_name(name) => false,
        Kind::Known => follows(b"\\") || is_identifier && (follows(b"$@%&") || is_amid_code && goes_on_as_code),
        _ if before.first() == Some(&b'\\') => true,
        Kind::Leet => follows(b"$@%"),
        Kind::Plain => {
            let runs_on = after.len() >= 12 && (after[0].is_ascii_alphabetic() || after[0] == b'\\');
            let is_expression = body.trim_end_matches('.').contains([',', '.']) && !body.contains(' ')
                || body.starts_with('\'')
                || body.matches(", ").count() >= 2
                || body.contains(", ")
                    && body.split(", ").all(|item| !item.contains(' ') && item.starts_with(char::is_uppercase));
            is_amid_code || runs_on || is_expression || body.trim() != body || follows(b"\\$@%&.#->/")
        }
    }
}

/// A regular expression that says what a flag looks like. It matches bytes: `\w` is ASCII unless `(?u)` is given.
#[derive(Clone, Debug)]
pub struct Pattern {
    regex: meta::Regex,
    automaton: dense::DFA<Vec<u32>>,
    starts: Vec<Vec<u8>>,
}

/// Why a regular expression cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PatternError(pub String);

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
        let starts = starts.iter().filter(|_| usable).map(|start| start.as_bytes().to_vec()).collect();
        Ok(Self { regex, automaton, starts })
    }

    /// Whether every match starts with three or more fixed bytes, which the sweep can look for at every offset.
    /// Otherwise the pattern is tried only on what is found as text, and on metadata.
    pub fn is_swept(&self) -> bool {
        !self.starts.is_empty()
    }

    /// The fixed bytes that its matches start with, if it [is swept](Self::is_swept).
    pub fn starts(&self) -> impl Iterator<Item = Vec<u8>> {
        self.starts.iter().cloned()
    }

    pub fn find<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        self.regex.find_iter(bytes).map(|found| found.range())
    }

    /// The bits it takes to pick `matched` among the strings that the pattern allows.
    pub fn cost(&self, matched: &[u8]) -> f64 {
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
        let found = |text: &str| {
            find(text.as_bytes()).map(|flag| text[flag.start..flag.range.end].to_owned()).collect::<Vec<_>>()
        };
        assert_eq!(found("?Xflag{abc} and DUCTF{a b c}."), ["flag{abc}", "DUCTF{a b c}"]);
        assert_eq!(found("utflag{abc} UTFLAG{abc}"), ["utflag{abc}", "UTFLAG{abc}"]);
        assert_eq!(found("a note\nacme{lighthouse}\n"), ["acme{lighthouse}"]);
        assert_eq!(found("acme{das_ist_für_uns_alle}"), ["acme{das_ist_für_uns_alle}"]);
        assert_eq!(find(b"\0acme{Welc0me_T0_it}\0").map(|own| own.kind).next(), Some(Kind::Leet));
        assert_eq!(found("see corp{n0t_a_known_name}"), ["corp{n0t_a_known_name}"]);
        assert_eq!(found("CTFschool{GoSkiing} fLaGs{x=1}.flag{one_two}"), ["CTFschool{GoSkiing}", "flag{one_two}"]);
        assert_eq!(found(r#"{"answer": "flag{plain}"}"#), ["flag{plain}"]);
        assert_eq!(found("$I$flag{amid_strays}?U"), ["flag{amid_strays}"]);
        for code in [
            "body{margin:0}",
            r"\label{fig_one_two}",
            "x_{i_1_and_more}",
            "${HOME_DIR_NAME}",
            ".flag{top:0;}",
            "flag{open",
            "$mail = $Config{cf_email}; print $flag{verbose};",
            ".icon-flag{background-position:0 -16px}",
            "if(a){b()}else{set_all_flags}",
            "struct S { bool flag{false}; };",
            r"\selectfont{Some_Text}",
        ] {
            assert!(found(code).is_empty(), "{code}");
        }
    }

    #[test]
    fn an_answer_may_be_stated_without_braces() {
        let found =
            |text: &'static str| stated(text.as_bytes()).into_iter().map(|range| &text[range]).collect::<Vec<_>>();
        assert_eq!(found("flag_the_ledger_to\n"), ["flag_the_ledger_to"]);
        assert_eq!(found("Well done. The flag is: \"n0rth_gate\". Bye"), ["n0rth_gate"]);
        assert_eq!(found("your flag is harbourmaster."), ["harbourmaster"]);
        for text in
            ["if the flag is O_RDONLY", "The flag is cleared by the kernel.", "x = flag_values(1);", "a_flag_of_truce"]
        {
            assert!(found(text).is_empty(), "{text}");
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
