//! Finds writing and codes that differ from their ground by too little to be seen.

use std::collections::HashMap;

use super::view::distances;
use super::{Bitmap, Candidate, Lane, Mark, Motif, Raster, Rect, View, barcode, marks, marks_either_way};

/// The most levels by which what is too faint to notice differs from its ground.
pub(super) const UNSEEN: u8 = 10;
/// Up to this many, it is easily missed.
pub(super) const PALE: u8 = 16;

pub(super) fn examine(picture: &Raster) -> Vec<Candidate> {
    let mut found = Vec::new();
    let shown = || picture.colours.iter().chain(&picture.alpha);
    let contrast = |area: Rect| shown().map(|channel| range(picture, channel, area)).max().unwrap_or(0);
    for ground in grounds(picture) {
        let distances = distances(picture, ground);
        // A codec's noise is a level or two, and so are the smoothed edges of letters.

        let seen = [0, 1, 3].into_iter().filter(|&noise| noise != 1 || picture.is_lossy).filter_map(|noise| {
            let ink = Bitmap::of(&distances, picture.width, |far| far > noise && far <= PALE);
            let unseen = |area| contrast(area) <= UNSEEN;
            // On a ground with no noise at all, even a short word is no chance if it is large.
            let is_clear = |mark: &Mark| {
                noise == 0
                    && !picture.is_lossy
                    && mark.area.height() >= 24
                    && 8 * ink.edges(mark.area) < mark.area.area()
            };
            let promoted = |mark: Mark| {
                if is_clear(&mark) { Mark { motif: mark.motif.max(Motif::Writing), ..mark } } else { mark }
            };
            let mark = marks(&ink, unseen).map(promoted).or_else(|| other_code(&ink, unseen));
            // Pale letters are a matter of style, but nobody could scan a pale code.
            let demoted =
                |mark: Mark| if mark.motif == Motif::Code { mark } else { Mark { motif: Motif::Trace, ..mark } };
            let pale = || marks(&ink, |area| contrast(area) <= PALE).map(demoted);
            Some((mark.or_else(pale)?, ink))
        });
        let best = seen.max_by_key(|(mark, _)| (mark.motif, mark.score as usize));
        found.extend(best.map(|(mark, ink)| {
            let inked = picture.rows(&distances, mark.area).flatten().filter(|far| (1..=PALE).contains(far));
            Candidate { view: View::Near(ground, super::Histogram::of(inked).quantile(0.7)), mark, ink }
        }));
    }
    // A plane shows writing on any ground, so it comes first.
    let lanes = Lane::ALL[..4].iter().filter_map(|&lane| Some((lane, lane.of(picture)?)));
    let planes = super::each_of(picture.width * picture.height, lanes, |(lane, samples)| {
        let (mut planes, is_alpha) = (Vec::new(), lane == Lane::Alpha);
        let is_unseen = |area| match is_alpha {
            true => range(picture, samples, area) <= UNSEEN && samples[area.top * picture.width + area.left] > 127,
            false => contrast(area) <= UNSEEN,
        };
        for bit in 0..if is_alpha { 3 } else { u8::from(!picture.is_lossy) } {
            let ink = Bitmap::plane(samples, picture.width, bit);
            let mark = marks_either_way(&ink, is_unseen);
            planes.extend(mark.map(|mark| Candidate { view: View::Plane(lane, bit), mark, ink }));
        }
        planes
    });
    let mut planes: Vec<_> = planes.into_iter().flatten().collect();
    // Smoothed letters have edges of every shade, and those make a plane ragged.
    planes.retain(|plane| {
        let is_clearer = |other: &Candidate| other.ink.correlation(&plane.ink, other.mark.area).abs() < 0.9;
        !found.iter().any(|other| other.mark.area.overlaps(plane.mark.area) && is_clearer(other))
    });
    planes.extend(found);
    planes
}

/// How many levels the samples in and around `area` span.
fn range(picture: &Raster, channel: &[u8], area: Rect) -> u8 {
    let (mut least, mut most) = (u8::MAX, 0);
    for row in picture.rows(channel, area.grown([1, 1], picture.bounds())) {
        (least, most) = row.iter().fold((least, most), |(least, most), &sample| (least.min(sample), most.max(sample)));
        if most - least > PALE {
            break;
        }
    }
    most - least
}

/// The few colours that fill large flat parts, but for those that are close to a commoner one.
fn grounds(picture: &Raster) -> Vec<[u8; 3]> {
    const MOST: usize = 4;
    let (pixels, mut counts) = (picture.bounds().area(), HashMap::new());
    let (step, colour) = (pixels >> 12 | 1, |at: usize| picture.rgb().map(|channel| channel[at]));
    for at in (0..pixels - 2).step_by(step).filter(|&at| colour(at) == colour(at + 2)) {
        *counts.entry(colour(at)).or_insert(0) += step;
    }
    let mut common: Vec<_> = counts.into_iter().filter(|&(_, count)| 40 * count >= pixels).collect();
    common.sort_by_key(|&(colour, count)| (std::cmp::Reverse(count), colour));
    let mut grounds: Vec<[u8; 3]> = Vec::new();
    for (colour, _) in common {
        if grounds.len() < MOST && grounds.iter().all(|other| (0..3).any(|at| other[at].abs_diff(colour[at]) > 2)) {
            grounds.push(colour);
        }
    }
    grounds
}

/// A code of another kind than QR, if it is all of the ink. Only reading it tells it from a pattern.
pub(super) fn other_code(ink: &Bitmap, counts: impl Fn(Rect) -> bool) -> Option<Mark> {
    let area = ink.extent()?;
    ((30..=70).contains(&(100 * ink.count(area) / area.area())) && ink.busyness() < 0.3 && counts(area))
        .then_some(())?;
    barcode::is_in(ink, area).then_some(Mark { motif: Motif::Code, area, score: 96.0 })
}

/// Whether at most of the edges that `ink` has in `area`, the picture's colours change by no more than `slack`.
pub(super) fn has_unseen_edges(picture: &Raster, ink: &Bitmap, area: Rect, slack: u8) -> bool {
    let area = area.grown([1, 0], ink.bounds());
    let (mut edges, mut seen) = (0, 0);
    for (y, column) in area.rows().flat_map(|y| (area.left / 64..area.right.div_ceil(64)).map(move |at| (y, at))) {
        let mut changes = ink.changes(column, y);
        while changes != 0 {
            let x = 64 * column + changes.trailing_zeros() as usize;
            changes &= changes - 1;
            if (area.left..area.right).contains(&x) {
                let at = y * picture.width + x;
                let mut channels = picture.colours.iter().chain(&picture.alpha);
                edges += 1;
                seen += usize::from(channels.any(|channel| channel[at].abs_diff(channel[at + 1]) > slack));
            }
        }
    }
    4 * seen <= edges
}
