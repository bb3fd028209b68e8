//! A picture's spectrum, and how alike a row of samples is to itself or another at each distance.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use super::Raster;
use super::raster::Channel;

/// The loudness of each frequency, with the lowest in the middle. A level is half a decibel, and the usual one is dark.
pub(super) fn spectrum(channel: &[u8], width: usize) -> Channel {
    const BAND: usize = 16;
    let (height, half, mut planner) = (channel.len() / width, width / 2 + 1, FftPlanner::new());
    // Two rows go through as one, and only half of the columns, since the samples are real.
    let (across, down) = (planner.plan_fft_forward(width), planner.plan_fft_forward(height));
    let mut scratch = vec![Complex32::ZERO; across.get_inplace_scratch_len().max(down.get_inplace_scratch_len())];
    let mut pairs = Vec::with_capacity(width * height.div_ceil(2));
    for (upper, lower) in channel.chunks(2 * width).map(|rows| rows.split_at(width)) {
        let start = pairs.len();
        pairs.extend(upper.iter().map(|&own| Complex32::new(own.into(), 0.0)));
        pairs[start..].iter_mut().zip(lower).for_each(|(to, &own)| to.im = own.into());
        across.process_with_scratch(&mut pairs[start..], &mut scratch);
    }
    // A few columns at a time stay in the cache.
    let (mut levels, mut columns) = (vec![0i16; half * height], vec![Complex32::ZERO; BAND * height]);
    for left in (0..half).step_by(BAND) {
        let columns = &mut columns[..BAND.min(half - left) * height];
        for (pair, row) in pairs.chunks(width).enumerate() {
            for (x, column) in (left..).zip(columns.chunks_exact_mut(height)) {
                let (own, mirrored) = (row[x], row[if x == 0 { 0 } else { width - x }].conj());
                column[2 * pair] = own + mirrored;
                if let Some(lower) = column.get_mut(2 * pair + 1) {
                    *lower = Complex32::new(own.im - mirrored.im, mirrored.re - own.re);
                }
            }
        }
        down.process_with_scratch(columns, &mut scratch);
        // A float's bits are its logarithm, near enough.
        let level = |own: &Complex32| ((own.norm_sqr().to_bits() >> 19) * 385 / 1024) as i16;
        levels[left * height..].iter_mut().zip(&*columns).for_each(|(to, own)| *to = level(own));
    }
    let mut some: Vec<_> = levels.iter().copied().step_by(levels.len() >> 12 | 1).collect();
    let middle = some.len() / 2;
    let usual = *some.select_nth_unstable(middle).1;
    let shades = levels.iter().map(|level| (48 + 3 * (level - usual)).clamp(0, 255) as u8).collect();
    let shades = Raster::new(height, vec![shades]).transposed().colours.remove(0);
    let mut drawn = Vec::with_capacity(channel.len());
    for y in (0..height).map(|y| (y + height.div_ceil(2)) % height) {
        drawn.extend(shades[(height - y) % height * half..][1..half].iter().rev());
        drawn.extend_from_slice(&shades[y * half..][..width.div_ceil(2)]);
    }
    drawn
}

/// For each shift to the left of `second`, round its end, how well it matches `first`. They must be of one length.
pub(super) fn correlation(planner: &mut FftPlanner<f32>, first: &[f32], second: &[f32]) -> Vec<f32> {
    let [mut first, mut second] = [first, second].map(|own| Vec::from_iter(own.iter().map(Complex32::from)));
    let (length, forward) = (first.len(), planner.plan_fft_forward(first.len()));
    forward.process(&mut first);
    forward.process(&mut second);
    second.iter_mut().zip(&first).for_each(|(own, other)| *own *= other.conj());
    planner.plan_fft_inverse(length).process(&mut second);
    second.iter().map(|own| own.re / length as f32).collect()
}
