//! Convolutions on the CPU's vector units. A few pixels of one group of channels stay in registers while all taps are added.

use multiversion::multiversion;
use multiversion::target::target_cfg_f;
use warpsmith_kernels_reader::GROUP;

use super::model::Layer;
use super::{Features, Picture, Sample};

/// The zeros around each plane, which are as many as any layer's padding.
const BORDER: [usize; 2] = [3, 1];
/// The last pixels of a row are worked out with others that are not there.
const OVERRUN: usize = 64 * GROUP;

/// Channels in planes of `depth` each.
pub(super) struct Map {
    size: [usize; 2],
    depth: usize,
    planes: usize,
    values: Vec<f32>,
}

impl Map {
    fn new(size: [usize; 2], depth: usize, planes: usize) -> Self {
        let pixels = (size[0] + 2 * BORDER[0]) * (size[1] + 2 * BORDER[1]);
        Self { size, depth, planes, values: vec![0.0; planes * pixels * depth + OVERRUN] }
    }

    /// Where a pixel lies, if it is counted from the corner of the border.
    #[inline(always)]
    fn outer(&self, plane: usize, x: usize, y: usize) -> usize {
        ((plane * (self.size[1] + 2 * BORDER[1]) + y) * (self.size[0] + 2 * BORDER[0]) + x) * self.depth
    }

    #[inline(always)]
    fn at(&self, plane: usize, x: usize, y: usize) -> usize {
        self.outer(plane, x + BORDER[0], y + BORDER[1])
    }

    pub fn of_picture<S: Sample>(Picture { width, pixels }: &Picture<S>) -> Self {
        let mut map = Self::new([*width, pixels.len() / width], 4, 1);
        for (y, row) in pixels.chunks(*width).enumerate() {
            let at = map.at(0, 0, y);
            map.values[at..].iter_mut().zip(row.as_flattened()).for_each(|(to, own)| *to = own.value());
        }
        map
    }

    pub fn of_row(Features { depth, values }: &Features) -> Self {
        let mut map = Self::new([values.len() / depth, 1], GROUP, depth / GROUP);
        for (index, own) in values.chunks(GROUP).enumerate() {
            let at = map.at(index % map.planes, index / map.planes, 0);
            map.values[at..][..GROUP].copy_from_slice(own);
        }
        map
    }

    fn features(&self) -> Features {
        let mut values = Vec::with_capacity(self.values.len());
        for (y, x) in (0..self.size[1]).flat_map(|y| (0..self.size[0]).map(move |x| (y, x))) {
            (0..self.planes).for_each(|plane| values.extend_from_slice(&self.values[self.at(plane, x, y)..][..GROUP]));
        }
        Features { depth: self.planes * GROUP, values }
    }
}

pub(super) fn run(layers: &[Layer], input: Map) -> Features {
    let mut maps = vec![input];
    for layer in layers {
        maps.push(convolve(layer, &maps[maps.len() - 1], layer.added.map(|earlier| &maps[earlier + 1])));
    }
    maps[layers.len()].features()
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
fn convolve(layer: &Layer, input: &Map, added: Option<&Map>) -> Map {
    const WIDTH: usize = match (target_cfg_f!(target_feature = "avx512f"), target_cfg_f!(target_feature = "fma")) {
        (true, _) => 16,
        (_, true) => 8,
        _ => 4,
    };
    const PIXELS: usize = if WIDTH == 16 { 12 } else { 6 };
    match input.depth * layer.shape.stride[0] as usize {
        8 => convolve_by::<8, PIXELS, WIDTH>(layer, input, added),
        16 => convolve_by::<16, PIXELS, WIDTH>(layer, input, added),
        32 => convolve_by::<32, PIXELS, WIDTH>(layer, input, added),
        _ => unreachable!("no network has another stride"),
    }
}

/// The inputs of neighbouring pixels lie `STEP` values apart.
#[inline(always)]
fn convolve_by<const STEP: usize, const PIXELS: usize, const WIDTH: usize>(
    layer: &Layer,
    input: &Map,
    added: Option<&Map>,
) -> Map {
    let Layer { shape, weights, .. } = layer;
    let wide = |pair: [u32; 2]| pair.map(|own| own as usize);
    let (stride, padding, dilation) = (wide(shape.stride), wide(shape.padding), wide(shape.dilation));
    let (groups, zoom, [width, height]) =
        (shape.groups as usize, shape.zoom as usize, [0, 1].map(|axis| input.size[axis] / stride[axis]));
    // For each plane of each tap: where it starts, and how many channels it has.
    let mut runs = Vec::new();
    for (y, x) in (0..shape.taps[1] as usize).flat_map(|y| (0..shape.taps[0] as usize).map(move |x| (y, x))) {
        let [x, y] = [BORDER[0] - padding[0] + x * dilation[0], BORDER[1] - padding[1] + y * dilation[1]];
        let channels = |plane: usize| input.depth.min(shape.inputs as usize - plane * input.depth);
        runs.extend((0..input.planes).map(|plane| (input.outer(plane, x, y), channels(plane))));
    }
    let mut output = Map::new([zoom * width, zoom * height], GROUP, groups);
    for y in 0..height {
        for (number, rows) in weights.chunks(shape.rows() as usize).enumerate() {
            let (place, group) = (number / groups, number % groups);
            for left in (0..width).step_by(PIXELS) {
                let corner = &input.values[input.outer(0, left * stride[0], y * stride[1])..];
                for (x, sums) in (left..width).zip(&sums::<STEP, PIXELS, WIDTH>(rows, &runs, corner)) {
                    let at = output.at(group, zoom * x + place % zoom, zoom * y + place / zoom);
                    let more = added.map_or(&[0.0; GROUP][..], |added| &added.values[at..][..GROUP]);
                    let own: [f32; GROUP] = std::array::from_fn(|lane| shape.activate(sums[lane]) + more[lane]);
                    output.values[at..][..GROUP].copy_from_slice(&own);
                }
            }
        }
    }
    output
}

#[inline(always)]
fn sums<const STEP: usize, const PIXELS: usize, const WIDTH: usize>(
    rows: &[[f32; GROUP]],
    runs: &[(usize, usize)],
    corner: &[f32],
) -> [[f32; GROUP]; PIXELS] {
    let (mut sums, mut rows) = ([rows[0]; PIXELS], &rows[1..]);
    for &(start, channels) in runs {
        let values = &corner[start..][..(PIXELS - 1) * STEP + GROUP];
        for (channel, weights) in rows[..channels.min(GROUP)].iter().enumerate() {
            for (pixel, sums) in sums.iter_mut().enumerate() {
                add_product::<WIDTH>(sums, values[pixel * STEP + channel % GROUP], weights);
            }
        }
        rows = &rows[channels..];
    }
    sums
}

/// `WIDTH` is the floats in a vector. Given a plain loop, the compiler spreads a vector over channels or pixels, which takes gathers.
#[inline(always)]
fn add_product<const WIDTH: usize>(sums: &mut [f32; GROUP], value: f32, weights: &[f32; GROUP]) {
    #[cfg(target_arch = "x86_64")]
    if WIDTH > 4 {
        use std::arch::x86_64::{__m256, __m512, _mm256_fmadd_ps, _mm256_set1_ps, _mm512_fmadd_ps, _mm512_set1_ps};
        use std::mem::transmute;
        // SAFETY: the caller is compiled for vectors of this width, and only runs where the processor has them. A vector is
        // its floats in a row.
        *sums = unsafe {
            if WIDTH == 16 {
                let [weights, sums] = transmute::<[[f32; GROUP]; 2], [__m512; 2]>([*weights, *sums]);
                transmute::<__m512, [f32; GROUP]>(_mm512_fmadd_ps(_mm512_set1_ps(value), weights, sums))
            } else {
                let ([a, b, c, d], value) =
                    (transmute::<[[f32; GROUP]; 2], [__m256; 4]>([*weights, *sums]), _mm256_set1_ps(value));
                transmute::<[__m256; 2], [f32; GROUP]>([_mm256_fmadd_ps(value, a, c), _mm256_fmadd_ps(value, b, d)])
            }
        };
        return;
    }
    for lane in 0..GROUP {
        sums[lane] = value.mul_add(weights[lane], sums[lane]);
    }
}

/// The sums of a layer with one tap, whose groups come in fours.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx2+fma", "x86_64+avx2+fma"))]
pub(super) fn one_pixel(layer: &Layer, input: &[f32], output: &mut [[f32; GROUP]]) {
    const WIDTH: usize = match (target_cfg_f!(target_feature = "avx512f"), target_cfg_f!(target_feature = "fma")) {
        (true, _) => 16,
        (_, true) => 8,
        _ => 4,
    };
    let rows = layer.shape.rows() as usize;
    for (output, weights) in output.as_chunks_mut::<4>().0.iter_mut().zip(layer.weights.chunks(4 * rows)) {
        let mut sums = [0, 1, 2, 3].map(|group| weights[group * rows]);
        for (row, &value) in (1..).zip(input) {
            for (group, sums) in sums.iter_mut().enumerate() {
                add_product::<WIDTH>(sums, value, &weights[group * rows + row]);
            }
        }
        *output = sums;
    }
}
