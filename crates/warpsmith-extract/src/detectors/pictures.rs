//! Brings out pictures that lie where nobody would look at them.

use warpsmith_sweep::search::Content;

use super::Detector;
use crate::pipeline::{Artifact, Claim, Context, Kind, Step, content_of};
use crate::{Error, senses};

pub(super) static DETECTOR: Detector = Detector::new(
    "pictures",
    "Reports a picture that lies in a hidden archive, under many layers of archives, unused in an office document, or \
     painted over in a PDF document.",
    |artifact| artifact.kind == Kind::File && artifact.origin.member.is_some() && !artifact.origin.is_incidental,
    run,
);

/// A package of packages of documents has pictures this deep.
const ORDINARY_DEPTH: usize = 5;

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    let origin = &file.origin;
    let why = match origin {
        _ if origin.is_deliberate => "a picture that the document does not show",
        _ if origin.parent.is_some() => "a picture in a hidden file",
        _ if origin.depth > ORDINARY_DEPTH => "a picture under many layers",
        _ => return Ok(()),
    };
    // The pictures of a PDF document come out in a format that few viewers open.
    if file.starts_with(b"P7\n") && origin.is_deliberate {
        let step = Step::with(senses::FRAME, 1);
        let claim = Claim { preview: Some(why.into()), ..Claim::new(Content::Data, 32.0) };
        context.report_view(senses::picture_for(&step, file, 0)?, &origin.then(step, 1), claim);
    }
    let content = content_of(file);
    if matches!(&content, Content::File { format, .. } if matches!(format.name, "png" | "jpeg" | "gif" | "bmp" | "webp"))
    {
        // It is known no better than what it lies in, and is listed after that.
        let evidence = origin.parent.map_or(32.0, |parent| context.report.findings[parent].evidence_bits);
        let claim = Claim { preview: Some(why.into()), ..Claim::new(content, evidence.min(senses::MOST_EVIDENCE)) };
        context.list(file.to_vec(), origin, claim);
    }
    Ok(())
}
