//! Adam7: seven reduced pictures, stored one after another.

use super::filter;
use super::header::Header;
use crate::Contents;
use crate::picture::raster::Rows;

/// A pass's first column, first row, column step and row step.
type Lattice = [u32; 4];

const ADAM7: [Lattice; 7] =
    [[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]];

/// The passes that have pixels, each with its own size.
pub(super) fn passes(header: Header) -> impl Iterator<Item = (Lattice, Header)> {
    let pass = move |lattice @ [x, y, x_step, y_step]: Lattice| {
        let width = header.width.saturating_sub(x).div_ceil(x_step);
        let height = header.height.saturating_sub(y).div_ceil(y_step);
        (width > 0 && height > 0).then(|| (lattice, header.with_size(width, height)))
    };
    ADAM7.into_iter().filter_map(pass)
}

/// Unfilters the passes and weaves them into ordinary rows. Pixels that a short stream does not reach are zero.
pub(super) fn weave(mut stream: &mut [u8], header: &Header, contents: &mut Contents) -> Option<Rows> {
    let ([.., y_step], first) = passes(*header).next()?;
    let height = (stream.len() / first.line_bytes() * y_step as usize).min(header.height as usize);
    let (row_bytes, bits) = (header.format.row_bytes(header.width), header.format.pixel_bits());
    let mut bytes = vec![0; row_bytes * height];
    for (lattice, pass) in passes(*header) {
        let [x, y, x_step, y_step] = lattice.map(|number| number as usize);
        let lines = stream.split_off_mut(..stream.len().min(pass.line_bytes() * pass.height as usize))?;
        filter::undo(lines, &pass, contents);
        let rows = bytes.chunks_exact_mut(row_bytes).skip(y).step_by(y_step);
        for (row, line) in rows.zip(lines.chunks(pass.line_bytes())) {
            let pixels = &line[1..];
            for i in 0..(pixels.len() * 8 / bits).min(pass.width as usize) {
                let (from, to) = (i * bits, (x + i * x_step) * bits);
                if bits < 8 {
                    row[to / 8] |= (pixels[from / 8] << (from % 8) & !(0xFF >> bits)) >> (to % 8);
                } else {
                    row[to / 8..][..bits / 8].copy_from_slice(&pixels[from / 8..][..bits / 8]);
                }
            }
        }
    }
    Rows::top_down(bytes, header.width, row_bytes, bits)
}
