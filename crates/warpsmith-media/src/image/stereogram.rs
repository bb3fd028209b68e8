//! Autostereograms, whose pattern repeats along each row at a distance that depends on depth.

use super::Raster;
use super::raster::Channel;

/// The distance at which a busy picture nearly repeats itself, but not wholly.
pub(super) fn period(picture: &Raster) -> Option<u16> {
    const ROWS: usize = 12;
    let (green, width) = (picture.rgb()[1], picture.width);
    let unlikeness = |distance: usize, count: usize| {
        let rows = green.chunks(width).skip(picture.height / count / 2).step_by(picture.height.div_ceil(count));
        let of_row = |row: &[u8]| {
            row.iter().zip(&row[distance..]).take(1024).map(|(a, b)| u32::from(a.abs_diff(*b))).sum::<u32>()
        };
        rows.clone().map(of_row).sum::<u32>() as f32 / (rows.len() * (width - distance).min(1024)) as f32
    };
    (width >= 128 && unlikeness(4, ROWS) > 8.0).then_some(())?;
    let (least, period) =
        (16..=(width / 3).min(400)).map(|own| (unlikeness(own, ROWS), own)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    let usual = unlikeness(period / 2 + 1, ROWS).min(unlikeness(4, ROWS) * 1.5);
    (least < 0.6 * usual && unlikeness(period, picture.height.min(256)) > 0.0).then_some(period as u16)
}

/// Black where the pattern repeats at `period`, and the brighter the further it is from that.
pub(super) fn depths(picture: &Raster, period: usize) -> Option<Channel> {
    /// Each pixel is judged with so many to either side, and one above and below.
    const BESIDE: usize = 3;
    let (luma, width, reach) = (picture.luma(), picture.width, (period / 4).min(24));
    (period + reach + 2 * BESIDE < width).then_some(())?;
    let (mut least, mut depths) = (vec![u16::MAX; luma.len()], vec![0u8; luma.len()]);
    let (mut own, mut across) = (vec![0u16; luma.len()], vec![0u16; luma.len()]);
    for distance in (0..=reach).flat_map(|off| [period - off, period + off]).skip(1) {
        // Both eyes look the same way off the middle.
        for (to, row) in own.chunks_mut(width).zip(luma.chunks(width)) {
            to.fill(255);
            to[distance / 2..]
                .iter_mut()
                .zip(row.iter().zip(&row[distance..]))
                .for_each(|(to, (a, b))| *to = a.abs_diff(*b).into());
        }
        across[BESIDE..]
            .iter_mut()
            .zip(own.array_windows::<{ 2 * BESIDE + 1 }>())
            .for_each(|(to, own)| *to = own.iter().sum());
        for at in width..luma.len().saturating_sub(width) {
            let sum = across[at - width] + across[at] + across[at + width];
            // A new depth must be clearly better than one that is nearer to the ground.
            if sum < least[at] - least[at] / 8 {
                (least[at], depths[at]) = (sum, distance.abs_diff(period) as u8);
            }
        }
    }
    for row in depths.chunks_mut(width) {
        row[..period / 2 + BESIDE].fill(0);
        row[width - period.div_ceil(2) - BESIDE..].fill(0);
    }
    let deepest = super::Histogram::of(depths.iter().filter(|&&depth| depth > 0)).quantile(0.6);
    Some(depths.into_iter().map(|depth| super::view::stretched(depth, 0, deepest)).collect())
}
