//! Reading inputs within a limit, and writing outputs whole or not at all.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};
use tempfile::NamedTempFile;

use crate::signals;

/// The name that stands for standard input.
pub const STANDARD_INPUT: &str = "-";

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if path == Path::new(STANDARD_INPUT) {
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
