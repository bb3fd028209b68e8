//! Lists metadata by name and value.

use super::Detector;
use crate::pipeline::{Artifact, Context, shortened, text_start};
use crate::{Error, Layout, Metadata, limits};

pub(super) static DETECTOR: Detector = Detector::new(
    "metadata",
    "Lists EXIF, IPTC, XMP, PNG text, ID3, Vorbis comments, mail headers and document properties by name and value. \
     Of nested files it lists the fields that people write.",
    |artifact| artifact.label.as_ref().is_some_and(|label| label.is_written || artifact.origin.depth == 0),
    run,
);

const LONGEST_VALUE: usize = 4096;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let (Some(label), origin) = (&artifact.label, &artifact.origin) else { return Ok(()) };
    if context.report.metadata.len() == limits::METADATA {
        context
            .warn(&Default::default(), &format!("only the first {} pieces of metadata are listed", limits::METADATA));
        return Ok(());
    }
    let value = match label.is_field {
        true => String::from_utf8_lossy(artifact).chars().take(LONGEST_VALUE).collect(),
        false => text_start(artifact).unwrap_or_default(),
    };
    context.report.metadata.push(Metadata {
        layout: Layout::plain(origin.part.as_deref()),
        place: origin.place.clone().unwrap_or_default(),
        length: label.length,
        preview: shortened(&value),
        name: label.name.clone(),
        value,
        written: label.is_written,
        member: origin.member.clone(),
        steps: origin.steps.clone(),
    });
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{exif, png_with_chunk, zip};

    use crate::detectors::testing::search;
    use crate::replay;

    #[test]
    fn fields_are_listed_with_steps_that_lead_to_their_values() {
        let picture = png_with_chunk(b"eXIf", &exif(&[(305, b"Darkroom 3"), (315, b"ask the porter")]));
        let listed = |file: &[u8]| {
            let report = search(file);
            for field in &report.metadata {
                assert_eq!(replay(file, &field.steps.join("|")).unwrap(), field.value.as_bytes());
            }
            report.metadata.into_iter().map(|field| (field.name, field.value, field.written)).collect::<Vec<_>>()
        };
        let artist = ("Artist".to_owned(), "ask the porter".to_owned(), true);
        assert_eq!(listed(&picture), [("Software".into(), "Darkroom 3".into(), false), artist.clone()]);
        assert_eq!(listed(&zip("a.png", &picture)), [artist]);
    }
}
