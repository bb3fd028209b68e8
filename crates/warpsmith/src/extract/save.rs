//! The files that a run writes: payloads, and the report.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use warpsmith_extract::Hint;

use super::worker::Searched;
use crate::files;
use crate::output::{self, Kind};

pub const REPORT: Kind = Kind {
    name: "a report of warpsmith",
    recognises: |file| output::starts_near(file, "'unsafe-inline'\"><title>warpsmith report</title>"),
    is_secret: false,
};

/// Leaves room for a number and an extension in the 255 bytes that file systems allow.
const NAME_BYTES: usize = 160;

/// The extension and the bytes of what a hint points at, unless that is the file itself or is very large. A file with no
/// `path` is given as its bytes.
pub fn pointed_at(hint: &Hint, path: Option<&Path>, file: &[u8]) -> Option<(String, Vec<u8>)> {
    const LARGEST: u64 = 256 << 20;
    let (steps, mut bytes) = (Some(hint.steps.join("|")).filter(|steps| !steps.is_empty())?, Vec::new());
    match path {
        Some(path) => {
            _ = warpsmith_extract::replay_path(path, &steps).ok()?.take(LARGEST).read_to_end(&mut bytes).ok()?
        }
        None => bytes = warpsmith_extract::replay(file, &steps).ok()?,
    }
    let plain = if warpsmith_formats::is_text(&bytes) { "txt" } else { "bin" };
    let extension = warpsmith_formats::identify(&bytes).map_or(plain, |(format, _)| format.extension());
    (1..LARGEST).contains(&(bytes.len() as u64)).then(|| (extension.into(), bytes))
}

/// Where things were saved.
#[derive(Default)]
pub struct Saved {
    pub findings: Vec<PathBuf>,
    /// By the index of each hint.
    pub hints: std::collections::BTreeMap<usize, PathBuf>,
}

/// Writes each finding, and what each hint points at, to a new file in `folder`. Names come from the input's own; nothing
/// inside it has a say.
pub fn all(folder: &Path, input: &Path, Searched { extensions, hints, payloads, .. }: &Searched) -> Result<Saved> {
    let name = input
        .file_name()
        .filter(|name| *name != files::STANDARD_STREAM)
        .map_or("stdin".into(), |name| name.to_string_lossy());
    let name = name.trim_start_matches(['.', '-']).replace(|c: char| !c.is_alphanumeric() && !"._-".contains(c), "_");
    let name = &name[..name.floor_char_boundary(NAME_BYTES)];
    let save = |index: usize, label: String| {
        let written = std::fs::create_dir_all(folder)
            .and_then(|()| write_new(folder, &format!("{name}-{label}"), &extensions[index], &payloads[index]));
        written.with_context(|| format!("cannot write to {}", folder.display()))
    };
    let count = payloads.len() - hints.len();
    Ok(Saved {
        findings: (0..count).map(|index| save(index, (index + 1).to_string())).collect::<Result<_>>()?,
        hints: (count..)
            .zip(hints)
            .map(|(index, &hint)| Ok((hint, save(index, format!("hint-{}", hint + 1))?)))
            .collect::<Result<_>>()?,
    })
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
