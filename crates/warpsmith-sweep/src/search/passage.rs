//! Finds how far text reaches either side of a point in a stream.
//!
//! Each character gains what its bytes would cost as carrier, less what it costs as text. A passage grows in both
//! directions for as long as that pays.

use std::ops::Range;

use warpsmith_text::charsets::Charset;

use crate::layout::Reading;

/// Growth stops when it has lost this many bits since its best.
const GIVE_UP: f64 = 40.0;

/// Text has no sharp edge, so up to this many bytes of the printable run beyond the best edge are taken too.
const MARGIN_BYTES: u64 = 6;

/// Bytes read before a stretch, to put its first characters in context.
const CONTEXT_BYTES: u64 = 8;

pub(super) struct Passage {
    /// The part that pays best, in bits of the stream.
    pub core: Range<u64>,
    /// That, with the characters beside it that may belong to it.
    pub span: Range<u64>,
    pub gain: f64,
}

/// One character, or some bytes that are none.
#[derive(Clone, Copy)]
pub(super) struct Glyph {
    start: u64,
    end: u64,
    character: Option<char>,
    pub gain: f64,
}

impl Passage {
    pub fn around(reading: &Reading, seed: u64, encoding: Charset) -> Self {
        let unit = unit_bits(encoding);
        let mut blocks = (0..).map(|doubling: u32| 256 << doubling.min(11));
        let (mut cursor, mut blocks_after) = (seed, blocks.clone());
        let before = std::iter::from_fn(|| {
            let block = cursor - blocks.next()?.min(cursor / unit * unit)..cursor;
            cursor = block.start;
            (!block.is_empty()).then(|| glyphs(reading, block, encoding).into_iter().rev())
        });

        let mut cursor = seed;
        let after = std::iter::from_fn(|| {
            let block = cursor..cursor + blocks_after.next()?;
            cursor = block.end;
            (block.start < reading.bits()).then(|| glyphs(reading, block, encoding))
        });
        let end = grow(after.flatten(), seed, true, |glyph| glyph.end);
        let start = grow(before.flatten(), seed, end.is_ascii, |glyph| glyph.start);
        Self { core: start.best..end.best, span: start.margin..end.margin, gain: start.gain + end.gain }
    }
}

fn unit_bits(encoding: Charset) -> u64 {
    if encoding == Charset::Utf8 { 8 } else { 16 }
}

/// One end of a passage.
struct Edge {
    best: u64,
    /// The best edge with its margin.
    margin: u64,
    gain: f64,
    /// Whether the passage is all ASCII so far.
    is_ascii: bool,
}

/// Takes glyphs from the seed outward.
fn grow(glyphs: impl Iterator<Item = Glyph>, seed: u64, is_ascii: bool, far_side: fn(&Glyph) -> u64) -> Edge {
    let (mut edge, mut gain, mut plausible) = (Edge { best: seed, margin: seed, gain: 0.0, is_ascii }, 0.0, true);
    for glyph in glyphs {
        let Some(character) = glyph.character else { break };
        gain += glyph.gain;
        if gain > edge.gain {
            (edge.best, edge.gain, plausible) = (far_side(&glyph), gain, true);
            edge.is_ascii &= character.is_ascii();
        }
        // Beside ASCII, anything else is chance.
        plausible &= character.is_ascii() || !edge.is_ascii;
        if plausible && far_side(&glyph).abs_diff(edge.best) <= 8 * MARGIN_BYTES {
            edge.margin = far_side(&glyph);
        }
        if gain < edge.gain - GIVE_UP {
            break;
        }
    }
    edge
}

/// The glyphs that start in `range`.
pub(super) fn glyphs(reading: &Reading, range: Range<u64>, encoding: Charset) -> Vec<Glyph> {
    let unit = unit_bits(encoding);
    let first = range.start - (8 * CONTEXT_BYTES).min(range.start / unit * unit);
    // The last glyph may be up to four bytes long.
    let bytes = reading.read(first, (range.end - first) as usize / 8 + 4);

    let cell_bits = reading.rhythm().lags[1] as usize;
    let mut offset = 0;
    let glyph = |((character, length), cost): ((Option<char>, usize), f32)| {
        let as_carrier: f64 = (offset..offset + length).map(|index| quick_carrier_cost(&bytes, index, cell_bits)).sum();
        let start = first + 8 * offset as u64;
        offset += length;
        // Nearly any two bytes are some character of UTF-16, so those outside the alphabets have to pay their way.
        let is_cheap_to_hit = encoding != Charset::Utf8 && character.is_some_and(|character| character >= '\u{2100}');
        let cost = if is_cheap_to_hit { cost.max(17.0) } else { cost };
        Glyph { start, end: start + 8 * length as u64, character, gain: as_carrier - f64::from(cost) }
    };
    encoding.costed(&bytes).map(glyph).filter(|glyph| range.contains(&glyph.start)).collect()
}

/// A rough cost of one byte as carrier: low if it is near the byte of the cell before, or continues a flat area.
fn quick_carrier_cost(bytes: &[u8], index: usize, cell_bits: usize) -> f64 {
    let period = cell_bits >> cell_bits.trailing_zeros().min(3);
    let repeats = |lag: usize, count: usize| {
        index + 1 >= lag + count && (0..count).all(|back| bytes[index - back] == bytes[index - back - lag])
    };
    let byte = bytes[index];
    match index.checked_sub(period).map(|index| bytes[index]) {
        _ if repeats(1, 3) || repeats(3, 5) || repeats(period, period + 1) => 1.0,
        Some(last) if cell_bits.is_multiple_of(8) => {
            let distance = byte.abs_diff(last).min(byte.reverse_bits().abs_diff(last.reverse_bits()));
            [3.0, 3.5, 4.5, 5.5, 6.2, 6.8, 7.3, 7.7].get(usize::from(distance)).copied().unwrap_or(8.0)
        }
        _ => 8.0,
    }
}
