//! Reading inputs within a limit, and writing outputs whole or not at all.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::signals;

/// The name that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new(STANDARD_INPUT)
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if is_standard_input(path) {
        (Box::new(io::stdin()), 0)
    } else {
        let file = File::open(path)?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    let mut bytes = Vec::new();
    if size <= limit {
        bytes.try_reserve_exact(size as usize)?;
        reader.take(limit + 1).read_to_end(&mut bytes)?;
    }
    ensure!(size.max(bytes.len() as u64) <= limit, "the file is over the limit of {} MiB", limit >> 20);
    Ok(bytes)
}

/// A file in `folder` that vanishes unless it is given its name, with the permissions of any other new file.
pub fn draft(folder: &Path) -> io::Result<NamedTempFile> {
    signals::temporary(|| tempfile::Builder::new().prefix(".warpsmith-").make_in(folder, |path| File::create_new(path)))
}

/// An output that the user named. What the file held stays until the new contents are whole.
pub struct Replacement {
    path: PathBuf,
    /// The draft, and the file that it replaces. A pipe or a device has none, and is written to as it is.
    draft: Option<(NamedTempFile, PathBuf)>,
}

impl Replacement {
    /// Fails before any work is done if the file cannot be written, or is one of the command's `others`.
    pub fn new(path: &Path, others: &[&PathBuf]) -> Result<Self> {
        let draft = || {
            if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
                ensure!(!path.is_dir(), "it is a folder");
                return Ok(None);
            }
            let resolved = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
            let target = resolved(path)?;
            let is_taken = others.iter().any(|other| resolved(other).is_ok_and(|other| other == target));
            ensure!(!is_taken, "it is also another of the command's files");
            let draft = draft(target.parent().unwrap_or(&target))?;
            // A witness is a secret, so a file that only its owner could read stays so.
            if let Ok(old) = target.metadata() {
                draft.as_file().set_permissions(old.permissions())?;
            }
            Ok(Some((draft, target)))
        };
        Ok(Self { draft: draft().with_context(|| cannot_write(path))?, path: path.to_owned() })
    }

    pub fn write(&mut self, contents: impl FnOnce(&File) -> Result<()>) -> Result<()> {
        let written = match &self.draft {
            Some((draft, _)) => contents(draft.as_file()),
            None => File::create(&self.path).map_err(Into::into).and_then(|file| contents(&file)),
        };
        written.with_context(|| cannot_write(&self.path))
    }

    pub fn commit(self) -> Result<()> {
        let persisted = self.draft.map_or(Ok(()), |(draft, target)| draft.persist(target).map(drop));
        persisted.with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
