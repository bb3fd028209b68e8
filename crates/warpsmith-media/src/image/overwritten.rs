//! Finds drawings that have replaced a low bit plane of a photo, or were drawn over its noise.
//!
//! In any picture a lower plane is at least as busy as the one above it. So a small window in which a plane is all one
//! value, while the plane above it is not, is rarer than the reverse. A drawing makes such windows by the hundred.

use std::collections::BTreeSet;
use std::ops::Range;

use multiversion::multiversion;

use super::faint::has_unseen_edges;
use super::view::{colours_xored, palette};
use super::{Bitmap, Candidate, Histogram, Lane, Mark, Motif, Raster, Rect, View, marks, marks_either_way};

/// Windows are counted in square tiles, two to a word.
const TILE: usize = 32;
/// A higher plane shows in the picture itself.
const HIGHEST_BIT: u8 = 3;

pub(super) fn examine(picture: &Raster) -> Vec<Candidate> {
    if picture.is_lossy {
        return Vec::new();
    }
    // For each bit, in how many channels it is far calmer than the bit above.
    let (mut found, mut calm_lanes) = (Vec::new(), [0; HIGHEST_BIT as usize + 1]);
    let of_lane = |lane: Lane| {
        let (mut found, mut calm_bits) = (Vec::new(), Vec::new());
        // A palette's colours have no bits of their own.
        let Some(samples) = lane
            .of(picture)
            .filter(|_| if lane == Lane::Index { has_close_pairs(picture) } else { picture.indices.is_none() })
        else {
            return (found, calm_bits);
        };
        let highest = if lane == Lane::Index { 0 } else { HIGHEST_BIT };
        let mut above = Bitmap::plane(samples, picture.width, highest + 1);
        for bit in (0..=highest).rev() {
            let own = Bitmap::plane(samples, picture.width, bit);
            let mark = Plane { picture, channels: &[samples], bit, own: &own, above: &above }.judge();
            found.extend(mark.map(|mark| Candidate { view: View::Plane(lane, bit), mark, ink: own.clone() }));
            // A plane of a hidden picture is no measure for the one below it.
            if 2 * own.edges(own.bounds()) < above.edges(own.bounds()) {
                calm_bits.push(usize::from(bit));
            } else {
                above = own;
            }
        }
        (found, calm_bits)
    };
    for (own, calm_bits) in
        super::each_of(picture.width * picture.height, [Lane::Red, Lane::Green, Lane::Blue, Lane::Index], of_lane)
    {
        found.extend(own);
        calm_bits.into_iter().for_each(|bit| calm_lanes[bit] += 1);
    }
    if found.is_empty() && picture.colours.len() == 3 && picture.indices.is_none() {
        let xored = colours_xored(picture);
        let [parity, above] = [0, 1].map(|bit| Bitmap::plane(&xored, picture.width, bit));
        let mark = Plane { picture, channels: &picture.rgb(), bit: 0, own: &parity, above: &above }.judge();
        found.extend(mark.map(|mark| Candidate { view: View::Parity, mark, ink: parity }));
    }
    found.sort_by(|a, b| b.mark.motif.cmp(&a.mark.motif).then(b.mark.score.total_cmp(&a.mark.score)));
    let top_bit = (1..=HIGHEST_BIT).rfind(|&bit| calm_lanes[usize::from(bit)] == picture.colours.len());
    if let Some(whole) = as_one_picture(&found, top_bit) {
        found.insert(0, whole);
    }
    found
}

/// Whether the lowest bit of a palette index makes next to no difference to most pixels.
fn has_close_pairs(picture: &Raster) -> bool {
    let (Some(palette), Some(indices)) = (palette(picture), &picture.indices) else { return false };
    let is_close = |&index: &usize| match (palette[index], palette[index ^ 1]) {
        (Some(own), Some(other)) => (0..4).all(|lane| own[lane].abs_diff(other[lane]) <= 3),
        _ => false,
    };
    let counts = Histogram::of_some(indices);
    10 * (0..256).filter(is_close).map(|index| counts.0[index]).sum::<usize>() >= 7 * counts.total()
}

/// A picture in colour or in shades leaves planes that are alike and yet not the same, or a `top_bit` that is calm
/// in all colours.
fn as_one_picture(found: &[Candidate], top_bit: Option<u8>) -> Option<Candidate> {
    let bit = |candidate: &Candidate| if let View::Plane(_, bit) = candidate.view { bit } else { 0 };
    let sure = || found.iter().filter(|candidate| candidate.mark.motif > Motif::Trace);
    let highest = sure().map(bit).max()?;
    let first = sure().find(|candidate| bit(candidate) == highest)?;
    let mut likenesses = sure().map(|other| first.ink.correlation(&other.ink, first.mark.area).abs());
    let has_shades = top_bit.is_some_and(|top| top > highest || sure().count() > 1);
    let mark = sure().map(|candidate| candidate.mark).reduce(Mark::joined)?;
    (has_shades || likenesses.any(|likeness| (0.3..0.95).contains(&likeness))).then(|| Candidate {
        view: View::Planes(highest.max(top_bit.unwrap_or(0)) + 1),
        mark,
        ink: first.ink.clone(),
    })
}

/// The top left corners of the windows in the first of six rows of words in which `plane` is all one value while the `other`
/// has a corner that no straight edge explains. A window has 2 × 6, 6 × 2 or 3 × 4 pixels.
#[inline(always)]
fn windows(plane: [u64; 6], other: [u64; 6], inside: u64) -> u64 {
    let same = |down: usize| !(plane[0] ^ plane[down]);
    let (along, four) = (!(plane[0] ^ plane[0] >> 1), same(1) & same(2) & same(3));
    let two_wide = |rows: u64| rows & rows >> 1 & along;
    let (low, square, differs) = (two_wide(same(1)), two_wide(four), other[0] ^ other[1]);
    let wide = low & low >> 1 & low >> 2 & low >> 3 & low >> 4;
    (two_wide(four & same(4) & same(5)) | square & square >> 1 | wide) & inside >> 5 & (differs ^ differs >> 1)
}

/// For one column of words in some `rows` of a tile: the plane's [`windows`], and for each half how many those are and how
/// many the plane above has.
#[multiversion(targets("x86_64+avx2+popcnt"))]
fn tally(plane: &Bitmap, above: &Bitmap, column: usize, rows: Range<usize>) -> ([u64; TILE], [[u32; 2]; 2]) {
    let (mut own, mut other, mut found, mut controls) = ([0; TILE + 5], [0; TILE + 5], [0; TILE], [0; TILE]);
    for (at, y) in (0..TILE + 5).zip(rows.start..rows.end + 5) {
        (own[at], other[at]) = (plane.word(column, y), above.word(column, y));
    }
    let inside = plane.inside(column);
    for y in 0..TILE {
        let six = |all: &[u64; TILE + 5]| [all[y], all[y + 1], all[y + 2], all[y + 3], all[y + 4], all[y + 5]];
        let inside = if y < rows.len() { inside } else { 0 };
        (found[y], controls[y]) = (windows(six(&own), six(&other), inside), windows(six(&other), six(&own), inside));
    }
    let mut counts = [[0; 2]; 2];
    for (half, counts) in counts.iter_mut().enumerate() {
        for y in 0..TILE {
            counts[0] += ((found[y] >> (TILE * half)) as u32).count_ones();
            counts[1] += ((controls[y] >> (TILE * half)) as u32).count_ones();
        }
    }
    (found, counts)
}

/// One bit of some channels, and the bit above it.
struct Plane<'a> {
    picture: &'a Raster,
    channels: &'a [&'a [u8]],
    bit: u8,
    own: &'a Bitmap,
    above: &'a Bitmap,
}

/// The tiles with more such windows than a picture has by itself.
#[derive(Default)]
struct Tiles {
    /// By row and column.
    places: BTreeSet<[usize; 2]>,
    area: Option<Rect>,
    /// How many have windows of zeros only, of ones only, and of both.
    by_value: [usize; 3],
}

impl Plane<'_> {
    fn judge(&self) -> Option<Mark> {
        let (own, all) = (self.own, self.own.bounds());
        let is_calmer = |area: Rect, by: usize| by * self.own.edges(area) < self.above.edges(area);
        let is_unseen = |area| has_unseen_edges(self.picture, own, area, 20 + (1 << self.bit));
        let tiles = self.tiles();
        let is_calm = is_calmer(all, 2) && self.is_calmer_downwards();
        let free_levels = if is_calm { self.free_levels() } else { 0 };
        let is_replaced = free_levels > 0;
        let area = tiles.area.filter(|_| tiles.places.len() >= 2).or(is_replaced.then_some(all))?;
        let counts = |glyph: Rect| {
            let (left, right) = (glyph.left / TILE, glyph.right / TILE);
            let mut rows = glyph.top / TILE..=glyph.bottom / TILE;
            (is_replaced || rows.any(|row| tiles.places.range([row, left]..=[row, right]).next().is_some()))
                && is_unseen(glyph)
        };
        let thick = |plane: &Bitmap| marks(&plane.thick_parts(), counts);
        let mark = marks_either_way(own, counts).or_else(|| thick(own)).or_else(|| thick(&own.inverted()));

        let ([zeros, ones, both], count) = (tiles.by_value, tiles.places.len());
        let is_close = 3 * count * TILE * TILE >= area.area();
        // Ink has one value and lies close together, and the picture's own noise shows around it.
        let is_over_noise = zeros.max(ones) >= 4.max(count * 9 / 10)
            && is_close
            && 3 * own.edges(area) > area.area()
            && own.busyness() > 0.45
            && 3 * count * TILE * TILE <= all.area();
        let is_picture = free_levels >= 4
            && self.above.busyness() > 0.02
            && own.edges(all) >= 100
            && all.area() >= 1 << 14
            && is_unseen(all)
            || both >= 8 && is_calmer(area, 2) && self.is_calmer_downwards() && self.free_levels() >= 4;
        let motif = if is_over_noise || is_picture { Motif::Drawing } else { Motif::Trace };
        let whole = Mark { motif, area: if is_replaced { all } else { area }, score: (16.0 + count as f64).min(128.0) };
        match mark {
            Some(mark) if motif == Motif::Trace => Some(mark),
            Some(mark) => Some(mark.joined(Mark { area: tiles.area.unwrap_or(mark.area), ..whole })),
            None => (motif > Motif::Trace
                || count >= 6 && is_close && (is_calmer(area, 1) || zeros.max(ones) == count))
                .then_some(whole),
        }
    }

    fn is_calmer_downwards(&self) -> bool {
        let edges = |plane: &Bitmap| {
            plane
                .like(|column, y| plane.word(column, y) ^ plane.word(column, y.saturating_sub(1)))
                .count(plane.bounds())
        };
        3 * edges(self.own) < 2 * edges(self.above)
    }

    fn tiles(&self) -> Tiles {
        let (plane, mut tiles) = (self.own, Tiles::default());
        let last_row = plane.height.saturating_sub(5);
        for (top, column) in (0..last_row).step_by(TILE).flat_map(|top| (0..plane.columns()).map(move |at| (top, at))) {
            let rows = top..last_row.min(top + TILE);
            let (windows, counts) = tally(plane, self.above, column, rows.clone());
            for (half, [own, controls]) in [0, TILE].into_iter().zip(counts) {
                let left = 64 * column + half;
                if own < 12 + 2 * controls {
                    continue;
                }
                let tile = Rect::new(left, top, TILE, rows.len()).grown([0, 0], plane.bounds());
                if !(16..tile.area().saturating_sub(16)).contains(&plane.count(tile)) {
                    continue;
                }
                let in_row = |y: usize| {
                    (0..TILE).filter(move |x| windows[y - top] >> (half + x) & 1 == 1).map(move |x| [left + x, y])
                };
                let places: Vec<_> = rows.clone().flat_map(in_row).step_by(own as usize / 32 + 1).collect();
                if self.channels.iter().all(|samples| self.is_unexplained(samples, tile, &places)) {
                    let ones = places.iter().filter(|&&[x, y]| plane.get(x, y) == Some(true)).count();
                    tiles.by_value[if 6 * ones.min(places.len() - ones) > places.len() {
                        2
                    } else {
                        2 * ones / (places.len() + 1)
                    }] += 1;
                    tiles.places.insert([top / TILE, left / TILE]);
                    tiles.area = Some(tiles.area.map_or(tile, |area| area.union(tile)));
                }
            }
        }
        tiles
    }

    /// An edge between two flat colours makes such windows too, and so do samples that are clipped or come in coarse steps. None
    /// of those has three levels in a window, and both values of the bit at those levels.
    fn is_unexplained(&self, samples: &[u8], tile: Rect, windows: &[[usize; 2]]) -> bool {
        let (&Self { picture, bit, .. }, mut is_present) = (self, [false; 256]);
        picture.rows(samples, tile).flatten().for_each(|&sample| is_present[usize::from(sample >> bit)] = true);
        let is_telling = |&&[x, y]: &&[usize; 2]| {
            let mut levels = [0; 16];
            let window = picture.rows(samples, Rect::new(x, y, 4, 4)).flatten();
            levels.iter_mut().zip(window).for_each(|(level, sample)| *level = sample >> bit >> 1);
            let other = levels.iter().find(|&&level| level != levels[0]);
            is_present[usize::from(samples[y * picture.width + x] >> bit ^ 1)]
                && !levels.contains(&0)
                && !levels.contains(&(255 >> bit >> 1))
                && levels.iter().any(|level| *level != levels[0] && Some(level) != other)
        };
        3 * windows.iter().filter(is_telling).count() >= windows.len()
    }

    /// At how many levels the bit takes both values. There are none if it mostly follows from the level, as it does
    /// in samples that were widened from fewer bits or are of a few colours.
    fn free_levels(&self) -> usize {
        let mut counts = [0; 256];
        (0..256).zip(Histogram::of(self.channels[0]).0).for_each(|(value, count)| counts[value >> self.bit] += count);
        let levels = counts.as_chunks::<2>().0;
        let total = |value: usize| levels.iter().map(|level| level[value]).sum::<usize>();
        let rarer = usize::from(total(1) < total(0));
        let shared: usize = levels.iter().map(|level| level[rarer].min(4 * level[1 - rarer])).sum();
        let is_free =
            10 * shared >= 8 * total(rarer) && levels.iter().filter(|level| level[1 - rarer] > 0).count() >= 8;
        levels.iter().filter(|level| is_free && level[0].min(level[1]) >= 8).count()
    }
}
