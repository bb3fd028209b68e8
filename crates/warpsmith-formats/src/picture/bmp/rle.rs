//! BMP's run-length codings of 4-bit and 8-bit indices.

use super::header::Header;
use crate::Contents;
use crate::bytes::{array, clip};
use crate::limits;

const END_OF_ROW: u8 = 0;
const END_OF_PICTURE: u8 = 1;
const MOVE: u8 = 2;

/// Returns the indices, a byte each in the stored row order, and how many bytes of `data` coded them.
pub(super) fn expand(data: &[u8], header: &Header, contents: &mut Contents) -> (Vec<u8>, usize) {
    let (width, height) = (header.width as usize, header.height as usize);
    let limit = limits::unpacked_bytes(data.len() as u64) as usize;
    let per_byte = if header.bits == 4 { 2 } else { 1 };
    let index = |byte: u8, i: usize| if per_byte == 1 { byte } else { byte >> (4 - i % 2 * 4) & 0xF };
    let mut indices = Vec::new();
    let (mut at, mut x, mut y) = (0, 0, 0);
    while let Some(code) = array(data, at) {
        if y >= height && !matches!(code, [0, END_OF_ROW | END_OF_PICTURE]) {
            break;
        }
        at += 2;
        let (count, run) = match code {
            [0, END_OF_ROW] => {
                (x, y) = (0, y + 1);
                continue;
            }
            [0, END_OF_PICTURE] => {
                // Pixels that were skipped have index 0.
                indices.resize((width * height).min(limit).max(indices.len()), 0);
                return (indices, at);
            }
            [0, MOVE] => {
                let [right, up] = array(data, at).unwrap_or_default().map(usize::from);
                (at, x, y) = (at + 2, x + right, y + up);
                continue;
            }
            [0, count] => {
                let literal = clip(data, at, usize::from(count).div_ceil(per_byte));
                at += literal.len().next_multiple_of(2);
                (usize::from(count).min(literal.len() * per_byte), literal)
            }
            [count, _] => (count.into(), &code[1..]),
        };
        let (start, kept) = (y * width + x.min(width), count.min(width.saturating_sub(x)));
        if start > limit {
            contents.leave_out(format!(
                "the run-length data expands past the limit of {limit} bytes; the rest is left out"
            ));
            return (indices, data.len());
        }
        indices.resize(start, 0);
        indices.extend((0..kept).map(|i| index(run[i / per_byte % run.len()], i)));
        x += count;
    }
    if indices.len() < width * height && y < height {
        contents.warn("the run-length data is cut off");
        at = data.len();
    }
    (indices, at)
}
