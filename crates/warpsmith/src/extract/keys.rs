//! The flags for passwords.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use warpsmith_extract::Keys;

use super::inputs::Shard;
use crate::{files, signals};

#[derive(clap::Args)]
#[command(next_help_heading = "Passwords")]
pub struct Flags {
    /// Try this password, and trust it; may be repeated
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    password: Vec<OsString>,

    /// Try each line of this file, plain or gzip, or - for standard input; may be repeated
    #[arg(long, value_name = "FILE")]
    wordlist: Vec<PathBuf>,

    /// Try all passwords of a hashcat mask, such as '?u?l?l?l?d?d', or of each mask in a file; may be repeated
    #[arg(long, value_name = "MASK", allow_hyphen_values = true)]
    mask: Vec<String>,

    /// Try each word of the lists, and each guess, under each rule of this file in hashcat's notation; may be repeated
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,

    /// Try all of steghide's seeds, which finds its payloads under any password
    #[arg(long)]
    seeds: bool,
}

/// The wordlists as files that can be read more than once, and by another process.
#[derive(Default)]
pub struct Lists {
    pub paths: Vec<OsString>,
    copies: Vec<NamedTempFile>,
}

impl Flags {
    /// Whether there is a search that may take long.
    pub fn are_searched(&self) -> bool {
        self.seeds || !self.wordlist.is_empty() || !self.mask.is_empty()
    }

    pub fn passwords(&self) -> impl Iterator<Item = &[u8]> {
        self.password.iter().map(|password| password.as_encoded_bytes())
    }

    /// The paths that may be read for keys.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.wordlist.iter().chain(&self.rules).map(PathBuf::as_path).chain(self.mask.iter().map(Path::new))
    }

    /// What comes through a pipe is copied to a temporary file.
    pub fn lists(&self) -> Result<Lists> {
        let mut lists = Lists::default();
        for path in &self.wordlist {
            let is_standard = path == Path::new(files::STANDARD_STREAM);
            if let Some(own) = path.canonicalize().ok().filter(|own| own.is_file() && !is_standard) {
                lists.paths.push(own.into());
                continue;
            }
            let copy = || {
                let mut source: Box<dyn io::Read> =
                    if is_standard { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
                let mut copy = signals::temporary(NamedTempFile::new)?;
                io::copy(&mut source, &mut copy).map(|_| copy)
            };
            let copy = copy().with_context(|| format!("cannot read the wordlist {}", path.display()))?;
            lists.paths.push(copy.path().into());
            lists.copies.push(copy);
        }
        Ok(lists)
    }

    pub fn keys(&self, lists: &[OsString], shard: Option<Shard>) -> Result<Keys> {
        let mut keys = self.password.iter().fold(Keys::default(), |keys, word| keys.password(word.as_encoded_bytes()));
        keys = lists.iter().try_fold(keys, Keys::wordlist)?;
        keys = self
            .mask
            .iter()
            .try_fold(keys, |keys, mask| keys.mask(mask).with_context(|| format!("bad --mask {mask:?}")))?;
        for path in &self.rules {
            keys = keys.rules(path).with_context(|| format!("bad --rules {}", path.display()))?;
        }
        if let Some((index, count)) = shard.and_then(|shard| Some((shard.index, NonZeroU32::new(shard.count)?))) {
            keys = keys.shard(index, count);
        }
        Ok(if self.seeds { keys.seeds() } else { keys })
    }
}
