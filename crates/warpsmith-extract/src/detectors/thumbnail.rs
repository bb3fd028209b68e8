//! Finds a thumbnail that shows something other than its picture.

use warpsmith_senses::sight::{self, compare};

use super::Detector;
use crate::pipeline::{Artifact, Claim, Context, Kind, Step, content_of};
use crate::{Error, senses};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reports a JPEG's EXIF thumbnail if it shows something else than the picture, and gives a hint if the picture was \
     cropped or retouched since.",
    |artifact| artifact.kind == Kind::Coefficients,
    run,
)
.replaying(replay)
.slow();

const STEP: &str = "thumbnail";

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(bytes) = warpsmith_formats::thumbnail(file) else { return Ok(()) };
    let (Ok(thumbnail), Some(picture)) = (senses::picture_for(&Step::new(STEP), &bytes, 0), file.picture()) else {
        return Ok(());
    };
    let origin = file.origin.derived(Step::new(STEP), 1, "in the thumbnail");
    // A camera's own thumbnail often outlives the cropping of its picture.
    let is_cameras = (thumbnail.width, thumbnail.height) == (160, 120);
    match compare::likeness(&thumbnail, picture) {
        Some(..0.4) if !is_cameras || sight::plain_marks(&thumbnail).is_some() => {
            let preview = Some(format!("another picture, {} × {} pixels", thumbnail.width, thumbnail.height));
            let claim = Claim { preview, ..Claim::new(content_of(&bytes), 32.0) };
            context.report(bytes, &origin, claim);
        }
        Some(likeness @ ..0.85) => {
            context.hint_at_view(&origin, "the thumbnail differs from the picture", 32.0 * (1.0 - likeness))
        }
        _ => {}
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    (step.name == STEP).then(|| warpsmith_formats::thumbnail(file).ok_or_else(|| step.refuse("finds no thumbnail")))
}
