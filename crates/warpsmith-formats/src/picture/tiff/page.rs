//! Assembles one TIFF page from its strips or tiles.

use std::borrow::Cow;

use ruzstd::decoding::StreamingDecoder;

use super::directory::Directory;
use super::{Allowance, tag};
use crate::bytes::clip;
use crate::picture::lzw;
use crate::picture::pack_bits::unpack_bits;
use crate::picture::raster::{Palette, PixelFormat, Rows};
use crate::{Contents, Surface, codec, inflate_zlib};

const PALETTE: usize = 3;
const YCBCR: usize = 6;
const MOST_CHANNELS: usize = 8;

#[derive(Clone, Copy)]
enum Compression {
    None,
    Lzw,
    Deflate,
    PackBits,
    Lzma,
    Zstd,
}

pub(super) struct Page<'a> {
    directory: &'a Directory<'a>,
    width: u32,
    height: u32,
    format: PixelFormat,
    compression: Compression,
    low_bit_first: bool,
    /// Each sample is stored as its difference from the one to its left.
    differenced: bool,
    may_be_differenced: bool,
    /// 1 where a pixel's samples lie together.
    planes: usize,
    /// The tags that locate the pieces; a strip is a tile as wide as the page.
    pieces: [u16; 2],
    piece_width: u32,
    piece_height: u32,
}

impl<'a> Page<'a> {
    /// The error says what is not supported.
    pub fn new(directory: &'a Directory, width: u32, height: u32) -> Result<Self, String> {
        let field = |tag, default| directory.number(tag).unwrap_or(default);
        let compression = match field(tag::COMPRESSION, 1) {
            1 => Compression::None,
            5 => Compression::Lzw,
            8 | 32946 => Compression::Deflate,
            32773 => Compression::PackBits,
            34925 => Compression::Lzma,
            50000 | 34926 => Compression::Zstd,
            6 | 7 => return Err("lossy JPEG compression".into()),
            2..=4 => return Err("fax compression".into()),
            method => return Err(format!("compression method {method}")),
        };
        let (depth, channels) = (field(tag::BITS_PER_SAMPLE, 1), field(tag::SAMPLES_PER_PIXEL, 1));
        if !(1..=16).contains(&depth) || !(1..=MOST_CHANNELS).contains(&channels) {
            return Err(format!("{channels} channels of {depth} bits"));
        }
        if directory.numbers(tag::BITS_PER_SAMPLE).take(channels).any(|bits| bits != depth) {
            return Err("channels of different depths".into());
        }
        if field(tag::PHOTOMETRIC, 1) == YCBCR && !directory.numbers(tag::SUBSAMPLING).eq([1, 1]) {
            return Err("subsampled colour".into());
        }
        // libtiff ignores the predictor with these two codings, and tifffile applies it.
        let is_disputed = matches!(compression, Compression::None | Compression::PackBits);
        let predictor = if is_disputed { 1 } else { field(tag::PREDICTOR, 1) };
        let planes = if field(tag::PLANAR, 1) == 2 { channels } else { 1 };
        if predictor > 2 || depth % 8 != 0 && (predictor == 2 || planes > 1) {
            return Err(format!("{depth}-bit samples in {planes} planes with predictor {predictor}"));
        }
        let side = |tag, whole: u32| u32::try_from(field(tag, 0)).ok().filter(|&side| side > 0).unwrap_or(whole);
        let (piece_width, piece_height) = match directory.entry(tag::TILE_WIDTH) {
            Some(_) => (side(tag::TILE_WIDTH, width), side(tag::TILE_HEIGHT, height)),
            None => (width, side(tag::ROWS_PER_STRIP, height)),
        };
        if piece_width < width && piece_width % 8 != 0 {
            return Err(format!("tiles of width {piece_width}"));
        }
        Ok(Self {
            directory,
            width,
            height,
            format: PixelFormat {
                little_endian: directory.tiff.little_endian,
                ..PixelFormat::plain(channels, depth as u8)
            },
            compression,
            low_bit_first: field(tag::FILL_ORDER, 1) == 2,
            differenced: predictor == 2,
            may_be_differenced: is_disputed && field(tag::PREDICTOR, 1) == 2 && depth % 8 == 0,
            planes,
            pieces: if directory.entry(tag::TILES[0]).is_some() { tag::TILES } else { tag::STRIPS },
            piece_width,
            piece_height,
        })
    }

    /// The same page as the other kind of reader takes it, if they differ.
    pub fn other_reading(self) -> Option<Self> {
        self.may_be_differenced.then_some(Self { differenced: true, ..self })
    }

    pub fn read(&self, allowance: &mut Allowance, contents: &mut Contents) -> Option<Surface> {
        let row_bytes = self.format.row_bytes(self.width);
        let piece_format = PixelFormat { channels: self.format.channels / self.planes, ..self.format };
        let piece_row_bytes = piece_format.row_bytes(self.piece_width);
        let across = self.width.div_ceil(self.piece_width) as usize;
        let down = self.height.div_ceil(self.piece_height) as usize;
        let count = across * down * self.planes;
        let (mut bytes, mut complete, mut unpacked) = (Vec::new(), 0, 0);
        for (number, extent) in self.directory.extents(self.pieces).take(count).enumerate() {
            let (plane, top) = (number / (across * down), number / across % down * self.piece_height as usize);
            let left = self.format.row_bytes((number % across) as u32 * self.piece_width);
            let rows = (self.piece_height as usize).min(self.height as usize - top);
            // Tiles may overhang the page, and what does so is work that the limit on pixels does not count.
            let overhang = piece_row_bytes.saturating_sub(row_bytes).saturating_mul(rows);
            if !allowance.spend(overhang.saturating_add(extent.len()), contents) {
                break;
            }
            let mut piece = self.unpack(&self.directory.tiff.file[extent], rows * piece_row_bytes);
            complete += usize::from(piece.len() == rows * piece_row_bytes);
            unpacked += piece.len();
            // Holes that missing pieces leave are filled with zeros, but not without bound.
            let reach = (top + piece.len().div_ceil(piece_row_bytes)) * row_bytes;
            if reach > unpacked + allowance.left {
                continue;
            }
            for (y, line) in (top..).zip(piece.chunks_mut(piece_row_bytes)) {
                if self.differenced {
                    accumulate(line, piece_format);
                }
                bytes.resize(bytes.len().max((y + 1) * row_bytes), 0);
                self.place(line, plane, &mut bytes[y * row_bytes..][left..row_bytes]);
            }
        }
        allowance.spend(bytes.len().saturating_sub(unpacked), contents);
        if complete < count {
            contents.lose(format!("{} of a page's {count} strips or tiles are cut off or corrupt", count - complete));
        }
        let rows = Rows::top_down(bytes, self.width, row_bytes, self.format.pixel_bits())?;
        Some(match self.palette() {
            Some(palette) => rows.indexed(self.format.depth, &palette),
            None => rows.direct(self.format),
        })
    }

    fn unpack(&self, stored: &[u8], length: usize) -> Vec<u8> {
        let stored: Cow<[u8]> =
            if self.low_bit_first { stored.iter().map(|byte| byte.reverse_bits()).collect() } else { stored.into() };
        match self.compression {
            Compression::None => clip(&stored, 0, length).to_vec(),
            Compression::Lzw => {
                lzw::decode(weezl::decode::Decoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8), &stored, length).0
            }
            Compression::Deflate => inflate_zlib(&stored, length),
            Compression::PackBits => unpack_bits(&stored, length),
            Compression::Lzma => codec::read_up_to(lzma_rust2::XzReader::new(&*stored, false), length),
            Compression::Zstd => StreamingDecoder::new_with_max_window_size(&*stored, codec::ZSTD_WINDOW)
                .map_or(Vec::new(), |decoder| codec::read_up_to(decoder, length)),
        }
    }

    /// Copies one line of a piece to `row`, which begins at the piece's left edge.
    fn place(&self, line: &[u8], plane: usize, row: &mut [u8]) {
        if self.planes == 1 {
            let length = line.len().min(row.len());
            return row[..length].copy_from_slice(&line[..length]);
        }
        let size = usize::from(self.format.depth / 8);
        for (pixel, sample) in row.chunks_exact_mut(size * self.planes).zip(line.chunks_exact(size)) {
            pixel[plane * size..][..size].copy_from_slice(sample);
        }
    }

    /// The map holds all reds, then all greens, then all blues, each scaled to 16 bits.
    fn palette(&self) -> Option<Palette> {
        if self.directory.number(tag::PHOTOMETRIC)? != PALETTE || self.format.channels > 1 || self.format.depth > 8 {
            return None;
        }
        let colours = 1 << self.format.depth;
        let map: Vec<_> = self.directory.numbers(tag::COLOUR_MAP).take(3 * colours).collect();
        let colour = |index| [0, 1, 2].map(|channel| (map[channel * colours + index] >> 8) as u8);
        (map.len() == 3 * colours).then(|| Palette::new((0..colours).map(colour)))
    }
}

/// Undoes the horizontal predictor on samples of 8 or 16 bits.
fn accumulate(line: &mut [u8], format: PixelFormat) {
    if format.depth == 8 {
        for i in format.channels..line.len() {
            line[i] = line[i].wrapping_add(line[i - format.channels]);
        }
        return;
    }
    let in_order = |sample: u16| if format.little_endian { sample } else { sample.swap_bytes() };
    let samples = line.as_chunks_mut().0;
    for i in format.channels..samples.len() {
        let [left, difference] = [samples[i - format.channels], samples[i]].map(u16::from_le_bytes).map(in_order);
        samples[i] = in_order(left.wrapping_add(difference)).to_le_bytes();
    }
}
