//! Reports text that a document marks as hidden.

use warpsmith_formats::Role;
use warpsmith_text::language::legibility;

use super::Detector;
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "hidden-text",
    "Reports the text that an Office or OpenDocument file marks as hidden, and that a PDF document draws in white on a blank page.",
    |node| node.kind == Kind::Region(Role::HiddenText),
    run,
);

/// Templates hide a mark or a word here and there.
const LEAST_LETTERS: usize = 9;

fn run(text: &Node, out: &mut Proposals) -> Result<(), Error> {
    if String::from_utf8_lossy(text.bytes()).chars().filter(|own| own.is_alphanumeric()).count() >= LEAST_LETTERS {
        out.report(text.clone(), Claim::text(legibility(text.bytes())));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::zip_of;

    use crate::detectors::testing::{assert_finds, assert_quiet};

    fn docx(properties: &str, pieces: &[&str]) -> Vec<u8> {
        let runs: String =
            pieces.iter().map(|piece| format!("<w:r><w:rPr>{properties}</w:rPr><w:t>{piece}</w:t></w:r>")).collect();
        let document = format!("<w:document><w:p><w:r><w:t>Dear all, </w:t></w:r>{runs}</w:p></w:document>");
        zip_of(&[("[Content_Types].xml", b"<Types/>"), ("word/document.xml", document.as_bytes())])
    }

    #[test]
    fn runs_are_joined_and_hidden_ones_are_a_finding() {
        assert_finds(&docx("<w:vanish/>", &["meet at the ", "north gate"]), "meet at the north gate", "part");
        assert_quiet(&docx("<w:vanish w:val=\"0\"/>", &["meet at the ", "north gate"]));
        assert_finds(&docx("<w:b/>", &["fl", "ag{split_", "&#117;p}"]), "flag{split_up}", "part");
    }

    #[test]
    fn opendocument_hides_by_style() {
        let content = br#"<o><style:style style:name="T1"><style:text-properties text:display="none"/></style:style>
            <text:p>Shown <text:span text:style-name="T1">the key is under the mat</text:span></text:p></o>"#;
        assert_finds(&zip_of(&[("content.xml", content)]), "the key is under the mat", "part");
    }
}
