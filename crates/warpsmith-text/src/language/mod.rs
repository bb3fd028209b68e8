//! How much a text reads like writing.

mod letter_pairs;
mod model;

pub use self::model::{byte_costs, least_costs, text_costs};
use crate::charsets::leading_text;
use crate::repeats::repeated_bytes;

/// Words cost fewer bits a character than this.
pub const WORDS: f64 = 4.9;
/// Names, leetspeak and digests cost fewer bits a character than this, and printable noise costs more.
pub const TOKENS: f64 = 6.3;

/// How many bits cheaper the start of `bytes` is as UTF-8 text than as mere bytes; 0 if it is not text.
pub fn legibility(bytes: &[u8]) -> f64 {
    let beginning = &bytes[..bytes.len().min(512)];
    let text = leading_text(beginning);
    // The beginning may end inside a character.
    if text.len() + 3 < beginning.len() {
        return 0.0;
    }
    let gain = |text: &str| {
        let cost: f32 = text_costs(&text.chars().collect::<Vec<_>>()).iter().sum();
        repeated_bytes(text.as_bytes()) - f64::from(cost)
    };
    // Real text may go on to repeat itself.
    gain(text).max(gain(&text[..text.floor_char_boundary(24)])).max(0.0)
}

/// The bits that a character of this text's start costs on average. Writing costs under 5, and printable noise over 6.
pub fn bits_a_character(text: &str) -> f64 {
    let costs = text_costs(&text.chars().take(512).collect::<Vec<_>>());
    f64::from(costs.iter().sum::<f32>()) / costs.len().max(1) as f64
}

/// The bits that all of a text costs.
pub fn bits(text: &[u8]) -> f64 {
    f64::from(text_costs(&String::from_utf8_lossy(text).chars().collect::<Vec<_>>()).iter().sum::<f32>())
}

/// How unlikely it is, in bits, that these characters would read so well in an order of chance.
pub fn orderliness(text: &[u8]) -> f64 {
    /// The variance, in bits squared, that each character adds to the difference between two orders.
    const VARIANCE: f64 = 4.0;
    let head = &text[..text.len().min(512)];
    let shuffled =
        |step: usize| Vec::from_iter((0..step).flat_map(|first| head.iter().copied().skip(first).step_by(step)));
    let gain = [5, 7, 11].map(|step| bits(&shuffled(step))).iter().sum::<f64>() / 3.0 - bits(head);
    gain.max(0.0).powi(2) / (2.0 * VARIANCE * head.len().max(1) as f64) * std::f64::consts::LOG2_E
}

/// Where the part of a text starts that reads best, if its beginning is mere letters.
pub fn sentence_in_junk(text: &str) -> Option<usize> {
    /// Letters at random cost more than this each, and writing less.
    const WRITING: f32 = 5.0;
    const LEAST_GAIN: f32 = 16.0;
    let characters: Vec<_> = text.char_indices().take(1 << 20).collect();
    let costs = text_costs(&characters.iter().map(|&(_, character)| character).collect::<Vec<_>>());
    // The stretch with the largest sum of gains, and the one that ends at the current character.
    let (mut best, mut open) = ((0, LEAST_GAIN), (0, 0.0));
    for (index, cost) in costs.iter().enumerate() {
        open = if open.1 > 0.0 { (open.0, open.1 + WRITING - cost) } else { (index, WRITING - cost) };
        best = if open.1 > best.1 { open } else { best };
    }
    let is_junk_before = best.0 >= 32 && costs[..best.0].iter().sum::<f32>() > WRITING * best.0 as f32;
    let start = characters.get(best.0).filter(|_| is_junk_before)?.0;
    // Its first word costs more than the others, so the line that it is on is shown from its start.
    Some(text[..start].rfind('\n').filter(|line_end| start - line_end < 40).map_or(start, |line_end| line_end + 1))
}

/// Whether a text is words as people write them. Digits and hex are cheap too, but are no words.
pub fn is_writing(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(512)];
    let in_words = head.chars().filter(|&character| character.is_alphabetic() || " _".contains(character)).count();
    let is_hex = head.bytes().all(|byte| byte.is_ascii_hexdigit() || byte.is_ascii_whitespace());
    4 * in_words >= 3 * head.chars().count() && !is_hex && bits_a_character(head) < WORDS
}
