//! An animation as a viewer shows it, with each frame drawn over those before it.

use warpsmith_formats::{Samples, Showing, Surface};

use super::compare::differences;
use super::view::distances;
use super::{Bitmap, Raster, Rect};

/// Each of the `frames` on white, with how long it is shown. The first one gives the size.
pub fn stills<'a>(frames: impl Iterator<Item = &'a Surface>) -> impl Iterator<Item = (Raster, u32)> {
    let mut kept: Option<Raster> = None;
    frames.filter_map(move |surface| {
        let (Samples::Picture(picture), frame) = (&surface.samples, Raster::of_surface(surface)?) else { return None };
        let Showing { corner, delay_ms, stays, .. } =
            picture.showing.unwrap_or(Showing { stays: true, ..Showing::default() });
        let blank = || Raster::new(frame.width, vec![vec![255; frame.bounds().area()]; 3]);
        let kept = kept.get_or_insert_with(blank);
        let mut still = kept.clone();
        let area = Rect::new(corner[0] as usize, corner[1] as usize, frame.width, frame.height);
        let width = area.right.min(still.width).saturating_sub(area.left);
        for (to, from) in still.colours.iter_mut().zip(frame.rgb()).filter(|_| width > 0) {
            for y in area.top..area.bottom.min(still.height) {
                let (to, start) = (&mut to[y * still.width + area.left..][..width], (y - area.top) * frame.width);
                let Some(alpha) = &frame.alpha else {
                    to.copy_from_slice(&from[start..][..width]);
                    continue;
                };
                for ((to, &from), &alpha) in to.iter_mut().zip(&from[start..]).zip(&alpha[start..]) {
                    *to = if alpha >= 128 { from } else { *to };
                }
            }
        }
        if stays {
            kept.clone_from(&still);
        }
        Some((still, delay_ms))
    })
}

/// The usual colour of a still's edges, if most of it is of that colour.
fn plain_ground(still: &Raster) -> Option<[u8; 3]> {
    let ground = still.surround();
    let distances = distances(still, ground);
    (10 * distances.iter().filter(|&&far| far <= 16).count() >= 6 * distances.len()).then_some(ground)
}

/// All that any of the stills has on their plain ground, in one picture.
pub fn overlay(stills: &[Raster]) -> Option<Raster> {
    let (mut all, ground) = (stills.first()?.clone(), stills.iter().find_map(plain_ground)?);
    let mut furthest = distances(&all, ground);
    for still in stills {
        for (at, far) in distances(still, ground).into_iter().enumerate() {
            if far > furthest[at] {
                furthest[at] = far;
                all.colours.iter_mut().zip(&still.colours).for_each(|(to, own)| to[at] = own[at]);
            }
        }
    }
    Some(all)
}

/// The middle value of each sample. What covers a place in only a few of the stills is gone from it.
pub fn median(stills: &[Raster]) -> Option<Raster> {
    let (first, mut samples) = (stills.first()?, Vec::new());
    let mut middle = |colour: usize, at: usize| {
        samples.clear();
        samples.extend(stills.iter().map(|still| still.colours[colour][at]));
        *samples.select_nth_unstable(stills.len() / 2).1
    };
    let channel = |colour| (0..first.bounds().area()).map(|at| middle(colour, at)).collect();
    Some(Raster::new(first.width, (0..first.colours.len()).map(channel).collect()))
}

/// The parts of the stills that change, side by side as the letters of a line are.
pub fn filmstrip(stills: &[Raster]) -> Option<Raster> {
    /// No line of writing is longer, in heights.
    const LONGEST: usize = 400;
    let first = stills.first()?;
    let differs = |still: &Raster| Bitmap::of(&differences(first, still), first.width, |far| far > 40).extent();
    let changing = stills.iter().filter_map(differs).reduce(Rect::union)?;
    let (ground, margin) = (plain_ground(first), changing.height() / 3 + 2);
    let rows = changing.grown([0, margin], first.bounds());
    let piece = |still: &Raster| match ground {
        // Letters have places of their own in their frames, and widths of their own.
        Some(ground) => {
            let around = still.crop(rows.grown([margin, 0], first.bounds()));
            let ink = Bitmap::of(&distances(&around, ground), around.width, |far| far > 40).extent()?;
            Some(around.crop(Rect { top: 0, bottom: around.height, ..ink }.grown([1 + margin / 6, 0], around.bounds())))
        }
        None => Some(still.crop(rows)),
    };
    let pieces: Vec<_> = stills.iter().filter_map(piece).collect();
    let width: usize = pieces.iter().map(|piece| piece.width).sum();
    (pieces.len() >= 2 && width <= LONGEST * rows.height()).then_some(())?;
    let channel = |colour: usize| {
        let row =
            |y: usize| pieces.iter().flat_map(move |piece| &piece.colours[colour][y * piece.width..][..piece.width]);
        (0..rows.height()).flat_map(row).copied().collect()
    };
    Some(Raster::new(width, (0..first.colours.len()).map(channel).collect()))
}
