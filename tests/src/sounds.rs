//! Messages and tunes as samples from -1 to 1, at the rate of [`carriers::wav`].

use std::f32::consts::TAU;

use fastrand::Rng;

use crate::carriers;
use crate::drawings::Drawing;

/// Samples a second.
pub const RATE: f32 = 8000.0;

/// These pitches together, which is silence for none.
pub fn chord(pitches: &[f32], seconds: f32) -> Vec<f32> {
    let sample = |at| pitches.iter().map(|hertz| (TAU * hertz * at as f32 / RATE).sin() / pitches.len() as f32).sum();
    (0..(seconds * RATE) as usize).map(sample).collect()
}

/// Dots and dashes, with a space between letters and a slash between words.
pub fn morse(signs: &str, hertz: f32, words_a_minute: f32) -> Vec<f32> {
    let dot = 1.2 / words_a_minute;
    let sound = |sign| match sign {
        '.' | '-' => [chord(&[hertz], if sign == '.' { dot } else { 3.0 * dot }), chord(&[], dot)].concat(),
        _ => chord(&[], if sign == ' ' { 2.0 * dot } else { 6.0 * dot }),
    };
    signs.chars().flat_map(sound).collect()
}

/// Telephone keys that each last this long, as does the pause after them and a space.
pub fn dialled(keys: &str, seconds: f32) -> Vec<f32> {
    let sound = |key| {
        let place = "123A456B789C*0#D".find(key);
        let pitches = place.map(|at| [[697.0, 770.0, 852.0, 941.0][at / 4], [1209.0, 1336.0, 1477.0, 1633.0][at % 4]]);
        [chord(pitches.as_ref().map_or(&[], |pitches| pitches), seconds), chord(&[], seconds)].concat()
    };
    keys.chars().flat_map(sound).collect()
}

/// Each pitch for so many seconds, with no jump in phase between them.
pub fn keyed(pitches: impl IntoIterator<Item = f32>, seconds: f32) -> Vec<f32> {
    let (pitches, mut turns): (Vec<_>, f32) = (pitches.into_iter().collect(), 0.0);
    let sample = |at: usize| {
        turns = (turns + pitches.get((at as f32 / RATE / seconds) as usize)? / RATE).fract();
        Some((TAU * turns).sin())
    };
    (0..).map_while(sample).collect()
}

/// Notes with overtones, of a few lengths, that die away.
pub fn tune(notes: usize, seed: u64) -> Vec<f32> {
    let mut random = Rng::with_seed(seed);
    let note = |_| {
        let hertz = 220.0 * (f32::from(random.u8(..20)) / 12.0).exp2();
        let samples = chord(&[hertz, 2.0 * hertz, 3.0 * hertz], [0.125, 0.25, 0.375][random.usize(..3)]);
        samples.into_iter().enumerate().map(|(at, sample)| sample * (-8.0 * at as f32 / RATE).exp())
    };
    (0..notes).flat_map(note).collect()
}

/// A tone for each row of the drawing, from 3,500 Hz down to 1,000 Hz.
pub fn painting(drawing: &Drawing, seconds_a_column: f32) -> Vec<f32> {
    let (column, mut random) = ((seconds_a_column * RATE) as usize, Rng::with_seed(1));
    let mut samples = vec![0.0; column * (drawing[0].len() + 20)];
    for (y, row) in drawing.iter().enumerate() {
        let (hertz, phase) = (3500.0 - 2500.0 * y as f64 / drawing.len() as f64, random.f64());
        for at in (0..column * row.len()).filter(|at| row[at / column]) {
            let turns = (phase + hertz * at as f64 / f64::from(RATE)).fract() as f32;
            samples[10 * column + at] += 2.0 * (TAU * turns).sin() / drawing.len() as f32;
        }
    }
    samples
}

/// A WAV file of these channels at a third of full scale, with white noise up to `noise` on their scale.
pub fn wav(channels: &[&[f32]], noise: f32) -> Vec<u8> {
    let (frames, mut random) = (channels.iter().map(|own| own.len()).max().unwrap(), Rng::with_seed(2));
    let samples = (0..frames).flat_map(|at| channels.iter().map(move |own| own.get(at).copied().unwrap_or(0.0)));
    let samples: Vec<_> = samples.map(|sample| (1e4 * (sample + noise * (2.0 * random.f32() - 1.0))) as i16).collect();
    carriers::wav(&samples, channels.len() as u32)
}
