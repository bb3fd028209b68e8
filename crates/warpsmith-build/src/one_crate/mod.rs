//! Compiles the device's part of a crate that also has the host's.
//!
//! That part is each module named `kernels`, and each `gpu!`. It is copied to a `no_std` crate of the same name, line for line, so
//! that an error there names the user's own line. Where types are needed that the source does not spell out, the host's program is
//! first built to see which instances it asks for.

mod instances;
mod manifest;
mod shadow;

use std::path::{Path, PathBuf};
use std::{env, fs};

use self::manifest::{Package, Target};
use self::shadow::Shadow;
use crate::Error;
use crate::compile::{compile_with, io_error};

/// Set while the host's program is built for its instances, which runs the build script again.
const PROBING: &str = "WARPSMITH_PROBING";

/// Writes a file of PTX in `ptx_dir` for each of the package's targets that has kernels, and returns the files that it read.
pub(crate) fn build(crate_dir: &Path, ptx_dir: &Path, build_dir: &Path) -> Result<Vec<PathBuf>, Error> {
    _ = fs::remove_dir_all(ptx_dir);
    fs::create_dir_all(ptx_dir).map_err(io_error(ptx_dir))?;
    if env::var_os(PROBING).is_some() {
        return Ok(Vec::new());
    }
    let (package, mut inputs) = (Package::of(crate_dir)?, Vec::new());
    for target in &package.targets {
        inputs.extend(target.source.parent().filter(|own| *own != crate_dir).map(Path::to_owned));
        // What does not parse is left for the compiler to explain.
        let Some(shadow) = Shadow::read(crate_dir, &target.source) else { continue };
        inputs.extend(shadow.sources());
        if let Some(ptx) = compile(&package, target, &shadow, &ptx_dir.with_file_name("device"), build_dir)? {
            let path = ptx_dir.join(target.file_name()).with_extension("ptx");
            fs::write(&path, ptx).map_err(io_error(&path))?;
        }
    }
    Ok(inputs.into_iter().chain(package.device_sources()).collect())
}

fn compile(
    package: &Package,
    target: &Target,
    shadow: &Shadow,
    folder: &Path,
    build_dir: &Path,
) -> Result<Option<String>, Error> {
    if shadow.is_empty() {
        return Ok(None);
    }
    let (crates, mut found) = (package.crates_for(shadow.words()), Vec::new());
    for with_tests in
        [false, true].into_iter().filter(|&own| shadow.needs_instances() && target.is_probed(own, shadow.has_tests()))
    {
        match instances::find(package, target, with_tests, &build_dir.join("host"))? {
            Ok(own) => found.extend(own.iter().map(|own| instances::for_device(own, &crates))),
            // The compiler is about to meet the same mistake, and shows it better.
            Err(log) if log.contains("-->") => {}
            Err(log) => return Err(Error::Compile { log }),
        }
    }
    found.sort();
    found.dedup();
    let folder = folder.join(target.file_name());
    let root = shadow.write(&folder, &found, &crates)?;
    package.write_manifest(&folder, target, &root, &crates)?;
    let kernels = Vec::from_iter(found.iter().filter(|own| !own.starts_with('(')).map(String::as_str)).join("\n");
    compile_with(&folder, build_dir, &[], &[("WARPSMITH_FOUND_KERNELS", &kernels)]).map(Some)
}
