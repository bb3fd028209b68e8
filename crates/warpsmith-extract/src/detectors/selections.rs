//! Reads some of a text's characters, and leaves out the rest.

use warpsmith_formats::Role;
use warpsmith_text::transform::Transform;
use warpsmith_text::{flag, language, selections};

use super::sense::{self, Making};
use super::{Detector, enciphered_flags};
use crate::Error;
use crate::judge::Case;
use crate::search::{Claim, Intent, Kind, Node, Proposals};
use crate::step::{Budget, Problem, StepKind};
use crate::value::Value;

pub(super) static DETECTOR: Detector = Detector::new(
    "selections",
    "Reads every nth character, the first or last character of each line, word or sentence, the capitals, the case of \
     the letters, and the odd characters in lines that repeat.",
    |node| (node.is_text() || node.kind == Kind::Data) && !node.origin.is_incidental() && node.bytes().len() >= 16,
    run,
)
.with_steps(&[&LINES, &LINE_ENDS, &WORDS, &SENTENCES, &CAPITALS, &ODD, &CASE]);

fn pick(value: &Value, _: &mut Budget, select: fn(&str) -> String) -> Result<Value, Problem> {
    value.with_bytes(|bytes| select(String::from_utf8_lossy(bytes).trim_start_matches('\u{FEFF}')).into())
}

static LINES: StepKind<()> =
    StepKind::new("first-of-lines", "the first character of each line", |(), value, budget| {
        pick(value, budget, selections::first_of_lines)
    });
static LINE_ENDS: StepKind<()> =
    StepKind::new("last-of-lines", "the last character of each line", |(), value, budget| {
        pick(value, budget, selections::last_of_lines)
    });
static WORDS: StepKind<()> =
    StepKind::new("first-of-words", "the first character of each word", |(), value, budget| {
        pick(value, budget, selections::first_of_words)
    });
static SENTENCES: StepKind<()> =
    StepKind::new("first-of-sentences", "the first character of each sentence", |(), value, budget| {
        pick(value, budget, selections::first_of_sentences)
    });
static CAPITALS: StepKind<()> =
    StepKind::new("capitals", "the capitals, digits, braces and underscores", |(), value, budget| {
        pick(value, budget, selections::capitals)
    });
static ODD: StepKind<()> = StepKind::new(
    "odd-characters",
    "the characters in which lines differ from the one that most repeat",
    |(), value, budget| pick(value, budget, selections::odd_characters),
);
static CASE: StepKind<()> =
    StepKind::new("letter-case", "`0` for each small letter and `1` for each capital", |(), value, budget| {
        pick(value, budget, selections::letter_case)
    });

/// Whether most of its first lines are of about one length, as copies of one line are.
fn repeats_a_line(text: &[u8]) -> bool {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| line.len() > 1);
    let mut lengths: Vec<_> = lines.take(4096).map(<[u8]>::len).collect();
    lengths.sort_unstable();
    let Some(&usual) = lengths.get(lengths.len() / 2) else { return false };
    3 * lengths.iter().filter(|own| own.abs_diff(usual) <= (usual / 10).max(4)).count() >= 2 * lengths.len()
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    /// A longer text has its odd characters read, and no more.
    const LONGEST: usize = 1 << 16;
    const LONGEST_REPEATED: usize = 1 << 23;
    every_nth(node, out)?;
    let text = node.bytes();
    if !node.is_text() || text.len() > LONGEST_REPEATED {
        return Ok(());
    }
    let ways = [
        (&ODD, "in the odd characters"),
        (&LINES, "in the first characters of the lines"),
        (&LINE_ENDS, "in the last characters of the lines"),
        (&WORDS, "in the first characters of the words"),
        (&SENTENCES, "in the first characters of the sentences"),
        (&CAPITALS, "in the capitals"),
    ];
    // Capitals that stand together are words in plain view.
    let capitals = text.iter().take(LONGEST).filter(|byte| byte.is_ascii_uppercase()).count();
    let in_words = text.array_windows::<4>().take(LONGEST).filter(|run| run.iter().all(u8::is_ascii_uppercase)).count();
    let count = if text.len() > LONGEST { 1 } else { ways.len() - usize::from(16 * in_words > capitals) };
    for (kind, place) in ways.into_iter().take(count).skip(usize::from(!repeats_a_line(text))) {
        let picked = node.derived(kind.step(), place)?.among_choices(ways.len());
        // What is left of a text that is little else is no secret.
        if picked.bytes().len() >= 8
            && 3 * picked.bytes().len() <= text.len()
            && !is_in_plain_view(picked.bytes(), text)
            // The capitals keep the braces and the digits of a flag that is there for all to see.
            && !(kind.name() == CAPITALS.name() && flag::find(text).next().is_some())
        {
            // What is odd among lines that repeat was not in view as a flag.
            sense::offer(picked, if kind.name() == ODD.name() { Making::Picked } else { Making::Selected }, out);
        }
    }
    // Words whose case changes within them, as if by chance.
    let head = &text[..text.len().min(1024)];
    let count = |test: fn(&[u8; 2]) -> bool| head.array_windows().filter(|pair| test(pair)).count();
    let changes = count(|[a, b]| a.is_ascii_lowercase() && b.is_ascii_uppercase());
    if 10 * changes > head.len() && 12 * count(|[a, _]| *a == b' ') > head.len() && head.len() >= 40 {
        let cases = node.derived(CASE.step(), "in the case of the letters")?;
        out.examine(cases.taken_for(Kind::Region(Role::Text)).with_intent(Intent::Deliberate));
    }
    Ok(())
}

/// Whether many of the picked characters stand together in the text already, as words in capitals do.
fn is_in_plain_view(picked: &[u8], text: &[u8]) -> bool {
    const SAMPLES: usize = 24;
    let head = &picked[..picked.len().min(512)];
    let runs = head.windows(5).step_by(head.len().div_ceil(SAMPLES));
    6 * runs.clone().filter(|run| memchr::memmem::find(&text[..text.len().min(1 << 16)], run).is_some()).count()
        > runs.len()
}

/// The start of a flag gives the step away.
fn every_nth(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    /// Pairs of a brace and a step.
    const TRIES: usize = 1 << 18;
    const LONGEST_NAME: usize = 24;
    const LONGEST_FLAG: usize = 280;
    let bytes = node.bytes();
    let braces = memchr::memchr_iter(b'{', bytes).count().max(1);
    let widest = (TRIES / braces).min(bytes.len() / 8).max(2);
    let widest = if widest < bytes.len() / 8 && node.is_text() && out.goes_deep() { 30 * widest } else { widest };
    for (start, step) in selections::strides(bytes, &enciphered_flags::cribs(out), widest).into_iter().take(4096) {
        // Among many flags in lines of one length, each line lends a letter.
        let brace = bytes[start..].iter().step_by(step).take(LONGEST_NAME).position(|&byte| byte == b'{');
        if brace.is_some_and(|at| flag::known_starts().any(|own| bytes[..=start + at * step].ends_with(&own))) {
            continue;
        }
        let first = start - (start / step).min(LONGEST_NAME) * step;
        let picked: Vec<u8> = bytes[first..].iter().step_by(step).take(LONGEST_NAME + LONGEST_FLAG).copied().collect();
        let at = (start - first) / step;
        let Some(found) = out.wanted().flags_in(&picked).into_iter().find(|own| own.range.contains(&at)) else {
            continue;
        };
        // Where the letters before a known name go on and on, they came by chance.
        let name = &picked[found.range.start..];
        let whole = flag::known_names().filter(|own| own.len() > 4).find_map(|own| memchr::memmem::find(name, &own));
        let is_bounded = at - found.range.start <= 8;
        let range = whole.filter(|_| !is_bounded).map_or(found.start, |skipped| found.range.start + skipped).min(at)
            ..found.range.end;
        let flag = &picked[range.clone()];
        let stored = node.stretch(first + range.start * step..first + (range.end - 1) * step + 1);
        let evidence = bits_among(flag, &bytes[start.saturating_sub(2048)..]) - language::bits(flag);
        let plain = stored.transformed(&Transform::Every(step))?.among_choices(braces * step);
        if flag::is_credible(flag) && Case::FlagAmidBytes.holds(evidence, &plain.origin) {
            out.report(plain, Claim::text(evidence));
        }
    }
    Ok(())
}

/// What it costs to draw the `picked` bytes at random from the start of `bytes`.
fn bits_among(picked: &[u8], bytes: &[u8]) -> f64 {
    let (mut counts, sample) = ([0.25; 256], &bytes[..bytes.len().min(1 << 13)]);
    sample.iter().for_each(|&byte| counts[usize::from(byte)] += 1.0);
    picked.iter().map(|&byte| ((sample.len() + 64) as f64 / counts[usize::from(byte)]).log2()).sum()
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{high_bits, sentence};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    const FLAG: &str = "flag{read_between_the_lines}";

    #[test]
    fn the_capitals_of_a_program_make_no_flag() {
        let script = "const Zoom10Button = { name: 'zoom', CustomSVG: 'M17.426 19.926a6 6 0 1 1 1.5-1.5L23 22.5', is_closed_at: 4 };";
        crate::detectors::testing::assert_quiet(script.as_bytes());
    }

    #[test]
    fn every_nth_character_wherever_it_starts() {
        assert_finds(b"f l a g { r o o m _ t o _ b r e a t h e }\r\n", "flag{room_to_breathe}", "unspace");
        let mut random = fastrand::Rng::with_seed(1);
        let mut text: Vec<u8> = (0..3000).map(|_| random.alphanumeric() as u8).collect();
        text[701..].iter_mut().step_by(37).zip(FLAG.bytes()).for_each(|(byte, own)| *byte = own);
        assert_finds(&text, FLAG, "every");
    }

    #[test]
    fn acrostics_and_odd_characters() {
        let words = |seed| String::from_utf8(sentence(30, seed)).unwrap().to_lowercase();
        let lines = |line: &dyn Fn(u64, char) -> String| {
            (0..).zip(FLAG.chars()).map(|(seed, own)| line(seed, own)).collect::<String>()
        };
        assert_finds(lines(&|seed, own| format!("{own}{}\r\n", words(seed))).as_bytes(), FLAG, "first-of-lines");
        assert_finds(lines(&|seed, own| format!("{}{own}\n", words(seed))).as_bytes(), FLAG, "last-of-lines");
        assert_finds(
            lines(&|seed, own| format!("{}I MUST{own} NOT TALK\n", "I MUST NOT TALK\n".repeat(1 + seed as usize % 3)))
                .as_bytes(),
            FLAG,
            "odd-characters",
        );
        assert_quiet(
            format!(
                "{}\nTHE SOFTWARE IS PROVIDED AS IS WITHOUT WARRANTY OF ANY KIND EXPRESS \
                OR IMPLIED AND THE AUTHORS ARE NOT LIABLE\n",
                words(1).repeat(20)
            )
            .as_bytes(),
        );
        assert_quiet(lines(&|seed, _| words(seed) + "\n").as_bytes());
    }

    #[test]
    fn the_case_of_the_letters() {
        let (mut text, mut bits) = (sentence(300, 1).to_ascii_lowercase(), high_bits(FLAG.as_bytes()));
        text.iter_mut().filter(|own| own.is_ascii_alphabetic()).for_each(|own| *own ^= bits.next().unwrap_or(0) << 5);
        assert_finds(&text, FLAG, "letter-case binary");
    }
}
