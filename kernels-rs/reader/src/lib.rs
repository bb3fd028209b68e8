//! The kernels of `warpsmith-reader`. This crate is a part of that one, not an interface for other programs.
//!
//! A launch takes one layer of a network over many pictures, whose pixels lie end to end. Channels are stored in fours,
//! and each four has a plane of its own, so that a warp's loads lie together.

#![no_std]
#![doc(hidden)]

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, module, thread, unrolled};

module!(include_str!("../kernels.ptx"));

/// How many of a layer's channels are worked out together.
pub const GROUP: usize = 16;
pub const THREADS: u32 = 128;

#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Quad(pub [f32; 4]);

/// One picture among those of a launch, at its full size.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Piece {
    pub first_pixel: u32,
    pub size: [u32; 2],
}

/// A convolution. Each pair is along a row and then down a column.
///
/// Its weights come in rows of a [`GROUP`]. For each of the `zoom`² places of an output pixel within an input pixel, and
/// for each group, there is a row of biases and then a row for each input channel of each tap.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Convolution {
    /// A multiple of four.
    pub inputs: u32,
    pub groups: u32,
    pub taps: [u32; 2],
    pub stride: [u32; 2],
    pub padding: [u32; 2],
    pub dilation: [u32; 2],
    /// It is 2 where each input pixel makes a square of four, and otherwise 1.
    pub zoom: u32,
    /// Non-zero if negative sums become zero.
    pub is_rectified: u32,
    /// How many times smaller than the picture its input is.
    pub shrinking: [u32; 2],
}

impl Convolution {
    /// The rows of weights of one group.
    #[inline(always)]
    pub fn rows(&self) -> u32 {
        1 + self.taps[0] * self.taps[1] * self.inputs
    }

    /// How many times smaller than the picture its output is.
    #[inline(always)]
    pub fn output_shrinking(&self) -> [u32; 2] {
        [self.shrinking[0] * self.stride[0] / self.zoom, self.shrinking[1] * self.stride[1] / self.zoom]
    }

    #[inline(always)]
    pub fn activate(&self, sum: f32) -> f32 {
        if self.is_rectified != 0 && sum < 0.0 { 0.0 } else { sum }
    }
}

/// A sample as the finder takes it.
#[inline(always)]
pub fn scaled(sample: u8) -> f32 {
    f32::from(sample) / 127.5 - 1.0
}

kernel! {
    /// Scales the four samples of each pixel.
    pub fn widen(pixels: Slice<u32>, values: SliceMut<Quad>) [max_threads = THREADS] {
        thread::for_each_index(pixels.len(), |at| {
            let [a, b, c, d] = pixels.load(at).to_le_bytes();
            values.store(at, Quad([scaled(a), scaled(b), scaled(c), scaled(d)]));
        });
    }
}

kernel! {
    /// Each thread makes one group of one pixel, and the grid has a row of blocks for each group. `added` is empty, or
    /// has the output's shape. The last layer of a network writes each pixel's channels together.
    pub fn convolve(
        layer: Convolution,
        weights: Slice<Quad>,
        pieces: Slice<Piece>,
        input: Slice<Quad>,
        added: Slice<Quad>,
        is_last: u32,
        output: SliceMut<Quad>,
    ) [max_threads = THREADS] {
        const QUADS: usize = GROUP / 4;
        let (pixel, group) = (thread::block_idx_x() * THREADS + thread::thread_idx_x(), thread::block_idx_y());
        let pixels = output.len() as u32 / (QUADS as u32 * layer.groups);
        if pixel >= pixels {
            return;
        }

        // Find the pixel's picture, and its place there.
        let ([across, down], [input_across, input_down]) = (layer.output_shrinking(), layer.shrinking);
        // The input may have more planes than the layer reads, since channels are made in whole groups.
        let input_pixels = pixels * across * down / (input_across * input_down);
        let (mut low, mut high) = (0, pieces.len());
        while high - low > 1 {
            let middle = low.midpoint(high);
            if pieces.load(middle).first_pixel <= pixel * across * down { low = middle } else { high = middle }
        }
        let Piece { first_pixel, size: [width, height] } = pieces.load(low);
        let own = pixel - first_pixel / (across * down);
        let (x, y, zoom) = (own % (width / across), own / (width / across), layer.zoom);
        let (first_input, width, height) = (first_pixel / (input_across * input_down), width / input_across, height / input_down);

        let first_row = ((y % zoom * zoom + x % zoom) * layer.groups + group) * layer.rows();
        let rows = |first: u32, count: usize| weights.range(QUADS * first as usize..QUADS * (first as usize + count));
        let (biases, mut sums, mut row) = (rows(first_row, 1), [[0.0; 4]; QUADS], first_row + 1);
        unrolled::<QUADS>(|quad| sums[quad] = biases.load(quad).0);
        for tap_y in 0..layer.taps[1] {
            for tap_x in 0..layer.taps[0] {
                let from_x = (x / zoom * layer.stride[0] + tap_x * layer.dilation[0]).wrapping_sub(layer.padding[0]);
                let from_y = (y / zoom * layer.stride[1] + tap_y * layer.dilation[1]).wrapping_sub(layer.padding[1]);
                for plane in 0..layer.inputs / 4 {
                    let Quad(values) = match from_x < width && from_y < height {
                        true => input.load((plane * input_pixels + first_input + from_y * width + from_x) as usize),
                        false => Quad::zeroed(),
                    };
                    let own = rows(row, 4);
                    unrolled::<{ 4 * QUADS }>(|index| {
                        let (Quad(weights), value, sums) = (own.load(index), values[index / QUADS], &mut sums[index % QUADS]);
                        unrolled::<4>(|lane| sums[lane] = value.mul_add(weights[lane], sums[lane]));
                    });
                    row += 4;
                }
            }
        }
        unrolled::<QUADS>(|quad| {
            let (plane, mut values) = (QUADS as u32 * group + quad as u32, sums[quad]);
            let at = (plane * pixels + pixel) as usize;
            let Quad(more) = if added.is_empty() { Quad::zeroed() } else { added.load(at) };
            unrolled::<4>(|lane| values[lane] = layer.activate(values[lane]) + more[lane]);
            output.store(if is_last == 0 { at } else { (pixel * QUADS as u32 * layer.groups + plane) as usize }, Quad(values));
        });
    }
}
