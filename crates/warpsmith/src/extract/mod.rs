//! `warpsmith extract`.

mod casework;
mod inputs;
mod print;
mod save;

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use warpsmith_extract::{Backend, Extractor, Layout, MAX_FILE_BYTES, Pattern};

use crate::{Status, files, gpu, terminal};

/// Recover data hidden in the bits of images, recordings and other files
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if something was found, 1 if nothing was, 2 on an error.")]
pub struct Arguments {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write each finding's bytes to a new file in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Print one JSON object for each file, one to a line
    #[arg(long)]
    json: bool,

    /// Write one page with the findings, where they lie, and every bit plane
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Also look for matches of this regular expression, such as 'KEY-[0-9a-f]{8}'
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,

    /// Search only the Ith of N shares of the files; I may count from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,

    #[command(flatten)]
    gpu: gpu::Choice,

    /// Do not search; write this layout's stream, such as b1,rgb,lsb,xy, to standard output
    #[arg(long, value_name = "NAME", conflicts_with_all = ["out", "json", "report", "pattern", "shard"])]
    layout: Option<String>,

    /// Start the stream at this bit
    #[arg(long, value_name = "BITS", requires = "layout")]
    offset: Option<u64>,

    /// End the stream after this many bytes
    #[arg(long, value_name = "BYTES", requires = "layout")]
    length: Option<usize>,
}

pub fn run(arguments: Arguments) -> Result<Status> {
    if let Some(name) = &arguments.layout {
        return write_stream(&arguments, &name.parse().context("bad --layout")?);
    }
    let shard = arguments.shard.as_deref().map(str::parse).transpose().context("bad --shard")?;
    let pattern = arguments.pattern.as_deref().map(Pattern::new).transpose().context("bad --pattern")?;
    let mut extractor = Extractor::new(match (arguments.gpu.named_device()?, arguments.gpu.backend) {
        (Some(device), _) => Backend::Device(device),
        (None, gpu::Backend::Auto) => Backend::Auto,
        (None, gpu::Backend::Cuda) => Backend::Cuda,
        (None, gpu::Backend::Cpu) => Backend::Cpu,
    });
    if let Some(pattern) = pattern {
        if !pattern.is_swept() {
            terminal::complain(
                "--pattern does not start with three fixed characters, so it is tried only on text that is found anyway",
            );
        }
        extractor = extractor.with_pattern(pattern);
    }
    casework::run(&arguments, inputs::list(&arguments.paths, shard), extractor)
}

fn write_stream(arguments: &Arguments, layout: &Layout) -> Result<Status> {
    let [path] = &arguments.paths[..] else {
        bail!("--layout reads one file, and {} were given", arguments.paths.len())
    };
    let read = || {
        let file = files::read(path, MAX_FILE_BYTES)?;
        anyhow::Ok(warpsmith_extract::read_stream(&file, layout, arguments.offset.unwrap_or(0), arguments.length)?)
    };
    let stream = read().with_context(|| path.display().to_string())?;
    if arguments.length.is_some_and(|length| stream.len() < length) {
        terminal::complain(&format!("{}: the stream ends after {} bytes", path.display(), stream.len()));
    }

    let mut out = terminal::Output::default();
    if io::stdout().is_terminal() {
        writeln!(out, "{}", stream.escape_ascii())?;
    } else {
        out.write_all(&stream)?;
    }
    Ok(Status::Success)
}
