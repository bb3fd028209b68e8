//! Length prefixes, which give a payload its exact size and tell which tool hid it.

use warpsmith_formats::{Samples, Sound};
use warpsmith_text::charsets::Charset;
use warpsmith_text::language::text_costs;

use super::passage::{Passage, glyphs};
use super::{Candidate, Content};
use crate::layout::{Channel, Layout, Order, Reading, low_bits};

/// The longest prefix that is looked for.
const LONGEST: usize = 12;

/// A prefix that agrees with what follows it.
#[derive(Clone, Debug)]
pub struct Frame {
    pub bytes: usize,
    pub tool: Option<&'static str>,
    /// What it takes to describe, given the payload: its kind, and the length in it. Negative if it is evidence itself.
    pub cost: f64,
}

/// One way to read the bytes before a payload.
struct Prefix {
    frame: Frame,
    length: usize,
}

/// Every reading of the bytes before `start` as the length of what follows, the most particular first.
fn prefixes(reading: &Reading, start: u64) -> Vec<Prefix> {
    let room = LONGEST.min((start / 8) as usize);
    let before = reading.read(start - 8 * room as u64, room);
    if before.len() < room {
        return Vec::new();
    }
    let last = |count: usize| before.get(before.len().checked_sub(count)?..);
    let little = |bytes: &[u8]| bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    let big = |bytes: &[u8]| bytes.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
    // How many bytes of prefix there are, if that is all that stands before the payload.
    let leading = (start == 8 * room as u64).then_some(room);

    let mut prefixes = Vec::new();
    let mut add = |bytes: usize, tool: Option<&'static str>, length: u64| {
        if (1..=reading.bytes_from(start) as u64).contains(&length) {
            let cost = if tool.is_some() { 2.0 } else { 5.0 } + (length as f64).log2();
            prefixes.push(Prefix { frame: Frame { bytes, tool, cost }, length: length as usize });
        }
    };
    if let Some(digits) = before.strip_suffix(b":") {
        let count = digits.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
        let length = digits[digits.len() - count..].iter().fold(0, |sum, digit| 10 * sum + u64::from(digit - b'0'));
        // One of stegano's generators picks the pixels at prime positions.
        let is_steganos = Layout { prime: false, ..reading.layout.clone() } == Layout::new(1, &RGB, Order::ROWS);
        add(count + 1, is_steganos.then_some("stegano"), length);
    }
    match leading {
        Some(1) if is(reading, u8::MAX, &[Channel::Red]) => add(1, Some("stegano (red)"), little(&before)),
        Some(1) if is(reading, 1, &[Channel::Every]) => add(1, Some("stegano (wav)"), little(&before)),
        // The size counts the three letters of the file's extension, which follow it; backslashes stand for none.
        Some(6)
            if reading.layout.mask() == Some(1)
                && before[3..].iter().all(|&byte| byte.is_ascii_alphanumeric() || b" \\".contains(&byte)) =>
        {
            add(6, Some("wbStego"), little(&before[..3]).saturating_sub(3));
        }
        _ => {}
    }
    if leading.is_some() && leading == stego_lsb_prefix(reading) {
        add(room, Some("stego-lsb"), little(&before));
    }
    for (count, bytes) in [8, 4, 3, 2, 1].into_iter().filter_map(|count| Some((count, last(count)?))) {
        // One byte fits too easily, unless it stands first and cannot be a letter of the text.
        if count > 1 || leading == Some(1) && !bytes[0].is_ascii_graphic() {
            add(count, None, big(bytes));
            add(count, None, little(bytes));
        }
    }
    prefixes
}

const RGB: [Channel; 3] = [Channel::Red, Channel::Green, Channel::Blue];

/// Whether these bits are read in the way that most tools write them.
fn is(reading: &Reading, mask: u8, channels: &[Channel]) -> bool {
    reading.layout == Layout::new(mask, channels, Order::ROWS)
}

/// stego-lsb fills every channel, and its prefix has as many bytes as the picture's capacity in bits needs.
fn stego_lsb_prefix(reading: &Reading) -> Option<usize> {
    let has_alpha = reading.source.picture()?.alpha.is_some();
    let channels = [&RGB[..], if has_alpha { &[Channel::Alpha] } else { &[] }].concat();
    let mask = low_bits(reading.layout.mask()?.count_ones());
    is(reading, mask, &channels).then(|| reading.bits().ilog2() as usize / 8 + 1)
}

/// The tool that writes a payload here with no frame at all: stego-lsb takes the low bits of a sample's highest byte.
pub fn frameless_tool(samples: &Samples, candidate: &Candidate) -> Option<&'static str> {
    let &Samples::Sound(Sound { sample_bytes: sample_bytes @ 2.., .. }) = samples else { return None };
    let mask = low_bits(candidate.layout.mask()?.count_ones());
    let wavsteg = Layout { byte: sample_bytes - 1, ..Layout::new(mask, &[Channel::Every], Order::ROWS) };
    (candidate.layout == wavsteg && candidate.start == 0).then_some("stego-lsb (wavsteg)")
}

/// Notes the prefix, if the bytes before a file give its length.
pub(super) fn frame_file(reading: &Reading, file: &mut Candidate) {
    // A parser cannot know whether a line end after the last mark is the file's; a tool's own prefix does.
    let fits = |prefix: &Prefix| {
        prefix.length == file.length || prefix.frame.tool.is_some() && prefix.length.abs_diff(file.length) <= 2
    };
    if let Some(Prefix { frame, length }) = prefixes(reading, file.start).into_iter().find(fits) {
        file.evidence += (8.0 * frame.bytes.min(2) as f64 - frame.cost).max(0.0);
        (file.length, file.frame) = (length, Some(frame));
    }
}

/// The passage at its exact size, if a prefix at or near its start agrees with where the text ends.
pub(super) fn frame_text(reading: &Reading, passage: &Passage, encoding: Charset) -> Option<Candidate> {
    let gain =
        |range: std::ops::Range<u64>| glyphs(reading, range, encoding).iter().map(|glyph| glyph.gain).sum::<f64>();
    let first = passage.span.start - 8 * (passage.span.start / 8).min(4);
    let starts = (first..=passage.core.start + 8 * LONGEST as u64).step_by(8).take(32);
    let framed = starts.flat_map(|start| prefixes(reading, start).into_iter().map(move |prefix| (start, prefix)));
    let agreeing = framed.filter_map(|(start, Prefix { frame, length })| {
        let (outer_start, end) = (start - 8 * frame.bytes as u64, start + 8 * length as u64);
        if end + 8 * 24 < passage.core.end || end > passage.core.end + 8 * 24 {
            return None;
        }
        // What the frame would cut off must be no more text than chance leaves beside any message.
        let cut_off = |range: std::ops::Range<u64>| if range.is_empty() { 0.0 } else { gain(range) };
        let lost = cut_off(passage.core.start..outer_start) + cut_off(end..passage.core.end);
        // In a flat area, zeros and the text's own first letter make a length too.
        let could_be_text =
            reading.read(outer_start, frame.bytes).iter().all(|&byte| byte == 0 || byte.is_ascii_graphic());
        let (doubt, worth) = match frame.tool {
            Some(_) => (6.0 + 4.0 * frame.bytes.min(4) as f64, 32.0),
            // Smooth planes are full of small numbers, so away from the start a frame may cut off nothing.
            None if outer_start > 0 => (0.0, 0.0),
            None if could_be_text => (7.0, 0.0),
            None => (4.0 * frame.bytes.min(4) as f64, 8.0),
        };
        let candidate = framed_text(reading, start, Prefix { frame, length }, encoding).filter(|_| lost <= doubt)?;
        let evidence = candidate.evidence.clamp(passage.gain, passage.gain + worth);
        Some(Candidate { evidence, ..candidate })
    });
    // Of equals the first is the most particular.
    agreeing.min_by_key(|candidate| candidate.frame.as_ref().is_none_or(|frame| frame.tool.is_none()))
}

/// Text at the start of a stream that holds nothing else: a tool wiped the whole plane, then wrote into it.
pub(super) fn text_in_blank(reading: &Reading, passage: &Passage, encoding: Charset) -> Option<Candidate> {
    /// How rarely a clean plane is blank but for one burst, in bits. That the burst stands first counts on top.
    const ONE_BURST: f64 = 8.0;
    let length = (passage.span.end / 8) as usize;
    if passage.span.start > 0 || length == 0 || reading.bytes_from(passage.span.end) < 8 * length {
        return None;
    }
    let mut rest = reading.tape(passage.span.end);
    if (0..rest.len()).any(|index| rest.byte(index) != Some(0)) {
        return None;
    }
    let frame = Frame { bytes: 0, tool: None, cost: -ONE_BURST - (reading.bits() as f64).log2() };
    framed_text(reading, 0, Prefix { frame, length }, encoding)
}

/// Text at the start of a stream that is in an encoding which only its tool's frame makes believable.
pub(super) fn unusual_text(reading: &Reading) -> Option<Candidate> {
    unusual_encoding(reading).or_else(|| wide_text(reading)).or_else(|| ornate_text(reading))
}

/// Old versions of Stegano write each character in 32 bits with the highest first, those of the length too.
fn wide_text(reading: &Reading) -> Option<Candidate> {
    let head =
        (is(reading, 1, &RGB) && reading.bytes_from(0) > 32).then(|| Charset::Utf32Be.lossy(&reading.read(0, 32)))?;
    let digits = head.split_once(':')?.0;
    let (bytes, length) = (4 * digits.len() + 4, 4 * digits.parse::<usize>().ok().filter(|&own| own > 0)?);
    let frame = Frame { bytes, tool: Some("stegano"), cost: -16.0 };
    (length <= reading.bytes_from(8 * bytes as u64))
        .then(|| framed_text(reading, 8 * bytes as u64, Prefix { frame, length }, Charset::Utf32Be))?
}

/// UTF-8 of exactly the length that stands first, with so many symbols that it reads like no language.
fn ornate_text(reading: &Reading) -> Option<Candidate> {
    let fitting = |Prefix { frame, length }: Prefix| {
        let bytes = reading.read(32, Some(length).filter(|own| frame.bytes == 4 && (16..1 << 16).contains(own))?);
        let text = Charset::Utf8.text(&bytes)?;
        let kinds = std::collections::BTreeSet::from_iter(text.chars());
        // Chance makes a character of three bytes once in 256 tries, and a flat area repeats itself.
        let evidence = 16.0 + kinds.iter().map(|own| [1.0, 4.0, 8.0, 8.0][own.len_utf8() - 1]).sum::<f64>();
        let text = Candidate::new(reading.layout.clone(), 32, length, Content::Text(Charset::Utf8), evidence);
        (kinds.iter().filter(|own| own.len_utf8() > 2).count() >= 2 && kinds.len() >= 8)
            .then_some(Candidate { frame: Some(Frame { cost: -evidence, ..frame }), ..text })
    };
    (reading.bytes_from(0) > 20).then(|| prefixes(reading, 32).into_iter().find_map(fitting)).flatten()
}

fn unusual_encoding(reading: &Reading) -> Option<Candidate> {
    let (encoding, starts) = if is(reading, u8::MAX, &[Channel::Red]) {
        (Charset::Latin1, 1..2)
    } else if is(reading, 1, &RGB) || is(reading, 1, &[Channel::Every]) {
        (Charset::Utf32Le, 1..9)
    } else {
        return None;
    };
    let framed =
        starts.flat_map(|start| prefixes(reading, 8 * start).into_iter().map(move |prefix| (8 * start, prefix)));
    let mut texts = framed.filter(|(_, prefix)| prefix.frame.tool.is_some());
    texts.find_map(|(start, prefix)| {
        // ASCII is found as UTF-8.
        if encoding == Charset::Latin1 && reading.read(start, prefix.length).is_ascii() {
            return None;
        }
        framed_text(reading, start, prefix, encoding)
    })
}

fn framed_text(
    reading: &Reading,
    start: u64,
    Prefix { frame, length }: Prefix,
    encoding: Charset,
) -> Option<Candidate> {
    let bytes = reading.read(start, length);
    let text = encoding.text(&bytes)?;
    let beginning: Vec<char> = text.chars().take(1024).collect();
    let as_text =
        f64::from(text_costs(&beginning).iter().sum::<f32>()) * text.chars().count() as f64 / beginning.len() as f64;
    let evidence = 8.0 * (frame.bytes + length) as f64 - frame.cost - as_text;
    Some(Candidate {
        frame: Some(frame),
        ..Candidate::new(reading.layout.clone(), start, length, Content::Text(encoding), evidence)
    })
}
