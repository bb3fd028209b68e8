//! A picture as a viewer shows it, at its own size and halved again and again.

use std::borrow::Cow;

use warpsmith_media::image::Raster;

use crate::networks::Gpu;

pub(crate) struct Pyramid<'a> {
    pub levels: Vec<Cow<'a, Raster>>,
    /// The usual colour at its edges, which is taken to go on beyond them.
    pub surround: [u8; 3],
    /// Where the networks run, if not on the CPU.
    pub gpu: Option<Gpu<'a>>,
}

impl<'a> Pyramid<'a> {
    pub fn of(picture: &'a Raster, gpu: Option<Gpu<'a>>) -> Self {
        /// Writing that fills a lower level has been found at the one before.
        const LEAST_SIDE: usize = 12;
        let mut levels = vec![picture.as_shown()];
        while let Some(last) = levels.last().filter(|last| last.width.min(last.height) >= 2 * LEAST_SIDE) {
            levels.push(Cow::Owned(last.halved()));
        }
        Self { surround: levels[0].surround(), levels, gpu }
    }
}
