//! Ways to draw a picture that bring out what the eye misses in it.

use std::fmt;

use data_encoding::HEXLOWER_PERMISSIVE as HEX;

use super::raster::Channel;
use super::{Histogram, Raster, Rect, cells, detail, fourier, rows, stereogram};

/// One of a picture's channels. A grey picture has only red.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Lane {
    Red,
    Green,
    Blue,
    Alpha,
    Index,
}

impl Lane {
    /// In the order of their letters, `rgbai`.
    pub const ALL: [Self; 5] = [Self::Red, Self::Green, Self::Blue, Self::Alpha, Self::Index];
    const LETTERS: &[u8; 5] = b"rgbai";

    fn of_letter(letter: u8) -> Option<Self> {
        Some(Self::ALL[Self::LETTERS.iter().position(|&own| own == letter)?])
    }

    fn letter(self) -> char {
        Self::LETTERS[self as usize].into()
    }

    /// Its samples, if the picture has it.
    pub fn of(self, picture: &Raster) -> Option<&[u8]> {
        match self {
            Self::Alpha => picture.alpha.as_deref(),
            Self::Index => picture.indices.as_deref(),
            colour => picture.colours.get(colour as usize).map(Vec::as_slice),
        }
    }
}

/// The lines of a picture that run one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Axis {
    Rows,
    Columns,
}

/// A way to draw a picture. It is written as the step that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// One bit of one channel, with white for 1.
    Plane(Lane, u8),
    /// So many of the lowest bits of each colour, at full brightness.
    Planes(u8),
    /// The lowest bit of the sum of the colours.
    Parity,
    /// White where the lowest bits of two channels differ.
    Unlike(Lane, Lane),
    /// Each colour stretched to its full range.
    Contrast,
    /// Black up to one level, and white from another.
    Levels(u8, u8),
    /// White for one colour, and black from so many levels away from it.
    Near([u8; 3], u8),
    /// The colours with no regard to alpha.
    Opaque,
    /// A different colour for each palette index.
    Indices,
    /// White for the pixels that take the second of two palette entries of one colour.
    Twins,
    /// A part of the picture.
    Crop(Rect),
    /// The picture at this width and height.
    Resize(u16, u16),
    /// The picture at half its width and height.
    Half,
    /// One channel.
    Channel(Lane),
    /// One channel less another, with grey for no difference.
    Difference(Lane, Lane),
    /// Whatever is faint at full contrast, and the rest in grey.
    Detail,
    /// The loudness of each frequency in the picture.
    Spectrum,
    /// The depths of a stereogram whose ground repeats at this distance.
    Depth(u16),
    /// The same pixels in rows of this length.
    Width(u32),
    /// Each row or column shifted round its ends until it fits the one before.
    Align(Axis),
    /// One pixel for each cell of a picture that is made of equal cells.
    Cells,
}

impl View {
    /// The names of the steps.
    pub const NAMES: [&str; 20] = [
        "plane", "planes", "parity", "contrast", "levels", "near", "opaque", "indices", "twins", "crop", "resize",
        "half", "channel", "less", "detail", "spectrum", "depth", "width", "align", "cells",
    ];

    /// From a step's name and argument.
    pub fn parse(name: &str, argument: &str) -> Option<Self> {
        Some(match (name, argument.as_bytes()) {
            ("plane", &[letter, bit @ b'0'..=b'7']) => Self::Plane(Lane::of_letter(letter)?, bit - b'0'),
            ("planes", &[count @ b'1'..=b'7']) => Self::Planes(count - b'0'),
            ("parity", b"") => Self::Parity,
            ("parity", &[first, second]) => Self::Unlike(Lane::of_letter(first)?, Lane::of_letter(second)?),
            ("contrast", b"") => Self::Contrast,
            ("levels", _) => {
                let (low, high) = argument.split_once(':')?;
                Self::Levels(low.parse().ok()?, high.parse().ok()?)
            }
            ("near", _) => {
                let (colour, reach) = argument.split_once(':')?;
                Self::Near(HEX.decode(colour.as_bytes()).ok()?.try_into().ok()?, reach.parse().ok()?)
            }
            ("opaque", b"") => Self::Opaque,
            ("indices", b"") => Self::Indices,
            ("twins", b"") => Self::Twins,
            ("crop", _) => Self::Crop(argument.parse().ok()?),
            ("resize", _) => {
                let (width, height) = argument.split_once('x')?;
                let side = |side: &str| side.parse().ok().filter(|side| (1..=1 << 13).contains(side));
                Self::Resize(side(width)?, side(height)?)
            }
            ("half", b"") => Self::Half,
            ("channel", &[letter]) => Self::Channel(Lane::of_letter(letter)?),
            ("less", &[first, second]) => Self::Difference(Lane::of_letter(first)?, Lane::of_letter(second)?),
            ("detail", b"") => Self::Detail,
            ("spectrum", b"") => Self::Spectrum,
            ("depth", _) => Self::Depth(argument.parse().ok().filter(|&period| period > 0)?),
            ("width", _) => Self::Width(argument.parse().ok()?),
            ("align", b"rows") => Self::Align(Axis::Rows),
            ("align", b"columns") => Self::Align(Axis::Columns),
            ("cells", b"") => Self::Cells,
            _ => return None,
        })
    }

    /// Nothing is drawn if the picture lacks what the view shows.
    pub fn draw(self, picture: &Raster) -> Option<Raster> {
        let mapped = |channel: &[u8], to: &dyn Fn(u8) -> u8| -> Channel {
            let table: [u8; 256] = std::array::from_fn(|sample| to(sample as u8));
            channel.iter().map(|&sample| table[usize::from(sample)]).collect()
        };
        let each_colour = |draw: &dyn Fn(&[u8]) -> Channel| picture.colours.iter().map(|own| draw(own)).collect();
        let colours = match self {
            Self::Plane(lane, bit) => vec![mapped(lane.of(picture)?, &|sample| 255 * (sample >> bit & 1))],
            Self::Planes(count) => {
                let mask = (1 << count) - 1;
                each_colour(&|channel| mapped(channel, &|sample| stretched(sample & mask, 0, mask)))
            }
            Self::Parity => vec![mapped(&colours_xored(picture), &|sample| 255 * (sample & 1))],
            Self::Unlike(first, second) => {
                vec![first.of(picture)?.iter().zip(second.of(picture)?).map(|(a, b)| 255 * ((a ^ b) & 1)).collect()]
            }
            Self::Contrast => each_colour(&|channel| {
                let histogram = Histogram::of(channel);
                let (low, high) = (histogram.quantile(0.02), histogram.quantile(0.998));
                mapped(channel, &|sample| stretched(sample, low, high))
            }),
            Self::Levels(low, high) => each_colour(&|channel| mapped(channel, &|sample| stretched(sample, low, high))),
            Self::Near(colour, reach) => vec![mapped(&distances(picture, colour), &|far| !stretched(far, 0, reach))],
            Self::Opaque => picture.colours.clone(),
            Self::Indices => {
                let indices = picture.indices.as_deref()?;
                [151, 89, 203].map(|odd| mapped(indices, &|index| !index.wrapping_mul(odd))).into()
            }
            Self::Twins => {
                let ranks = twin_ranks(picture)?;
                vec![mapped(picture.indices.as_deref()?, &|index| 255 * (ranks[usize::from(index)] & 1))]
            }
            Self::Crop(area) => return (area.union(picture.bounds()) == picture.bounds()).then(|| picture.crop(area)),
            Self::Resize(width, height) => return Some(picture.resize(width.into(), height.into())),
            Self::Half => return (picture.width.min(picture.height) >= 2).then(|| picture.halved()),
            Self::Channel(lane) => vec![lane.of(picture)?.to_vec()],
            Self::Difference(first, second) => {
                let less = |(&a, &b): (&u8, &u8)| (128 + i16::from(a) - i16::from(b)).clamp(0, 255) as u8;
                vec![first.of(picture)?.iter().zip(second.of(picture)?).map(less).collect()]
            }
            Self::Detail => detail::draw(picture).0,
            Self::Spectrum => vec![fourier::spectrum(&picture.luma(), picture.width)],
            Self::Depth(period) => vec![stereogram::depths(picture, period.into())?],
            Self::Width(width) => {
                let reflowed = |channel: &Channel| rows::of_bytes(channel, 1, width as usize)?.colours.pop();
                return Some(Raster::new(width as usize, picture.colours.iter().map(reflowed).collect::<Option<_>>()?));
            }
            Self::Align(Axis::Rows) => return Some(rows::aligned(picture)),
            Self::Align(Axis::Columns) => return Some(rows::aligned(&picture.transposed()).transposed()),
            Self::Cells => return cells::draw(picture),
        };
        Some(Raster::new(picture.width, colours))
    }

    /// What it shows, in words that follow "in".
    pub fn describe(self, picture: &Raster) -> String {
        let first = if picture.colours.len() == 1 { "grey" } else { "red" };
        let name = |lane: Lane| [first, "green", "blue", "alpha", "the palette index"][lane as usize];
        match self {
            Self::Plane(lane, bit) => format!("bit {bit} of {}", name(lane)),
            Self::Planes(1) => "the lowest bit of each colour".into(),
            Self::Planes(count) => format!("the lowest {count} bits of each colour"),
            Self::Parity => "the parity of the colours".into(),
            Self::Unlike(first, second) => format!("the parity of {} and {}", name(first), name(second)),
            Self::Contrast | Self::Levels(..) | Self::Detail => "stretched contrast".into(),
            Self::Near(colour, _) => format!("the shades next to #{}", HEX.encode(&colour)),
            Self::Opaque => "the colours under transparent pixels".into(),
            Self::Indices => "the palette indices".into(),
            Self::Twins => "the choice between equal palette entries".into(),
            Self::Crop(_) | Self::Resize(..) | Self::Half => "the picture".into(),
            Self::Channel(lane) => format!("{} alone", name(lane)),
            Self::Difference(first, second) => format!("the difference of {} and {}", name(first), name(second)),
            Self::Spectrum => "the Fourier spectrum".into(),
            Self::Depth(_) => "the depths of a stereogram".into(),
            Self::Width(width) => format!("rows of {width} pixels"),
            Self::Align(Axis::Rows) => "rows that are shifted back".into(),
            Self::Align(Axis::Columns) => "columns that are shifted back".into(),
            Self::Cells => "the picture's cells".into(),
        }
    }
}

impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Plane(lane, bit) => write!(f, "plane:{}{bit}", lane.letter()),
            Self::Planes(count) => write!(f, "planes:{count}"),
            Self::Parity => f.write_str("parity"),
            Self::Unlike(first, second) => write!(f, "parity:{}{}", first.letter(), second.letter()),
            Self::Contrast => f.write_str("contrast"),
            Self::Levels(low, high) => write!(f, "levels:{low}:{high}"),
            Self::Near(colour, reach) => write!(f, "near:{}:{reach}", HEX.encode(&colour)),
            Self::Opaque => f.write_str("opaque"),
            Self::Indices => f.write_str("indices"),
            Self::Twins => f.write_str("twins"),
            Self::Crop(area) => write!(f, "crop:{area}"),
            Self::Resize(width, height) => write!(f, "resize:{width}x{height}"),
            Self::Half => f.write_str("half"),
            Self::Channel(lane) => write!(f, "channel:{}", lane.letter()),
            Self::Difference(first, second) => write!(f, "less:{}{}", first.letter(), second.letter()),
            Self::Detail => f.write_str("detail"),
            Self::Spectrum => f.write_str("spectrum"),
            Self::Depth(period) => write!(f, "depth:{period}"),
            Self::Width(width) => write!(f, "width:{width}"),
            Self::Align(Axis::Rows) => f.write_str("align:rows"),
            Self::Align(Axis::Columns) => f.write_str("align:columns"),
            Self::Cells => f.write_str("cells"),
        }
    }
}

/// 0 up to `low`, and 255 from `high` on.
pub(super) fn stretched(sample: u8, low: u8, high: u8) -> u8 {
    (255 * u16::from(sample.saturating_sub(low)) / u16::from(high.saturating_sub(low).max(1))).min(255) as u8
}

pub(super) fn colours_xored(picture: &Raster) -> Channel {
    let [red, green, blue] = picture.rgb();
    red.iter().zip(green).zip(blue).map(|((red, green), blue)| red ^ green ^ blue).collect()
}

/// How far each pixel is from a colour, in the channel in which it is furthest.
pub(super) fn distances(picture: &Raster, [r, g, b]: [u8; 3]) -> Channel {
    let [red, green, blue] = picture.rgb();
    let far = |((red, green), blue): ((&u8, &u8), &u8)| red.abs_diff(r).max(green.abs_diff(g)).max(blue.abs_diff(b));
    red.iter().zip(green).zip(blue).map(far).collect()
}

/// The red, green, blue and alpha of each palette index that is used.
pub(super) fn palette(picture: &Raster) -> Option<[Option<[u8; 4]>; 256]> {
    let mut examples = [None; 256];
    picture.indices.as_ref()?.iter().enumerate().for_each(|(at, &index)| examples[usize::from(index)] = Some(at));
    let [red, green, blue] = picture.rgb();
    let colour = |at: usize| [red[at], green[at], blue[at], picture.alpha.as_ref().map_or(255, |alpha| alpha[at])];
    Some(examples.map(|example| example.map(colour)))
}

/// For each palette index that is used, how many lower ones that are used have the same colour.
pub(super) fn twin_ranks(picture: &Raster) -> Option<[u8; 256]> {
    let colours = palette(picture)?;
    let rank =
        |index: usize| colours[..index].iter().filter(|other| other.is_some() && **other == colours[index]).count();
    Some(std::array::from_fn(|index| rank(index) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_view_is_read_back_from_its_step_and_draws_what_it_says() {
        let colours = vec![vec![10, 11, 10, 14], vec![20, 20, 20, 21], vec![30, 30, 30, 30]];
        let picture =
            Raster { alpha: Some(vec![0, 1, 0, 0]), indices: Some(vec![0, 1, 2, 3]), ..Raster::new(2, colours) };
        let cases: [(&str, &[u8]); 14] = [
            ("plane:a0", &[0, 255, 0, 0]),
            ("planes:2", &[170, 255, 170, 170]),
            ("parity", &[0, 255, 0, 255]),
            ("contrast", &[0, 63, 0, 255]),
            ("levels:11:13", &[0, 0, 0, 255]),
            ("near:0a141e:2", &[255, 128, 255, 0]),
            ("opaque", &[10, 11, 10, 14]),
            ("indices", &[255, 104, 209, 58]),
            ("twins", &[0, 0, 255, 0]),
            ("crop:1,0,1,2", &[11, 14]),
            ("resize:1x2", &[10, 12]),
            ("half", &[11]),
            ("channel:g", &[20, 20, 20, 21]),
            ("less:gr", &[138, 137, 138, 135]),
        ];
        for ((step, first_channel), name) in cases.into_iter().zip(View::NAMES) {
            let view = View::parse(name, step[name.len()..].trim_start_matches(':')).unwrap();
            assert_eq!((&*view.to_string(), &view.draw(&picture).unwrap().colours[0][..]), (step, first_channel));
        }
        assert_eq!(View::Crop(Rect::new(1, 1, 2, 1)).draw(&picture), None);
    }
}
