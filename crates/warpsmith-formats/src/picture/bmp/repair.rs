//! Repairs a BMP file's magic, its header's size, the offset of its pixels, and its width and height.

use super::header::{self, Coding, FILE_HEADER, Header, INFO};
use super::settle_offset;
use crate::bytes::{clip, le32, tail};
use crate::{Contents, Repaired};

pub(super) fn repair(file: &[u8]) -> Option<Repaired> {
    // Without its magic a file must show a usual header in its place, and sizes that agree.
    let is_header_after = |&replaced: &usize| {
        let header = Header::parse(&[b"BM", clip(file, replaced, Header::LONGEST)].concat());
        let length = file.len() + 2 - replaced.min(file.len());
        header.is_some_and(|header| {
            let rows = header.row_bytes().saturating_mul(header.height as usize);
            header.is_usual() && (header.file_bytes == length || length.checked_sub(rows) == Some(header.pixels_at))
        })
    };
    let mut repaired = match header::is_bmp(file) {
        true => Repaired::of(file),
        false => Repaired::with_magic(file, [2, 0, 1].into_iter().find(is_header_after)?, b"BM"),
    };
    let mut header = Header::parse(&repaired.bytes).filter(|header| header.size >= INFO)?;
    let word = |value: usize| (value as u32).to_le_bytes();
    repaired.set(FILE_HEADER, &word(header.size), "the header's size");
    settle_offset(&mut header, repaired.bytes.len(), &mut Contents::default());
    repaired.set(10, &word(header.pixels_at), "the offset of the pixels");

    let data = tail(&repaired.bytes, header.pixels_at);
    if matches!(header.coding, Coding::Plain | Coding::Masks(_))
        && let Some((width, height)) = true_size(&header, data)
    {
        let change = format!("the size, from {}×{} to {width}×{height}", header.width, header.height);
        let signed = if header.top_down { height.wrapping_neg() } else { height };
        repaired.set(FILE_HEADER + 4, [word(width), word(signed)].as_flattened(), change);
    }
    // Viewers do not read the file's size, so it is only repaired along with something else.
    if !repaired.changes.is_empty() && le32(&repaired.bytes, 2)? as usize > repaired.bytes.len() {
        repaired.set(2, &word(repaired.bytes.len()), "the file's size");
    }
    repaired.if_changed()
}

/// The size that fills the pixels' bytes with the rows that are most like each other, if the stated one does not.
fn true_size(header: &Header, data: &[u8]) -> Option<(usize, usize)> {
    const LONGEST_ROW: usize = 1 << 18;
    let stated = [header.pixel_bytes, header.file_bytes.saturating_sub(header.pixels_at)];
    // Photoshop counts two bytes of alignment in both sizes. If both are larger than the file, it is cut off.
    let bytes = stated.into_iter().find(|&bytes| bytes > 0).unwrap_or(data.len()) / 4 * 4;
    let data = data.get(..bytes).filter(|_| header.profile.is_empty() && header::DEPTHS.contains(&header.bits))?;
    if header.row_bytes().checked_mul(header.height as usize) == Some(bytes) {
        return None;
    }
    let roughness = |row: usize| {
        let places = (row..bytes).step_by((bytes / 4096) | 1);
        let sum: usize = places.clone().map(|at| usize::from(data[at].abs_diff(data[at - row]))).sum();
        sum as f64 / places.len() as f64
    };
    let fitting = |row: &usize| *row > 0 && bytes.is_multiple_of(*row) && bytes / row > 1;
    // Pixels side by side are alike too, so very short rows are only believed if the header states them.
    let mut rows = vec![header.row_bytes(), bytes.checked_div(header.height as usize).unwrap_or(0)];
    rows.retain(|row| fitting(row) && row.is_multiple_of(4));
    let others = (usize::from(header.bits).next_multiple_of(4)..LONGEST_ROW.min(bytes)).step_by(4).filter(fitting);
    let scored = rows.into_iter().map(|row| (row, 0.7 * roughness(row))).chain(others.map(|row| (row, roughness(row))));
    // Every second row is nearly as alike as every row, so the first that is about the best is taken.
    let scored: Vec<_> = scored.collect();
    let least = scored.iter().map(|(_, roughness)| *roughness).fold(f64::INFINITY, f64::min);
    let (row, _) = scored.into_iter().find(|(_, roughness)| *roughness <= 1.15 * least)?;
    let width = if row == header.row_bytes() { header.width as usize } else { 8 * row / usize::from(header.bits) };
    Some((width, bytes / row))
}
