//! Reading inputs within a limit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, ensure};

/// The name that stands for standard input or standard output.
pub const STANDARD_STREAM: &str = "-";

pub fn is_standard_stream(path: &Path) -> bool {
    path == Path::new(STANDARD_STREAM)
}

pub fn open(path: &Path) -> io::Result<Box<dyn Read + Send>> {
    Ok(if is_standard_stream(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (reader, size): (Box<dyn Read>, u64) = if is_standard_stream(path) {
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
    ensure!(
        size.max(bytes.len() as u64) <= limit,
        "the file is over the limit of {}",
        indicatif::HumanBytes(limit).to_string().replace(".00", "")
    );
    Ok(bytes)
}
