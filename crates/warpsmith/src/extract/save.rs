//! The files that a run writes: payloads, and the report.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files;
use crate::output::{self, Kind};

pub const REPORT: Kind = Kind {
    name: "a report of warpsmith",
    recognises: |file| output::starts_near(file, "'unsafe-inline'\"><title>warpsmith report</title>"),
    is_secret: false,
};

/// Leaves room for a number and an extension in the 255 bytes that file systems allow.
const NAME_BYTES: usize = 160;

/// Writes each finding, given as its extension and its bytes, to a new file in `folder`. Names come from the input's own; nothing inside it has a say.
pub fn findings<'a>(
    folder: &Path,
    input: &Path,
    payloads: impl Iterator<Item = (&'a String, &'a Vec<u8>)>,
) -> Result<Vec<PathBuf>> {
    let name = input
        .file_name()
        .filter(|name| *name != files::STANDARD_STREAM)
        .map_or("stdin".into(), |name| name.to_string_lossy());
    let name = name.trim_start_matches(['.', '-']).replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
    let name = &name[..name.floor_char_boundary(NAME_BYTES)];
    let save = |(index, (extension, bytes)): (usize, (&String, &Vec<u8>))| {
        write_new(folder, &format!("{name}-{}", index + 1), extension, bytes)
            .with_context(|| format!("cannot write to {}", folder.display()))
    };
    payloads.enumerate().map(save).collect()
}

/// Takes the first free name of `stem.extension`, `stem.2.extension` and so on.
fn write_new(folder: &Path, stem: &str, extension: &str, bytes: &[u8]) -> io::Result<PathBuf> {
    let mut draft = output::draft(folder, false)?;
    draft.write_all(bytes)?;
    let mut path = folder.join(format!("{stem}.{extension}"));
    for copy in 2u64.. {
        match draft.persist_noclobber(&path) {
            Ok(_) => break,
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => draft = taken.file,
            Err(other) => return Err(other.error),
        }
        path = folder.join(format!("{stem}.{copy}.{extension}"));
    }
    Ok(path)
}
