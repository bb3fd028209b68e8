//! Packages the crates, and uses the packages outside the checkout as a stranger would.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const PROGRAM: &str = "warpsmith";
const KERNEL_PREFIX: &str = "warpsmith-kernels-";
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What `extract` must find in the sample.
const SAMPLE_FLAG: &str = "flag{every_layout_every_offset}";

struct Trial<'a> {
    root: &'a Path,
    /// A folder outside the checkout, where the packages are unpacked and used.
    outside: &'a Path,
    target: PathBuf,
}

pub fn check(root: &Path, quick: bool) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    // Cargo takes a package's version to fix its contents, so a folder from an earlier run could hold stale builds.
    let target = env::var_os("CARGO_TARGET_DIR").map_or_else(|| scratch.path().join("target"), PathBuf::from);
    let trial = Trial { root, outside: scratch.path(), target: std::path::absolute(target)? };

    let names = trial.publishable()?;
    trial.package(&names, quick)?;
    trial.unpack(&names)?;
    println!("{} packages hold their licences, and those of kernels their PTX", names.len());
    trial.install("packages", trial.patched("install").arg("--path").arg(trial.unpacked(PROGRAM)))?;
    if quick {
        return Ok(());
    }
    for name in names.iter().filter(|name| *name != PROGRAM && !name.starts_with(KERNEL_PREFIX)) {
        trial.depend_on(name)?;
    }
    trial.install("git", trial.cargo("install").arg(format!("--git=file://{}", root.display())).arg(PROGRAM))
}

impl Trial<'_> {
    fn publishable(&self) -> Result<Vec<String>> {
        let listing = run(self.cargo("metadata").current_dir(self.root).args(["--no-deps", "--format-version=1"]))?;
        let metadata: Value = serde_json::from_str(&listing)?;
        let packages = metadata["packages"].as_array().context("cargo lists no packages")?;
        let publishable = packages.iter().filter(|package| package["publish"].is_null());
        Ok(publishable.filter_map(|package| Some(package["name"].as_str()?.to_owned())).collect())
    }

    fn package(&self, names: &[String], skip_builds: bool) -> Result<()> {
        let mut cargo = self.cargo("package");
        cargo.current_dir(self.root).arg("--allow-dirty").args(skip_builds.then_some("--no-verify"));
        run(cargo.args(names.iter().map(|name| format!("--package={name}")))).map(drop)
    }

    /// Also writes the settings that make the unpacked crates stand in for a registry's.
    fn unpack(&self, names: &[String]) -> Result<()> {
        let mut patches = String::from("[patch.crates-io]\n");
        for name in names {
            let archive = self.target.join(format!("package/{name}-{VERSION}.crate"));
            run(Command::new("tar").current_dir(self.outside).arg("-xzmf").arg(archive))?;
            let folder = self.unpacked(name);
            for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
                let text = fs::read(self.root.join(licence))?;
                ensure!(fs::read(folder.join(licence)).is_ok_and(|copy| copy == text), "{name} lacks {licence}");
            }
            ensure!(!name.starts_with(KERNEL_PREFIX) || folder.join("kernels.ptx").is_file(), "{name} lacks its PTX");
            patches += &format!("{name}.path = '{}'\n", folder.display());
        }
        Ok(fs::write(self.patches(), patches)?)
    }

    /// Builds a new project that has one dependency, so no other crate can turn on a feature that it forgot.
    fn depend_on(&self, name: &str) -> Result<()> {
        let project = self.outside.join(format!("user-of-{name}"));
        fs::create_dir_all(project.join("src"))?;
        let manifest = format!("[package]\nname = 'user'\nedition = '2024'\n[dependencies]\n{name} = '{VERSION}'\n");
        fs::write(project.join("Cargo.toml"), manifest)?;
        fs::write(project.join("src/main.rs"), format!("use {} as _;\nfn main() {{}}\n", name.replace('-', "_")))?;
        run(self.patched("run").current_dir(project))?;
        println!("{name} works alone as a dependency");
        Ok(())
    }

    fn install(&self, source: &str, cargo: &mut Command) -> Result<()> {
        let home = self.outside.join(source);
        run(cargo.arg("--debug").arg("--root").arg(&home))?;
        fs::copy(self.root.join("samples/sample.png"), home.join("sample.png"))?;
        let mut program = Command::new(home.join("bin").join(PROGRAM));
        let report = run(program.current_dir(&home).args(["extract", "sample.png"]))?;
        ensure!(report.contains(SAMPLE_FLAG), "the program installed from {source} misses the flag:\n{report}");
        println!("the program installed from {source} finds the sample's flag");
        Ok(())
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(self.outside).args([subcommand, "--quiet"]).env("CARGO_TARGET_DIR", &self.target);
        // One cheap profile lets all steps share their builds of other people's crates.
        cargo.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("CARGO_INCREMENTAL", "0");
        cargo
    }

    fn patched(&self, subcommand: &str) -> Command {
        let mut cargo = self.cargo(subcommand);
        cargo.arg("--config").arg(self.patches());
        cargo
    }

    fn patches(&self) -> PathBuf {
        self.outside.join("patches.toml")
    }

    fn unpacked(&self, name: &str) -> PathBuf {
        self.outside.join(format!("{name}-{VERSION}"))
    }
}

/// Returns what the command prints; its complaints go to the terminal.
fn run(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}
