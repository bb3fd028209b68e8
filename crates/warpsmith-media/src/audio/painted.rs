//! Finds writing and codes that are painted in a spectrogram.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::{Scale, Spectrogram};
use crate::image::writing::{self, Line};
use crate::image::{Bitmap, Histogram, Mark, Motif, Raster, Rect, Shape, Sighting, View, barcode, finders, shapes};

/// Letters are anything from a tenth of a second to seconds wide, and from a few rows to all of them high.
const SCALES: [Scale; 7] = [[1, 2], [2, 1], [1, 8], [2, 4], [4, 2], [4, 8], [12, 4]];
/// More shapes in a row are the beats of a tune.
const LONGEST_LINE: usize = 80;
/// Some 90 dB below full scale. Lower down, a codec leaves patches of all shapes.
const AUDIBLE: i32 = 75;
/// The picture is cut at levels so far apart.
const LEVELS_APART: usize = 12;

/// What shows best, with the scale at which to draw it. The sighting counts the rows and columns of that scale.
pub fn examine(spectrogram: &Spectrogram) -> Option<(Scale, Sighting)> {
    let seen = SCALES.into_iter().filter_map(|scale| Some((scale, at_scale(&spectrogram.joined(scale))?)));
    let (scale, (mark, cut)) = seen.max_by_key(|(_, (mark, _))| (mark.motif, mark.score as usize))?;

    // The eye does better with more detail than the shapes were told in.
    let finer = [scale[0].div_ceil(4), scale[1].div_ceil(if mark.area.height() < 24 { 4 } else { 2 })];
    let (picture, [across, down]) = (spectrogram.joined(finer).picture, [0, 1].map(|axis| scale[axis] / finer[axis]));
    let Rect { left, top, right, bottom } = mark.area;
    let area = Rect { left: left * across, top: top * down, right: right * across, bottom: bottom * down };
    let area = area.grown([0, 0], picture.bounds());
    let loud = Histogram::of(picture.rows(&picture.colours[0], area).flatten()).quantile(0.97);

    // Letters that touch are not told as such, so a line is shown well beyond its ends.
    let margins = if mark.motif != Motif::Writing && mark.motif != Motif::Trace {
        [area.width() / 8, area.height() / 8]
    } else {
        [area.width().max(1500), area.height()]
    };
    let shown = area.grown(margins.map(|margin| margin + 4), picture.bounds());
    let side = |own: usize, least: usize| (own * least.div_ceil(own)).min(1 << 13) as u16;
    let size = View::Resize(side(shown.width(), 600), side(shown.height(), 240));
    let views = vec![View::Crop(shown), View::Levels(cut.saturating_sub(24).min(loud.saturating_sub(36)), loud), size];
    Some((finer, Sighting { views, mark: Mark { area, ..mark } }))
}

/// What shows, and the level at which it does best.
fn at_scale(spectrogram: &Spectrogram) -> Option<(Mark, u8)> {
    let (picture, levels) = (&spectrogram.picture, &spectrogram.picture.colours[0]);
    let histogram = Histogram::of_some(levels);
    let loudest = histogram.quantile(0.998);
    // Below this lies the rounding of samples to 16 bits.
    let quietest = histogram.quantile(0.2).max(30);
    let mut marks = Vec::new();
    for cut in (quietest.saturating_add(6)..loudest.saturating_sub(4)).rev().step_by(LEVELS_APART) {
        let ink = Bitmap::of(levels, picture.width, |level| level > cut);
        let shapes = shapes::shapes(&ink);
        let lines = writing::lines(&ink, &shapes).into_iter().filter_map(|line| letters(&line, picture, cut));
        // Chords make up squares too, but nothing that reads.
        let sites = finders::sites(&ink, &shapes).into_iter().filter(|site| barcode::is_in(&ink, site.bounds));
        let gaps = LazyCell::new(|| shapes::shapes(&ink.inverted()));
        let sheets = shapes.iter().filter(|shape| is_sheet(shape, picture));
        let grounds = sheets.filter_map(|sheet| left_out(sheet.bounds, &gaps));
        marks.extend(lines.chain(sites.map(|site| Mark::of_site(&site))).chain(grounds).map(|mark| (cut, mark)));
    }
    let &(cut, best) = marks.iter().max_by_key(|(_, mark)| (mark.motif, mark.score as usize))?;
    let alike = marks.iter().filter(|(other, mark)| *other == cut && mark.motif > Motif::Trace);
    Some((alike.map(|(_, mark)| *mark).reduce(Mark::joined).unwrap_or(best), cut))
}

/// The level that this share of an area stays below.
fn level(picture: &Raster, area: Rect, share: f64) -> i32 {
    Histogram::of(picture.rows(&picture.colours[0], area).flatten()).quantile(share).into()
}

/// The level of what sounds just above and below an area.
fn surroundings(picture: &Raster, area: Rect, reach: usize) -> i32 {
    let above = Rect { top: area.top.saturating_sub(reach), bottom: area.top.saturating_sub(1), ..area };
    let below = Rect { top: area.bottom + 1, bottom: picture.height.min(area.bottom + reach), ..area };
    let bands = [above, below].into_iter().filter(|band| band.top < band.bottom);
    bands.map(|band| level(picture, band, 0.92)).max().unwrap_or(255)
}

/// Syllables, notes and drum beats stand in rows too. But they fade towards the highest pitches, differ in loudness,
/// and have other sounds just above and below them.
fn letters(line: &Line, picture: &Raster, cut: u8) -> Option<Mark> {
    let (height, top, bottom) =
        (line.median(Rect::height), line.median(|glyph| glyph.top), line.median(|glyph| glyph.bottom));
    let lettered = line.share(|glyph| (1.25..3.0).contains(&glyph.crossings()) && glyph.fill() < 0.85);
    let is_aligned = line.aligned(|glyph| glyph.bottom) >= 0.6 && line.aligned(|glyph| glyph.top) >= 0.35;
    (height >= 8 && top + 6 < bottom && line.glyphs.len() >= 6 && lettered >= 0.4 && is_aligned).then_some(())?;

    let quarter = |number: usize| top + number * (bottom - top) / 4;
    let quarters =
        [0, 1, 2, 3].map(|at| level(picture, Rect { top: quarter(at), bottom: quarter(at + 1), ..line.bounds }, 0.92));
    let (faintest, loudest) = (quarters.into_iter().min()?, quarters.into_iter().max()?);
    let usual = line.median(|glyph| level(picture, glyph, 0.9) as usize) as i32;
    let is_even =
        loudest - faintest <= 12 && line.share(|glyph| (level(picture, glyph.bounds, 0.9) - usual).abs() <= 4) >= 0.85;
    let clearance = faintest - surroundings(picture, line.bounds, (height / 3).max(3));
    // No instrument stops 40 dB short both above and below, so then the letters may be of any loudness.
    let is_even = is_even || clearance >= 80 && line.bounds.bottom + 2 < picture.height;
    // Far below a sound's own level, its clicks join it to its neighbours in shapes of all kinds.
    (is_even && faintest >= AUDIBLE && clearance >= 10 && (1..=40).contains(&(faintest - i32::from(cut))))
        .then_some(())?;
    let is_sure = (7..=LONGEST_LINE).contains(&line.glyphs.len())
        && clearance >= 16
        && clearance * height as i32 >= 520
        && height >= 12;
    let motif = if is_sure { Motif::Writing } else { Motif::Trace };
    (is_sure || height >= 12).then(|| Mark { motif, ..Mark::of_line(line) })
}

/// Whether a shape is a painted ground. No noise is as level, and no instrument has such sharp edges.
fn is_sheet(shape: &Shape, picture: &Raster) -> bool {
    let area = shape.bounds;
    let is_level = || {
        let plateau = level(picture, area, 0.55);
        level(picture, area, 0.97) - plateau <= 4 && plateau - surroundings(picture, area, 6) >= 30
    };
    area.height() >= 16 && area.width() >= 50 && shape.fill() >= 0.5 && shape.crossings() >= 2.0 && is_level()
}

/// The letters that are left out of a sheet, if it has gaps of several kinds.
fn left_out(sheet: Rect, gaps: &[Shape]) -> Option<Mark> {
    let is_inside = |&&Shape { bounds: gap, .. }: &&Shape| {
        gap.left > sheet.left && gap.top > sheet.top && gap.right < sheet.right && gap.bottom < sheet.bottom
    };
    let kinds: BTreeSet<_> = gaps.iter().filter(is_inside).map(|gap| (gap.pixels / 4, gap.runs)).collect();
    (kinds.len() >= 6).then_some(Mark { motif: Motif::Drawing, area: sheet, score: 4.0 * kinds.len() as f64 })
}

/// The scales at which letters of any shape look about as they do in print, each with its loud parts drawn. A
/// reader finds them at any size, so only the ratios differ, but a short recording can afford more detail.
pub fn views(spectrogram: &Spectrogram) -> impl Iterator<Item = (Scale, Raster)> {
    const SMALL: usize = 2_500_000;
    let scales = match spectrogram.picture.bounds().area() {
        ..SMALL => &[[1, 1], [3, 1], [1, 3], [9, 1], [1, 9]][..],
        _ => &[[3, 3], [6, 2], [2, 6], [18, 2], [1, 9]],
    };
    scales.iter().filter_map(|&scale| {
        let picture = spectrogram.joined(scale).picture;
        let histogram = Histogram::of_some(&picture.colours[0]);
        let loudest = Some(histogram.quantile(0.999)).filter(|&level| i32::from(level) >= AUDIBLE)?;
        let levels = View::Levels(histogram.quantile(0.1).max(loudest.saturating_sub(150)), loudest);
        Some((scale, levels.draw(&picture)?))
    })
}

/// The parts of the spectrogram, at many scales, that hold an area which was seen at one. Each has its own levels.
pub fn closer_views(
    spectrogram: &Spectrogram,
    seen_at: Scale,
    area: Rect,
) -> impl Iterator<Item = (Scale, [View; 2], Raster)> {
    /// Of the writing, in rows.
    const HEIGHTS: std::ops::Range<usize> = 12..260;
    let [across, down] = seen_at;
    let scales = [1, 2, 4, 8, 16].into_iter().flat_map(|across| [1, 2, 4, 8].map(|down| [across, down]));
    let is_alike = move |&[x, y]: &Scale| {
        let stretch = (across * y) as f64 / (x * down) as f64;
        (0.3..3.5).contains(&stretch)
            && HEIGHTS.contains(&(area.height() * down / y))
            && area.width() * across / x < 4000
    };
    scales.filter(is_alike).filter_map(move |scale @ [x, y]| {
        let picture = spectrogram.joined(scale).picture;
        let own = Rect {
            left: area.left * across / x,
            top: area.top * down / y,
            right: area.right * across / x,
            bottom: area.bottom * down / y,
        };
        // Further letters and lines may have been too wide or too low at the first scale.
        let shown = own.grown([own.width().max(8 * own.height()), own.height()], picture.bounds());
        let inside = Histogram::of(picture.rows(&picture.colours[0], own.grown([0, 0], picture.bounds())).flatten());
        let loudest = inside.quantile(0.995);
        let views = [
            View::Crop(shown),
            View::Levels(inside.quantile(0.25).clamp(loudest.saturating_sub(70), loudest.saturating_sub(16)), loudest),
        ];
        Some((scale, views, views[1].draw(&views[0].draw(&picture)?)?))
    })
}
