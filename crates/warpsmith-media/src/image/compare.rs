//! What shows only when pictures are held against each other.

use super::faint::{UNSEEN, other_code};
use super::raster::Channel;
use super::view::stretched;
use super::{Bitmap, Mark, Motif, Raster, Rect, Sighting, crop, marks, marks_either_way, plain_marks};

/// A way to make one picture of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combination {
    /// Of each colour.
    Xor,
    /// White where they are equal, and black where they differ most.
    Difference,
}

impl Combination {
    /// Each of them.
    pub const ALL: [Self; 2] = [Self::Xor, Self::Difference];

    /// As a step names it.
    pub fn name(self) -> &'static str {
        ["xor", "difference"][self as usize]
    }

    /// The pictures must be of one size.
    pub fn draw(self, a: &Raster, b: &Raster) -> Raster {
        let colours = match self {
            Self::Xor => (a.rgb().into_iter().zip(b.rgb()).take(a.colours.len().max(b.colours.len())))
                .map(|(a, b)| a.iter().zip(b).map(|(a, b)| a ^ b).collect())
                .collect(),
            Self::Difference => {
                let differences = differences(a, b);
                let most = differences.iter().copied().max().unwrap_or(0);
                vec![differences.into_iter().map(|difference| !stretched(difference, 0, most)).collect()]
            }
        };
        Raster::new(a.width, colours)
    }
}

/// For each pixel, in the colour that differs most.
pub(super) fn differences(a: &Raster, b: &Raster) -> Channel {
    let mut most = vec![0; a.bounds().area()];
    for (a, b) in a.rgb().into_iter().zip(b.rgb()) {
        most.iter_mut().zip(a).zip(b).for_each(|((most, a), b)| *most = a.abs_diff(*b).max(*most));
    }
    most
}

/// What two pictures of one size show together, and neither does alone.
pub fn together(a: &Raster, b: &Raster) -> Option<(Combination, Sighting)> {
    let differences = differences(a, b);
    let most = differences.iter().copied().max().filter(|&most| most > 0)?;
    let sighting = |ink: &Bitmap, mark: Mark| Sighting { views: crop(ink, mark.area).into_iter().collect(), mark };
    let whole = |motif, score| Mark { motif, area: a.bounds(), score };

    // Two shares of a secret are each noise.
    let [first, second] = [a, b].map(|picture| Bitmap::plane(picture.rgb()[1], picture.width, 7));
    let (xor, noise) = (first.with(&second, |a, b| a ^ b), first.busyness().min(second.busyness()));
    if noise > 0.2 && a.bounds().area() >= 400 && (1e-4..0.6 * noise).contains(&xor.busyness()) {
        let is_drawing =
            noise > 0.4 && (0.01..0.99).contains(&(xor.count(a.bounds()) as f64 / a.bounds().area() as f64));
        let mark = marks_either_way(&xor, |_| true).or(is_drawing.then(|| whole(Motif::Drawing, 64.0)))?;
        return Some((Combination::Xor, sighting(&xor, mark)));
    }
    // Two takes of one screen differ by words too, but those can be seen in one of them.
    let is_unseen = |area: Rect| {
        let texture = |picture: &Raster| {
            let steps = picture.rows(picture.rgb()[1], area).flat_map(|row| row.windows(2));
            steps.map(|pair| usize::from(pair[0].abs_diff(pair[1]))).sum::<usize>()
        };
        let (first, second) = (texture(a), texture(b));
        most <= UNSEEN || most <= 3 * UNSEEN && first.min(second) > first.abs_diff(second)
    };
    let ink = Bitmap::of(&differences, a.width, |difference| difference > most / 4);
    let mark = if most <= 3 * UNSEEN {
        marks_either_way(&ink, is_unseen).or_else(|| other_code(&ink, is_unseen))
    } else {
        None
    };
    let mark = mark.or((most <= 2 && !a.is_lossy && !b.is_lossy).then(|| whole(Motif::Trace, 16.0)))?;
    Some((Combination::Difference, sighting(&ink, mark)))
}

/// What a frame shows that the frames `around` it, which are of its size, do not.
pub fn flash(frame: &Raster, [before, after]: [&Raster; 2]) -> Option<Mark> {
    let differs = |a, b| Bitmap::of(&differences(a, b), frame.width, |difference| difference > 40);
    let passing = differs(frame, before).with(&differs(frame, after), |a, b| a & b);
    let passing = passing.with(&differs(before, after), |passing, moved| passing & !moved);
    let area = passing.thick_parts().extent().or_else(|| passing.extent())?;
    // The letters may stand on a ground of their own, which is then what passes.
    let is_patch = 2 * passing.count(area) > area.area();
    let on_patch = || plain_marks(&frame.crop(area)).map(|mark| Mark { area, ..mark });
    let is_replaced = is_patch && 2 * area.area() > frame.bounds().area();
    let trace = is_replaced.then_some(Mark { motif: Motif::Trace, area, score: 16.0 });
    marks(&passing, |_| true).or_else(|| is_patch.then(on_patch)?).or(trace)
}

/// How much a thumbnail looks like its picture, up to 1. It may be turned, mirrored, or framed in black bars. There is
/// no telling if either is blank.
pub fn likeness(thumbnail: &Raster, picture: &Raster) -> Option<f64> {
    const SIDE: usize = 16;
    let outline = |picture: &Raster| {
        let luma = picture.resize(SIDE, SIDE).luma();
        let mean = luma.iter().map(|&luma| f64::from(luma)).sum::<f64>() / luma.len() as f64;
        let length = luma.iter().map(|&luma| (f64::from(luma) - mean).powi(2)).sum::<f64>().sqrt();
        (length > 2.0 * SIDE as f64)
            .then(|| luma.iter().map(|&luma| (f64::from(luma) - mean) / length).collect::<Vec<_>>())
    };
    let unframed = |(width, height): (usize, usize)| {
        let (width, height) = match thumbnail.width * height > width * thumbnail.height {
            true => ((thumbnail.height * width / height).max(1), thumbnail.height),
            false => (thumbnail.width, (thumbnail.width * height / width).max(1)),
        };
        [0, 1, 2].map(|halves| {
            Rect::new((thumbnail.width - width) * halves / 2, (thumbnail.height - height) * halves / 2, width, height)
        })
    };
    let large = outline(picture)?;
    let areas =
        [[thumbnail.bounds(); 3], unframed((picture.width, picture.height)), unframed((picture.height, picture.width))];
    let turned = |at: usize, way: usize| {
        let [x, y] = [(at % SIDE) ^ ((way & 1) * (SIDE - 1)), (at / SIDE) ^ ((way >> 1 & 1) * (SIDE - 1))];
        if way < 4 { y * SIDE + x } else { x * SIDE + y }
    };
    let best_way = |small: Vec<f64>| {
        let correlation = |way| large.iter().enumerate().map(|(at, large)| large * small[turned(at, way)]).sum();
        (0..8).map(correlation).fold(-1.0, f64::max)
    };
    areas.into_iter().flatten().filter_map(|area| outline(&thumbnail.crop(area))).map(best_way).reduce(f64::max)
}
