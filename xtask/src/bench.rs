//! Builds the CUDA C++ peers, and runs warpsmith beside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

/// Machine code for Hopper, and PTX for whatever comes after it.
const TARGETS: &str = "--generate-code=arch=compute_90,code=[sm_90,compute_90]";

pub fn run(root: &Path, arguments: &[String]) -> Result<()> {
    let peers = build_peers(root)?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["run", "--release", "--package=warpsmith-benches", "--bin=versus", "--"]);
    cargo.arg("--peers").arg(peers);
    // A run of some cases must not replace the whole table.
    if arguments.is_empty() {
        cargo.arg("--out=docs/benchmarks");
    }
    ensure!(cargo.args(arguments).status()?.success(), "the benchmark failed");
    Ok(())
}

/// Compiles each file of benches/peers/ that has changed, and returns the library that holds them all.
pub fn build_peers(root: &Path) -> Result<PathBuf> {
    let (sources, built) = (root.join("benches/peers"), root.join("target/peers"));
    fs::create_dir_all(&built)?;
    let newest_header = files(&sources, "cuh")?.iter().filter_map(|header| modified(header)).max();

    let mut objects = Vec::new();
    for source in files(&sources, "cu")? {
        let object = built.join(source.with_extension("o").file_name().unwrap_or_default());
        if modified(&object) < modified(&source).max(newest_header) {
            eprintln!("compiling {}", source.display());
            run_nvcc(nvcc(&object).args(["--compile", "-std=c++17", "-O3", "-DNDEBUG"]).arg(&source))?;
        }
        objects.push(object);
    }
    let library = built.join("peers.so");
    run_nvcc(nvcc(&library).args(["--shared", "--cudart=static"]).args(objects))?;
    Ok(library)
}

fn nvcc(output: &Path) -> Command {
    let mut nvcc = Command::new("nvcc");
    nvcc.args([TARGETS, "--compiler-options=-fPIC", "--output-file"]).arg(output);
    // The toolkit's own CUB is older than the one that NVIDIA publishes by itself.
    if let Some(headers) = std::env::var_os("WARPSMITH_CCCL") {
        nvcc.arg("--include-path").arg(headers);
    }
    nvcc
}

fn run_nvcc(nvcc: &mut Command) -> Result<()> {
    let status = nvcc.status().context("cannot run `nvcc`; it comes with CUDA 12.8 or later and needs no GPU")?;
    ensure!(status.success(), "{nvcc:?} failed");
    Ok(())
}

fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}

/// `None`, which is older than any time, for a file that is missing.
fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

pub fn tune(root: &Path) -> Result<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["bench", "--package=warpsmith-benches", "--bench=tune"]);
    ensure!(cargo.status()?.success(), "the tuning failed");
    Ok(())
}
