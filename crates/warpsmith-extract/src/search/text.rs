//! Follows up hits that look like text, and weighs the passages found.

use std::collections::HashMap;

use super::passage::Passage;
use super::{Content, Suspect, framing};
use crate::evidence::{Bar, carrier_cost};
use crate::flag::{self, Pattern};
use crate::layout::Reading;
use crate::writing::{self, Encoding};

/// A longer match of the user's pattern is found as text.
const LONGEST_MATCH: usize = 1024;

/// The user expects a match, so it needs this much less evidence than what nobody asked for.
const ASKED_FOR: f64 = 10.0;

/// Bits a byte by which the models may overprice a carrier. Over a long stretch that alone would add up to a finding.
const MISFIT: f64 = 0.15;

/// The evidence of longer text is taken from its start.
const WEIGHED_BYTES: usize = 2048;

/// Reads around the hits of one layout, in rising order.
pub(super) struct Reader<'a> {
    reading: &'a Reading<'a>,
    bar: Bar,
    suspects: Vec<Suspect>,
    /// For UTF-8 and for UTF-16, at each phase, how far the last passage reached.
    covered: [[u64; 16]; 2],
    /// How often each run of bytes has been a seed.
    looks: HashMap<Vec<u8>, u32>,
}

impl<'a> Reader<'a> {
    pub fn new(reading: &'a Reading<'a>, bar: Bar) -> Self {
        Self { reading, bar, suspects: Vec::new(), covered: [[0; 16]; 2], looks: HashMap::new() }
    }

    pub fn finish(self) -> Vec<Suspect> {
        self.suspects
    }

    pub fn try_utf8(&mut self, seed: u64) {
        let phase = seed as usize % 8;
        if seed >= self.covered[0][phase] && !self.is_worn_out(seed) {
            let passage = Passage::around(self.reading, seed, Encoding::Utf8);
            self.covered[0][phase] = passage.core.end;
            self.consider(seed, passage, Encoding::Utf8);
        }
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
        let little = (seed + 8, Passage::around(self.reading, seed + 8, Encoding::Utf16Le), Encoding::Utf16Le);
        let big = (seed, Passage::around(self.reading, seed, Encoding::Utf16Be), Encoding::Utf16Be);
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

    fn letters(&self, passage: &Passage, encoding: Encoding) -> String {
        encoding.lossy(&self.reading.read(passage.span.start, (passage.span.end - passage.span.start) as usize / 8))
    }

    pub fn try_match(&mut self, start: u64, pattern: &Pattern) {
        let bytes = self.reading.read(start, LONGEST_MATCH);
        let Some(found) = pattern.find(&bytes).next().filter(|found| found.start == 0) else { return };
        let evidence = carrier_cost(self.reading, start, 8 * found.end as u64) - pattern.cost(&bytes[found.clone()]);
        if evidence + ASKED_FOR >= self.bar.needed(&self.reading.layout, start, self.reading.bits()) {
            self.suspects.push(Suspect::new(self.reading.layout.clone(), start, found.end, Content::Match, evidence));
        }
    }

    fn consider(&mut self, seed: u64, passage: Passage, encoding: Encoding) {
        let reading = self.reading;
        // Text that touches an end of its plane may go on in another.
        let touches = (passage.core.start < 16, passage.core.end + 16 > reading.bits());
        if touches != (false, false) && passage.gain > 24.0 {
            for (planar, before) in reading.planar_relatives() {
                if touches.0 && before > 0 || touches.1 && before + reading.bits() < planar.bits() {
                    let longer = Passage::around(&planar, before + seed, encoding);
                    if longer.gain > passage.gain + 16.0 {
                        self.suspects.push(suspect(&planar, &longer, encoding));
                    }
                }
            }
        }
        // A frame is worth a few bytes at most.
        if passage.gain + 32.0 >= self.bar.needed(&reading.layout, passage.span.start, reading.bits())
            || passage.span.start < 256
        {
            let suspect = framing::frame_text(reading, &passage, encoding)
                .or_else(|| framing::text_in_blank(reading, &passage, encoding))
                .unwrap_or_else(|| suspect(reading, &passage, encoding));
            if suspect.length > 0
                && suspect.evidence >= self.bar.needed(&reading.layout, suspect.outer_start(), reading.bits())
            {
                self.suspects.push(suspect);
            }
        }
    }
}

fn opposite(encoding: Encoding) -> Encoding {
    if encoding == Encoding::Utf16Le { Encoding::Utf16Be } else { Encoding::Utf16Le }
}

fn suspect(reading: &Reading, passage: &Passage, encoding: Encoding) -> Suspect {
    let Passage { span, gain, .. } = passage;
    let whole = reading.bytes_from(span.start).min((span.end - span.start) as usize / 8);
    let beginning = reading.read(span.start, whole.min(WEIGHED_BYTES));
    let length = lone_flag_end(&beginning).filter(|_| beginning.len() == whole).unwrap_or(whole);
    // Base64 and hex look as good backwards, but decode only one way.
    let decodes = if *gain > 16.0 { decodes(&beginning) } else { 0.0 };
    Suspect::new(reading.layout.clone(), span.start, length, Content::Text(encoding), gain + decodes)
}

/// A flag that stands alone ends at its brace, unless what follows reads on.
fn lone_flag_end(text: &[u8]) -> Option<usize> {
    let end = flag::find(text).next().filter(|flag| flag.start <= 8)?.end;
    let rest = &text[end..];
    let reads_on = matches!(rest, b"." | b"!" | b"\n" | b"\r\n") || rest.len() > 3 && writing::legibility(rest) >= 10.0;
    (!reads_on).then_some(end)
}

/// The evidence for a text suspect: what its bits cost as carrier, less what they cost as text.
///
/// A message may be followed by copies of itself, which are cheap as carrier, so its best beginning counts.
pub(super) fn weigh(reading: &Reading, suspect: &Suspect, encoding: Encoding) -> f64 {
    let bytes = reading.read(suspect.start, suspect.length.min(WEIGHED_BYTES));
    let characters = encoding.costed(&bytes);
    let count = characters.len();
    let start = suspect.outer_start();
    // A frame says where the text ends; otherwise that takes a few bits, as does the choice of beginning.
    let ending = suspect.frame.as_ref().map_or(3.0, |frame| frame.cost);
    // Wide text is rarer, and carriers supply its zeros more readily than any of their models says.
    let overhead = ending + if encoding == Encoding::Utf8 { 0.0 } else { 12.0 };

    let (mut best, mut length, mut as_text, mut next_stop) = (f64::MIN, 0, overhead, 16);
    for (index, ((character, bytes), cost)) in characters.enumerate() {
        length += bytes;
        as_text += if length > 16 { MISFIT * bytes as f64 } else { 0.0 };
        as_text += if character.is_some() { f64::from(cost) } else { 8.0 * bytes as f64 };
        if length >= next_stop || index + 1 == count {
            let evidence = carrier_cost(reading, start, suspect.start - start + 8 * length as u64) - as_text;
            // Text that has cost more than the carrier over this many bytes is the carrier's.
            if evidence < -64.0 {
                break;
            }
            (best, next_stop) = (best.max(evidence), length + length / 2);
        }
    }
    // That it decodes to something is evidence of its own, but no excuse for a smooth area.
    if best > -12.0 { best + decodes(&bytes) } else { best }
}

fn decodes(text: &[u8]) -> f64 {
    writing::armoured(text).map(|armoured| armoured.evidence).fold(0.0, f64::max)
}
