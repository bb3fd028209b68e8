//! How many bits some bytes take to describe. All readings of one text describe the same thing, so the right one is
//! the shortest, even while it is still under a cipher.

use std::sync::LazyLock;

use crate::language::{byte_costs, text_costs};

/// Bytes are judged by so many of them.
pub(super) const HEAD: usize = 1024;

static LOG2: LazyLock<Vec<f32>> = LazyLock::new(|| (0..=HEAD + 256).map(|number| (number as f32).log2()).collect());

/// Whatever cipher of single bytes they are under: few values occur, or all lie close together.
pub(super) fn under_any_key(bytes: &[u8]) -> f64 {
    /// How readily a new value is expected.
    const NOVELTY: usize = 12;
    let (head, log2) = (&bytes[..bytes.len().min(HEAD)], &**LOG2);
    let (mut counts, mut distinct, mut bits) = ([0u16; 256], 0, 0.0);
    // The values so far fit a range, counted from the first, and agree in some bits.
    let (first, mut least, mut most, mut differing) = (head.first().copied().unwrap_or(0), 0i8, 0i8, 0u8);
    for (index, &byte) in head.iter().enumerate() {
        let count = &mut counts[usize::from(byte)];
        bits += log2[index + NOVELTY] - log2[if *count == 0 { NOVELTY } else { usize::from(*count) }];
        (distinct, *count) = (distinct + usize::from(*count == 0), *count + 1);
        let step = byte.wrapping_sub(first) as i8;
        (least, most, differing) = (least.min(step), most.max(step), differing | byte ^ first);
    }
    let span = (usize::from(most.abs_diff(least)) + 1).min(1 << differing.count_ones());
    let new_values: f32 = (0..distinct).map(|known| log2[span - known]).sum();
    let of_head = 8.0 + f64::from((bits + new_values).min(head.len() as f32 * log2[span]));
    of_head * bytes.len() as f64 / head.len().max(1) as f64
}

/// As writing, if it is printable ASCII.
pub(super) fn as_text(bytes: &[u8]) -> Option<f64> {
    let head = &bytes[..bytes.len().min(HEAD / 4)];
    super::targets::PRINTABLE.holds(head.iter().copied()).then_some(())?;
    let bits: f32 = text_costs(&head.iter().copied().map(char::from).collect::<Vec<_>>()).iter().sum();
    Some(f64::from(bits) * bytes.len() as f64 / head.len().max(1) as f64)
}

/// What each byte costs in a sentence or a flag of either case, with no regard to its neighbours.
pub(super) static ALONE: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| {
        let costs = byte_costs(byte as u8);
        let bits = f32::from(costs.prose.min(costs.capitals)) / warpsmith_types::sweep::COST_PER_BIT as f32;
        if byte >= 0x80 { 16.0 } else { bits + if (byte as u8).is_ascii_uppercase() { 0.25 } else { 0.0 } }
    })
});
