//! Runs cargo for the GPU target.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fs, io};

use crate::chips::{self, Chip};
use crate::{Error, finish};

/// Of the oldest release of Rust 1 that builds kernels.
pub(crate) const OLDEST_MINOR: u32 = 95;

pub(crate) const TARGET: &str = "nvptx64-nvidia-cuda";

const RUST_FLAGS: [&str; 7] = [
    // One build of `core` serves all chips, since their own instructions come from `warpsmith-simt`.
    "-Ctarget-cpu=sm_75",
    "-Ctarget-feature=+ptx78",
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // Jump threading copies a barrier or vote into both arms of a branch (rust-lang/rust#137086); these two stop it.
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=-force-attribute=convergent",
    // Two kernels with the same code would become an entry and an alias, which PTX does not allow.
    "-Zmerge-functions=disabled",
];

/// Compiles the library crate in `crate_dir` and returns its PTX for all chips, the same text wherever the crate lies.
///
/// Intermediate files go to `build_dir`, which must not be the target folder of a cargo that is running.
///
/// # Errors
/// If the compiler is older than 1.95 or lacks `rust-src`, or the crate does not compile or link.
pub fn compile(crate_dir: &Path, build_dir: &Path) -> Result<String, Error> {
    compile_with(crate_dir, build_dir, &[], &[])
}

/// `variables` are for the macros.
pub(crate) fn compile_with(
    crate_dir: &Path,
    build_dir: &Path,
    cargo_options: &[&str],
    variables: &[(&str, &str)],
) -> Result<String, Error> {
    check_toolchain()?;
    let build_dir = std::path::absolute(build_dir).map_err(io_error(build_dir))?;
    let for_chip = |chip| {
        let mut cargo = inner_cargo(crate_dir, &build_dir);
        cargo.envs(variables.iter().copied()).args(["rustc", "--quiet", "--lib", "--release"]).args(cargo_options);
        run_compiler(cargo, &build_dir, chip)
    };
    let finished = |ptx: &str, chip| finish::finish(ptx).map(|ptx| chips::with_header(&ptx, chip));
    let first = for_chip(chips::AMPERE)?;
    if !first.contains(chips::MARK) {
        return finished(&first, chips::TURING);
    }
    let own = |chip| finished(&for_chip(chip)?, chip);
    Ok(chips::join(&[
        own(chips::TURING)?,
        finished(&first, chips::AMPERE)?,
        own(chips::HOPPER)?,
        own(chips::BLACKWELL)?,
    ]))
}

/// A cargo that may be started by a build script. The GPU's target and the list of a program's instances need unstable options.
pub(crate) fn inner_cargo(crate_dir: &Path, build_dir: &Path) -> Command {
    let mut cargo = tool("CARGO", "cargo");
    cargo.current_dir(crate_dir).env("RUSTC_BOOTSTRAP", "1");
    // Under `cargo clippy` a build script inherits the linter, which generates no code.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    // A `build.build-dir` in the user's settings would have this cargo wait for the lock of the one that started it.
    cargo.env("CARGO_BUILD_BUILD_DIR", build_dir).env("CARGO_TARGET_DIR", build_dir);
    cargo
}

/// A number that no earlier build had.
pub(crate) fn stamp() -> u128 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos()
}

fn run_compiler(mut cargo: Command, build_dir: &Path, Chip { target: chip, .. }: Chip) -> Result<String, Error> {
    // Cargo does not write the PTX again for a crate that it thinks fresh. A new file name is a new command line.
    let ptx_path = build_dir.join(format!("{}-{}.ptx", std::process::id(), stamp()));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", RUST_FLAGS.join("\x1f"));
    cargo.args(["--crate-type=staticlib", "--target", TARGET, "-Zbuild-std=core", "-Zprofile-rustflags"]);
    cargo.arg(format!("--config=profile.release.package.warpsmith-simt.rustflags=['--cfg=warpsmith_chip=\"{chip}\"']"));
    for setting in ["lto='fat'", "codegen-units=1", "opt-level=3", "debug=false"] {
        cargo.arg(format!("--config=profile.release.{setting}"));
    }
    cargo.args(["--", "-Zcrate-attr=feature(abi_ptx, asm_experimental_arch)"]);
    // As in CUDA C++, everything is inlined, since an array that is passed to a call must lie in local memory.
    cargo.arg("-Cllvm-args=-inline-threshold=10000000");
    let output = run(cargo.arg(format!("--emit=asm={}", ptx_path.display())))?;
    if !output.status.success() {
        return Err(Error::Compile { log: String::from_utf8_lossy(&output.stderr).into_owned() });
    }
    let ptx = fs::read_to_string(&ptx_path).map_err(io_error(&ptx_path))?;
    fs::remove_file(&ptx_path).map_err(io_error(&ptx_path)).map(|()| ptx)
}

fn check_toolchain() -> Result<(), Error> {
    let ask = |question| {
        run(tool("RUSTC", "rustc").arg(question))
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    let found = ask("--version")?;
    if found.split('.').nth(1).and_then(|minor| minor.parse().ok()).is_none_or(|minor: u32| minor < OLDEST_MINOR) {
        return Err(Error::WrongCompiler { found });
    }
    let source = match env::var_os("__CARGO_TESTS_ONLY_SRC_ROOT") {
        Some(folder) => PathBuf::from(folder),
        None => Path::new(&ask("--print=sysroot")?).join("lib/rustlib/src/rust/library"),
    };
    if source.join("core").is_dir() { Ok(()) } else { Err(Error::MissingRustSource) }
}

/// Cargo names its own programs in the environment of what it runs.
pub(crate) fn tool(variable: &str, name: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| name.into()))
}

pub(crate) fn run(command: &mut Command) -> Result<Output, Error> {
    command.output().map_err(io_error(command.get_program().as_ref()))
}

pub(crate) fn io_error(path: &Path) -> impl FnOnce(io::Error) -> Error {
    let path = path.to_owned();
    |source| Error::Io { path, source }
}
