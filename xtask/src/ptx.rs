//! Builds the checked-in PTX, and the gates that it must pass.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use warpsmith_runtime::Chip;

/// Turing, Ampere, Hopper, and Blackwell's data-centre and consumer chips, each with the code that it runs.
const CHIPS: [(&str, Chip); 5] = [
    ("sm_75", Chip::Turing),
    ("sm_80", Chip::Ampere),
    ("sm_90a", Chip::Hopper),
    ("sm_100a", Chip::Blackwell),
    ("sm_120", Chip::Ampere),
];

/// The one family that may use local memory, since a line of text is put together there.
const PRINTING: &str = "printing";

const PTX_FILE: &str = "kernels.ptx";

pub fn write(root: &Path, families: &[String]) -> Result<()> {
    for folder in kernel_crates(root, families)? {
        let (path, ptx) = (folder.join(PTX_FILE), compile(root, &folder)?);
        // An untouched file keeps cargo from rebuilding everything that embeds it.
        if ensure_current(&path, &ptx).is_err() {
            fs::write(&path, ptx)?;
            println!("wrote {}", path.display());
        }
    }
    Ok(())
}

pub fn check(root: &Path, families: &[String]) -> Result<()> {
    for folder in kernel_crates(root, families)? {
        let path = folder.join(PTX_FILE);
        ensure_current(&path, &compile(root, &folder)?)?;
        let reports = std::thread::scope(|scope| {
            CHIPS
                .map(|chip| {
                    scope.spawn({
                        let path = &path;
                        move || assemble(path, chip)
                    })
                })
                .map(|thread| thread.join().expect("it does not panic"))
        });
        for ((chip, _), report) in CHIPS.into_iter().zip(reports) {
            let users = local_memory_users(&report?);
            ensure!(
                users.is_empty() || folder.ends_with(PRINTING),
                "{} uses local memory on {chip}:\n{}",
                path.display(),
                users.join("\n")
            );
        }
        println!("{}: current; assembles for {}", path.display(), CHIPS.map(|(chip, _)| chip).join(", "));
    }
    Ok(())
}

/// The folders that have a file of PTX and one of these names in their path, or all if none is named.
fn kernel_crates(root: &Path, families: &[String]) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for parent in ["kernels-rs", "tests/kernels", "benches/kernels", "examples"] {
        for entry in fs::read_dir(root.join(parent))? {
            let entry = entry?;
            let is_named = families.is_empty() || families.iter().any(|family| entry.file_name() == **family);
            let own = [entry.path(), entry.path().join("kernels")].into_iter().find(|own| own.join(PTX_FILE).exists());
            folders.extend(own.filter(|_| is_named));
        }
    }
    ensure!(
        folders.len() >= families.len().max(1),
        "there is no such crate of kernels; a new one starts with an empty {PTX_FILE}"
    );
    folders.sort();
    Ok(folders)
}

fn compile(root: &Path, folder: &Path) -> Result<String> {
    Ok(warpsmith_build::compile(folder, &root.join("target/kernels"))?)
}

/// The file must be the compiler's output line for line. Only the line ends are git's to choose.
fn ensure_current(path: &Path, ptx: &str) -> Result<()> {
    let stored = fs::read_to_string(path).with_context(|| path.display().to_string())?;
    ensure!(stored.lines().eq(ptx.lines()), "{} is stale; run `cargo xtask ptx`", path.display());
    Ok(())
}

/// Returns the assembler's report on each function's resources.
fn assemble(ptx: &Path, (chip, code): (&str, Chip)) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let (text, loaded) = (fs::read_to_string(ptx)?, scratch.path().join(PTX_FILE));
    fs::write(&loaded, warpsmith_runtime::ptx_for(&text, code))?;
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["--verbose", "--gpu-name", chip, "--output-file"]).arg(scratch.path().join("out.cubin")).arg(loaded);
    let output = ptxas.output().context("cannot run `ptxas`; it comes with CUDA 12.8 or later and needs no GPU")?;
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "ptxas refuses {} for {chip}:\n{report}", ptx.display());
    ensure!(!report.contains("Potential Performance Loss"), "ptxas warns of {} for {chip}:\n{report}", ptx.display());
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
    const FRESH: &str = include_str!("../../kernels-rs/histogram/kernels.ptx");

    fn is_accepted(edit: impl FnOnce(&mut Vec<String>)) -> bool {
        let mut lines = FRESH.lines().map(str::to_owned).collect();
        edit(&mut lines);
        let stored = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&stored, lines.join("\n")).unwrap();
        super::ensure_current(stored.path(), FRESH).is_ok()
    }

    #[test]
    fn the_compilers_own_text_is_accepted() {
        assert!(is_accepted(|_| {}));
    }

    #[test]
    fn swapped_operands_are_refused() {
        assert!(!is_accepted(|lines| {
            let line = lines.iter_mut().find(|line| line.contains("sub.s") && line.matches('%').count() == 3).unwrap();
            let [result, left, right] = line.trim_end_matches(';').split(',').collect::<Vec<_>>()[..] else { panic!() };
            *line = format!("{result},{right},{left};");
        }));
    }

    #[test]
    fn a_barrier_above_its_store_is_refused() {
        assert!(!is_accepted(|lines| {
            let store = lines.iter().position(|line| line.contains("st.shared")).unwrap();
            let barrier = store + lines[store..].iter().position(|line| line.trim().starts_with("bar")).unwrap();
            lines[store..=barrier].rotate_right(1);
        }));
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
