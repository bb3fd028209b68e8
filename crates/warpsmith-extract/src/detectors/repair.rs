//! Mends spoilt files.

use warpsmith_sweep::search::Content;

use super::Detector;
use crate::Error;
use crate::pipeline::{Artifact, Claim, Context, Kind, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    "repair",
    "Mends a spoilt or missing magic, chunk name, length or picture size in PNG, JPEG, GIF, BMP, WAV and ZIP. The repaired \
     file is a finding, and is searched in turn.",
    |artifact| {
        artifact.kind == Kind::Damaged
            && !artifact.origin.is_incidental
            && artifact.origin.steps.last().is_none_or(|step| step != STEP)
    },
    run,
)
.replaying(replay);

const STEP: &str = "repair";

fn run(file: &Artifact, context: &mut Context) -> Result<(), Error> {
    if let Some((format, repaired, parsed)) = warpsmith_formats::repair(file) {
        let origin = file.origin.derived(Step::new(STEP), 1, &format!("repaired ({})", repaired.changes.join("; ")));
        context.report(
            repaired.bytes,
            &origin,
            Claim::new(Content::File { format, damage: parsed.damage }, parsed.evidence),
        );
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let repaired = || warpsmith_formats::repair(file).map(|(_, repaired, _)| repaired.bytes);
    (step.name == STEP).then(|| repaired().ok_or_else(|| step.refuse("finds nothing that it can mend")))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look};

    use crate::detectors::testing::{assert_finds, search};

    #[test]
    fn the_repaired_file_is_a_finding_and_is_searched() {
        let mut picture = carriers::picture(Look::Photo, 31, 23, 3, 1);
        picture.hide("b1,rgb,lsb,xy", 0, b"flag{under_a_spoilt_header}");
        let sound = carriers::png(&picture);
        let spoilt = [b"spoilt!!\0\0\0\x0Dxxxx", &sound[16..]].concat();
        assert_finds(&spoilt, "flag{under_a_spoilt_header}", "repair layout");
        assert!(search(&spoilt).findings.iter().any(|finding| finding.bytes == sound));
    }
}
