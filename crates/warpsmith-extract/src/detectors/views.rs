//! Finds what is drawn where the eye does not see it.

use warpsmith_formats::Contents;
use warpsmith_senses::sight::{self, Motif, Raster, Sighting, View};

use super::Detector;
use crate::pipeline::{Artifact, Context, Step};
use crate::{Error, Finding, senses};

pub(super) static DETECTOR: Detector = Detector::new(
    "views",
    "Looks at a picture's bit planes, the parity of its colours, the shades next to its flat colours, the colours \
     under transparent pixels, and equal palette entries. Writing, a code or a picture there that the picture itself \
     does not show is saved as PNG.",
    |artifact| artifact.is_picture(),
    run,
)
.replaying(replay)
.slow();

const LOW_BYTES: &str = "low-bytes";

/// Of one picture.
const MOST_SIGHTINGS: usize = 8;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(picture) = artifact.picture() else { return Ok(()) };
    if let Some(low) = artifact.surface().filter(|_| artifact.is_first_frame()).and_then(Raster::of_low_bytes)
        && let Some(mark) = sight::plain_marks(&low).filter(|_| sight::plain_marks(picture).is_none())
    {
        let (origin, sighting) = (artifact.origin.then(Step::new(LOW_BYTES), 1), Sighting { views: Vec::new(), mark });
        senses::tell(context, &low, &origin, &sighting, "in the low bytes of the samples");
    }
    for sighting in sight::examine(picture).iter().take(MOST_SIGHTINGS) {
        // The bits of a payload make patterns too, and the sweep has run before this.
        let explains = |found: &Finding| {
            let is_own = found.steps.split_last().is_some_and(|(_, outer)| outer == artifact.origin.steps);
            is_own && found.detector != DETECTOR.name() && found.area.is_some()
        };
        if sighting.mark.motif < Motif::Writing && context.report.findings.iter().any(explains) {
            continue;
        }
        let place = format!("in {}", sighting.views[0].describe(picture));
        senses::tell(context, picture, &senses::origin_of_pixels(artifact), sighting, &place);
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let draw = || {
        let view =
            View::parse(step.name, &step.argument()).ok_or_else(|| step.refuse("is not written as the manual says"))?;
        let drawn = view.draw(&senses::picture_for(step, file, 0)?);
        Ok(drawn.ok_or_else(|| step.refuse("names something that the picture does not have"))?.png())
    };
    let low_bytes = |contents: Contents| Some(Raster::of_low_bytes(contents.surfaces.first()?)?.png());
    if step.name == LOW_BYTES {
        Some(super::reopen(step, file, low_bytes))
    } else {
        View::NAMES.contains(&step.name).then(draw)
    }
}
