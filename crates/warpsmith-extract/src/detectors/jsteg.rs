//! JSteg.

use crate::judge::Case;
use warpsmith_keys::tools::jsteg;

use super::Detector;
use crate::Error;
use crate::keyring::{self, Payload};
use crate::search::{Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "jsteg",
    "Reads the payloads of Derek Upham's JSteg and of Luke Champine's jsteg in JPEG. Neither has a password.",
    |node| node.kind == Kind::Coefficients,
    run,
)
.with_steps(&[&STEP]);

static STEP: StepKind<String> =
    StepKind::new("jsteg:AUTHOR", "JSteg's payload. AUTHOR is `upham` or `champine`.", |author, value, _| {
        let read = |own: &_| if author == "upham" { jsteg::upham(own, usize::MAX) } else { jsteg::champine(own) };
        Ok(value.opened()?.contents.coefficients.as_ref().and_then(read).ok_or(keyring::NO_PAYLOAD)?.0.into())
    });

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    let Some(own) = node.coefficients() else { return Ok(()) };
    let named = jsteg::champine(own).map(|payload| ("champine", payload, 40.0));
    let bare = || {
        jsteg::upham(own, 48).filter(|(start, _)| keyring::is_promising(start))?;
        let payload =
            jsteg::upham(own, usize::MAX).filter(|(bytes, stated)| bytes.len() == *stated && keyring::varies(bytes))?;
        let evidence = keyring::meaning(&payload.0);
        Case::Unframed.holds(evidence, &node.origin).then_some(("upham", payload, evidence))
    };
    if let Some((author, (bytes, stated), evidence)) = named.or_else(bare) {
        let (step, place) = (STEP.with(author.into()), "among the coefficients".to_owned());
        Payload { tool: "JSteg", step, password: None, place, bytes, evidence }.report_stated(
            stated,
            &node.origin,
            out,
        );
    }
    Ok(())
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
