//! Repairs corrupt files.

use warpsmith_formats::Role;

use super::Detector;
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};
use crate::step::StepKind;

pub(super) static DETECTOR: Detector = Detector::new(
    "repair",
    "Repairs a corrupt or missing magic, chunk name, length or picture size in PNG, JPEG, GIF, BMP, PSD, WAV, ZIP and pcap, and the first byte or two of any other. In PNG it \
     also restores lost line ends, a zeroed header and the right compression, and rebuilds the remains of a longer picture \
     after a cropped one. The repaired file is a finding if it decodes, and is searched in turn.",
    |node| {
        let is_repaired = node.origin.path.names_backwards().next() == Some(STEP.name());
        let is_trailer = node.kind == Kind::Region(Role::Vendor) && node.origin.part.as_deref() == Some("trailer");
        (node.kind == Kind::Damaged || is_trailer) && !node.origin.is_incidental() && !is_repaired
    },
    run,
)
.with_steps(&[&STEP]);

static STEP: StepKind<()> = StepKind::new("repair", "the repaired file", |(), value, _| {
    Ok(value.with_bytes(warpsmith_formats::repair)?.ok_or("finds nothing that it can repair")?.1.bytes.into())
});

fn run(file: &Node, out: &mut Proposals) -> Result<(), Error> {
    if let Some((_, repaired, parsed)) = warpsmith_formats::repair(file.bytes()) {
        // Such a file further on in a format that we do not know has lent it the structure.
        let start = &file.bytes()[1..file.bytes().len().min(256)];
        let is_narrowed = str::from_utf8(file.bytes()).is_ok();
        if !is_narrowed && memchr::memmem::find(start, &repaired.bytes[..8]).is_some() {
            return Ok(());
        }
        let repaired = file.derived(STEP.step(), &format!("repaired ({})", repaired.changes.join("; ")))?;
        let claim = Claim::of(&repaired, parsed.evidence);
        out.report(repaired, claim);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::carriers::{self, Look};
    use warpsmith_tests::payloads;

    use crate::detectors::testing::{assert_finds, search};

    #[test]
    fn lost_first_bytes_and_a_conversion_to_utf_8_are_undone() {
        const FLAG: &str = "flag{nearly_all_there}";
        let mut picture = carriers::picture(Look::Photo, 31, 23, 3, 1);
        picture.hide("b1,rgb,lsb,xy", 0, FLAG.as_bytes());
        let widened: String = carriers::png(&picture).into_iter().map(char::from).collect();
        assert_finds(widened.as_bytes(), FLAG, "repair layout");
        let packed =
            payloads::gzip(&[&payloads::high_bits(b"some filler").collect::<Vec<_>>(), FLAG.as_bytes()].concat());
        assert_finds(&packed[1..], FLAG, "repair unpack");
    }

    #[test]
    fn the_repaired_file_is_a_finding_and_is_searched() {
        let mut picture = carriers::picture(Look::Photo, 31, 23, 3, 1);
        picture.hide("b1,rgb,lsb,xy", 0, b"flag{under_a_corrupt_header}");
        let sound = carriers::png(&picture);
        let corrupt = [b"corrupt!\0\0\0\x0Dxxxx", &sound[16..]].concat();
        assert_finds(&corrupt, "flag{under_a_corrupt_header}", "repair layout");
        assert!(search(&corrupt).findings.iter().any(|finding| finding.bytes == sound));
    }
}
