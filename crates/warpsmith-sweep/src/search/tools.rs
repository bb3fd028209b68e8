//! Tools whose payloads no layout reads: stepic skips every ninth bit, OpenStego changes depth or jumps about, and
//! wbStego can spread its bytes out.

use std::collections::HashSet;

pub use super::framing::frameless_tool;
use super::{Candidate, Content};
use crate::encodings;
use crate::evidence::carrier_cost;
use crate::layout::Channel::{Blue, Every, Green, Red};
use crate::layout::{Layout, Order, Reading, Source, low_bits};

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
    [stepic(source), openstego_in_rows(source), openstego_at_random(source), wbstego_spread(source)]
        .into_iter()
        .flatten()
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
    let as_payload =
        8.0 * beginning.len() as f64 - encodings::legibility(beginning) + (bytes.len() as f64).log2() + 2.0;
    let as_file = warpsmith_formats::identify(&bytes).map_or(0.0, |(_, parsed)| parsed.evidence);
    let evidence = as_file.max(carrier_cost(&reading, 0, 9 * beginning.len() as u64) - as_payload);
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
    let evidence = warpsmith_formats::identify(&bytes)
        .map_or_else(|| encodings::legibility(&bytes), |(_, parsed)| parsed.evidence);
    let decoded = Decoded { part: "wbstego", tool: "wbStego", bytes, evidence, note: None, footprint: Vec::new() };
    (evidence >= LEAST_EVIDENCE).then_some(decoded)
}

/// What OpenStego writes before the payload, always at one bit to a channel.
struct Header {
    bytes: usize,
    length: usize,
    channel_bits: u32,
    note: String,
}

impl Header {
    const STAMP: &[u8] = b"OPENSTEGO";

    fn read(mut next: impl FnMut(usize) -> Option<Vec<u8>>) -> Option<Self> {
        next(Self::STAMP.len()).filter(|stamp| stamp == Self::STAMP)?;
        let [version, a, b, c, d, channel_bits @ 1..=8, name_bytes, _compressed, encrypted] = next(9)?[..] else {
            return None;
        };
        let cipher = next(if version >= 2 { 8 } else { 0 })?;
        let name = next(name_bytes.into())?;
        let encrypted = if encrypted == 1 { ", encrypted" } else { "" };
        Some(Self {
            bytes: Self::STAMP.len() + 9 + cipher.len() + name.len(),
            length: u32::from_le_bytes([a, b, c, d]) as usize,
            channel_bits: channel_bits.into(),
            note: format!("named {:?}{encrypted}", String::from_utf8_lossy(&name)),
        })
    }

    fn with(self, bytes: Vec<u8>, footprint: Vec<Candidate>) -> Decoded {
        let evidence = 8.0 * Self::STAMP.len() as f64;
        Decoded { part: "openstego", tool: "OpenStego", bytes, evidence, note: Some(self.note), footprint }
    }
}

/// The payload starts at the first whole pixel after the header.
fn openstego_in_rows(source: &Source) -> Option<Decoded> {
    let (reading, mut position) = (rgb(source, 1)?, 0);
    let header = Header::read(|count| {
        position += 8 * count as u64;
        Some(reading.read(position - 8 * count as u64, count)).filter(|bytes| bytes.len() == count)
    })?;
    let start = (8 * header.bytes as u64).div_ceil(3) * 3 * u64::from(header.channel_bits);
    let deeper = rgb(source, header.channel_bits)?;
    let bytes = deeper.read(start, header.length);
    let footprint = vec![stretch(&reading, 0, header.bytes), stretch(&deeper, start, bytes.len())];
    Some(header.with(bytes, footprint))
}

/// Each bit goes to a place drawn from `java.util.Random`, whose seed is fixed when no password is given.
fn openstego_at_random(source: &Source) -> Option<Decoded> {
    const SEED_WITHOUT_PASSWORD: u64 = 98_234_782;
    let (picture, reading) = (source.picture()?, rgb(source, 1)?);
    let (mut random, mut used) = (JavaRandom::new(SEED_WITHOUT_PASSWORD), HashSet::new());
    let mut next = |count: usize, channel_bits: u32| {
        // Drawing until a free place turns up would not end once all are used.
        let is_room = (used.len() + 8 * count) as u64 <= reading.bits() * u64::from(channel_bits);
        let mut bit = || loop {
            let (x, y) = (random.below(picture.pixels.width), random.below(picture.pixels.height));
            let (from_blue, bit) = (random.below(3), random.below(channel_bits));
            if used.insert((x, y, from_blue as u8, bit as u8)) {
                let lane = reading.first_pass().lanes[2 - from_blue as usize].unwrap_or(0);
                return source.bytes[picture.pixels.address(x, y) + lane] >> bit & 1;
            }
        };
        is_room.then(|| (0..count).map(|_| (0..8).fold(0, |byte, _| byte << 1 | bit())).collect::<Vec<u8>>())
    };
    let header = Header::read(|count| next(count, 1))?;
    let bytes = next(header.length, header.channel_bits)?;
    Some(header.with(bytes, Vec::new()))
}

/// The generator that the Java platform's documentation specifies for `java.util.Random`.
struct JavaRandom(u64);

impl JavaRandom {
    const MULTIPLIER: u64 = 0x5_DEEC_E66D;

    fn new(seed: u64) -> Self {
        Self(seed ^ Self::MULTIPLIER)
    }

    /// `nextInt(bound)`.
    fn below(&mut self, bound: u32) -> u32 {
        loop {
            self.0 = self.0.wrapping_mul(Self::MULTIPLIER).wrapping_add(11) % (1 << 48);
            let draw = (self.0 >> 17) as u32;
            if bound.is_power_of_two() {
                return ((u64::from(bound) * u64::from(draw)) >> 31) as u32;
            }
            // Draws from the last, partial multiple of the bound would favour small results.
            if draw - draw % bound + (bound - 1) < 1 << 31 {
                return draw % bound;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    /// The expected numbers are what a Java runtime prints.
    #[test]
    fn random_numbers_are_javas() {
        let mut random = super::JavaRandom::new(42);
        assert_eq!([10, 1000, 64, 1, 3].map(|bound| random.below(bound)), [0, 763, 43, 0, 0,]);
    }
}
