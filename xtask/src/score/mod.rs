//! `cargo xtask score`: how `warpsmith extract` does on a folder of puzzles, or on a folder of ordinary files.

mod case;
mod summary;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use self::case::{Case, Outcome};

#[derive(clap::Args)]
pub struct Arguments {
    /// A folder with a manifest.tsv of puzzles and their answers, or else a folder of ordinary files
    folder: PathBuf,

    /// The program to score [default: a release build of this checkout]
    #[arg(long)]
    binary: Option<PathBuf>,

    /// Stop a file's search after this many seconds
    #[arg(long, default_value_t = 300)]
    limit: u64,

    /// Further flags for `warpsmith extract`, such as `--deep`
    #[arg(last = true)]
    flags: Vec<String>,
}

pub fn run(root: &Path, Arguments { folder, binary, limit, flags }: Arguments) -> Result<()> {
    let binary = binary.map_or_else(|| release_build(root), |own| Ok(own.canonicalize()?))?;
    let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
    let cases = Case::all_in(&folder)?;
    ensure!(!cases.is_empty(), "{} holds no files", folder.display());

    let (waiting, outcomes) = (Mutex::new(cases.iter()), Mutex::new(BTreeMap::new()));
    let work = || {
        while let Some(case) = { waiting.lock().expect("no thread panics").next() } {
            let outcome = case.run(&binary, &folder, &flags, limit).with_context(|| case.file.clone())?;
            outcomes.lock().expect("no thread panics").insert(case.file.clone(), outcome);
        }
        anyhow::Ok(())
    };
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..std::thread::available_parallelism()?.get()).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("no thread panics"))
    })?;
    let outcomes = outcomes.into_inner().expect("no thread panics");

    // Each folder is compared with its own last run under the same flags.
    let name = folder.to_string_lossy().into_owned() + &flags.concat();
    let record = root.join("target/score").join(name.replace(|own: char| !own.is_alphanumeric(), "_") + ".json");
    let last: Option<BTreeMap<String, Outcome>> =
        fs::read(&record).ok().and_then(|own| serde_json::from_slice(&own).ok());
    print!("{}", summary::of(&cases, &outcomes, last.as_ref()));
    fs::create_dir_all(root.join("target/score"))?;
    Ok(fs::write(record, serde_json::to_vec_pretty(&outcomes)?)?)
}

fn release_build(root: &Path) -> Result<PathBuf> {
    let built = Command::new(env!("CARGO"))
        .current_dir(root)
        .args(["build", "--release", "--package", "warpsmith"])
        .status()?;
    ensure!(built.success(), "the program does not build");
    Ok(root.join("target/release/warpsmith"))
}
