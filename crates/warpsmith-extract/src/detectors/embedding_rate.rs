//! Estimates how many of a picture's lowest bits have been overwritten, by weighted-stego analysis.
//!
//! Overwriting a bit moves an even sample up or an odd one down. So, against a prediction from its neighbours, a
//! changed sample errs in the direction of its own parity, and the mean of that error is the rate (Fridrich and Goljan
//! 2004, with the weights, filter and bias correction of Ker and Böhme 2008).

use rayon::prelude::*;
use warpsmith_formats::{Colour, Grid};
use warpsmith_sweep::layout::Source;

use super::Detector;
use crate::search::{Node, Proposals};
use crate::{EmbeddingRate, Error};

pub(super) static DETECTOR: Detector = Detector::new(
    "embedding-rate",
    "Estimates what share of an 8-bit picture's lowest bits were overwritten, and gives a hint if that is high. An \
     encrypted payload shows in no other way.",
    |node| node.surface().is_some() && node.origin.part.is_none(),
    run,
)
.thorough();

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let rates = estimate(&node.source());
    let notable = rates.iter().filter(|rate| rate.is_notable());
    let notable: Vec<_> = notable.map(|rate| format!("{} {:.0}%", rate.channel, 100.0 * rate.rate)).collect();
    if !notable.is_empty() {
        out.hint(&node.origin, format!("the lowest bits look overwritten ({})", notable.join(", ")));
    }
    if node.origin.depth == 0 {
        out.list_rates(rates);
    }
    Ok(())
}

/// Rows are passed over beyond this many pixels; the error is then the method's, not the sample's.
const PIXELS_USED: u32 = 1 << 19;

/// Each band of rows counts alike, so that a payload which fills only the top is not weighed by how smooth that is.
const BANDS: u32 = 16;

fn estimate(source: &Source) -> Vec<EmbeddingRate> {
    let Some(picture) =
        source.picture().filter(|picture| picture.depth == 8 && picture.indices.is_none() && !picture.is_lossy)
    else {
        return Vec::new();
    };
    if picture.pixels.width < 16 || picture.pixels.height < 2 + BANDS {
        return Vec::new();
    }
    let lanes = match picture.colour {
        Colour::Grey(lane) => vec![lane],
        Colour::Rgb(lanes) => lanes.to_vec(),
    };
    lanes
        .into_iter()
        .zip("rgb".chars())
        .map(|(lane, name)| of_channel(&source.bytes[lane..], picture.pixels, name))
        .collect()
}

fn of_channel(bytes: &[u8], grid: Grid, channel: char) -> EmbeddingRate {
    let rows = u64::from(grid.height - 2);
    let first_row = |band: u32| 1 + (u64::from(band) * rows / u64::from(BANDS)) as u32;
    let step = (grid.width * grid.height).div_ceil(PIXELS_USED) as usize;
    let band = |band| of_rows(bytes, grid, (first_row(band)..first_row(band + 1)).step_by(step));
    let bands: Vec<_> = (0..BANDS).into_par_iter().map(band).collect();
    let rate = bands.iter().map(|(rate, _)| rate).sum::<f64>() / f64::from(BANDS);
    let error = bands.iter().map(|(_, variance)| variance).sum::<f64>().sqrt() / f64::from(BANDS);
    let rounded = |value: f64| (value.clamp(0.0, 1.0) * 1e3).round() / 1e3;
    EmbeddingRate { channel, rate: rounded(rate), error: rounded(error) }
}

/// The rate in some rows, and its variance.
fn of_rows(bytes: &[u8], grid: Grid, rows: impl Iterator<Item = u32>) -> (f64, f64) {
    let (width, mut sums) = (grid.width as usize, [0.0; 4]);
    let (mut lines, mut terms) = ([(); 3].map(|()| vec![0; width]), [(); 4].map(|()| vec![0.0f32; width - 2]));
    let parity = |sample: i32| (sample & 1) * 2 - 1;
    for y in rows {
        for (line, y) in lines.iter_mut().zip(y - 1..) {
            let samples = bytes[grid.address(0, y)..].chunks(grid.cell_step);
            line.iter_mut().zip(samples).for_each(|(own, sample)| *own = i32::from(sample[0]));
        }
        // Slices of known lengths, with no sum carried along them, let the compiler use vectors.
        let [above, middle, below] = lines.each_ref().map(|line| &line[..width]);
        let [weights, errors, squares, biases] = terms.each_mut().map(|own| &mut own[..width - 2]);
        for x in 0..width - 2 {
            let (own, sides) = (middle[x + 1], [middle[x], middle[x + 2], above[x + 1], below[x + 1]]);
            let corners = [above[x], above[x + 2], below[x], below[x + 2]];
            let sum = |[a, b, c, d]: [i32; 4]| a + b + c + d;
            let of_squares = |[a, b, c, d]: [i32; 4]| a * a + b * b + c * c + d * d;
            let of_parities = |[a, b, c, d]: [i32; 4]| parity(a) + parity(b) + parity(c) + parity(d);
            let variance =
                (8 * (of_squares(sides) + of_squares(corners)) - (sum(sides) + sum(corners)).pow(2)) as f32 / 64.0;
            let weight = 1.0 / (5.0 + variance);
            let error = weight * (parity(own) * (4 * own - 2 * sum(sides) + sum(corners))) as f32 / 2.0;
            // Where neighbours share their parity, as in flat areas, their own changes would be counted too.
            let bias = weight * (parity(own) * (2 * of_parities(sides) - of_parities(corners))) as f32 / 4.0;
            (weights[x], errors[x], squares[x], biases[x]) = (weight, error, error * error, bias);
        }
        for (sum, terms) in sums.iter_mut().zip(&terms) {
            let (chunks, rest) = terms.as_chunks::<8>();
            let lanes =
                chunks.iter().fold([0.0; 8], |lanes, chunk| std::array::from_fn(|lane| lanes[lane] + chunk[lane]));
            *sum += f64::from(lanes.iter().chain(rest).sum::<f32>());
        }
    }
    let [weights, errors, squares, bias] = sums;
    let scale = (weights + bias).max(weights / 2.0);
    (errors / scale, squares / (scale * scale))
}

#[cfg(test)]
mod tests {
    use super::*;
    use warpsmith_formats::Surface;

    #[test]
    fn known_rates_are_recovered_scattered_or_in_sequence() {
        let (width, height) = (400, 300);
        let mut random = fastrand::Rng::with_seed(5);
        for (rate, scattered) in [(0.0, true), (0.25, true), (0.5, true), (0.5, false), (1.0, true)] {
            let pixel = |index: u32| {
                let shade =
                    128.0 + 60.0 * (f64::from(index % width) / 23.0).sin() * (f64::from(index / width) / 31.0).cos();
                let sample = (shade + 3.0 * random.f64()) as u8;
                let position = if scattered { random.f64() } else { f64::from(index) / f64::from(width * height) };
                if position < rate { sample & !1 | random.u8(..2) } else { sample }
            };
            let surface = Surface::picture(width, height, 1, (0..width * height).map(pixel).collect());
            let [found] = estimate(&Source::of(&surface))[..] else { panic!("one channel") };
            assert!((found.rate - rate).abs() < 0.04, "{rate}: {found:?}");
            assert_eq!(found.is_notable(), rate > 0.0);
        }
    }
}
