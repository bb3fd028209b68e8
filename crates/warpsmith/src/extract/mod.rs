//! `warpsmith extract`.

mod advice;
mod batch;
mod inputs;
mod keys;
mod print;
mod progress;
mod save;
mod sketch;
mod story;
mod tree;
mod worker;

use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use warpsmith_extract::{Backend, DEFAULT_DEPTH, Extractor, Layout, MAX_FILE_BYTES, Pattern, Unpacker};

pub use self::worker::Invocation;
use crate::{Status, files, gpu, output, signals, terminal};

const SEARCH_FLAGS: [&str; 19] = [
    "unpack", "out", "json", "report", "pattern", "shard", "only", "skip", "quick", "first", "password", "wordlist",
    "mask", "seeds", "rules", "deep", "timeout", "quiet", "flags",
];

/// Recover data hidden in pictures, recordings, archives, documents and other files
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if something was found, 1 if nothing was, 2 on an error.")]
pub struct Arguments {
    /// Files, folders, or - for standard input
    #[arg(required_unless_present = "list_detectors", value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Write each finding's bytes to a new file in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write every file inside each input as a tree in this folder; nothing is searched unless a further flag asks for it
    #[arg(long, value_name = "DIR")]
    unpack: Option<PathBuf>,

    /// Print one JSON object for each file, one to a line
    #[arg(long)]
    json: bool,

    /// Print only the files in which something was found
    #[arg(long, short)]
    quiet: bool,

    /// Print only the flags, one to a line; the status is 1 if there is none
    #[arg(long, conflicts_with_all = ["json", "quiet"])]
    flags: bool,

    /// Write one page with the findings, the views of each picture, and the spectrograms; - is standard output
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Also look for matches of this regular expression, such as 'KEY-[0-9a-f]{8}'
    #[arg(long, value_name = "REGEX")]
    pattern: Option<String>,

    /// Search only the Ith of N shares of the files, or of the keys if they are searched; I may count from 0 or from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,

    /// Follow files inside files to this many levels
    #[arg(long, value_name = "LEVELS", default_value_t = DEFAULT_DEPTH)]
    depth: u16,

    /// For triage: run only the quick detectors, and sweep only the layouts that zsteg reads with no flags
    #[arg(long, conflicts_with_all = ["only", "password", "wordlist", "mask", "seeds", "rules", "deep"])]
    quick: bool,

    /// Do up to about 30 times the work: longer chains of ciphers, wider strides, and common passwords under the usual rules
    #[arg(long)]
    deep: bool,

    /// Stop the search of each file after this long, and report what has been found
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,

    /// Stop at the first flag or match of --pattern
    #[arg(long)]
    first: bool,

    /// Run only these detectors, such as sweep,flags
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    only: Vec<String>,

    /// Leave out these detectors
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    skip: Vec<String>,

    /// Print the name of each detector and what it does
    #[arg(long, conflicts_with = "paths")]
    list_detectors: bool,

    #[command(flatten)]
    gpu: gpu::Choice,

    /// Do not search; write this layout's stream, such as b1,rgb,lsb,xy, to standard output
    #[arg(long, value_name = "NAME", conflicts_with_all = SEARCH_FLAGS)]
    layout: Option<String>,

    /// Do not search; write what a finding's steps lead to, such as 'member:a.txt | base64', to standard output
    #[arg(long, value_name = "STEPS", conflicts_with_all = SEARCH_FLAGS, conflicts_with = "layout")]
    steps: Option<String>,

    /// Start the stream at this bit
    #[arg(long, value_name = "BITS", requires = "layout")]
    offset: Option<u64>,

    /// End the stream after this many bytes
    #[arg(long, value_name = "BYTES", requires = "layout")]
    length: Option<usize>,

    #[command(flatten)]
    keys: keys::Flags,
}

impl Arguments {
    /// Whether a flag was given that only a search has a use for.
    fn asks_for_search(&self) -> bool {
        let Self { json, flags, quick, deep, first, .. } = *self;
        [json, flags, quick, deep, first, self.keys.are_searched(), !self.only.is_empty(), !self.skip.is_empty()]
            .contains(&true)
            || self.out.is_some()
            || self.report.is_some()
            || self.pattern.is_some()
    }
}

fn seconds(written: &str) -> Result<Duration, &'static str> {
    let seconds = written.parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("it must be a number of seconds above 0")
}

pub fn run(arguments: Arguments, invocation: Invocation) -> Result<Status> {
    if arguments.list_detectors {
        return list_detectors(arguments.json);
    }
    if let Some(name) = &arguments.layout {
        let layout: Layout = name.parse().context("bad --layout")?;
        let offset = arguments.offset.unwrap_or(0);
        return write_bytes(&arguments, "--layout", |path| {
            let bytes = warpsmith_extract::read_stream(&read_file(path)?, &layout, offset, arguments.length)?;
            Ok(Box::new(io::Cursor::new(bytes)))
        });
    }
    if let Some(steps) = &arguments.steps {
        return write_bytes(&arguments, "--steps", |path| {
            Ok(
                match path.metadata().is_ok_and(|own| own.is_file() && own.len() > 0)
                    && !files::is_standard_stream(path)
                {
                    true => Box::new(warpsmith_extract::replay_path(path, steps)?),
                    false => Box::new(io::Cursor::new(warpsmith_extract::replay(&read_file(path)?, steps)?)),
                },
            )
        });
    }
    let shard = arguments.shard.as_deref().map(str::parse).transpose().context("bad --shard")?;
    let pattern = arguments.pattern.as_deref().map(Pattern::new).transpose().context("bad --pattern")?;
    if let Some(lists) = worker::lists_of_this_process() {
        let backend = match (arguments.gpu.named_devices()?, arguments.gpu.backend) {
            (devices, _) if !devices.is_empty() => Backend::Devices(devices),
            (_, gpu::Backend::Auto) => Backend::Auto,
            (_, gpu::Backend::Cuda) => Backend::Cuda,
            (_, gpu::Backend::Cpu) => Backend::Cpu,
        };
        let keys = arguments.keys.keys(&lists, shard)?.watched_by(worker::tell_progress);
        return worker::serve(&arguments, &extractor(&arguments, backend, pattern)?.with_keys(keys));
    }
    if pattern.as_ref().is_some_and(|pattern| !pattern.is_swept()) {
        terminal::complain(
            "--pattern does not start with three fixed characters, so it is tried only on text that is found anyway",
        );
    }
    // A mistake in the flags is told before any file is made.
    extractor(&arguments, Backend::Cpu, None)?;
    let lists = arguments.keys.lists()?;
    arguments.keys.keys(&lists.paths, shard)?;
    let mut inputs = inputs::list(&arguments.paths, shard.filter(|_| !arguments.keys.are_searched()));
    // A folder may hold the report of the last run on it, which is this run's output and not its input.
    if let Some(report) = arguments.report.as_deref().filter(|report| save::REPORT.is_at(report)) {
        inputs.retain(|input| !input.is_in_folder || !output::is_same_file(report, &input.path));
    }
    if let Some(folder) = &arguments.unpack {
        let is_searched = arguments.asks_for_search();
        let is_pipe = |input: &inputs::Input| {
            input.path.exists() && !input.path.is_file() || files::is_standard_stream(&input.path)
        };
        ensure!(
            !is_searched || !inputs.iter().any(is_pipe),
            "a pipe can be read only once, so it cannot be both unpacked and searched"
        );
        let unpacker =
            arguments.keys.passwords().fold(Unpacker::default().with_depth(arguments.depth), Unpacker::with_password);
        let status = tree::run(folder, &inputs, &unpacker, is_searched)?;
        if !is_searched {
            return Ok(status);
        }
    }
    let status = batch::run(&arguments, inputs, &|| worker::Worker::start(&invocation, &lists.paths));
    drop(lists);
    signals::end_if_interrupted();
    status
}

/// Reads a file that is to be searched, unless it is over the limit.
pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    files::read(path, MAX_FILE_BYTES)
}

fn extractor(arguments: &Arguments, backend: Backend, pattern: Option<Pattern>) -> Result<Extractor> {
    let bad = |flag| format!("bad {flag}; --list-detectors gives the names");
    let mut extractor =
        Extractor::new(backend).with_depth(arguments.depth).skip(&arguments.skip).with_context(|| bad("--skip"))?;
    if !arguments.only.is_empty() {
        extractor = extractor.only(&arguments.only).with_context(|| bad("--only"))?;
    }
    if arguments.quick {
        extractor = extractor.quick();
    }
    if arguments.deep {
        extractor = extractor.deep();
    }
    extractor = arguments.timeout.into_iter().fold(extractor, Extractor::with_timeout);
    if !arguments.json && arguments.report.is_none() {
        extractor = extractor.without_hash();
    }
    if arguments.first {
        extractor = extractor.until_first_flag();
    }
    Ok(pattern.into_iter().fold(extractor, Extractor::with_pattern))
}

fn list_detectors(as_json: bool) -> Result<Status> {
    let mut out = terminal::Output::default();
    for detector in warpsmith_extract::detectors() {
        let (name, description) = (detector.name(), detector.description());
        let json = || {
            terminal::json_line(
                &serde_json::json!({ "name": name, "description": description, "quick": detector.is_quick() }),
            )
        };
        out.write_all(if as_json { json()? } else { format!("{name:18}{description}\n") }.as_bytes())?;
    }
    Ok(Status::Success)
}

/// Writes what `read` makes of the one file to standard output.
fn write_bytes(arguments: &Arguments, flag: &str, read: impl FnOnce(&Path) -> Result<Box<dyn Read>>) -> Result<Status> {
    let [path] = &arguments.paths[..] else { bail!("{flag} reads one file, and {} were given", arguments.paths.len()) };
    let mut bytes = read(path).with_context(|| path.display().to_string())?;
    let (mut out, is_terminal) = (terminal::Output::default(), io::stdout().is_terminal());
    let (mut buffer, mut written) = (vec![0; 1 << 20], 0);
    while let count @ 1.. = bytes.read(&mut buffer).with_context(|| path.display().to_string())? {
        written += count;
        if is_terminal { write!(out, "{}", buffer[..count].escape_ascii()) } else { out.write_all(&buffer[..count]) }?;
    }
    is_terminal.then(|| writeln!(out)).transpose()?;
    if arguments.length.is_some_and(|length| written < length) {
        terminal::complain(&format!("{}: the stream ends after {written} bytes", path.display()));
    }
    Ok(Status::Success)
}
