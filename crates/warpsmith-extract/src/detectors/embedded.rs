//! Opens the files that programs, fonts, databases and documents hold as a matter of course.

use warpsmith_formats::Role;
use warpsmith_sweep::search::{self, Content};

use super::Detector;
use crate::Error;
use crate::pipeline::{Artifact, Context, Kind, Origin};

pub(super) static DETECTOR: Detector = Detector::new(
    "embedded",
    "Opens the pictures, archives and compressed streams inside programs, fonts, databases and other formats whose \
     structure is not read. They are searched, but are no findings themselves.",
    |artifact| artifact.kind == Kind::Region(Role::Internal),
    run,
);

fn run(artifact: &Artifact, context: &mut Context) -> Result<(), Error> {
    let (files, is_complete) = search::embedded_files(artifact);
    if !is_complete {
        context.leave_out(&artifact.origin, "it is so full of broken files that some were not parsed");
    }
    let mut examine = |start: usize, length: usize, format: &str| {
        let stretch = artifact.origin.stretch(start..start + length, artifact.len());
        let origin = Origin { depth: stretch.depth + 1, is_deliberate: false, is_incidental: format == "zlib" || stretch.is_incidental, ..stretch };
        if matches!(format, "zip" | "7z" | "rar" | "pdf" | "tar") {
            context.hint(&origin, &format!("a {format} file of {length} bytes lies at byte {start}"));
        }
        let bytes = &artifact[start..start + length];
        context.examine(Artifact::new(bytes.to_vec(), Kind::File, origin));
    };
    // A region may be a file as a whole. The bytes of a file that has been opened are not taken for one again.
    let is_region = artifact.origin.part.as_deref() != Some(crate::layout::FILE) && artifact.origin.bit_offset.is_none();
    if let Some((format, _)) = warpsmith_formats::identify(artifact).filter(|_| is_region) {
        examine(0, artifact.len(), format.name);
    }
    for file in files {
        if let Content::File { format, damage: None } = file.content {
            examine(file.start as usize / 8, file.length, format.name);
        }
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
