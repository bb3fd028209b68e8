//! Builds the checked-in PTX, and the gates that it must pass.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Ampere, Hopper, and Blackwell's data-centre and consumer chips.
const CHIPS: [&str; 4] = ["sm_80", "sm_90", "sm_100", "sm_120"];

const PTX_FILE: &str = "kernels.ptx";

pub fn write(root: &Path, families: &[String]) -> Result<()> {
    for folder in kernel_crates(root, families)? {
        let (path, ptx) = (folder.join(PTX_FILE), compile(root, &folder)?);
        // An untouched file keeps cargo from rebuilding everything that embeds it.
        if !is_current(&path, &ptx) {
            fs::write(&path, ptx)?;
            println!("wrote {}", path.display());
        }
    }
    Ok(())
}

pub fn check(root: &Path, families: &[String]) -> Result<()> {
    for folder in kernel_crates(root, families)? {
        let path = folder.join(PTX_FILE);
        let (stored, fresh) = (fs::read_to_string(&path)?, compile(root, &folder)?);
        ensure!(instructions(&stored) == instructions(&fresh), "{} is stale; run `cargo xtask ptx`", path.display());
        for chip in CHIPS {
            let users = local_memory_users(&assemble(&path, chip)?);
            ensure!(users.is_empty(), "{} uses local memory on {chip}:\n{}", path.display(), users.join("\n"));
        }
        println!("{}: current; assembles for {} with no local memory", path.display(), CHIPS.join(", "));
    }
    Ok(())
}

/// The folders of the named families, or of all if none is named.
fn kernel_crates(root: &Path, families: &[String]) -> Result<Vec<PathBuf>> {
    if !families.is_empty() {
        return Ok(families.iter().map(|family| root.join("kernels-rs").join(family)).collect());
    }
    let mut folders =
        fs::read_dir(root.join("kernels-rs"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    folders.retain(|folder| folder.join("Cargo.toml").exists());
    folders.sort();
    Ok(folders)
}

fn compile(root: &Path, folder: &Path) -> Result<String> {
    Ok(warpsmith_build::compile(folder, &root.join("target/ptx"))?)
}

fn is_current(path: &Path, ptx: &str) -> bool {
    fs::read_to_string(path).is_ok_and(|stored| stored.lines().eq(ptx.lines()))
}

/// Each entry's lines, sorted and without their registers' numbers. The folder that `core` was built from changes those
/// numbers and the order of some lines, so the text itself differs from machine to machine.
fn instructions(ptx: &str) -> Vec<Vec<String>> {
    let unnumbered = |line: &str| {
        let mut in_register = false;
        let keep = |&letter: &char| {
            in_register = letter == '%' || in_register && letter.is_ascii_alphanumeric();
            !(in_register && letter.is_ascii_digit())
        };
        line.chars().filter(keep).collect()
    };
    let sorted = |entry: &str| {
        let mut lines: Vec<String> = entry.lines().map(unnumbered).collect();
        lines.sort();
        lines
    };
    ptx.split(".entry ").map(sorted).collect()
}

/// Returns the assembler's report on each function's resources.
fn assemble(ptx: &Path, chip: &str) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["--verbose", "--gpu-name", chip, "--output-file"]).arg(scratch.path().join("out.cubin")).arg(ptx);
    let output = ptxas.output().context("cannot run `ptxas`; it comes with CUDA 12.8 or later and needs no GPU")?;
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "ptxas refuses {} for {chip}:\n{report}", ptx.display());
    Ok(report)
}

/// The functions in a report that have a stack frame or spill registers.
fn local_memory_users(report: &str) -> Vec<String> {
    const CLEAN: &str = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads";
    let functions = report.split("Function properties for ").skip(1);
    functions
        .filter_map(|properties| {
            let mut lines = properties.lines().map(str::trim);
            let (name, usage) = (lines.next()?, lines.next()?);
            (usage != CLEAN).then(|| format!("  {name}: {usage}"))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_numbers_of_registers_and_the_order_of_lines_may_differ() {
        let stored = super::instructions(".entry a\nadd.s32 %r1, %r2, 4;\nnot.b32 %r3, %r1;\n");
        assert_eq!(stored, super::instructions(".entry a\nnot.b32 %r30, %r2;\nadd.s32 %r2, %r1, 4;\n"));
        assert_ne!(stored, super::instructions(".entry a\nadd.s32 %r1, %r2, 5;\nnot.b32 %r3, %r1;\n"));
        assert_ne!(stored, super::instructions(".entry a\nadd.s32 %r1, %r2, 4;\n.entry b\nnot.b32 %r3, %r1;\n"));
    }
    #[test]
    fn frames_and_spills_are_caught() {
        let function = |name: &str, frame: u32, spills: u32| {
            format!(
                "ptxas info    : Function properties for {name}\n    \
                 {frame} bytes stack frame, {spills} bytes spill stores, 0 bytes spill loads\nptxas info    : Used 8 registers\n"
            )
        };
        let users =
            super::local_memory_users(&(function("good", 0, 0) + &function("array", 20, 0) + &function("big", 0, 8)));
        let names: Vec<_> = users.iter().filter_map(|line| line.trim().split(':').next()).collect();
        assert_eq!(names, ["array", "big"]);
    }
}
