//! Seeded pictures and recordings that hide nothing, and the files that hold them.

use fastrand::Rng;
pub use warpsmith_reference::layout::Picture;

/// What a picture looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Look {
    /// Shading at every scale, hard edges, clipped highlights, and a sensor's noise.
    Photo,
    /// Independent random samples.
    Noise,
    /// One colour.
    Flat,
    /// One small tile of the photo, over and over.
    Repeating,
}

impl Look {
    /// Every look.
    pub const ALL: [Self; 4] = [Self::Photo, Self::Noise, Self::Flat, Self::Repeating];
}

/// A picture with 1 to 4 channels.
pub fn picture(look: Look, width: usize, height: usize, channels: usize, seed: u64) -> Picture {
    let mut random = Rng::with_seed(seed);
    let count = width * height * channels;
    let samples = match look {
        Look::Photo => photo(width, height, channels, &mut random),
        Look::Noise => (0..count).map(|_| random.u8(..)).collect(),
        Look::Flat => (0..channels).map(|_| random.u8(..)).collect::<Vec<_>>().repeat(width * height),
        Look::Repeating => {
            const SIDE: usize = 24;
            let tile = photo(SIDE, SIDE, channels, &mut random);
            let row =
                |y: usize| tile[y % SIDE * SIDE * channels..][..SIDE * channels].iter().cycle().take(width * channels);
            (0..height).flat_map(row).copied().collect()
        }
    };
    Picture { width, height, channels, samples }
}

/// Random values on a lattice with this spacing, blended between its points.
struct Shading {
    spacing: usize,
    columns: usize,
    values: Vec<f32>,
}

impl Shading {
    fn new(spacing: usize, strength: f32, width: usize, height: usize, random: &mut Rng) -> Self {
        let columns = width / spacing + 2;
        let values = (0..columns * (height / spacing + 2)).map(|_| strength * (2.0 * random.f32() - 1.0)).collect();
        Self { spacing, columns, values }
    }

    fn at(&self, x: usize, y: usize) -> f32 {
        let blend = |a: f32, b: f32, along: usize| a + (b - a) * (along % self.spacing) as f32 / self.spacing as f32;
        let row = |row: usize| {
            let left = row * self.columns + x / self.spacing;
            blend(self.values[left], self.values[left + 1], x)
        };
        blend(row(y / self.spacing), row(y / self.spacing + 1), y)
    }
}

fn photo(width: usize, height: usize, channels: usize, random: &mut Rng) -> Vec<u8> {
    let mut shading = |spacing, strength| Shading::new(spacing, strength, width, height, random);
    let (light, objects, texture, roughness) =
        (shading(331, 110.0), shading(47, 1.0), shading(3, 22.0), shading(113, 1.0));
    let tints: Vec<_> = (0..channels).map(|_| shading(89, 40.0)).collect();
    let mut samples = Vec::with_capacity(width * height * channels);
    for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        let edge = if objects.at(x, y) > 0.2 { 35.0 } else { -10.0 };
        let brightness = 128.0 + light.at(x, y) + edge + texture.at(x, y) * roughness.at(x, y).max(0.0);
        samples
            .extend(tints.iter().map(|tint| (brightness + tint.at(x, y) + 4.0 * (random.f32() - random.f32())) as u8));
    }
    samples
}

/// The picture as a PNG file.
pub fn png(picture: &Picture) -> Vec<u8> {
    png_with(picture, |_| ())
}

/// The picture as a PNG file, with whatever chunks `extra` writes before its data.
pub fn png_with(picture: &Picture, extra: impl FnOnce(&mut png::Writer<&mut Vec<u8>>)) -> Vec<u8> {
    use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, picture.width as u32, picture.height as u32);
    encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][picture.channels - 1]);
    let mut writer = encoder.write_header().unwrap();
    extra(&mut writer);
    writer.write_image_data(&picture.samples).unwrap();
    writer.finish().unwrap();
    file
}

/// An RGB picture as a BMP file, bottom row first.
pub fn bmp(picture: &Picture) -> Vec<u8> {
    let row_bytes = (3 * picture.width).next_multiple_of(4);
    let fields =
        [54 + row_bytes * picture.height, 0, 54, 40, picture.width, picture.height, 1 | 24 << 16, 0, 0, 0, 0, 0, 0];
    let mut file: Vec<u8> =
        b"BM".iter().copied().chain(fields.iter().flat_map(|&field| (field as u32).to_le_bytes())).collect();
    for row in picture.samples.chunks(3 * picture.width).rev() {
        file.extend(row.chunks(3).flat_map(|pixel| pixel.iter().rev()));
        file.resize(file.len() + row_bytes - row.len(), 0);
    }
    file
}

/// A tone that swells out of near silence, as interleaved 16-bit samples.
pub fn recording(frames: usize, channels: usize, seed: u64) -> Vec<i16> {
    let mut random = Rng::with_seed(seed);
    let sample = |index: usize| {
        let time = (index / channels) as f32;
        let loudness = 9000.0 * (time / frames as f32).powi(6) + 40.0;
        (loudness * (time / (9.0 + (index % channels) as f32)).sin() + 6.0 * random.f32()) as i16
    };
    (0..frames * channels).map(sample).collect()
}

/// The samples as a WAV file.
pub fn wav(samples: &[i16], channels: u32) -> Vec<u8> {
    let (size, tag) = (2 * samples.len() as u32, |tag: &[u8; 4]| u32::from_le_bytes(*tag));
    let format = [16, 1 | channels << 16, 8000, 16000 * channels, (2 * channels) | 16 << 16];
    let header = [&[tag(b"RIFF"), 36 + size, tag(b"WAVE"), tag(b"fmt ")], &format[..], &[tag(b"data"), size]].concat();
    header
        .iter()
        .flat_map(|field| field.to_le_bytes())
        .chain(samples.iter().flat_map(|sample| sample.to_le_bytes()))
        .collect()
}
