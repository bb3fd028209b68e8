//! Keeps the plans for the last few shapes of picture, since a folder or an animation has many of each.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use warpsmith_formats::Picture;

use super::plan::{Outline, Plan};
use crate::layout::{Depth, Sameness, Source, swept_layouts};

/// An outline takes up to 2 MiB, and a quarter of a byte for each pixel.
const MOST_OUTLINES: usize = 16;
const MOST_PIXELS: u64 = 1 << 24;

/// All that an outline depends on.
type Shape = (Depth, Picture, Sameness);

#[derive(Default)]
pub struct Planner {
    /// The last that was used comes first.
    recent: Mutex<VecDeque<(Shape, Arc<Outline>)>>,
}

impl Planner {
    pub fn plan<'a>(&self, source: &'a Source<'a>, depth: Depth) -> Plan<'a> {
        // Finding out reads the whole picture, which a look at its starts must not wait for.
        let picture =
            source.picture().filter(|picture| depth != Depth::Starts && (!picture.is_lossy || picture.alpha.is_some()));
        let sameness = picture.map_or(Sameness::UNKNOWN, |picture| Sameness::of(picture, source.bytes));
        let outline = || Arc::new(Outline::new(source, swept_layouts(source, depth, &sameness), depth, &sameness));
        let Some(picture) = source.picture().filter(|picture| picture.pixels.cells() <= MOST_PIXELS) else {
            return Plan::new(source, outline());
        };
        let shape = (depth, Picture { showing: None, ..*picture }, sameness);
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent().iter().find(|(other, _)| *other == shape).map(|(_, outline)| outline.clone());
        let (outline, mut recent) = (known.unwrap_or_else(outline), recent());
        recent.retain(|(other, _)| *other != shape);
        recent.truncate(MOST_OUTLINES - 1);
        recent.push_front((shape, outline.clone()));
        Plan::new(source, outline)
    }
}
