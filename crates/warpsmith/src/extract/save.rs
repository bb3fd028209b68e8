//! The files that a run writes: payloads, and the report.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;
use warpsmith_extract::Page;

use crate::files;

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
        .filter(|name| *name != files::STANDARD_INPUT)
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
    let mut draft = files::draft(folder)?;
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

/// The HTML report, which gets its name only when it is whole.
pub struct ReportFile {
    path: PathBuf,
    page: Page<BufWriter<NamedTempFile>>,
}

impl ReportFile {
    pub fn create(path: &Path) -> Result<Self> {
        // `--report *.png` would otherwise replace the first picture.
        let is_page = path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm"));
        let is_replaceable = |found: std::fs::Metadata| found.is_file() && (is_page || found.len() == 0);
        ensure!(
            path.metadata().map_or(true, is_replaceable),
            "--report would replace {}, which is not an HTML file",
            path.display()
        );
        let page = files::draft(path.parent().unwrap_or(path)).map(BufWriter::new).and_then(Page::new);
        Ok(Self { page: page.with_context(|| failure(path))?, path: path.to_owned() })
    }

    pub fn write(&mut self, section: impl FnOnce(&mut Page<BufWriter<NamedTempFile>>) -> io::Result<()>) -> Result<()> {
        section(&mut self.page).with_context(|| failure(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let persist = || io::Result::Ok(self.page.finish()?.into_inner()?.persist(&self.path)?);
        persist().map(drop).with_context(|| failure(&self.path))
    }
}

fn failure(path: &Path) -> String {
    format!("cannot write the report {}", path.display())
}
