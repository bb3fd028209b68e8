//! Opens the files that programs, fonts, databases and documents hold as a matter of course.

use crate::judge::Case;
use warpsmith_formats::{Format, Role};
use warpsmith_sweep::search::{self, Content};

use super::Detector;
use crate::Error;
use crate::search::{Claim, Intent, Kind, Node, Proposals};

pub(super) static DETECTOR: Detector = Detector::new(
    "embedded",
    "Opens the pictures, archives and compressed streams inside programs, fonts and other formats whose structure is \
     not read, and carves them out of free space. They are searched, but are no findings themselves, except for an archive that a PDF document does not list.",
    |node| matches!(node.kind, Kind::Region(Role::Internal | Role::Remains)) || is_plain_carrier(node),
    run,
);

/// Whether what is left of such a file is still opened where it is come upon, since its members stand by themselves.
pub(crate) fn is_worth_having_in_part(format: &Format) -> bool {
    matches!(format.name, "zip" | "7z" | "rar")
}

/// Whether its samples are its bytes as they stand.
fn is_plain_carrier(node: &Node) -> bool {
    node.kind == Kind::Raw
        && matches!(node.format(), "wav" | "aiff" | "au" | "bmp" | "pnm")
        && !node.origin.is_incidental()
}

/// The sweep of samples looks only for the commoner formats.
fn report_rare_files(carrier: &Node, out: &mut Proposals) {
    for file in search::embedded_files(carrier.bytes(), Case::Swept.margin()).0 {
        if matches!(&file.content, Content::File { format, .. } if format.signatures.iter().all(|own| own.is_rare))
            && file.evidence >= 64.0
        {
            let start = file.start as usize / 8;
            out.report(carrier.stretch(start..start + file.length), Claim::new(file.content, file.evidence));
        }
    }
}

fn run(node: &Node, out: &mut Proposals) -> Result<(), Error> {
    if node.kind == Kind::Raw {
        report_rare_files(node, out);
        return Ok(());
    }
    let bytes = node.bytes();
    let (files, is_complete) = search::embedded_files(bytes, Case::Swept.margin());
    if !is_complete {
        out.leave_out(&node.origin, "it is so full of broken files that some were not parsed");
    }
    // Programs and old Office files carry archives of their own. A PDF document lists the files that are attached to it.
    let document = node.file().filter(|file| file.contents.format == "pdf" && !node.origin.is_incidental());
    let is_unlisted =
        |archive: &[u8]| document.is_some_and(|file| file.contents.members.iter().all(|own| own.to_vec() != archive));
    let mut examine = |start: usize, length: usize, content: Content, evidence: f64| {
        let Content::File { format, damage } = &content else { return };
        let (file, is_archive) = (node.stretch(start..start + length), is_worth_having_in_part(format));
        if is_archive && is_unlisted(file.bytes()) {
            out.report(file, Claim::new(content, evidence));
        } else if damage.is_none() || is_archive || file.blob().len() > length {
            out.examine(file.with_intent(Intent::Incidental).nested());
        }
    };
    // A region may be a file as a whole. The bytes of a file that has been opened are not taken for one again.
    let is_region = node.origin.part.as_deref() != Some(crate::layout::FILE) && node.origin.bit_offset.is_none();
    let is_carved = node.kind == Kind::Region(Role::Remains);
    if let Some((format, parsed)) = warpsmith_formats::identify(bytes).filter(|_| is_region || is_carved) {
        examine(
            0,
            if is_carved { parsed.length } else { bytes.len() },
            Content::File { format, damage: parsed.damage },
            parsed.evidence,
        );
    }
    for file in files {
        examine(file.start as usize / 8, file.length, file.content, file.evidence);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use warpsmith_tests::payloads::{sentence, small_png, zlib};

    use crate::detectors::testing::{assert_finds, assert_quiet};

    fn database(rows: &[&[u8]]) -> Vec<u8> {
        [&b"SQLite format 3\0"[..], &[0; 84], &rows.join(&[0; 9][..])].concat()
    }

    #[test]
    fn strings_and_files_are_ordinary_but_a_flag_in_one_is_not() {
        assert_quiet(&database(&[&sentence(300, 1), &small_png(1), &zlib(&sentence(300, 2), 6)]));
        let packed = zlib(&[&sentence(200, 3)[..], b" flag{in_a_blob}"].concat(), 6);
        assert_finds(&database(&[&small_png(1), &packed]), "flag{in_a_blob}", "unpack");
    }
}
