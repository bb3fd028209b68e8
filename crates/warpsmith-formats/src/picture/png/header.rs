//! The IHDR chunk, and the true values of its fields where they are corrupt.

use super::chunks::{self, IHDR_BYTES};
use super::{damaged, filter, interlace};
use crate::bytes::be32;
use crate::picture::raster::PixelFormat;
use crate::{Contents, DecodeError};

/// The longest side that a repair tries.
const LONGEST_SIDE: u32 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub width: u32,
    pub height: u32,
    pub format: PixelFormat,
    pub indexed: bool,
    pub interlaced: bool,
    pub wrong_crc: Option<u32>,
    stored: [u8; IHDR_BYTES],
}

impl Header {
    pub fn parse(fields: &[u8], wrong_crc: Option<u32>) -> Result<Self, DecodeError> {
        let (Some(width), Some(height), Some(&stored)) =
            (be32(fields, 0), be32(fields, 4), fields.first_chunk::<IHDR_BYTES>())
        else {
            return Err(damaged("it is cut off inside the header"));
        };
        let [.., depth, colour_type, _compression, _filtering, interlacing] = stored;
        let (channels, depths): (_, &[u8]) = match colour_type {
            0 => (1, &[1, 2, 4, 8, 16]),
            2 => (3, &[8, 16]),
            3 => (1, &[1, 2, 4, 8]),
            4 => (2, &[8, 16]),
            6 => (4, &[8, 16]),
            _ => return Err(damaged(format!("invalid colour type {colour_type}"))),
        };
        if !depths.contains(&depth) {
            return Err(damaged(format!("invalid bit depth {depth} for colour type {colour_type}")));
        }
        let format = PixelFormat::plain(channels, depth);
        Ok(Self { width, height, format, indexed: colour_type == 3, interlaced: interlacing == 1, wrong_crc, stored })
    }

    pub fn with_size(self, width: u32, height: u32) -> Self {
        Self { width, height, ..self }
    }

    /// A row's length with its filter byte.
    pub fn line_bytes(&self) -> usize {
        1 + self.format.row_bytes(self.width)
    }

    /// How long the inflated image data should be.
    pub fn stream_bytes(&self) -> usize {
        let whole = |header: Self| header.line_bytes().saturating_mul(header.height as usize);
        if self.interlaced {
            interlace::passes(*self).map(|(_, pass)| whole(pass)).fold(0, usize::saturating_add)
        } else {
            whole(*self)
        }
    }

    /// The header with the size that the stored CRC was computed for: one side changed, or both so that they fit
    /// `stream_bytes` of image data.
    pub fn by_crc(&self, stream_bytes: usize) -> Option<Self> {
        let crc = self.wrong_crc?;
        let sides = 1..=LONGEST_SIDE;
        let heights: Vec<u32> = sides.clone().collect();
        let fitting = |width| {
            let fit =
                heights.binary_search_by_key(&stream_bytes, |&height| self.with_size(width, height).stream_bytes());
            Some((width, heights[fit.ok()?]))
        };
        let one_side = sides.clone().flat_map(|side| [(self.width, side), (side, self.height)]);
        let (width, height) = one_side.chain(sides.filter_map(fitting)).find(|(width, height)| {
            let mut stored = self.stored;
            stored[..4].copy_from_slice(&width.to_be_bytes());
            stored[4..8].copy_from_slice(&height.to_be_bytes());
            chunks::crc(b"IHDR", &stored) == crc
        })?;
        Some(Self { width, height, wrong_crc: None, ..*self })
    }

    /// The header with the size under which the image data is whole rows, each with a valid filter type.
    pub fn by_rows(&self, stream: &[u8]) -> Option<Self> {
        /// With fewer rows than this, a new width fits by chance.
        const LEAST_ROWS: usize = 8;
        let with_width = |width: u32, least_rows: usize| {
            let line = self.with_size(width, 1).line_bytes();
            let fits = width > 0 && stream.len().is_multiple_of(line) && stream.len() / line >= least_rows;
            let is_filtered = fits && stream.iter().step_by(line).all(|&kind| kind <= filter::PAETH);
            is_filtered.then(|| self.with_size(width, (stream.len() / line) as u32))
        };
        let others = || (1..=LONGEST_SIDE).filter_map(|width| with_width(width, LEAST_ROWS));
        let found = with_width(self.width, 1).or_else(|| others().min_by_key(|header| header.height != self.height));
        found.filter(|_| !self.interlaced)
    }

    /// The fields under which the image data is whole rows of the smoothest picture, for when none can be trusted.
    pub fn by_smoothness(stream: &[u8], has_palette: bool) -> Option<[u8; IHDR_BYTES]> {
        const ROWS: usize = 64;
        let formats: &[[u8; 2]] =
            if has_palette { &[[8, 3], [4, 3], [2, 3], [1, 3]] } else { &[[8, 2], [8, 6], [8, 0], [8, 4], [16, 2]] };
        let with_format = |&[depth, colour]: &[u8; 2]| {
            let mut fields = [0, 0, 0, 0, 0, 0, 0, 0, depth, colour, 0, 0, 0];
            let header = Self::parse(&fields, None).ok()?.by_rows(stream)?;
            fields[..8].copy_from_slice([header.width, header.height].map(u32::to_be_bytes).as_flattened());
            let mut lines =
                stream[..stream.len().min(ROWS * header.line_bytes()).max(stream.len().min(1 << 20))].to_vec();
            filter::undo(&mut lines, &header, &mut Contents::default());
            let steps = lines
                .iter()
                .zip(&lines[header.format.pixel_bits().div_ceil(8)..])
                .map(|(a, b)| u64::from(a.abs_diff(*b)));
            Some((1000 * steps.sum::<u64>() / lines.len() as u64, fields))
        };
        formats.iter().filter_map(with_format).min_by_key(|own| own.0).map(|own| own.1)
    }

    /// The fields with the depth, colour type and interlacing that `crc` was computed for.
    pub fn format_by_crc(fields: [u8; IHDR_BYTES], crc: u32) -> Option<[u8; IHDR_BYTES]> {
        let formats = [1, 2, 4, 8, 16].into_iter().flat_map(|depth| [0, 2, 3, 4, 6].map(|colour| (depth, colour)));
        let endings = formats.flat_map(|(depth, colour)| [0, 1].map(|interlacing| [depth, colour, 0, 0, interlacing]));
        let with_ending = |ending: [u8; 5]| {
            let mut fields = fields;
            fields[8..].copy_from_slice(&ending);
            fields
        };
        endings.map(with_ending).find(|fields| chunks::crc(b"IHDR", fields) == crc)
    }
}
