//! Pictures with one byte for each sample, and each channel apart.

use std::borrow::Cow;

use warpsmith_formats::coefficients::Coefficients;
use warpsmith_formats::{Colour, Contents, Grid, Picture, Samples, Surface};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::{bytestream::ZCursor, options::DecoderOptions};

use super::{Histogram, Rect};

/// One channel's samples, row by row.
pub type Channel = Vec<u8>;

/// A picture that is never empty.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Raster {
    pub width: usize,
    pub height: usize,
    /// Grey, or red, green and blue.
    pub colours: Vec<Channel>,
    /// There is none if all pixels are opaque.
    pub alpha: Option<Channel>,
    /// Into a palette.
    pub indices: Option<Channel>,
    /// Whether the low bits of its colours are the work of a codec.
    pub is_lossy: bool,
}

impl Raster {
    /// An opaque picture of one or three channels.
    pub fn new(width: usize, colours: Vec<Channel>) -> Self {
        Self { width, height: colours[0].len() / width, colours, alpha: None, indices: None, is_lossy: false }
    }

    /// From interleaved red, green and blue.
    pub fn of_rgb(width: usize, samples: &[u8]) -> Self {
        let pixels = samples.as_chunks::<3>().0;
        Self::new(width, (0..3).map(|colour| pixels.iter().map(|pixel| pixel[colour]).collect()).collect())
    }

    /// Samples of another depth are scaled to eight bits.
    pub fn of_surface(surface: &Surface) -> Option<Self> {
        let Samples::Picture(picture) = &surface.samples else { return None };
        Some(Self::of_picture(surface, picture))
    }

    /// The bytes that scaling drops from samples of 16 bits, as an opaque picture.
    pub fn of_low_bytes(surface: &Surface) -> Option<Self> {
        let Samples::Picture(picture @ Picture { depth: 16, .. }) = &surface.samples else { return None };
        Some(Self::of_picture(surface, &Picture { depth: 8, high_byte: None, alpha: None, ..*picture }))
    }

    fn of_picture(surface: &Surface, picture: &Picture) -> Self {
        let gather = |grid: Grid, lane: usize| {
            let mut samples = Vec::with_capacity(grid.cells() as usize);
            for y in 0..grid.height {
                let row = &surface.bytes[grid.address(0, y) + lane..];
                match (grid.cell_step, grid.width as usize - 1) {
                    (3, last) => samples.extend(firsts::<3>(row, last)),
                    (4, last) => samples.extend(firsts::<4>(row, last)),
                    (step, last) => samples.extend((0..=last).map(|x| row[x * step])),
                }
            }
            samples
        };
        let channel = |lane: usize| -> Channel {
            let (low, depth) = (gather(picture.pixels, lane), picture.depth);
            match picture.high_byte {
                None if depth == 8 => low,
                None => low.into_iter().map(|sample| (255 * u32::from(sample) / ((1 << depth) - 1)) as u8).collect(),
                Some(step) => (low.into_iter().zip(gather(picture.pixels, lane.wrapping_add_signed(step))))
                    .map(|(low, high)| (u16::from_le_bytes([low, high]) >> depth.saturating_sub(8)) as u8)
                    .collect(),
            }
        };
        let colours = match picture.colour {
            Colour::Grey(lane) => vec![channel(lane)],
            Colour::Rgb(lanes) => super::each_of(picture.pixels.cells() as usize, lanes, channel),
        };
        let indices = picture.indices.map(|grid| gather(grid, 0));
        let keyed = (indices.as_ref().zip(picture.showing.and_then(|showing| showing.transparent_index)))
            .map(|(indices, clear)| indices.iter().map(|&index| if index == clear { 0 } else { 255 }).collect());
        let alpha = picture.alpha.map(channel).or(keyed).filter(|alpha| alpha.iter().any(|&alpha| alpha < 255));
        Self { alpha, indices, is_lossy: picture.is_lossy, ..Self::new(picture.pixels.width as usize, colours) }
    }

    /// The file's `coefficients` show that its size is within the limits, and is not merely claimed.
    pub fn of_jpeg(file: &[u8], coefficients: &Coefficients) -> Option<Self> {
        let first = coefficients.components.first()?;
        (first.blocks.len() >= first.real[0] * first.real[1] / 2).then_some(())?;
        let options = DecoderOptions::default().set_max_width(1 << 16).set_max_height(1 << 16).set_strict_mode(false);
        let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
        let pixels = decoder.decode().ok()?;
        let (width, height) = decoder.dimensions().filter(|(width, height)| width * height > 0)?;
        let count = Some(pixels.len() / (width * height)).filter(|count| matches!(count, 1 | 3))?;
        let colours = (0..count).map(|lane| pixels.chunks_exact(count).map(|pixel| pixel[lane]).collect());
        Some(Self { is_lossy: true, ..Self::new(width, colours.collect()) })
    }

    /// A frame of an opened file, counted from 0.
    pub fn of_file(file: &[u8], contents: &Contents, frame: usize) -> Option<Self> {
        match &contents.coefficients {
            Some(coefficients) if frame == 0 => Self::of_jpeg(file, coefficients),
            _ => Self::of_surface(contents.surfaces.get(frame)?),
        }
    }

    /// All of it.
    pub fn bounds(&self) -> Rect {
        Rect::new(0, 0, self.width, self.height)
    }

    /// A grey picture has the same channel three times.
    pub fn rgb(&self) -> [&[u8]; 3] {
        std::array::from_fn(|colour| &self.colours[colour % self.colours.len()][..])
    }

    /// How bright each pixel's colour is, whatever its alpha.
    pub fn luma(&self) -> Channel {
        let [red, green, blue] = self.rgb();
        let weighed = |((&r, &g), &b)| ((77 * u16::from(r) + 150 * u16::from(g) + 29 * u16::from(b)) >> 8) as u8;
        red.iter().zip(green).zip(blue).map(weighed).collect()
    }

    /// In grey, as it looks on white paper.
    pub fn on_paper(&self) -> Self {
        let mut luma = self.luma();
        for (luma, &alpha) in luma.iter_mut().zip(self.alpha.iter().flatten()) {
            *luma = 255 - (u16::from(255 - *luma) * u16::from(alpha) / 255) as u8;
        }
        Self::new(self.width, vec![luma])
    }

    /// Opaque, on white or on black, whichever its colours stand out from more.
    pub fn as_shown(&self) -> Cow<'_, Self> {
        let Some(alpha) = &self.alpha else { return Cow::Borrowed(self) };
        let shown = self.rgb()[1].iter().zip(alpha).map(|(&green, &alpha)| (i64::from(green) - 160) * i64::from(alpha));
        let ground = if shown.sum::<i64>() > 0 { 0 } else { 255 };
        let blend = |(&own, &alpha): (&u8, &u8)| {
            ((u16::from(own) * u16::from(alpha) + ground * u16::from(255 - alpha)) / 255) as u8
        };
        Cow::Owned(Self::new(
            self.width,
            self.colours.iter().map(|own| own.iter().zip(alpha).map(blend).collect()).collect(),
        ))
    }

    /// The usual colour at its edges.
    pub fn surround(&self) -> [u8; 3] {
        self.rgb().map(|channel| {
            let sides = channel.chunks(self.width).flat_map(|row| [&row[0], &row[self.width - 1]]);
            Histogram::of(sides.chain(&channel[..self.width]).chain(&channel[channel.len() - self.width..]))
                .quantile(0.5)
        })
    }

    /// Each new pixel is the mean of four. Both sides must be at least two.
    pub fn halved(&self) -> Self {
        self.map(self.width / 2, |channel| {
            let mut halved = Vec::with_capacity(channel.len() / 4);
            for (upper, lower) in channel.chunks_exact(2 * self.width).map(|rows| rows.split_at(self.width)) {
                let mean = |([a, b], [c, d]): (&[u8; 2], &[u8; 2])| {
                    ((u16::from(*a) + u16::from(*b) + u16::from(*c) + u16::from(*d) + 2) / 4) as u8
                };
                halved.extend(upper.as_chunks().0.iter().zip(lower.as_chunks().0).map(mean));
            }
            halved
        })
    }

    /// With its rows as columns.
    pub fn transposed(&self) -> Self {
        self.map(self.height, |channel| {
            let mut transposed = vec![0; channel.len()];
            // A band of rows at a time stays in the cache.
            for (band, rows) in channel.chunks(64 * self.width).enumerate() {
                for (x, column) in transposed.chunks_mut(self.height).enumerate() {
                    column[64 * band..]
                        .iter_mut()
                        .zip(rows[x..].iter().step_by(self.width))
                        .for_each(|(to, own)| *to = *own);
                }
            }
            transposed
        })
    }

    /// The stretches of one of its channels that lie in `area`.
    pub fn rows<'a>(&self, channel: &'a [u8], area: Rect) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let width = self.width;
        area.rows().map(move |y| &channel[y * width..][area.left..area.right])
    }

    /// `area` must lie within it.
    pub fn crop(&self, area: Rect) -> Self {
        self.map(area.width(), |channel| self.rows(channel, area).collect::<Vec<_>>().concat())
    }

    /// Each new pixel is the mean of those that it covers.
    pub fn resize(&self, width: usize, height: usize) -> Self {
        let covered =
            |at: usize, new: usize, old: usize| at * old / new..((at + 1) * old / new).max(at * old / new + 1);
        let columns: Vec<_> = (0..width).map(|x| covered(x, width, self.width)).collect();
        self.map(width, |channel| {
            let (mut resized, mut sums) = (Vec::with_capacity(width * height), vec![0; self.width]);
            for rows in (0..height).map(|y| covered(y, height, self.height)) {
                sums.fill(0u32);
                for row in channel[rows.start * self.width..rows.end * self.width].chunks(self.width) {
                    sums.iter_mut().zip(row).for_each(|(sum, &sample)| *sum = sum.saturating_add(sample.into()));
                }
                resized.extend(columns.iter().map(|columns| {
                    let sum: u64 = sums[columns.clone()].iter().map(|&sum| u64::from(sum)).sum();
                    (sum / (columns.len() * rows.len()) as u64) as u8
                }));
            }
            resized
        })
    }

    /// Made smaller, if need be, until no side is longer than `longest`.
    pub fn fitted(&self, longest: usize) -> Self {
        let side = |own: usize| (own * longest / self.width.max(self.height)).clamp(1, own);
        self.resize(side(self.width), side(self.height))
    }

    /// Every `step`th pixel of every `step`th row, with its bits as they are.
    pub fn thinned(&self, step: usize) -> Self {
        let thin = |channel: &[u8]| {
            channel.chunks(self.width).step_by(step).flat_map(|row| row.iter().copied().step_by(step)).collect()
        };
        Self { indices: self.indices.as_deref().map(thin), ..self.map(self.width.div_ceil(step), thin) }
    }

    /// The places of the pixels that are of the rarer tone, if the picture is taken to have two.
    pub fn ink(&self) -> Vec<[usize; 2]> {
        let grey = &self.on_paper().colours[0];
        let (middle, _) = Histogram::of(grey).split();
        let is_dark = 2 * grey.iter().filter(|&&sample| sample <= middle).count() <= grey.len();
        (0..grey.len())
            .filter(|&at| (grey[at] <= middle) == is_dark)
            .map(|at| [at % self.width, at / self.width])
            .collect()
    }

    /// Each pixel mixed with the eight around it.
    pub fn blurred(&self) -> Self {
        self.map(self.width, |channel| blurred(&blurred(channel, 1), self.width))
    }

    fn map(&self, width: usize, change: impl Fn(&[u8]) -> Channel) -> Self {
        let colours = self.colours.iter().map(|channel| change(channel)).collect();
        Self { alpha: self.alpha.as_deref().map(change), is_lossy: self.is_lossy, ..Self::new(width, colours) }
    }

    /// As a PNG file. One in black and white takes one bit for each pixel.
    pub fn png(&self) -> Vec<u8> {
        use png::ColorType::{Grayscale, GrayscaleAlpha, Rgb, Rgba};
        let channels: Vec<_> = self.colours.iter().chain(&self.alpha).collect();
        let is_bilevel = matches!(channels[..], [grey] if grey.iter().all(|sample| matches!(sample, 0 | 255)));
        let data: Vec<u8> = if is_bilevel {
            let byte = |samples: &[u8]| (0..).zip(samples).fold(0, |byte, (at, sample)| byte | sample & 0x80u8 >> at);
            channels[0].chunks(self.width).flat_map(|row| row.chunks(8).map(byte)).collect()
        } else {
            (0..channels[0].len()).flat_map(|at| channels.iter().map(move |channel| channel[at])).collect()
        };
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color([Grayscale, GrayscaleAlpha, Rgb, Rgba][channels.len() - 1]);
        encoder.set_depth(if is_bilevel { png::BitDepth::One } else { png::BitDepth::Eight });
        let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(&data));
        written.expect("the data fits the header, and memory takes any write");
        file
    }
}

/// The first byte of each cell up to the `last`, which may be cut short.
fn firsts<const CELL: usize>(row: &[u8], last: usize) -> impl Iterator<Item = u8> {
    row[..CELL * last].as_chunks::<CELL>().0.iter().map(|cell| cell[0]).chain([row[CELL * last]])
}

/// Each sample mixed with those `step` before and after it.
fn blurred(samples: &[u8], step: usize) -> Vec<u8> {
    let mut blurred = samples.to_vec();
    if let Some(after) = samples.get(2 * step..) {
        for ((own, before), after) in blurred[step..].iter_mut().zip(samples).zip(after) {
            *own = ((2 * u16::from(*own) + u16::from(*before) + u16::from(*after) + 2) / 4) as u8;
        }
    }
    blurred
}
