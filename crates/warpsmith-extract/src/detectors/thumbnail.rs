//! Finds a thumbnail that shows something other than its picture.

use warpsmith_media::image::{self, compare};

use super::Detector;
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "thumbnail",
    "Reports a JPEG's EXIF thumbnail if it shows something else than the picture, and gives a hint if the picture was \
     cropped or retouched since.",
    |node| node.kind == Kind::Coefficients,
    run,
)
.with_steps(&[&STEP])
.slow()
.thorough();

static STEP: StepKind<()> = StepKind::new("thumbnail", "a JPEG's thumbnail, as it is stored", |(), value, _| {
    Ok(value.with_bytes(warpsmith_formats::thumbnail)?.ok_or("finds no thumbnail")?.into())
});

fn run(file: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Ok(stored) = file.derived(STEP.step(), "in the thumbnail") else { return Ok(()) };
    let (Ok(thumbnail), Ok(picture)) = (stored.value.picture(), file.value.picture()) else { return Ok(()) };
    // A camera's own thumbnail often outlives the cropping of its picture.
    let is_cameras = (thumbnail.width, thumbnail.height) == (160, 120);
    match compare::likeness(&thumbnail, &picture) {
        Some(..0.4) if !is_cameras || image::plain_marks(&thumbnail).is_some() => {
            let preview = Some(format!("another picture, {} × {} pixels", thumbnail.width, thumbnail.height));
            let claim = Claim { preview, ..Claim::of(&stored, 32.0) };
            out.report(stored, claim);
        }
        Some(likeness @ ..0.85) => {
            out.hint_at_view(&stored.origin, "the thumbnail differs from the picture", 32.0 * (1.0 - likeness))
        }
        _ => {}
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::jpeg_of;

    use crate::detectors::testing::{assert_draws, assert_quiet};

    /// A row of flat blocks, each `repeats` times.
    fn stripes(app1: &[u8], shades: &[i16], repeats: usize) -> Vec<u8> {
        let block = |&shade: &i16| vec![std::array::from_fn(|at| if at == 0 { shade } else { 0 }); repeats];
        jpeg_of(app1, &shades.iter().flat_map(block).collect::<Vec<_>>())
    }

    #[test]
    fn only_a_thumbnail_of_something_else_is_reported() {
        let with_thumbnail = |shades: &[i16]| {
            let small = stripes(b"", shades, 1);
            // An empty first directory, and a second with the thumbnail's place and length.
            let tags = [0x0201_0004, 1, 44, 0x0202_0004, 1, small.len() as u32, 0].map(u32::to_be_bytes);
            let exif = [b"Exif\0\0MM\0*\0\0\0\x08\0\0\0\0\0\x0E\0\x02", tags.as_flattened(), &small].concat();
            stripes(&exif, &[-90, -30, 30, 90], 4)
        };
        assert_quiet(&with_thumbnail(&[-90, -30, 30, 90]));
        assert_eq!(assert_draws(&with_thumbnail(&[90, -90, -90, 90]), "thumbnail").width, 32);
    }
}
