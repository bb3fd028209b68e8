//! The two tools that are called JSteg. Neither has a key.

use warpsmith_formats::coefficients::{BlockOrder, Coefficients, ZIGZAG};

use crate::bits::{high_first, low_first};

fn values(coefficients: &Coefficients, order: BlockOrder, first: usize) -> impl Iterator<Item = i16> {
    coefficients.blocks(order).flat_map(move |block| ZIGZAG[first..].iter().map(|&place| block[usize::from(place)]))
}

/// A payload as far as the picture holds it, and the length that its header states.
pub type Stated = (Vec<u8>, usize);

/// Luke Champine's, which starts with its name.
pub fn champine(coefficients: &Coefficients) -> Option<Stated> {
    let used = values(coefficients, BlockOrder::FirstInUnits, 1).filter(|value| value.unsigned_abs() > 1);
    let bits = &mut used.map(|value| value as u32 & 1);
    b"jsteg".iter().all(|&letter| low_first(bits, 8) == Some(letter.into())).then_some(())?;
    let stated = low_first(bits, 32)? as usize;
    Some(((0..stated).map_while(|_| Some(low_first(bits, 8)? as u8)).collect(), stated))
}

/// Derek Upham's. Half of all pictures seem to have its header, so only the content can confirm it.
pub fn upham(coefficients: &Coefficients, most: usize) -> Option<Stated> {
    let used = values(coefficients, BlockOrder::FilledUnits, 0).filter(|value| value >> 1 != 0);
    let bits = &mut used.map(|value| value as u32 & 1);
    let width = high_first(bits, 5)?;
    let stated = high_first(bits, width)? as usize;
    Some(((0..stated.min(most)).map_while(|_| Some(high_first(bits, 8)? as u8)).collect(), stated))
}
