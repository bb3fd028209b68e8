//! A picture's spectrum, and how alike a row of samples is to itself or another at each distance.

use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

use super::raster::Channel;

/// The loudness of each frequency, with the lowest in the middle. A level is half a decibel, and the usual one is dark.
pub(super) fn spectrum(channel: &[u8], width: usize) -> Channel {
    let (height, half, mut planner) = (channel.len() / width, width / 2 + 1, FftPlanner::new());
    // Two rows go through as one, and only half of the columns, since the samples are real.
    let (across, mut columns) = (planner.plan_fft_forward(width), vec![Complex32::ZERO; half * height]);
    let (mut row, mut scratch) =
        (vec![Complex32::ZERO; width], vec![Complex32::ZERO; across.get_inplace_scratch_len()]);
    for (pair, rows) in channel.chunks(2 * width).enumerate() {
        for (x, to) in row.iter_mut().enumerate() {
            *to = Complex32::new(rows[x].into(), rows.get(width + x).map_or(0.0, |&sample| sample.into()));
        }
        across.process_with_scratch(&mut row, &mut scratch);
        for (x, column) in columns.chunks_mut(height).enumerate() {
            let (own, mirrored) = (row[x], row[(width - x) % width].conj());
            let both = [own + mirrored, (own - mirrored) * -Complex32::I];
            column[2 * pair..].iter_mut().zip(both).for_each(|(to, own)| *to = own);
        }
    }
    planner.plan_fft_forward(height).process(&mut columns);
    // A float's bits are its logarithm, near enough.
    let levels: Vec<_> = columns.iter().map(|own| ((own.norm_sqr().to_bits() >> 19) * 385 / 1024) as i16).collect();
    let mut some: Vec<_> = levels.iter().copied().step_by(levels.len() >> 12 | 1).collect();
    let middle = some.len() / 2;
    let usual = *some.select_nth_unstable(middle).1;
    let mut drawn = Vec::with_capacity(channel.len());
    for y in (0..height).map(|y| (y + height.div_ceil(2)) % height) {
        let shade = |level: i16| (48 + 3 * (level - usual)).clamp(0, 255) as u8;
        let mirrored = (height - y) % height;
        drawn.extend((1..=width / 2).rev().map(|x| shade(levels[x * height + mirrored])));
        drawn.extend((0..width.div_ceil(2)).map(|x| shade(levels[x * height + y])));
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
