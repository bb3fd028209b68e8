//! Lists metadata by name and value.

use super::{Detector, open};
use crate::search::{Node, Proposals, shortened, text_start};
use crate::{Error, Layout, Metadata};

pub(super) static DETECTOR: Detector = Detector::new(
    "metadata",
    "Lists EXIF, IPTC, XMP, PNG text, ID3, Vorbis comments, mail headers and document properties by name and value. \
     Of nested files it lists the fields that people write.",
    |node| {
        let depth = node.origin.depth;
        node.label.as_ref().is_some_and(|label| depth == 0 || label.is_written && depth <= open::LISTED_DEPTH)
    },
    run,
);

const LONGEST_VALUE: usize = 4096;

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let (Some(label), origin) = (&node.label, &node.origin) else { return Ok(()) };
    let value = match label.is_field {
        true => String::from_utf8_lossy(node.bytes()).chars().take(LONGEST_VALUE).collect(),
        false => text_start(node.bytes()).unwrap_or_default(),
    };
    out.list_metadata(Metadata {
        layout: Layout::plain(origin.part.as_deref()),
        place: origin.place.clone().unwrap_or_default(),
        length: label.length,
        preview: shortened(&value),
        name: label.name.clone(),
        value,
        written: label.is_written,
        member: origin.member.clone(),
        steps: origin.path.written(),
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
