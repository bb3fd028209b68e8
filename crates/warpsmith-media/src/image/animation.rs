//! An animation as a viewer shows it, with each frame drawn over those before it.

use warpsmith_formats::{Samples, Showing, Surface};

use super::{Raster, Rect};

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
