//! Receives pictures that are sent as slow-scan television.

use super::recording::dot;
use super::{Signal, Spectrogram};
use crate::image::Raster;

/// One picture, with the name of its mode.
#[allow(missing_docs)]
pub struct Transmission {
    pub picture: Raster,
    pub mode: String,
}

const MOST_PICTURES: usize = 32;

/// The moments, in milliseconds, just before each tone of 1,900 Hz that may lead a transmission.
pub fn leaders(spectrogram: &Spectrogram) -> Vec<u32> {
    let [leader, below, above, sync] =
        [1900.0, 1700.0, 2100.0, 1200.0].map(|hertz| spectrogram.row(spectrogram.row_of(hertz)));
    let columns = |seconds: f64| (seconds / spectrogram.seconds_a_column) as usize;
    let (mut moments, mut lasted) = (Vec::new(), 0);
    for at in 0..leader.len() {
        if leader[at] > below[at].max(above[at]).max(sync[at]).saturating_add(12) {
            lasted += 1;
            continue;
        }
        // The second half of the leader is followed by the mode's number, in tones around 1,200 Hz.
        let number = at..leader.len().min(at + columns(0.25));
        if lasted >= columns(0.2) && 2 * number.clone().filter(|&at| sync[at] > leader[at]).count() > number.len() {
            moments.push(((at as f64 * spectrogram.seconds_a_column - 0.7).max(0.0) * 1e3) as u32);
        }
        lasted = 0;
    }
    moments.truncate(MOST_PICTURES);
    moments
}

/// The picture whose header comes within two seconds of this moment.
pub fn receive(signal: &Signal, milliseconds: u32) -> Option<Transmission> {
    let samples = signal.samples.get((u64::from(milliseconds) * u64::from(signal.rate) / 1000) as usize..)?;
    let (samples, rate) = cleaned(samples, signal.rate);
    sstv::Decoder::new(samples.clone().take(2 * rate as usize), rate).rows()?;
    let image = sstv::Decoder::new(samples, rate).decode()?;
    let parts = [sstv::RgbPixel::red, sstv::RgbPixel::green, sstv::RgbPixel::blue];
    let colours = parts.map(|part| image.pixels().iter().map(|&pixel| part(pixel)).collect::<Vec<_>>());
    let picture = Raster { is_lossy: true, ..Raster::new(image.width(), colours.into()) };
    Some(Transmission { picture, mode: format!("{:?}", image.mode()) })
}

/// Only the band that SSTV uses, at a rate of 40 kHz or more. The library tells a pitch by its zero crossings, which
/// noise multiplies and a low rate misplaces.
fn cleaned(samples: &[i16], rate: u32) -> (impl Iterator<Item = i16> + Clone, u32) {
    use std::f64::consts::PI;
    const BAND_HERTZ: [f64; 2] = [600.0, 3200.0];
    let (phases, taps) = (40_000u32.div_ceil(rate) as usize, rate as usize / 250);
    // A sinc for each edge of the band, under a Hann window.
    let weight = |tap: usize, phase: usize| {
        let away = tap as f64 - taps as f64 / 2.0 - phase as f64 / phases as f64 + 1e-6;
        let [low, high] = BAND_HERTZ.map(|hertz| (2.0 * PI * hertz * away / f64::from(rate)).sin() / (PI * away));
        (0.7 * (high - low) * (PI * away / taps as f64).cos().powi(2)) as f32
    };
    let filters: Vec<Vec<_>> = (0..phases).map(|phase| (0..taps).map(|tap| weight(tap, phase)).collect()).collect();
    let filtered = move |at: usize| dot(&samples[at / phases..][..taps], &filters[at % phases]) as i16;
    ((0..samples.len().saturating_sub(taps) * phases).map(filtered), rate * phases as u32)
}
