//! Brings out pictures that lie where nobody would look at them.

use warpsmith_sweep::search::Content;

use super::Detector;
use crate::Error;
use crate::search::{Claim, Kind, Node, Proposals, content_of};

pub(super) static DETECTOR: Detector = Detector::new(
    "pictures",
    "Reports a picture that lies in a hidden archive, under many layers of archives, or unused in an office document.",
    |node| node.kind == Kind::File && node.origin.member.is_some() && !node.origin.is_incidental(),
    run,
)
.thorough();

/// A package of packages of documents has pictures this deep.
const ORDINARY_DEPTH: usize = 5;

fn run(file: &Node, out: &mut Proposals) -> Result<(), Error> {
    let origin = &file.origin;
    let why = match origin {
        _ if origin.is_deliberate() => "a picture that the document does not show",
        _ if origin.parent.is_some() => "a picture in a hidden file",
        _ if origin.depth > ORDINARY_DEPTH => "a picture under many layers",
        _ => return Ok(()),
    };
    let content = content_of(file.bytes());
    if matches!(&content, Content::File { format, .. } if matches!(format.name, "png" | "jpeg" | "gif" | "bmp" | "webp"))
    {
        // It is known no better than what it lies in, and is listed after that.
        let evidence = origin.parent.as_ref().map_or(32.0, |parent| parent.evidence);
        let claim = Claim { preview: Some(why.into()), ..Claim::new(content, evidence.min(Claim::SURE)) };
        out.list(file.clone(), claim);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{small_png, zip, zip_of};

    use crate::detectors::testing::{assert_draws, assert_quiet, search};

    #[test]
    fn a_picture_is_brought_out_of_a_hidden_archive_and_not_of_a_plain_one() {
        let archive = zip("a.png", &small_png(2));
        assert_quiet(&archive);
        assert!(search(&[small_png(1), archive].concat()).findings.iter().any(|finding| finding.bytes == small_png(2)));
    }

    #[test]
    fn a_document_shows_the_pictures_that_it_links_to() {
        let links: &[u8] = b"<Relationships><Relationship Target='media/used.png'/></Relationships>";
        let parts = [("[Content_Types].xml", &b"<T/>"[..]), ("word/_rels/document.xml.rels", links)];
        let media = [("word/media/used.png", &small_png(1)[..]), ("word/media/spare.png", &small_png(2))];
        assert_draws(&zip_of(&[parts, media].concat()), "member:word/media/spare.png");
    }

    #[test]
    fn a_page_shows_a_picture_unless_it_paints_over_it() {
        let pdf = |after: &str| {
            let stream =
                |keys: &str, data: &str| format!("<<{keys}/Length {}>>\nstream\n{data}\nendstream", data.len());
            let objects = [
            "<</Type/Catalog/Pages 2 0 R>>".into(),
            "<</Type/Pages/Kids[3 0 R]/Count 1>>".into(),
            "<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</XObject<</I 5 0 R>>/ExtGState<</T<</ca 0.5>>>>>>>>".into(),
            stream("", &format!("q 40 0 0 20 10 10 cm /I Do Q {after}")),
            stream("/Subtype/Image/Width 16/Height 16/BitsPerComponent 8/ColorSpace/DeviceGray", &"0aZ~".repeat(64)),
        ];
            let (mut file, mut table) = (String::from("%PDF-1.4\n"), String::from("xref\n0 6\n0000000000 65535 f \n"));
            for (number, object) in (1..).zip(objects) {
                table += &format!("{:010} 00000 n \n", file.len());
                file += &format!("{number} 0 obj\n{object}\nendobj\n");
            }
            format!("{file}{table}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{}\n%%EOF\n", file.len()).into_bytes()
        };
        assert_eq!(
            assert_draws(&pdf("2 0 0 2 0 0 cm 0 0 30 20 re f"), "member:object 5").colours,
            [b"0aZ~".repeat(64)]
        );
        assert_eq!(assert_draws(&pdf("10 10 20 10 re f"), "member:object 5").bounds().area(), 64);
        for after in
            ["", "1 g 0 0 30 20 re f", "/T gs 0 0 99 99 re f", "0 0 9 9 re W n 0 0 99 99 re f", "0 0 99 99 re S"]
        {
            assert_quiet(&pdf(after));
        }
    }
}
