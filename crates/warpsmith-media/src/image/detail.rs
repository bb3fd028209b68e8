//! Stretches the contrast of each small part of a picture by itself, so that what is faint shows on any smooth ground.

use super::Raster;
use super::raster::Channel;

const BLOCK: usize = 32;
/// What differs from its ground by more than this can be seen without help.
const FAINT: u8 = 28;

/// The usual level of one block of a channel, and how far its samples go from that.
#[derive(Clone, Copy)]
struct Ground {
    level: u8,
    reach: u8,
}

fn grounds(channel: &[u8], width: usize) -> Vec<Ground> {
    let (mut all, mut counts) = (Vec::new(), vec![[0u16; 256]; width.div_ceil(BLOCK)]);
    for band in channel.chunks(BLOCK * width) {
        counts.fill([0; 256]);
        for row in band.chunks(width).step_by(2) {
            for (counts, samples) in counts.iter_mut().zip(row.chunks(BLOCK)) {
                samples.iter().for_each(|&sample| counts[usize::from(sample)] += 1);
            }
        }
        all.extend(counts.iter().map(|counts| {
            let total: u16 = counts.iter().sum();
            let quantile = |rank: u16| {
                let mut sums = counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count) + count));
                sums.position(|sum| sum > rank).unwrap_or(255) as u8
            };
            let (low, level, high) = (quantile(total / 100), quantile(total / 2), quantile(total - 1 - total / 100));
            Ground { level, reach: (level - low).max(high - level) }
        }));
    }
    all
}

/// Grey where there is nothing faint, with the number of the other pixels.
pub(super) fn draw(picture: &Raster) -> (Vec<Channel>, usize) {
    let (width, columns, rows) = (picture.width, picture.width.div_ceil(BLOCK), picture.height.div_ceil(BLOCK));
    let grounds: Vec<_> = super::each_of(width * picture.height, &picture.colours, |channel| grounds(channel, width));
    let reach = |x: usize, y: usize| grounds.iter().map(|own| own[y * columns + x].reach).max().unwrap_or(0);
    let (mut drawn, mut area) = (vec![vec![128; width * picture.height]; grounds.len()], 0);
    for (y, x) in (0..rows).flat_map(|y| (0..columns).map(move |x| (y, x))) {
        let around = || {
            (y.saturating_sub(1)..rows.min(y + 2))
                .flat_map(|y| (x.saturating_sub(1)..columns.min(x + 2)).map(move |x| (x, y)))
        };
        let widest = around().map(|(x, y)| reach(x, y)).filter(|&own| own <= FAINT).max().unwrap_or(0);
        if reach(x, y) > FAINT || widest == 0 {
            continue;
        }
        area += BLOCK * BLOCK;
        for ((to, channel), grounds) in drawn.iter_mut().zip(&picture.colours).zip(&grounds) {
            // A thick stroke fills most of one block, but not most of nine.
            let own = grounds[y * columns + x].level;
            let mut levels: Vec<_> = around().map(|(x, y)| grounds[y * columns + x].level).collect();
            levels.retain(|level| level.abs_diff(own) <= widest);
            levels.sort_unstable();
            let (level, gain) = (i16::from(levels[levels.len() / 2]), 110 / i16::from(widest));
            for row in BLOCK * y..picture.height.min(BLOCK * (y + 1)) {
                let stretch = row * width + BLOCK * x..row * width + width.min(BLOCK * (x + 1));
                for (to, &sample) in to[stretch.clone()].iter_mut().zip(&channel[stretch]) {
                    *to = (128 + (i16::from(sample) - level) * gain).clamp(0, 255) as u8;
                }
            }
        }
    }
    (drawn, area)
}
