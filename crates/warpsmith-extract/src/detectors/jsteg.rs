//! JSteg.

use warpsmith_keys::tools::jsteg;

use super::{Detector, coefficients, reopen};
use crate::Error;
use crate::keyring::{self, Payload};
use crate::pipeline::{Artifact, Context, Kind, Step};

pub(super) static DETECTOR: Detector = Detector::new(
    STEP,
    "Reads the payloads of Derek Upham's JSteg and of Luke Champine's jsteg in JPEG. Neither has a password.",
    |artifact| artifact.kind == Kind::Coefficients,
    run,
)
.replaying(replay);

const STEP: &str = "jsteg";
const LEAST_EVIDENCE: f64 = 28.0;

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let Some(own) = artifact.coefficients.as_deref() else { return Ok(()) };
    let named = jsteg::champine(own).map(|payload| ("champine", payload, 40.0));
    let bare = || {
        jsteg::upham(own, 48).filter(|(start, _)| keyring::is_promising(start))?;
        let payload =
            jsteg::upham(own, usize::MAX).filter(|(bytes, stated)| bytes.len() == *stated && keyring::varies(bytes))?;
        let evidence = keyring::meaning(&payload.0);
        (evidence >= LEAST_EVIDENCE).then_some(("upham", payload, evidence))
    };
    if let Some((author, (bytes, stated), evidence)) = named.or_else(bare) {
        let (step, place) = (Step::with(STEP, author), "among the coefficients".to_owned());
        Payload { tool: "JSteg", step, password: None, place, bytes, evidence }.report_stated(
            stated,
            &artifact.origin,
            context,
        );
        context.notes::<coefficients::Explained>().0.clone_from(&Some(artifact.origin.steps.clone()));
    }
    Ok(())
}

fn replay(step: &Step, file: &[u8]) -> Option<Result<Vec<u8>, Error>> {
    let read = |own| if step.argument() == "upham" { jsteg::upham(&own, usize::MAX) } else { jsteg::champine(&own) };
    (step.name == STEP).then(|| reopen(step, file, |contents| Some(read(contents.coefficients?)?.0)))
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{high_bits, jpeg_of, noise, overwrite, photo_blocks, sentence};

    use crate::detectors::testing::search;

    fn by_champine(stated: u32, payload: &[u8]) -> Vec<u8> {
        let bytes: Vec<u8> =
            [b"jsteg", &stated.to_le_bytes()[..], payload].concat().into_iter().map(u8::reverse_bits).collect();
        let mut blocks = photo_blocks(100, 1);
        overwrite(&mut blocks, 1, |value| value.abs() > 1, true, high_bits(&bytes));
        jpeg_of(b"", &blocks)
    }

    #[test]
    fn each_gives_exactly_its_payload() {
        let (mut blocks, text, data) = (photo_blocks(100, 2), sentence(37, 1)[..37].to_vec(), noise(37, 1));
        let header = [0, 0, 1, 1, 0, 1, 0, 0, 1, 0, 1];
        overwrite(&mut blocks, 0, |value| value >> 1 != 0, false, header.into_iter().chain(high_bits(&text)));
        for (file, payload) in [(jpeg_of(b"", &blocks), text), (by_champine(37, &data), data)] {
            let findings = search(&file).findings;
            assert_eq!(Vec::from_iter(findings.iter().map(|one| (one.tool, &one.bytes))), [(Some("JSteg"), &payload)]);
        }
    }

    #[test]
    fn a_forged_length_is_named() {
        let report = search(&by_champine(u32::MAX, b"short"));
        assert!(!report.complete && report.warnings[0].contains("states 4294967295 bytes"), "{:?}", report.warnings);
    }
}
