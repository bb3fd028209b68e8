//! Builds the CUDA C++ peers, and runs warpsmith beside them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Machine code for Hopper, and PTX for whatever comes after it.
const TARGETS: &str = "--generate-code=arch=compute_90,code=[sm_90,compute_90]";

pub fn run(root: &Path, arguments: &[String]) -> Result<()> {
    let peers = build_peers(root)?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["run", "--release", "--package=warpsmith-benches", "--bin=versus", "--"]);
    cargo.arg("--peers").arg(peers);
    // A run of some cases must not replace the whole table.
    if arguments.is_empty() {
        cargo.arg("--out=docs/contributing/benchmarks");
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

/// Compiles the peer that calls sppark, with the headers of that crate and of blst, which does its arithmetic on the
/// host.
pub fn build_sppark(root: &Path) -> Result<PathBuf> {
    let listing = Command::new(env!("CARGO")).current_dir(root).args(["metadata", "--format-version=1"]).output()?;
    ensure!(listing.status.success(), "{}", String::from_utf8_lossy(&listing.stderr));
    let metadata: Value = serde_json::from_slice(&listing.stdout)?;
    let sources = |name: &str| {
        let package = metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
        let manifest = package.and_then(|package| package["manifest_path"].as_str());
        manifest
            .map(|manifest| Path::new(manifest).with_file_name(name))
            .with_context(|| format!("cargo lists no {name}"))
    };
    let (sppark, blst, library) = (sources("sppark")?, sources("blst")?, root.join("target/peers/sppark.so"));
    fs::create_dir_all(root.join("target/peers"))?;
    let assembly = library.with_file_name("blst.o");
    let mut cc = Command::new("cc");
    cc.args(["-c", "-fPIC", "-D__ADX__", "-o"]).arg(&assembly).arg(blst.join("build/assembly.S"));
    ensure!(cc.status().context("cannot run `cc`")?.success(), "{cc:?} failed");

    let mut nvcc = nvcc(&library);
    nvcc.args([
        "--shared",
        "--cudart=static",
        "-std=c++17",
        "-O3",
        "-DNDEBUG",
        "-D__ADX__",
        "--linker-options=-Bsymbolic",
    ]);
    nvcc.arg("-I").arg(&sppark).arg("-I").arg(blst.join("src")).arg(assembly).arg(blst.join("src/server.c"));
    run_nvcc(nvcc.arg(sppark.join("util/all_gpus.cpp")).arg(root.join("benches/peers/sppark/curves.cu")))?;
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
