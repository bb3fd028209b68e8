//! Tools whose payloads no layout reads: stepic skips every ninth bit, OpenStego changes depth or jumps about, and
//! wbStego can spread its bytes out.

use warpsmith_keys::tools::openstego::{Pixels, Stored};

pub use super::framing::frameless_tool;
use super::{Candidate, Content};
use crate::evidence::{Lines, cost_unless_below};
use crate::layout::Channel::{Blue, Every, Green, Red};
use crate::layout::{Layout, Order, Reading, Source, low_bits};
use warpsmith_text::language;

/// A payload as a tool's own decoder gives it.
pub struct Decoded {
    /// The part's name in a layout.
    pub part: &'static str,
    pub tool: &'static str,
    pub bytes: Vec<u8>,
    pub evidence: f64,
    /// Anything else that its header says.
    pub note: Option<String>,
    /// The stretches of ordinary layouts that it lies in, header and all.
    pub footprint: Vec<Candidate>,
}

pub fn decode(source: &Source) -> impl Iterator<Item = Decoded> {
    [stepic(source), openstego(source), wbstego_spread(source)].into_iter().flatten()
}

fn rgb<'a>(source: &'a Source, bits: u32) -> Option<Reading<'a>> {
    Reading::new(source, Layout::new(low_bits(bits), &[Red, Green, Blue], Order::ROWS)).ok()
}

fn stretch(reading: &Reading, start: u64, length: usize) -> Candidate {
    Candidate::new(reading.layout.clone(), start, length, Content::Data, 0.0)
}

/// Three pixels hold a byte and then a bit that is set only after the last.
fn stepic(source: &Source) -> Option<Decoded> {
    /// There is one place to look, so this is the margin alone.
    const LEAST_EVIDENCE: f64 = 18.0;
    const WEIGHED: usize = 1024;
    let reading = rgb(source, 1)?;
    let (mut tape, mut bytes) = (reading.tape(0), Vec::new());
    loop {
        let (at, shift) = (9 * bytes.len() / 8, 9 * bytes.len() % 8);
        let nine = u16::from_be_bytes(tape.array(at)?) >> (7 - shift);
        bytes.push((nine >> 1) as u8);
        if nine & 1 == 1 {
            break;
        }
    }
    let beginning = &bytes[..bytes.len().min(WEIGHED)];
    let as_payload = 8.0 * beginning.len() as f64 - language::legibility(beginning) + (bytes.len() as f64).log2() + 2.0;
    let as_file = warpsmith_formats::identify(&bytes).map_or(0.0, |(_, parsed)| parsed.evidence);
    let as_carrier =
        cost_unless_below(&reading, 0, 9 * beginning.len() as u64, Lines::Across, as_payload + LEAST_EVIDENCE);
    let evidence = as_file.max(as_carrier - as_payload);
    let footprint = vec![stretch(&reading, 0, 9 * bytes.len() / 8)];
    (evidence >= LEAST_EVIDENCE).then_some(Decoded {
        part: "stepic",
        tool: "stepic",
        bytes,
        evidence,
        note: None,
        footprint,
    })
}

/// Two sizes of three bytes come first, the second being the payload's with its three-letter extension. Random bytes
/// between the payload's spread it over the whole picture.
fn wbstego_spread(source: &Source) -> Option<Decoded> {
    const LEAST_EVIDENCE: f64 = 28.0;
    let bottom_up = Order { bottom_up: true, ..Order::STORED };
    let reading = Reading::new(source, Layout::new(1, &[Every], bottom_up)).ok()?;
    let [_, _, _, low, middle, high] = reading.read(0, 6)[..] else { return None };
    let (size, room) = (u32::from_le_bytes([low, middle, high, 0]) as usize, reading.bytes_from(0));
    if source.picture()?.stored.row_step > 0 || size < 4 || size + 5 >= room {
        return None;
    }
    // The tool adds up the gaps in floating point, and the rounding of that decides where some bytes lie.
    let gap = room as f64 / (size + 5) as f64 - 1.0;
    let places = std::iter::successors(Some((6, 0.0)), |&(place, owed): &(u64, f64)| {
        Some((place + 1 + (owed + gap) as u64, (owed + gap).fract()))
    });
    let mut spread = places.take(size).map_while(|(place, _)| reading.read(8 * place, 1).pop());
    spread.by_ref().take(3).all(|letter| letter.is_ascii_graphic()).then_some(())?;
    let bytes: Vec<u8> = spread.collect();
    let evidence =
        warpsmith_formats::identify(&bytes).map_or_else(|| language::legibility(&bytes), |(_, parsed)| parsed.evidence);
    let decoded = Decoded { part: "wbstego", tool: "wbStego", bytes, evidence, note: None, footprint: Vec::new() };
    (evidence >= LEAST_EVIDENCE).then_some(decoded)
}

/// What OpenStego stored with no password, in rows or at random.
fn openstego(source: &Source) -> Option<Decoded> {
    const OF_STAMP: f64 = 72.0;
    let (pixels, mut footprint) = (Pixels::new(source.bytes, source.samples)?, Vec::new());
    let in_rows = Stored::in_rows(pixels);
    if let Some(Stored { header_bytes, planes, bytes, .. }) = &in_rows {
        let start = (8 * *header_bytes as u64).div_ceil(3) * 3 * u64::from(*planes);
        footprint =
            vec![stretch(&rgb(source, 1)?, 0, *header_bytes), stretch(&rgb(source, *planes)?, start, bytes.len())];
    }
    let Stored { name, cipher, bytes, .. } =
        in_rows.or_else(|| Stored::scattered(pixels, b"")).filter(|stored| !stored.bytes.is_empty())?;
    let note =
        format!("named {:?}{}", String::from_utf8_lossy(&name), if cipher.is_some() { ", encrypted" } else { "" });
    Some(Decoded { part: "openstego", tool: "OpenStego", bytes, evidence: OF_STAMP, note: Some(note), footprint })
}
