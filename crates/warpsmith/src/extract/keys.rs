//! The flags for passwords, and the display of a long search for one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{HumanCount, HumanDuration, ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use warpsmith_extract::{KeyProgress, Keys};

use super::inputs::Shard;
use crate::{files, signals, terminal};

#[derive(clap::Args)]
#[command(next_help_heading = "Passwords")]
pub struct Flags {
    /// Try this password, and trust it; may be repeated
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    password: Vec<OsString>,

    /// Try each line of this file, plain or gzip, or - for standard input; may be repeated
    #[arg(long, value_name = "FILE")]
    wordlist: Vec<PathBuf>,

    /// Try all passwords of a hashcat mask, such as '?u?l?l?l?d?d'; may be repeated
    #[arg(long, value_name = "MASK", allow_hyphen_values = true)]
    mask: Vec<String>,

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

    /// What comes through a pipe is copied to a temporary file.
    pub fn lists(&self) -> Result<Lists> {
        let mut lists = Lists::default();
        for path in &self.wordlist {
            let is_standard = path == Path::new(files::STANDARD_INPUT);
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
        if let Some((index, count)) = shard.and_then(|shard| Some((shard.index, NonZeroU32::new(shard.count)?))) {
            keys = keys.shard(index, count);
        }
        Ok(if self.seeds { keys.seeds() } else { keys })
    }
}

/// How far a search has come, as the worker tells it.
#[derive(Serialize, Deserialize)]
pub struct Status {
    text: String,
    share: f64,
}

impl Status {
    pub fn of(KeyProgress { task, keys, share, elapsed, .. }: &KeyProgress) -> Self {
        let rate = HumanCount((*keys as f64 / elapsed.as_secs_f64()) as u64);
        let left = HumanDuration(Duration::from_secs((elapsed.as_secs_f64() * (1.0 - share) / share).min(1e15) as u64));
        Self { text: format!("{task}: {:.0}%, {rate} keys a second, {left} left", 100.0 * share), share: *share }
    }
}

/// A bar in a terminal, and a line now and then in a log.
#[derive(Default)]
pub struct Display {
    bar: Option<ProgressBar>,
    next_line: Option<Instant>,
}

impl Display {
    pub fn show(&mut self, Status { text, share }: Status) {
        const STEPS: u64 = 1000;
        if io::stderr().is_terminal() {
            let style = || ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is sound");
            let bar = self.bar.get_or_insert_with(|| ProgressBar::new(STEPS).with_style(style()));
            bar.set_message(terminal::inert(&text));
            bar.set_position((share * STEPS as f64) as u64);
        } else if Instant::now() >= *self.next_line.get_or_insert(Instant::now() + Duration::from_secs(2)) {
            terminal::complain(&text);
            self.next_line = Some(Instant::now() + Duration::from_secs(30));
        }
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
