//! Undoes PNG's row filters in place.

use super::header::Header;
use crate::Contents;

const SUB: u8 = 1;
const UP: u8 = 2;
const AVERAGE: u8 = 3;
pub(super) const PAETH: u8 = 4;

/// Unfilters `lines`, each a filter byte and a row; the last may be partial. The filter bytes stay where they are.
pub(super) fn undo(lines: &mut [u8], header: &Header, contents: &mut Contents) {
    let undo_row = match header.format.pixel_bits().div_ceil(8) {
        1 => undo_row::<1>,
        2 => undo_row::<2>,
        3 => undo_row::<3>,
        4 => undo_row::<4>,
        6 => undo_row::<6>,
        _ => undo_row::<8>,
    };
    let zeros = vec![0; header.line_bytes().min(lines.len())];
    let mut above = &zeros[..];
    let mut invalid = 0;
    for line in lines.chunks_mut(header.line_bytes()) {
        let (filter, row) = (line[0], &mut line[1..]);
        invalid += usize::from(filter > PAETH);
        undo_row(filter, row, above);
        above = row;
    }
    if invalid > 0 {
        contents.warn(format!("invalid filter type in {invalid} of the rows, which are read as unfiltered"));
    }
}

/// `N` is the size of a pixel, so that the compiler can keep a whole one in a register.
fn undo_row<const N: usize>(filter: u8, row: &mut [u8], above: &[u8]) {
    match filter {
        SUB => predict::<N>(row, above, |left, _, _| left),
        UP => row.iter_mut().zip(above).for_each(|(byte, &up)| *byte = byte.wrapping_add(up)),
        AVERAGE => predict::<N>(row, above, |left, up, _| (left + up) >> 1),
        PAETH => predict::<N>(row, above, paeth),
        _ => {}
    }
}

#[inline(always)]
fn predict<const N: usize>(row: &mut [u8], above: &[u8], predictor: impl Fn(i16, i16, i16) -> i16) {
    let (mut left, mut corner) = ([0; N], [0; N]);
    for (pixel, up) in row.as_chunks_mut::<N>().0.iter_mut().zip(above.as_chunks::<N>().0) {
        let up = up.map(i16::from);
        left = std::array::from_fn(|i| (i16::from(pixel[i]) + predictor(left[i], up[i], corner[i])) & 0xFF);
        *pixel = left.map(|sample| sample as u8);
        corner = up;
    }
}

/// The neighbour nearest to `left + up - corner`. Which one that is depends only on where `corner` lies relative to
/// the other two, so two comparisons decide it, and noise makes them too hard to predict for branches.
#[inline(always)]
fn paeth(left: i16, up: i16, corner: i16) -> i16 {
    use std::hint::select_unpredictable as select;
    let (low, high) = (left.min(up), left.max(up));
    let split = 3 * corner - up - left;
    select(split <= low, high, select(high <= split, low, corner))
}
