//! Reports what a reader of a document would not see.

use warpsmith_formats::Role;
use warpsmith_text::language::legibility;

use super::{Detector, HIDDEN_TEXT};
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals, shortened};

pub(super) static DETECTOR: Detector = Detector::new(
    HIDDEN_TEXT,
    "Reports the text that a reader of a document would not see, such as what is blacked out, deleted or on a hidden \
     sheet, and the source of macros. Comments, notes, hidden rows and hidden HTML get a hint.",
    |node| matches!(node.kind, Kind::Region(Role::HiddenText | Role::Aside)),
    run,
);

fn run(text: &Node, out: &mut Proposals) -> Result<(), Error> {
    if text.kind == Kind::Region(Role::HiddenText) {
        out.report(text.clone(), Claim::text(legibility(text.bytes())));
    } else if !text.origin.is_incidental() && !text.origin.is_in_plain_sight {
        let head = String::from_utf8_lossy(&text.bytes()[..text.bytes().len().min(4096)]);
        let (place, words) =
            (text.origin.place.as_deref().unwrap_or_default(), Vec::from_iter(head.split_whitespace()));
        out.hint(&text.origin, format!("{place}: {}", shortened(&words.join(" "))));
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
