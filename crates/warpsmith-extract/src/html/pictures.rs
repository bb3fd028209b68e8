//! Draws a carrier and its bit planes as PNG files.

use png::{BitDepth, ColorType};
use rayon::prelude::*;
use warpsmith_formats::{Colour, Grid};
use warpsmith_sweep::layout::Source;

/// Planes are drawn pixel for pixel up to this size, at which a noisy one takes 2 MiB.
const PLANE_PIXELS: u64 = 1 << 24;

/// The longer side of the overview is at most this.
const OVERVIEW_SIDE: u32 = 1024;

pub(super) struct Frame {
    pub width: u32,
    pub height: u32,
    pub overview: Vec<u8>,
    /// Each plane's name and picture, a channel's highest bit first.
    pub planes: Vec<(String, Vec<u8>)>,
    /// Planes show one pixel in this many, each way.
    pub step: u32,
}

impl Frame {
    pub fn of(source: &Source) -> Option<Self> {
        let picture = source.picture()?;
        let Grid { width, height, .. } = picture.pixels;
        let (colours, names) = match picture.colour {
            Colour::Grey(lane) => ([lane; 3], &["grey"][..]),
            Colour::Rgb(lanes) => (lanes, &["red", "green", "blue"][..]),
        };
        // Bits 8 and up of a sample are in its other byte.
        let lane_of =
            |lane: usize, bit: u8| lane.wrapping_add_signed(if bit < 8 { 0 } else { picture.high_byte.unwrap_or(0) });

        let mut channels: Vec<_> =
            names.iter().zip(colours).map(|(&name, lane)| (name, picture.pixels, lane, picture.depth)).collect();
        channels.extend(picture.alpha.map(|lane| ("alpha", picture.pixels, lane, picture.depth)));
        channels.extend(picture.indices.map(|grid| ("index", grid, 0, 8)));
        let step = (u64::from(width) * u64::from(height) / (PLANE_PIXELS + 1)).isqrt() as u32 + 1;
        let bits = channels
            .into_iter()
            .flat_map(|(name, grid, lane, depth)| (0..depth).rev().map(move |bit| (name, grid, lane, bit)));
        let planes = (bits.collect::<Vec<_>>().into_par_iter())
            .map(|(name, grid, lane, bit)| {
                (format!("{name} {bit}"), plane(&source.bytes[lane_of(lane, bit)..], grid, bit % 8, step))
            })
            .collect();

        let brightness = |address: usize| {
            let high = if picture.depth > 8 { source.bytes[lane_of(address, 8)] } else { 0 };
            let sample = u32::from(u16::from_le_bytes([source.bytes[address], high]));
            (255 * sample / ((1 << picture.depth) - 1)).min(255) as u8
        };
        let shrink = width.max(height).div_ceil(OVERVIEW_SIDE);
        let pixels =
            rows(picture.pixels, shrink).flatten().flat_map(|pixel| colours.map(|lane| brightness(pixel + lane)));
        let overview = encode(picture.pixels, shrink, ColorType::Rgb, BitDepth::Eight, &pixels.collect::<Vec<_>>());
        Some(Self { width, height, overview, planes, step })
    }
}

/// The addresses of every `step`th cell of every `step`th row.
fn rows(grid: Grid, step: u32) -> impl Iterator<Item = impl Iterator<Item = usize>> {
    let every = move |count: u32| (0..count).step_by(step as usize);
    every(grid.height).map(move |y| every(grid.width).map(move |x| grid.address(x, y)))
}

fn plane(bytes: &[u8], grid: Grid, bit: u8, step: u32) -> Vec<u8> {
    let row_bytes = grid.width.div_ceil(step).div_ceil(8) as usize;
    let mut packed = vec![0; row_bytes * grid.height.div_ceil(step) as usize];
    for (packed, row) in packed.chunks_mut(row_bytes).zip(rows(grid, step)) {
        row.enumerate().for_each(|(x, address)| packed[x / 8] |= (bytes[address] >> bit & 1) << (7 - x % 8));
    }
    encode(grid, step, ColorType::Grayscale, BitDepth::One, &packed)
}

fn encode(grid: Grid, step: u32, colour: ColorType, depth: BitDepth, data: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, grid.width.div_ceil(step), grid.height.div_ceil(step));
    encoder.set_color(colour);
    encoder.set_depth(depth);
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(data));
    written.expect("the data fits the header, and memory takes any write");
    file
}
