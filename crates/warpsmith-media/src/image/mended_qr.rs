//! Reads a QR code that scanners cannot find, because its corners are missing or wrong or because it is blurred. It must
//! be upright or turned by right angles, and alone in its picture. Its own check sums say whether it has been read.

use rxing::common::BitMatrix;
use rxing::qrcode::decoder::qrcode_decoder::decode_bitmatrix;

use super::{Bitmap, Histogram, Raster, Rect, cells};

/// The modules along a side, in versions 1 to 15.
fn sides() -> impl Iterator<Item = usize> {
    (21..=77).step_by(4)
}

/// What the code in a grey picture says.
pub(super) fn read(grey: &Raster) -> Option<Vec<u8>> {
    let (middle, _) = Histogram::of_some(&grey.colours[0]).split();
    let up_to = |cut: u8| Bitmap::of(&grey.colours[0], grey.width, |sample| sample <= cut);
    let is_square = |area: &Rect| 12 * area.width().abs_diff(area.height()) <= area.width() && area.width() >= 21;
    // A code may have no margin, or one of either tone.
    let dark = up_to(middle);
    let mut areas: Vec<_> = [dark.extent(), dark.inverted().extent(), cells::content(grey)]
        .into_iter()
        .flatten()
        .filter(is_square)
        .collect();
    // A blurred one is mostly grey, and its true edge is about where it is as bright as it is on average.
    let inner = *areas.iter().min_by_key(|own| own.area())?;
    let mean = grey.crop(inner).resize(1, 1).colours[0][0];
    let dark = up_to(mean);
    areas.extend([dark.extent(), up_to(mean.midpoint(middle)).extent()].into_iter().flatten().filter(is_square));
    areas.sort_by_key(|area| (area.area(), area.left, area.top));
    areas.dedup();
    let may_be_code = |area: &Rect| {
        (25..=75).contains(&(100 * dark.count(*area) / area.area())) && dark.edges(*area) >= 4 * area.height()
    };
    areas.into_iter().filter(may_be_code).find_map(|area| {
        let grids = sides().filter(|&side| side <= area.width()).map(|side| Modules::of(grey, area, side));
        let mut grids: Vec<_> = grids.map(|grid| (grid.fit(), grid)).collect();
        grids.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Where a module is a pixel or so, any icon is as even as a code, but few change as often.
        let is_fit = |(fit, grid): &&(f32, Modules)| area.width() >= 2 * grid.side || *fit > 0.9;
        let plain = grids.iter().take(3).filter(is_fit).map(|(_, grid)| grid.clone());
        // The bits that tell the mask stand beside the corners, and may have gone with them.
        let (fit, best) = grids.first()?;
        let least_fit = if area.width() >= 2 * best.side { 0.8 } else { 0.97 };
        let mut formats = (0..32).filter(|_| *fit > least_fit);
        let blurred =
            grids.iter().filter(|(_, grid)| area.width() >= 2 * grid.side && grid.is_grey() && grid.has_corners());
        let sharpened =
            blurred.flat_map(|(_, grid)| [0.55, 0.7, 0.82, 0.95].into_iter().map(|blur| grid.sharpened(blur)));
        plain.chain(sharpened).find_map(|grid| grid.read(None)).or_else(|| formats.find_map(|own| best.read(Some(own))))
    })
}

/// How bright each module is.
#[derive(Clone)]
struct Modules {
    side: usize,
    levels: Vec<f32>,
    /// The share of the picture's variance that there is between whole modules.
    evenness: f32,
}

fn variance(levels: impl Iterator<Item = f32> + Clone) -> f32 {
    let count = levels.clone().count() as f32;
    let mean = levels.clone().sum::<f32>() / count;
    levels.map(|level| (level - mean).powi(2)).sum::<f32>() / count
}

impl Modules {
    fn of(grey: &Raster, area: Rect, side: usize) -> Self {
        const PLACES: [[f32; 2]; 5] = [[0.5, 0.5], [0.25, 0.25], [0.25, 0.75], [0.75, 0.25], [0.75, 0.75]];
        let samples = |at: usize| {
            PLACES.map(|[across, down]| {
                let x = area.left + (((at % side) as f32 + across) * area.width() as f32 / side as f32) as usize;
                let y = area.top + (((at / side) as f32 + down) * area.height() as f32 / side as f32) as usize;
                f32::from(grey.colours[0][y * grey.width + x])
            })
        };
        let samples: Vec<_> = (0..side * side).map(samples).collect();
        let levels: Vec<_> = samples.iter().map(|own| own.iter().sum::<f32>() / own.len() as f32).collect();
        let evenness = variance(levels.iter().copied()) / variance(samples.iter().flatten().copied()).max(1.0);
        Self { side, levels, evenness }
    }

    /// Near 1 if the modules are of one tone each and differ from the next as often as not. A finer grid than the true
    /// one is even too, but repeats itself.
    fn fit(&self) -> f32 {
        let steps = self.levels.array_windows().map(|[a, b]| (a - b).powi(2)).sum::<f32>() / self.levels.len() as f32;
        self.evenness * (steps / variance(self.levels.iter().copied()).max(1.0) / 1.4).min(1.0).sqrt()
    }

    /// Whether many modules are neither dark nor light, and yet the whole is as varied as a code.
    fn is_grey(&self) -> bool {
        let (low, high) = self.range();
        let share = variance(self.levels.iter().copied()) / ((high - low) / 2.0).powi(2);
        (0.05..0.7).contains(&share)
    }

    /// Whether three corners are darker in the middle than in the ring around that, as those of a blurred code are.
    fn has_corners(&self) -> bool {
        let (side, (low, high)) = (self.side, self.range());
        let is_corner = |&[x, y]: &[usize; 2]| {
            let at = |x: usize, y: usize| self.levels[y * side + x];
            let ring = [at(x - 2, y), at(x + 2, y), at(x, y - 2), at(x, y + 2)];
            ring.iter().all(|own| own - at(x, y) > (high - low) / 5.0)
        };
        [[3, 3], [3, side - 4], [side - 4, 3], [side - 4, side - 4]].iter().filter(|own| is_corner(own)).count() >= 3
    }

    fn range(&self) -> (f32, f32) {
        self.levels.iter().fold((f32::MAX, 0.0), |(low, high), &own| (own.min(low), own.max(high)))
    }

    /// The modules, each between dark and light, that a Gaussian blur of so many modules turns into these. The margin
    /// is light.
    fn sharpened(&self, blur: f32) -> Self {
        const ROUNDS: usize = 60;
        let (side, (low, high)) = (self.side, self.range());
        let weights = [-2.0f32, -1.0, 0.0, 1.0, 2.0].map(|off| (-off * off / (2.0 * blur * blur)).exp());
        let total: f32 = weights.iter().sum();
        // Each pass goes along the rows and turns them into columns.
        let pass = |values: &[f32]| {
            let mut turned = vec![0.0; values.len()];
            for (y, row) in values.chunks(side).enumerate() {
                for (x, near) in [&[0.0; 2], row, &[0.0; 2]].concat().array_windows::<5>().enumerate() {
                    turned[x * side + y] =
                        near.iter().zip(weights).map(|(own, weight)| own * weight).sum::<f32>() / total;
                }
            }
            turned
        };
        let seen: Vec<_> = self.levels.iter().map(|level| (high - level) / (high - low)).collect();
        let (mut ink, mut drift) = (seen.clone(), vec![0.0; seen.len()]);
        for _ in 0..ROUNDS {
            let misses: Vec<_> = seen.iter().zip(pass(&pass(&ink))).map(|(seen, own)| seen - own).collect();
            for ((own, drift), miss) in ink.iter_mut().zip(&mut drift).zip(pass(&pass(&misses))) {
                let next = (*own + 0.85 * *drift + 1.5 * miss).clamp(0.0, 1.0);
                (*drift, *own) = (next - *own, next);
            }
        }
        Self { levels: ink.into_iter().map(|own| 1.0 - own).collect(), ..*self }
    }

    /// The library needs none of the fixed patterns once it is given modules. `format` replaces the five bits that say
    /// which level of correction and which mask the code has.
    fn read(&self, format: Option<u32>) -> Option<Vec<u8>> {
        let (side, last) = (self.side, self.side - 1);
        // The middle of a code is dark and light in equal parts, whatever covers its corners.
        let inner: Vec<_> = (0..side * side)
            .filter(|at| [at % side, at / side].iter().any(|own| (8..side - 8).contains(own)))
            .collect();
        let middle = inner.iter().map(|&at| self.levels[at]).sum::<f32>() / inner.len() as f32;
        (0..8).find_map(|way| {
            let mut modules = BitMatrix::with_single_dimension(side as u32).ok()?;
            for (x, y) in (0..side * side).map(|at| (at % side, at / side)) {
                let (across, down) = [(x, y), (y, last - x), (last - x, last - y), (last - y, x)][way % 4];
                modules.set_bool(x as u32, y as u32, (self.levels[down * side + across] < middle) == (way < 4));
            }
            format.into_iter().for_each(|format| write_format(&mut modules, format));
            let read = decode_bitmatrix(&modules).ok()?;
            let bytes = read.getByteSegments().concat();
            let bytes = if str::from_utf8(&bytes).is_err() { bytes } else { read.getText().into() };
            Some(bytes).filter(|bytes| bytes.len() >= 4)
        })
    }
}

/// Both copies, with the BCH code and the mask of ISO/IEC 18004, section 7.9.
fn write_format(modules: &mut BitMatrix, format: u32) {
    let check = (0..10).fold(format, |rest, _| (rest << 1) ^ ((rest >> 9) * 0x537));
    let (bits, side) = ((format << 10 | check) ^ 0x5412, modules.getWidth());
    for bit in 0..15 {
        let first = match bit {
            0..6 => (8, bit),
            6..8 => (8, bit + 1),
            8 => (7, 8),
            _ => (14 - bit, 8),
        };
        let second = if bit < 8 { (side - 1 - bit, 8) } else { (8, side - 15 + bit) };
        [first, second].into_iter().for_each(|(x, y)| modules.set_bool(x, y, bits >> bit & 1 == 1));
    }
}
