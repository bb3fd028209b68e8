//! Follows up hits that look like text, and weighs the passages found.

use std::collections::HashMap;

use warpsmith_text::charsets::{self, Charset};
use warpsmith_text::codes;
use warpsmith_text::flag::{self, Pattern};
use warpsmith_text::language;

use super::long_text::{LongText, SAMPLE_BITS};
use super::passage::Passage;
use super::{Candidate, Content, framing};
use crate::evidence::{Lines, Threshold, carrier_cost, cost_unless_below};
use crate::layout::Reading;

/// A longer match of the user's pattern is found as text.
const LONGEST_MATCH: usize = 1024;

/// The user expects a match, so it needs this much less evidence than what nobody asked for.
const ASKED_FOR: f64 = 10.0;

/// Bits a byte by which the models may overprice a carrier. Over a long stretch that alone would add up to a finding.
const MODEL_ERROR: f64 = 0.15;

/// The evidence of longer text is taken from its start.
const WEIGHED_BYTES: usize = 2048;

/// Reads around the hits of one layout, in rising order.
pub(super) struct Reader<'a> {
    reading: &'a Reading<'a>,
    threshold: Threshold,
    candidates: Vec<Candidate>,
    /// For UTF-8, for UTF-16 and for digits, at each phase, how far the last passage reached.
    covered: [[u64; 16]; 3],
    /// How often each run of bytes has been a seed.
    looks: HashMap<Vec<u8>, u32>,
    long_text: Option<&'a LongText>,
    /// How far this layout is known to be a poorer reading of the long text, and where the two are next compared.
    outranked_to: u64,
    next_comparison: u64,
    comparisons: u32,
    /// How many runs of ASCII have looked like no message.
    dull_runs: u32,
}

impl<'a> Reader<'a> {
    pub fn new(reading: &'a Reading<'a>, threshold: Threshold, long_text: Option<&'a LongText>) -> Self {
        let long_text = long_text.filter(|text| !text.shares_lines_with(&reading.layout));
        let (candidates, covered, looks) = (Vec::new(), [[0; 16]; 3], HashMap::new());
        Self {
            reading,
            threshold,
            candidates,
            covered,
            looks,
            long_text,
            outranked_to: 0,
            next_comparison: 0,
            comparisons: 0,
            dull_runs: 0,
        }
    }

    pub fn finish(self) -> Vec<Candidate> {
        self.candidates
    }

    /// `is_promising` is the last and dearest test.
    pub fn try_utf8(&mut self, seed: u64, is_promising: impl FnOnce() -> bool) {
        let phase = seed as usize % 8;
        if seed >= self.covered[0][phase] && !self.is_outranked(seed) && !self.is_worn_out(seed) && is_promising() {
            let passage = Passage::around(self.reading, seed, Charset::Utf8);
            self.covered[0][phase] = passage.core.end;
            self.consider(seed, passage, Charset::Utf8);
        }
    }

    /// Takes the position of sixteen bytes of ASCII. A picture of few colours spells such runs all over, and once a
    /// layout has shown that, only those that look like a message are followed.
    pub fn try_ascii(&mut self, start: u64, is_promising: impl FnOnce() -> bool) {
        const PATIENCE: u32 = 4;
        let seed = start + 64;
        if seed >= self.covered[0][seed as usize % 8] {
            let is_dull = !looks_like_a_message(&self.reading.read(start, 16));
            self.dull_runs += u32::from(is_dull);
            if !is_dull || self.dull_runs <= PATIENCE || start < 256 {
                self.try_utf8(seed, is_promising);
            }
        }
    }

    /// Whether the seed lies in the long text, and that reads better. They are compared ever more seldom.
    fn is_outranked(&mut self, seed: u64) -> bool {
        /// A message that starts within so many bits has seeds after them, or lies mostly in the text.
        const STEP_BITS: u64 = 8 * 32;
        let Some(text) = self.long_text.filter(|_| seed >= self.outranked_to) else { return seed < self.outranked_to };
        if !text.holds(self.reading, seed) {
            return false;
        }
        if seed >= self.next_comparison {
            if !text.reads_better_than(self.reading, seed) {
                return false;
            }
            self.comparisons += 1;
            self.next_comparison = seed + (SAMPLE_BITS << (2 * self.comparisons));
        }
        self.outranked_to = seed + STEP_BITS;
        true
    }

    /// Binary digits and Morse have too few different bytes to pass for text, so only what they decode to counts.
    pub fn try_digits(&mut self, seed: u64) {
        let phase = seed as usize % 8;
        if seed < self.covered[2][phase] || self.is_worn_out(seed) {
            return;
        }
        let back = (seed / 8).min(WEIGHED_BYTES as u64);
        let before = self.reading.read(seed - 8 * back, back as usize);
        let start = seed - 8 * before.iter().rev().take_while(|&&byte| is_digit_or_gap(byte)).count() as u64;
        let mut tape = self.reading.tape(start);
        let length = (0..).take_while(|&index| tape.byte(index).is_some_and(is_digit_or_gap)).count();
        let evidence = decodes(tape.up_to(0, length.min(WEIGHED_BYTES)));
        let candidate =
            Candidate::new(self.reading.layout.clone(), start, length, Content::Text(Charset::Utf8), evidence);
        self.covered[2][phase] = candidate.end();
        self.candidates.extend((evidence > 0.0).then_some(candidate));
    }

    /// A repeating area shows the same bytes thousands of times, and a few looks at them are enough. A message that
    /// only begins like them has hits further on.
    fn is_worn_out(&mut self, seed: u64) -> bool {
        let looks = self.looks.entry(self.reading.read(seed - 64.min(seed / 8 * 8), 24)).or_default();
        *looks += 1;
        *looks > 4
    }

    /// Takes the position of a high byte, with a dozen letters after it.
    pub fn try_utf16(&mut self, high_byte: u64) {
        let (seed, phase) = (high_byte + 64, high_byte as usize % 16);
        if seed < self.covered[1][phase] || self.is_worn_out(seed) {
            return;
        }
        let little = (seed + 8, Passage::around(self.reading, seed + 8, Charset::Utf16Le), Charset::Utf16Le);
        let big = (seed, Passage::around(self.reading, seed, Charset::Utf16Be), Charset::Utf16Be);
        self.covered[1][phase] = little.1.core.end.max(big.1.core.end);

        // Latin letters read alike in both byte orders, one byte apart, and only the ends tell them apart.
        let merit = |passage: &Passage| passage.gain + if passage.core.start == 0 { 8.0 } else { 0.0 };
        let lead = merit(&little.1) + 2.0 - merit(&big.1);
        let ((seed, mut passage, encoding), (_, other, _)) = if lead >= 0.0 { (little, big) } else { (big, little) };
        let other_has_more =
            other.span.end.abs_diff(passage.span.end) == 8 && other.span.start.abs_diff(passage.span.start) == 8;
        if lead.abs() < 12.0
            && other_has_more
            && self.letters(&passage, encoding) != self.letters(&other, opposite(encoding))
        {
            // In doubt, take a whole letter more on that side, so that the true text is there either way.
            passage.span.start -=
                if other.span.start < passage.span.start { 16.min(passage.span.start / 16 * 16) } else { 0 };
            passage.span.end += if other.span.end > passage.span.end { 16 } else { 0 };
        }
        self.consider(seed, passage, encoding);
    }

    fn letters(&self, passage: &Passage, encoding: Charset) -> String {
        encoding.lossy(&self.reading.read(passage.span.start, (passage.span.end - passage.span.start) as usize / 8))
    }

    pub fn try_match(&mut self, start: u64, pattern: &Pattern) {
        let bytes = self.reading.read(start, LONGEST_MATCH);
        let Some(found) = pattern.find(&bytes).next().filter(|found| found.start == 0) else { return };
        let evidence = carrier_cost(self.reading, start, 8 * found.end as u64) - pattern.cost(&bytes[found.clone()]);
        if evidence + ASKED_FOR >= self.threshold.needed(&self.reading.layout, start, self.reading.bits()) {
            self.candidates.push(Candidate::new(
                self.reading.layout.clone(),
                start,
                found.end,
                Content::Match,
                evidence,
            ));
        }
    }

    fn consider(&mut self, seed: u64, passage: Passage, encoding: Charset) {
        let reading = self.reading;
        // Text that touches an end of its plane may go on in another.
        let touches = (passage.core.start < 16, passage.core.end + 16 > reading.bits());
        if touches != (false, false) && passage.gain > 24.0 {
            for (planar, before) in reading.planar_relatives() {
                if touches.0 && before > 0 || touches.1 && before + reading.bits() < planar.bits() {
                    let longer = Passage::around(&planar, before + seed, encoding);
                    if longer.gain > passage.gain + 16.0 {
                        self.candidates.push(candidate(&planar, &longer, encoding));
                    }
                }
            }
        }
        // A frame is worth a few bytes at most.
        if passage.gain + 32.0 >= self.threshold.needed(&reading.layout, passage.span.start, reading.bits())
            || passage.span.start < 256
        {
            let candidate = framing::frame_text(reading, &passage, encoding)
                .or_else(|| framing::text_in_blank(reading, &passage, encoding))
                .unwrap_or_else(|| candidate(reading, &passage, encoding));
            if candidate.length > 0
                && candidate.evidence >= self.threshold.needed(&reading.layout, candidate.outer_start(), reading.bits())
            {
                self.candidates.push(candidate);
            }
        }
    }
}

/// Whether sixteen bytes are words, or are varied as a code is. A message has many such runs, and one is enough.
fn looks_like_a_message(run: &[u8]) -> bool {
    let kinds = run.iter().fold(0u128, |seen, byte| seen | 1 << (byte & 0x7F)).count_ones();
    let is_all = |test: fn(&u8) -> bool| run.iter().all(test);
    let reads = || {
        let most = if run.iter().any(|own| b"_{".contains(own)) { language::TOKENS } else { language::WORDS };
        language::bits_a_character(charsets::leading_text(run)) < most
    };
    kinds >= 14
        || is_all(|&own| is_digit_or_gap(own))
        || kinds >= 6 && is_all(|own| own.is_ascii_digit() || b" ,".contains(own))
        || kinds >= 9 && (is_all(|own| own.is_ascii_hexdigit() || *own == b' ') || reads())
}

pub(super) fn is_digit_or_gap(byte: u8) -> bool {
    b"01.-/ \r\n".contains(&byte)
}

fn opposite(encoding: Charset) -> Charset {
    if encoding == Charset::Utf16Le { Charset::Utf16Be } else { Charset::Utf16Le }
}

fn candidate(reading: &Reading, passage: &Passage, encoding: Charset) -> Candidate {
    let Passage { span, gain, .. } = passage;
    let whole = reading.bytes_from(span.start).min((span.end - span.start) as usize / 8);
    let beginning = reading.read(span.start, whole.min(WEIGHED_BYTES));
    let length = lone_flag_end(&beginning).filter(|_| beginning.len() == whole).unwrap_or(whole);
    // Base64 and hex look as good backwards, but decode only one way.
    let decodes = if *gain > 16.0 { decodes(&beginning) } else { 0.0 };
    Candidate::new(reading.layout.clone(), span.start, length, Content::Text(encoding), gain + decodes)
}

/// A flag that stands alone ends at its brace, unless what follows reads on.
fn lone_flag_end(text: &[u8]) -> Option<usize> {
    let end = flag::find(text).next().filter(|flag| flag.start <= 8)?.range.end;
    let rest = &text[end..];
    let reads_on =
        matches!(rest, b"." | b"!" | b"\n" | b"\r\n") || rest.len() > 3 && language::legibility(rest) >= 10.0;
    (!reads_on).then_some(end)
}

/// The evidence for a text candidate: what its bits cost as carrier, less what they cost as text.
pub(super) fn weigh(reading: &Reading, candidate: &Candidate, encoding: Charset) -> f64 {
    /// Rows are often alike by themselves, so text that only counts without its copies has this much more to show.
    const DOUBT_OF_COPIES: f64 = 32.0;
    /// What text decodes to speaks for it even in a smooth area, if it is worth this much.
    const CONVINCING: f64 = 56.0;

    let bytes = reading.read(candidate.start, candidate.length.min(WEIGHED_BYTES));
    // A frame says where the text ends; otherwise that takes a few bits, as does the choice of beginning.
    let ending = candidate.frame.as_ref().map_or(3.0, |frame| frame.cost);
    // Wide text is rarer, and carriers supply its zeros more readily than any of their models says.
    let overhead = ending + if encoding == Charset::Utf8 { 0.0 } else { 12.0 };
    let head = candidate.start - candidate.outer_start();
    let by = |lines| {
        let as_carrier = |bits, floor| cost_unless_below(reading, candidate.outer_start(), head + bits, lines, floor);
        best_beginning(&bytes, encoding, as_carrier) - overhead
    };
    let mut best = by(Lines::Across);
    if encoding == Charset::Utf8 && is_copied_a_line_away(reading, candidate.start) {
        best = best.max(by(Lines::Within) - DOUBT_OF_COPIES);
    }
    // Random letters cost the carrier as little as they cost text, so a sentence among them is weighed alone.
    let all = reading.read(candidate.start, if encoding == Charset::Utf8 { candidate.length.min(1 << 16) } else { 0 });
    if let Some(offset) = language::sentence_in_junk(charsets::leading_text(&all)) {
        let (sentence, start) =
            (&all[offset..all.len().min(offset + WEIGHED_BYTES)], candidate.start + 8 * offset as u64);
        let alone = best_beginning(sentence, encoding, |bits, floor| {
            cost_unless_below(reading, start, bits, Lines::Across, floor)
        });
        best = best.max(alone - overhead - (all.len() as f64).log2());
    }
    // A whole flag of a known name is as much expected as a match of the user's pattern.
    if flag::find(&bytes).any(|flag| flag.kind == flag::Kind::Known && flag.range.len() >= 12) {
        best += ASKED_FOR;
    }
    match decodes(&bytes) {
        evidence if best > -12.0 => best + evidence,
        evidence @ CONVINCING.. => evidence - 12.0,
        _ => best,
    }
}

/// A message may be followed by copies of itself, which are cheap as carrier, so its best beginning counts.
/// `as_carrier` gives the cost of so many of its bits, or any that is below a floor.
fn best_beginning(bytes: &[u8], encoding: Charset, as_carrier: impl Fn(u64, f64) -> f64) -> f64 {
    /// Text that has cost this much more than the carrier is the carrier's.
    const HOPELESS: f64 = -60.0;
    /// A beginning that costs this much more cannot count, so it need not be known by how much.
    const WORTHLESS: f64 = -12.0;
    let characters = encoding.costed(bytes);
    let count = characters.len();
    let (mut best, mut length, mut as_text, mut next_stop) = (f64::MIN, 0, 0.0, 16);
    for (index, ((character, bytes), cost)) in characters.enumerate() {
        length += bytes;
        as_text += if length > 16 { MODEL_ERROR * bytes as f64 } else { 0.0 };
        as_text += if character.is_some() { f64::from(cost) } else { 8.0 * bytes as f64 };
        if length >= next_stop || index + 1 == count {
            let evidence = as_carrier(8 * length as u64, as_text + WORTHLESS) - as_text;
            if evidence < HOPELESS {
                break;
            }
            (best, next_stop) = (best.max(evidence), length + length / 2);
        }
    }
    best
}

/// Whether the line before or after `start` has the same bytes in the same place.
fn is_copied_a_line_away(reading: &Reading, start: u64) -> bool {
    const COMPARED: usize = 12;
    let line_bits = reading.bits() / u64::from(reading.walk.cells.div_ceil(reading.walk.line_cells).max(1));
    let own = reading.read(start, COMPARED);
    [start.checked_sub(line_bits), Some(start + line_bits)]
        .into_iter()
        .flatten()
        .any(|other| reading.read(other, COMPARED) == own)
}

pub(super) fn decodes(text: &[u8]) -> f64 {
    /// Less than this comes by chance of one of the many codes and starts that are tried.
    const LEAST: f64 = 22.0;
    codes::find(text).iter().map(|found| found.evidence).filter(|&evidence| evidence >= LEAST).fold(0.0, f64::max)
}
