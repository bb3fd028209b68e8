//! Puts rows of pixels back under each other: finds the width of a stream of pixels, and undoes shifts of single rows.

use rustfft::FftPlanner;

use super::Raster;
use super::fourier::correlation;

/// Narrower rows hold no writing.
const LEAST_WIDTH: usize = 24;

/// The mean difference between samples that are so far apart, from enough of them to stand for all.
pub(super) fn roughness(samples: &[u8], distance: usize) -> f32 {
    const RUN: usize = 64;
    let starts = (0..samples.len().saturating_sub(distance + RUN)).step_by((samples.len() >> 9 | 1).max(RUN));
    let of_run = |at: usize| {
        samples[at..][..RUN].iter().zip(&samples[at + distance..]).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>()
    };
    starts.clone().map(of_run).sum::<u32>() as f32 / (starts.len() * RUN).max(1) as f32
}

/// Each sample less the one `step` before it. Edges tell where rows match better than levels do.
fn edges(samples: &[u8], step: usize) -> Vec<f32> {
    let before = samples[samples.len() - step..].iter().chain(samples);
    samples.iter().zip(before).map(|(&own, &before)| f32::from(own) - f32::from(before)).collect()
}

/// The length in pixels at which a stream is clearly most like itself. A pixel has so many bytes.
pub(super) fn width_of(samples: &[u8], pixel_bytes: usize) -> Option<usize> {
    const PIECE: usize = 1 << 16;
    const LEAST_ROWS: usize = 7;
    let longest = (samples.len() / LEAST_ROWS).min(PIECE / 2) / pixel_bytes;
    (longest > LEAST_WIDTH).then_some(())?;
    // Most of a picture may be blank, so its busiest pieces are taken.
    let mut pieces: Vec<_> = samples.chunks(PIECE).filter(|piece| piece.len() >= samples.len().min(PIECE)).collect();
    pieces.sort_by_cached_key(|piece| -(1e3 * roughness(piece, pixel_bytes)) as i64);
    let (mut planner, mut likeness) = (FftPlanner::new(), vec![0.0; longest + 1]);
    for piece in pieces.into_iter().take(3) {
        let mut edges = edges(piece, pixel_bytes);
        edges.resize(piece.len().next_power_of_two(), 0.0);
        let own = correlation(&mut planner, &edges, &edges);
        likeness.iter_mut().zip(own.iter().step_by(pixel_bytes)).for_each(|(sum, own)| *sum += own);
    }
    let best = (LEAST_WIDTH..=longest).max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]).then(b.cmp(&a)))?;
    // A dithered picture is more like itself two rows on than one.
    let width = [3, 2, 1]
        .map(|rows| best / rows)
        .into_iter()
        .find(|&own| own >= LEAST_WIDTH && likeness[own] > 0.8 * likeness[best])?;
    (likeness[width] > 0.08 * likeness[0]).then_some(width)
}

/// The bytes of a pixel and the width, if these bytes may be a picture with no header.
pub fn shape_of(bytes: &[u8]) -> Option<(usize, usize)> {
    /// Noise has 85, and text some 30.
    const ROUGHEST: f32 = 24.0;
    let [one, three, four] = [1, 3, 4].map(|distance| roughness(bytes, distance));
    let (least, pixel_bytes) = match () {
        () if three < 0.95 * four && three < 2.0 * one && three < roughness(bytes, 2) * 1.4 => (three, 3),
        () if four < 0.9 * three => (four, 4),
        () => (one, 1),
    };
    (least > 0.0 && least < ROUGHEST).then_some(())?;
    let width = width_of(bytes, pixel_bytes)?;
    (roughness(bytes, width * pixel_bytes) < 3.0 * least).then_some((pixel_bytes, width))
}

/// Grey, or red, green and blue, with any fourth byte left out. A last row that is not whole is dropped.
pub fn of_bytes(bytes: &[u8], pixel_bytes: usize, width: usize) -> Option<Raster> {
    let length = bytes.len() - bytes.len().checked_rem(width.checked_mul(pixel_bytes)?)?;
    let channel = |lane: usize| bytes[lane..length].iter().copied().step_by(pixel_bytes).collect();
    (length > 0).then(|| Raster::new(width, (0..if pixel_bytes < 3 { 1 } else { 3 }).map(channel).collect()))
}

/// Whether neighbouring rows have so little to do with each other that they may be out of step.
pub(super) fn are_adrift(channel: &[u8], width: usize) -> bool {
    channel.len() >= 7 * width && width >= LEAST_WIDTH && roughness(channel, width) > 1.7 * roughness(channel, 1) + 0.02
}

/// Each row turned round its ends until it matches the one above it best.
pub(super) fn aligned(picture: &Raster) -> Raster {
    let (luma, width, mut planner) = (picture.luma(), picture.width, FftPlanner::new());
    let rows: Vec<_> = luma.chunks(width).collect();
    let step = |pair: &[&[u8]; 2]| {
        let [above, own] = pair.map(|row| edges(row, 1));
        let energies = [&above, &own].map(|edges| edges.iter().map(|own| own * own).sum::<f32>());
        let likeness = correlation(&mut planner, &above, &own);
        let best = (0..width).rev().max_by(|&a, &b| likeness[a].total_cmp(&likeness[b]))?;
        (likeness[best] > 0.2 * (energies[0] * energies[1]).sqrt().max(1.0)).then_some(best)
    };
    let steps: Vec<_> = rows.array_windows().map(step).collect();
    // A slanting stroke misleads one row, so a step that many have is taken for all.
    let mut counts = vec![0; width];
    steps.iter().flatten().for_each(|&step| counts[step] += 1);
    let usual = (0..width)
        .max_by_key(|&step| counts[step])
        .filter(|&step| step > 0 && 3 * counts[step] > steps.iter().flatten().count());
    let (mut aligned, mut shift) = (Raster { indices: None, ..picture.clone() }, 0);
    for (y, step) in (1..).zip(steps) {
        shift = (shift + usual.or(step).unwrap_or(0)) % width;
        aligned
            .colours
            .iter_mut()
            .chain(&mut aligned.alpha)
            .for_each(|own| own[y * width..][..width].rotate_left(shift));
    }
    // The picture's true edge is amid the widest run of calm columns, or else where it is roughest.
    let (luma, mut changes) = (aligned.luma(), vec![0.0; width]);
    luma.chunks(width).for_each(|row| changes.iter_mut().zip(edges(row, 1)).for_each(|(sum, edge)| *sum += edge.abs()));
    let places: Vec<_> = (0..2 * width).map(|x| x % width).collect();
    let calm = places
        .chunk_by(|&a, &b| changes[a] + changes[b] == 0.0)
        .max_by_key(|run| run.len())
        .filter(|run| run.len() > 8);
    let seam = calm.map(|run| run[run.len() / 2]).or((0..width).max_by(|&a, &b| changes[a].total_cmp(&changes[b])));
    let rows = aligned.colours.iter_mut().chain(&mut aligned.alpha).flat_map(|own| own.chunks_mut(width));
    rows.for_each(|row| row.rotate_left(seam.unwrap_or(0)));
    aligned
}
