//! Reads a row of a few symbols as the digits of a message.

use crate::judge::Case;
use std::collections::BTreeMap;

use warpsmith_formats::Role;
use warpsmith_text::language::{self, legibility};
use warpsmith_text::{charsets, codes};

use super::Detector;
use crate::Error;
use crate::search::{Claim, Intent, Kind, Node, Proposals};
use crate::step::{Argument, StepKind};

pub(super) static DETECTOR: Detector = Detector::new(
    "symbols",
    "Reads a row of up to eight different symbols as binary or other digits: what `invisible` takes out of a text, a \
     PNG's filter types, an animation's delays, or a text with only a few different characters.",
    |node| node.kind == Kind::Region(Role::Choices) || node.is_text() && node.origin.is_deliberate(),
    run,
)
.with_steps(&[&STEP, &SIGNS]);

static STEP: StepKind<Reading> = StepKind::new(
    "digits:MEANINGS:WIDTH:SKIP",
    "symbols read as digits. MEANINGS has one sign for each different symbol, in the order of their codes: a digit, `-` \
     for a break, or `.` for nothing. WIDTH digits make a character, and a negative WIDTH puts the lowest digit first. \
     With a WIDTH of 0, a break ends each character. The first SKIP digits are left out.",
    |reading, value, _| {
        let (ranks, _) = value.with_bytes(ranked)?.ok_or("needs text of at most eight symbols")?;
        Ok(reading.read(&ranks, usize::MAX).into())
    },
);

static SIGNS: StepKind<String> = StepKind::new(
    "signs:MEANINGS",
    "symbols as Morse. MEANINGS has `.`, `-` or `s` for a space for each different symbol, in the order of their codes.",
    |meanings, value, _| {
        let (ranks, _) = value.with_bytes(ranked)?.ok_or("needs text of at most eight symbols")?;
        Ok(as_signs(&ranks, meanings.as_bytes()).into())
    },
);

fn as_signs(ranks: &[u8], meanings: &[u8]) -> Vec<u8> {
    ranks
        .iter()
        .filter_map(|&rank| meanings.get(usize::from(rank)))
        .map(|&own| if own == b's' { b' ' } else { own })
        .collect()
}

/// Has three symbols searched as Morse, in each way in which all their groups are letters.
fn read_morse(node: &Node, ranks: &[u8], out: &mut Proposals) -> Result<(), Error> {
    for meanings in [".-s", "-.s", ".s-", "-s.", "s.-", "s-."] {
        let letters = codes::morse(&as_signs(&ranks[..ranks.len().min(1024)], meanings.as_bytes()));
        let kinds = letters.iter().collect::<std::collections::BTreeSet<_>>().len();
        if letters.len() >= 12 && kinds >= 7 && !letters.contains(&codes::MORSE_GAP) {
            let signs = node.derived(SIGNS.with(meanings.into()), "read as Morse")?.among_choices(6);
            out.examine(signs.taken_for(Kind::TEXT).with_intent(Intent::Deliberate));
        }
    }
    Ok(())
}

const MOST_SYMBOLS: usize = 8;
/// A reading is judged by so many of its bytes.
const HEAD: usize = 96;

/// Stands for a symbol that ends a character.
const BREAK: u8 = b'-';
/// Stands for a symbol that means nothing.
const NOTHING: u8 = b'.';

/// One way to read symbols as characters.
#[derive(Clone)]
struct Reading {
    /// For each different symbol, in the order of their codes: a digit, `BREAK` or `NOTHING`.
    meanings: Vec<u8>,
    /// The digits of a character, negative if the lowest comes first. With 0 a break ends each.
    width: i8,
    /// The digits before the first character.
    skip: u8,
}

impl Reading {
    fn base(&self) -> u32 {
        self.meanings
            .iter()
            .filter_map(|&meaning| char::from(meaning).to_digit(10))
            .max()
            .map_or(2, |most| (most + 1).max(2))
    }

    /// What a character's digits could have been, in bits.
    fn bits(&self) -> f64 {
        if self.width == 0 { 7.0 } else { f64::from(self.width.unsigned_abs()) * f64::from(self.base()).log2() }
    }

    /// Whether a character is a code point, and not a byte.
    fn is_wide(&self) -> bool {
        self.bits() >= 12.0
    }

    /// Up to `most` bytes. `ranks` are the symbols by their place in the order of codes.
    fn read(&self, ranks: &[u8], most: usize) -> Vec<u8> {
        let (base, is_wide) = (self.base(), self.is_wide());
        let meanings = ranks.iter().map(|&rank| self.meanings.get(usize::from(rank)).copied().unwrap_or(NOTHING));
        let (mut bytes, mut digits) = (Vec::new(), Vec::new());
        for meaning in meanings.filter(|&meaning| meaning != NOTHING).skip(self.skip.into()).chain([BREAK]) {
            digits.extend(char::from(meaning).to_digit(10));
            let is_whole =
                if self.width == 0 { meaning == BREAK } else { digits.len() == self.width.unsigned_abs().into() };
            if is_whole && !digits.is_empty() {
                if self.width < 0 {
                    digits.reverse();
                }
                let value =
                    digits.drain(..).fold(0u32, |value, digit| value.saturating_mul(base).saturating_add(digit));
                match char::from_u32(value).filter(|_| is_wide) {
                    Some(character) => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                    None => bytes.push(u8::try_from(value).unwrap_or(0)),
                }
            }
            if bytes.len() >= most {
                break;
            }
        }
        bytes
    }
}

impl Argument for Reading {
    fn write(&self) -> String {
        format!("{}:{}:{}", self.meanings.escape_ascii(), self.width, self.skip)
    }

    fn read(written: &str) -> Option<Self> {
        let (meanings, (width, skip)): (String, _) = Argument::read(written)?;
        Some(Self { meanings: meanings.into(), width, skip })
    }
}

/// Each symbol's place in the order of codes, and how often each different one comes, if there are few enough.
fn ranked(text: &[u8]) -> Option<(Vec<u8>, Vec<usize>)> {
    let (text, mut counts) = (str::from_utf8(text).ok()?, BTreeMap::new());
    for symbol in text.chars() {
        *counts.entry(symbol).or_insert(0) += 1;
        (counts.len() <= MOST_SYMBOLS).then_some(())?;
    }
    let symbols: Vec<char> = counts.keys().copied().collect();
    Some((
        text.chars().map(|symbol| symbols.partition_point(|&other| other < symbol) as u8).collect(),
        counts.into_values().collect(),
    ))
}

fn readings(counts: &[usize]) -> Vec<Reading> {
    let mut commonest: Vec<usize> = (0..counts.len()).collect();
    commonest.sort_by_key(|&rank| std::cmp::Reverse(counts[rank]));
    let each = |meaning: &dyn Fn(usize) -> u8| (0..counts.len()).map(meaning).collect::<Vec<u8>>();
    let mut readings = Vec::new();
    // Two of the commonest symbols are bits, and the others are breaks or mean nothing.
    let top = &commonest[..commonest.len().min(3)];
    for (&zero, &one) in
        top.iter().flat_map(|zero| top.iter().map(move |one| (zero, one))).filter(|(zero, one)| zero != one)
    {
        let with = |others| {
            each(&|rank| {
                if rank == zero {
                    b'0'
                } else if rank == one {
                    b'1'
                } else {
                    others
                }
            })
        };
        for width in [8i8, 7, -8, 16] {
            readings.extend((0..width.unsigned_abs().min(8)).map(|skip| Reading {
                meanings: with(NOTHING),
                width,
                skip,
            }));
        }
        // A length may stand first.
        readings.extend([16, 32].map(|skip| Reading { meanings: with(NOTHING), width: 8, skip }));
        readings.extend((counts.len() > 2).then(|| Reading { meanings: with(BREAK), width: 0, skip: 0 }));
    }
    if counts.len() > 2 {
        // Being odd, or being other than the first, is a bit.
        let bits: [&dyn Fn(usize) -> u8; 2] = [&|rank| b'0' + rank as u8 % 2, &|rank| b'0' + u8::from(rank > 0)];
        readings.extend(
            bits.into_iter().flat_map(|bit| [8, 7, -8].map(|width| Reading { meanings: each(bit), width, skip: 0 })),
        );
        // All are digits, with as many to a character as a byte or a unit of UTF-16 needs.
        let widths = |base: usize| [8.0, 16.0].map(|bits| (bits / (base as f64).log2() - 1e-9).ceil() as i8);
        // One of them may be there only to confuse.
        for decoy in (0..counts.len()).filter(|_| (4..=5).contains(&counts.len())) {
            let meanings = orders(counts.len() - 1)
                .into_iter()
                .map(|order| [&order[..decoy], &[NOTHING], &order[decoy..]].concat());
            readings.extend(meanings.flat_map(|meanings| {
                widths(counts.len() - 1).map(|width| Reading { meanings: meanings.clone(), width, skip: 0 })
            }));
        }
        let orders = if counts.len() <= 5 { orders(counts.len()) } else { vec![each(&|rank| b'0' + rank as u8)] };
        for order in orders {
            let [narrow, wide] = widths(counts.len());
            readings.extend([narrow, wide, -narrow].map(|width| Reading { meanings: order.clone(), width, skip: 0 }));
        }
    }
    readings
}

/// Every order of the first `count` digits.
fn orders(count: usize) -> Vec<Vec<u8>> {
    (b'0'..).take(count).fold(vec![Vec::new()], |shorter, digit| {
        let longer = |order: &Vec<u8>, at: usize| [&order[..at], &[digit], &order[at..]].concat();
        shorter.iter().flat_map(|order| (0..=order.len()).map(|at| longer(order, at))).collect()
    })
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let origin = &node.origin;
    let Some((ranks, counts)) = ranked(node.bytes()).filter(|(_, counts)| counts.len() > 1) else {
        // With many different symbols, they may be the characters themselves.
        let text = charsets::leading_text(node.bytes());
        let evidence = legibility(text.as_bytes());
        let is_text = text.is_ascii() && language::bits_a_character(text) < language::TOKENS;
        if !node.is_text() && Case::Spelt.holds(evidence, origin) && is_text {
            out.report(node.stretch(0..text.len()), Claim::text(evidence - origin.cost));
        }
        return Ok(());
    };
    if counts.len() == 3 && !node.is_text() {
        read_morse(node, &ranks, out)?;
    }
    let readings = readings(&counts);
    let weigh = |reading: &Reading| {
        let head = reading.read(&ranks, HEAD);
        if warpsmith_formats::may_begin_file(&head) {
            let identified = warpsmith_formats::identify(&reading.read(&ranks, usize::MAX));
            return identified.map_or(0.0, |(_, parsed)| parsed.evidence);
        }
        // Only ASCII counts, since wide digits in any order spell some script. Fewer digits than make a byte give a
        // printable character more readily.
        let text = charsets::leading_text(&head);
        let ascii = text.split(|character: char| !character.is_ascii()).max_by_key(|run| run.len()).unwrap_or_default();
        legibility(ascii.as_bytes()) - (8.0 - reading.bits()).max(0.0) * ascii.len() as f64
    };
    // Of readings that are equally good, the first is the plainest.
    let best = readings.iter().rev().map(|reading| (weigh(reading), reading)).max_by(|a, b| a.0.total_cmp(&b.0));
    let Some((evidence, reading)) = best else { return Ok(()) };
    if Case::Spelt.holds(evidence - (readings.len() as f64).log2(), origin) {
        let read = node.derived(STEP.with(reading.clone()), "read as digits")?.among_choices(readings.len());
        let length = warpsmith_formats::identify(read.bytes())
            .map_or_else(|| charsets::leading_text(read.bytes()).len(), |(_, parsed)| parsed.length);
        let message = read.stretch(0..length);
        let claim = Claim::of(&message, evidence - read.origin.cost);
        out.report(message, claim);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::detectors::testing::assert_finds;
    use crate::{Backend, Extractor};

    const MESSAGE: &str = "flag{few_symbols_will_do}";

    fn spelt(symbols: &str, width: u32) -> String {
        let symbols: Vec<char> = symbols.chars().collect();
        let digit = |byte: u8, place| symbols[usize::from(byte) / symbols.len().pow(place) % symbols.len()];
        MESSAGE.bytes().flat_map(|byte| (0..width).rev().map(move |place| digit(byte, place))).collect()
    }

    #[test]
    fn any_base_in_any_order() {
        let cases = [
            ("🍌🍎", 8),
            ("BA", 7),
            ("\u{200C}\u{200D}\u{202C}\u{FEFF}", 8),
            ("GATC", 4),
            ("\u{200E}\u{200F}\u{200C}\u{200D}\u{200B}", 7),
        ];
        for (symbols, width) in cases {
            assert_finds(spelt(symbols, width).as_bytes(), MESSAGE, "digits");
        }
    }

    #[test]
    fn a_third_symbol_may_end_each_character() {
        let words: Vec<_> =
            MESSAGE.bytes().map(|byte| format!("{byte:b}").replace('0', "o").replace('1', "i")).collect();
        assert_finds(words.join(" ").as_bytes(), MESSAGE, "digits");
    }

    #[test]
    fn symbols_at_random_are_quiet() {
        let mut random = fastrand::Rng::with_seed(1);
        let extractor = Extractor::new(Backend::Cpu).skip(&["chains"]).unwrap();
        for count in (2..=8).cycle().take(70) {
            let text = Vec::from_iter((0..900).map(|_| b'p' + random.u8(..count)));
            assert!(extractor.extract(&text).unwrap().findings.is_empty(), "{count}");
        }
    }
}
