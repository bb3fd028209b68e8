//! What the build script of a crate with kernels does.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::compile::{TARGET, compile_with, io_error, run, tool};
use crate::{Error, one_crate};

/// Names a folder for intermediate files, so that profiles and projects can share one build of `core`.
const BUILD_DIR: &str = "WARPSMITH_BUILD_DIR";

/// The whole of a build script: compiles the crate's kernels to PTX, with its active features.
///
/// - In an ordinary crate, those are each module named `kernels` and each `gpu!`. The macros find the result by themselves.
/// - A `no_std` library whose root has `module!` is a kernel crate, and all of it is compiled. It takes the result with
///   `module!(include_str!(env!("WARPSMITH_PTX")));`.
///
/// Cargo runs the script again when the crate or anything that it depends on changes. A failure stops the build, and cargo shows
/// the [`Error`].
///
/// Intermediate files go under `OUT_DIR`, or to the absolute path in `WARPSMITH_BUILD_DIR` if that is set.
///
/// # Panics
/// If cargo did not start the program as a build script.
pub fn kernels() {
    // The build for the GPU runs this script too.
    if env::var("TARGET").is_ok_and(|target| target == TARGET) {
        return;
    }
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Result<(), Error> {
    let from_cargo = |name| PathBuf::from(env::var_os(name).expect("`kernels` is called from a build script"));
    let (crate_dir, out_dir) = (from_cargo("CARGO_MANIFEST_DIR"), from_cargo("OUT_DIR"));
    let build_dir = env::var_os(BUILD_DIR).map_or_else(|| out_dir.join("ptx"), PathBuf::from);
    let mut inputs = if is_kernel_crate(&crate_dir) {
        let features = format!("--features={}", env::var("CARGO_CFG_FEATURE").unwrap_or_default());
        let ptx = compile_with(&crate_dir, &build_dir, &["--no-default-features", &features], &[])?;
        let ptx_path = out_dir.join("kernels.ptx");
        fs::write(&ptx_path, ptx).map_err(io_error(&ptx_path))?;
        println!("cargo::rustc-env=WARPSMITH_PTX={}", ptx_path.display());
        sources(&crate_dir, &build_dir)?
    } else {
        let ptx_dir = out_dir.join("kernels");
        println!("cargo::rustc-env=WARPSMITH_PTX_FOLDER={}", ptx_dir.display());
        one_crate::build(&crate_dir, &ptx_dir, &build_dir)?
    };
    inputs.extend([crate_dir.join("Cargo.toml"), lock_file(&crate_dir)?]);
    inputs.iter().for_each(|input| println!("cargo::rerun-if-changed={}", input.display()));
    Ok(())
}

/// Only a kernel crate asks for its PTX by this name. Its root may be anywhere that its manifest says.
fn is_kernel_crate(crate_dir: &Path) -> bool {
    let manifest = fs::read_to_string(crate_dir.join("Cargo.toml")).unwrap_or_default();
    let named = manifest.split(['"', '\'']).filter(|own| own.ends_with(".rs"));
    let asks = |root: &str| fs::read_to_string(crate_dir.join(root)).is_ok_and(|own| own.contains("\"WARPSMITH_PTX\""));
    named.chain(["src/lib.rs"]).any(asks)
}

/// The files that went into the crate, those of its path dependencies included. Cargo lists them beside each library.
fn sources(crate_dir: &Path, build_dir: &Path) -> Result<Vec<PathBuf>, Error> {
    let libraries = build_dir.join(TARGET).join("release");
    let mut sources = Vec::new();
    for entry in fs::read_dir(&libraries).map_err(io_error(&libraries))? {
        let path = entry.map_err(io_error(&libraries))?.path();
        if path.extension().is_some_and(|extension| extension == "d") {
            let listed = prerequisites(&fs::read_to_string(&path).map_err(io_error(&path))?);
            // A shared folder has the lists of other crates too.
            if listed.iter().any(|source| source.starts_with(crate_dir)) {
                sources.extend(listed);
            }
        }
    }
    Ok(sources)
}

/// The paths after the colon of a Makefile rule, in which a space within a path is written `\ `.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let rule = rule.trim_end().replace("\\ ", "\0");
    rule.split(' ').skip(1).map(|path| path.replace('\0', " ").into()).collect()
}

/// It changes when a dependency from git or a registry does.
fn lock_file(crate_dir: &Path) -> Result<PathBuf, Error> {
    let mut cargo = tool("CARGO", "cargo");
    let output = run(cargo.current_dir(crate_dir).args(["locate-project", "--workspace", "--message-format=plain"]))?;
    Ok(Path::new(String::from_utf8_lossy(&output.stdout).trim_end()).with_file_name("Cargo.lock"))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    #[test]
    fn paths_keep_their_spaces() {
        let listed = super::prerequisites("/my\\ work/lib.a: /my\\ work/src/lib.rs C:\\b.rs\n");
        assert_eq!(listed, ["/my work/src/lib.rs", "C:\\b.rs"].map(Path::new));
    }
}
