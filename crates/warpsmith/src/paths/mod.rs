//! `warpsmith paths`.

mod print;

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use warpsmith_paths::{MAX_INPUT_BYTES, Search, Settings, Signatures};

use crate::{Status, files, gpu, terminal};

/// The longest settings or signature file.
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

/// With fewer nodes for each core, the CPU is done before a GPU has started.
const NODES_PER_CORE: usize = 1 << 16;

/// Rank the byte strings that paths through a file's bits can spell
///
/// A path takes at most one bit from each byte, in rising order. A long file spells nearly any short string, so read
/// each candidate's chance: near 1, a random file would have given it too.
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if there are candidates, 1 if there are none, 2 on an error.")]
pub struct Arguments {
    /// A file of up to 1 MiB, or - for standard input
    file: PathBuf,

    /// Settings in JSON or YAML, which the other flags override
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Signatures in JSON or YAML, in place of the built-in ones
    #[arg(long, value_name = "FILE")]
    signatures: Option<PathBuf>,

    /// The bits that a path may take: exhaustive, msb_only, single_bit, or a mask such as 0x01 [default: exhaustive]
    #[arg(long, value_name = "MODE|MASK")]
    bits: Option<String>,

    /// How many candidates to report, up to 1024 [default: 10]
    #[arg(long, value_name = "N")]
    top: Option<usize>,

    /// The longest candidate, up to 1024 [default: 128]
    #[arg(long, value_name = "BYTES")]
    max_bytes: Option<usize>,

    /// How many prefixes the trie may hold, up to 4194304 [default: 65536]
    #[arg(long, value_name = "N")]
    nodes: Option<usize>,

    /// Stop going deeper after this time
    #[arg(long, value_name = "SECONDS")]
    time_limit: Option<f64>,

    /// Give up no prefix for looking like noise
    #[arg(long)]
    no_early_stopping: bool,

    /// Print one JSON object
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    gpu: gpu::Choice,
}

pub fn run(arguments: &Arguments) -> Result<Status> {
    let named = [Some(&arguments.file), arguments.config.as_ref(), arguments.signatures.as_ref()];
    let from_standard_input = named.into_iter().flatten().filter(|path| *path == Path::new(files::STANDARD_STREAM));
    ensure!(from_standard_input.count() <= 1, "only one file can come from standard input");

    let settings = arguments.settings()?;
    let signatures = match &settings.signature_dictionary_path {
        Some(path) => load("signatures", path, Signatures::parse)?,
        None => Signatures::built_in(),
    };
    let on_cpu = Search::new(settings.clone(), signatures.clone())?;
    let input = files::read(&arguments.file, MAX_INPUT_BYTES as u64);
    let input = input.with_context(|| arguments.file.display().to_string())?;
    let mut place = arguments.gpu.place(is_search_worth_a_gpu(&settings))?;
    let outcome = match place.device.clone() {
        None => on_cpu.run(&input)?,
        Some(device) => match Search::new(settings.clone(), signatures)?.on(device).run(&input) {
            Err(warpsmith_paths::Error::Device(error)) => {
                place.leave_gpu(error)?;
                on_cpu.run(&input)?
            }
            outcome => outcome?,
        },
    };
    let backend = if place.device.is_some() { "cuda" } else { "cpu" };
    let report =
        print::Report { file: &arguments.file, bytes: input.len(), settings: &settings, backend, outcome: &outcome };
    let mut out = BufWriter::new(terminal::Output::default());
    if arguments.json { report.json(&mut out) } else { report.text(&mut out) }?;
    out.flush()?;
    Ok(if outcome.candidates.is_empty() { Status::Negative } else { Status::Success })
}

impl Arguments {
    fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        if let Some(path) = &self.config {
            settings = load("settings", path, Settings::parse)?;
            let folder = path.parent().unwrap_or(Path::new(""));
            let dictionary = settings.signature_dictionary_path.filter(|path| !path.as_os_str().is_empty());
            settings.signature_dictionary_path = dictionary.map(|path| folder.join(path));
        }
        if let Some(bits) = &self.bits {
            settings.bit_pruning = bits.parse().context("bad --bits")?;
        }
        settings.signature_dictionary_path = self.signatures.clone().or(settings.signature_dictionary_path);
        settings.early_stopping.enabled &= !self.no_early_stopping;

        // Checked one at a time, so that an error names the flag.
        let mut apply = |flag: &str, change: &dyn Fn(&mut Settings)| {
            change(&mut settings);
            settings.check().with_context(|| format!("bad {flag}"))
        };
        apply("--top", &|all| all.output.top_n_results = self.top.unwrap_or(all.output.top_n_results))?;
        apply("--max-bytes", &|all| all.limits.max_bytes = self.max_bytes.unwrap_or(all.limits.max_bytes))?;
        apply("--nodes", &|all| all.memoization.max_entries = self.nodes.unwrap_or(all.memoization.max_entries))?;
        apply("--time-limit", &|all| all.limits.seconds = self.time_limit.or(all.limits.seconds))?;
        Ok(settings)
    }
}

pub fn is_search_worth_a_gpu(settings: &Settings) -> bool {
    settings.memoization.max_entries > std::thread::available_parallelism().map_or(1, usize::from) * NODES_PER_CORE
}

fn load<T>(what: &str, path: &Path, parse: fn(&[u8]) -> warpsmith_paths::Result<T>) -> Result<T> {
    let parsed = files::read(path, MAX_DOCUMENT_BYTES).and_then(|file| Ok(parse(&file)?));
    parsed.with_context(|| format!("{what} in {}", path.display()))
}
