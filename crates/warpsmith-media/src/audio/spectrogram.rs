//! How loud each pitch is at each moment.

use std::f32::consts::PI;

use microfft::real;

use super::Signal;
use crate::image::Raster;

/// A grey picture with time across and pitch upwards. A level is half a decibel, and 255 is full scale.
#[allow(missing_docs)]
pub struct Spectrogram {
    pub picture: Raster,
    pub seconds_a_column: f64,
    pub hertz_a_row: f64,
}

/// How many columns, and how many rows, of a spectrogram are joined into one.
pub type Scale = [usize; 2];

/// A shorter recording gets twice the columns for each second, since its letters may be narrow.
const SHORT_SECONDS: f64 = 30.0;

impl Spectrogram {
    /// With a window of about 23 ms, which tells apart both the dots of Morse and neighbouring notes.
    pub fn of(signal: &Signal) -> Self {
        let window = (signal.rate as usize / 60).next_power_of_two().clamp(256, 4096);
        let (hop, height) = (window / if signal.seconds() < SHORT_SECONDS { 4 } else { 2 }, window / 2);
        let width = signal.samples.len().div_ceil(hop).max(1);
        let gain = 4.0 / 32768.0 / window as f32;
        let hann: Vec<_> = (0..window).map(|at| gain * (PI * at as f32 / window as f32).sin().powi(2)).collect();
        // Columns are gathered a few at a time, so that each row is written in whole cache lines.
        const TOGETHER: usize = 64;
        let (mut levels, mut frame, mut columns) =
            (vec![0; width * height], vec![0.0; window], vec![0; TOGETHER * height]);
        for first in (0..width).step_by(TOGETHER) {
            let count = TOGETHER.min(width - first);
            for (x, column) in (first..first + count).zip(columns.chunks_mut(height)) {
                let samples = &signal.samples[(x * hop).min(signal.samples.len())..];
                frame[samples.len().min(window)..].fill(0.0);
                frame
                    .iter_mut()
                    .zip(samples)
                    .zip(&hann)
                    .for_each(|((to, &sample), hann)| *to = f32::from(sample) * hann);
                column.iter_mut().zip(transform(&mut frame)).for_each(|(to, bin)| *to = level(bin.norm_sqr()));
            }
            for (bin, row) in levels.chunks_mut(width).rev().enumerate() {
                row[first..first + count].iter_mut().enumerate().for_each(|(x, to)| *to = columns[x * height + bin]);
            }
        }
        let rate = f64::from(signal.rate);
        Self {
            picture: Raster::new(width, vec![levels]),
            seconds_a_column: hop as f64 / rate,
            hertz_a_row: rate / window as f64,
        }
    }

    /// The pitch of a row.
    pub fn hertz(&self, row: usize) -> f64 {
        (self.picture.height as f64 - 1.0 - row as f64) * self.hertz_a_row
    }

    /// The row of a pitch, or the top one.
    pub(super) fn row_of(&self, hertz: f64) -> usize {
        (self.picture.height - 1).saturating_sub((hertz / self.hertz_a_row).round() as usize)
    }

    pub(super) fn row(&self, row: usize) -> &[u8] {
        &self.picture.colours[0][row * self.picture.width..][..self.picture.width]
    }

    /// Smaller and smoother. Letters are painted with separate tones, so rows are joined by their loudest.
    pub fn joined(&self, [across, down]: Scale) -> Self {
        let (width, levels) = (self.picture.width, &self.picture.colours[0]);
        let (mut joined, mut loudest) = (Vec::new(), vec![0; width]);
        for rows in levels.chunks(down * width) {
            loudest.fill(0u8);
            for row in rows.chunks(width) {
                loudest.iter_mut().zip(row).for_each(|(loudest, &level)| *loudest = level.max(*loudest));
            }
            let mean =
                |levels: &[u8]| (levels.iter().map(|&level| u32::from(level)).sum::<u32>() / levels.len() as u32) as u8;
            if across == 1 { joined.extend(&loudest) } else { joined.extend(loudest.chunks(across).map(mean)) }
        }
        let width = width.div_ceil(across);
        Self {
            picture: Raster::new(width, vec![joined]).blurred(),
            seconds_a_column: self.seconds_a_column * across as f64,
            hertz_a_row: self.hertz_a_row * down as f64,
        }
    }
}

fn transform(frame: &mut [f32]) -> &[microfft::Complex32] {
    const FITS: &str = "the arm was chosen by the length";
    match frame.len() {
        256 => real::rfft_256(frame.try_into().expect(FITS)),
        512 => real::rfft_512(frame.try_into().expect(FITS)),
        1024 => real::rfft_1024(frame.try_into().expect(FITS)),
        2048 => real::rfft_2048(frame.try_into().expect(FITS)),
        _ => real::rfft_4096(frame.try_into().expect(FITS)),
    }
}

/// A float's bits are its logarithm to a quarter of a decibel, and the same on every machine.
fn level(power: f32) -> u8 {
    let sixteenths_of_octaves = (power.to_bits() >> 19) as i32 - 127 * 16;
    (255 + sixteenths_of_octaves * 385 / 1024).clamp(0, 255) as u8
}
