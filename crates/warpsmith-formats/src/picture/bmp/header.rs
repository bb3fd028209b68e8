//! The BMP headers, from OS/2's 12 bytes to Windows' 124.

use std::ops::Range;

use crate::bytes::{le16, le32};

pub(super) const FILE_HEADER: usize = 14;
const CORE: usize = 12;
pub(super) const INFO: usize = 40;
const V5: usize = 124;
const WINDOWS_SIZES: [usize; 5] = [INFO, 52, 56, 108, V5];
/// OS/2 2.x may leave out any trailing fields of its 64 bytes.
const OS2_SIZES: Range<usize> = 16..65;
pub(super) const DEPTHS: [u16; 7] = [1, 2, 4, 8, 16, 24, 32];
/// Where the colour masks lie, be it inside the header or after it.
pub(super) const MASKS_AT: usize = FILE_HEADER + INFO;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coding {
    Plain,
    /// Red, green, blue and alpha.
    Masks([u32; 4]),
    RunLength,
    Unsupported(u32),
}

pub(super) struct Header {
    /// Of the header that follows the file's own.
    pub size: usize,
    planes: u16,
    pub file_bytes: usize,
    pub pixels_at: usize,
    /// 0 where it is not given.
    pub pixel_bytes: usize,
    pub width: u32,
    pub height: u32,
    pub top_down: bool,
    pub bits: u16,
    pub coding: Coding,
    pub palette_at: usize,
    pub palette_entry_bytes: usize,
    pub colours_used: usize,
    pub profile: Range<usize>,
    /// The header's own size is invalid, and the usual one is assumed.
    pub false_size: bool,
}

fn stated_size(file: &[u8]) -> Option<usize> {
    let size = le32(file, FILE_HEADER)? as usize;
    (size == CORE || WINDOWS_SIZES.contains(&size) || OS2_SIZES.contains(&size)).then_some(size)
}

/// Either test needs zero bytes, so no text passes.
pub(super) fn is_bmp(file: &[u8]) -> bool {
    let one_plane_and_a_depth = le16(file, 26) == Some(1) && le16(file, 28).is_some_and(|bits| DEPTHS.contains(&bits));
    file.starts_with(b"BM") && (stated_size(file).is_some() || one_plane_and_a_depth)
}

impl Header {
    /// The most bytes that [`parse`](Self::parse) reads.
    pub const LONGEST: usize = FILE_HEADER + V5;

    /// Whether it has one of the common sizes, one plane and a known depth, as chance bytes seldom do.
    pub fn is_usual(&self) -> bool {
        let is_known = [CORE, 64].contains(&self.size) || WINDOWS_SIZES.contains(&self.size);
        !self.false_size && is_known && self.planes == 1 && (DEPTHS.contains(&self.bits) || self.bits == 64)
    }

    /// `None` if the file ends inside the header.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let size = stated_size(file).unwrap_or(INFO);
        let info = file.get(FILE_HEADER..FILE_HEADER + size)?;
        let optional = |at| le32(info, at).unwrap_or(0) as usize;
        let (width, height, bits) = match size {
            CORE => (le16(info, 4)?.into(), le16(info, 6)?.into(), le16(info, 10)?),
            _ => (le32(info, 4)? as i32, le32(info, 8)? as i32, le16(info, 14)?),
        };
        let mut palette_at = FILE_HEADER + size;
        let coding = match (optional(16), bits) {
            (0, _) => Coding::Plain,
            (1, 8) | (2, 4) => Coding::RunLength,
            (method @ (3 | 6), 16 | 24 | 32) => {
                let count = if method == 6 || size >= 56 { 4 } else { 3 };
                let mask = |i| if i < count { le32(file, MASKS_AT + 4 * i) } else { Some(0) };
                palette_at = palette_at.max(MASKS_AT + 4 * count);
                Coding::Masks([mask(0)?, mask(1)?, mask(2)?, mask(3)?])
            }
            (method, _) => Coding::Unsupported(method as u32),
        };
        // The colour space is "embedded" or "linked", stored backwards.
        let has_profile = size == V5 && matches!(&info[56..60], b"DEBM" | b"KNIL");
        let profile_at = FILE_HEADER + optional(112);
        Some(Self {
            size,
            planes: le16(info, if size == CORE { 8 } else { 12 })?,
            file_bytes: le32(file, 2)? as usize,
            pixels_at: le32(file, 10)? as usize,
            pixel_bytes: optional(20),
            width: width.unsigned_abs(),
            height: height.unsigned_abs(),
            top_down: height < 0,
            bits,
            coding,
            palette_at,
            palette_entry_bytes: if size == CORE { 3 } else { 4 },
            colours_used: optional(32),
            profile: if has_profile { profile_at..profile_at + optional(116) } else { 0..0 },
            false_size: stated_size(file).is_none(),
        })
    }

    /// A row's length, padded to whole 32-bit words.
    pub fn row_bytes(&self) -> usize {
        (self.width as usize * usize::from(self.bits)).div_ceil(32) * 4
    }

    /// The most colours that the palette may have. Pictures without indices may still suggest one.
    pub fn palette_room(&self) -> usize {
        if self.bits <= 8 { 1 << self.bits } else { self.colours_used.min(256) }
    }
}
