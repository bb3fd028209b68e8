//! Gathers binaries for a machine that has a GPU and no Rust.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Runs from the bundle's folder, wherever that has been copied to.
const TEST_SCRIPT: &str = r#"#!/bin/sh
# Runs every test; one that finds no GPU fails. Arguments go to each test program.
set -e
cd "$(dirname "$0")"
export WARPSMITH_REQUIRE_GPU=1 WARPSMITH_BINARY="$PWD/warpsmith" WARPSMITH_EQUIHASH_VECTORS="$PWD/vectors"
for test in tests/*; do "$test" "$@"; done
"#;

const PACKAGES: &[&str] = &[
    "warpsmith",
    "warpsmith-curves",
    "warpsmith-equihash",
    "warpsmith-field",
    "warpsmith-groth16",
    "warpsmith-keys",
    "warpsmith-primitives",
    "warpsmith-r1cs",
    "warpsmith-reader",
    "warpsmith-sweep",
    "warpsmith-tests",
    "warpsmith-benches",
];

pub fn gather(root: &Path) -> Result<()> {
    let bundle = root.join("bundle");
    for folder in ["tests", "benches", "examples", "vectors"].map(|name| bundle.join(name)) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder)?;
    }

    // The benchmark looks for its peers beside itself.
    fs::copy(crate::bench::build_peers(root)?, bundle.join("benches/peers.so"))?;

    let examples = example_packages(root)?;
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["build", "--release", "--message-format=json-render-diagnostics"]);
    let packages = PACKAGES.iter().copied().chain(examples.iter().map(String::as_str));
    cargo.args(packages.map(|package| format!("--package={package}")));
    let output = cargo.args(["--bins", "--tests", "--bench=*"]).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");

    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = message?;
        if message["target"]["name"] == "equihash" && message["target"]["kind"][0] == "lib" {
            copy_files(&manifest(&message).with_file_name("src/test_vectors"), &bundle.join("vectors"))?;
        }
        let Some(program) = message["executable"].as_str() else { continue };
        let name = message["target"]["name"].as_str().context("cargo reported a program with no name")?;
        // Two packages may each have a test of the same name.
        let package = manifest(&message).parent().and_then(Path::file_name).unwrap_or_default();
        let copy = bundle.join(match message["target"]["kind"][0].as_str() {
            // An example's own tests/ start it by the path that it was built at.
            Some("test") if is_example(root, &message) => continue,
            Some("test") if package == "tests" => format!("tests/{name}"),
            Some("test") => format!("tests/{}-{name}", package.display()),
            Some("bench") => format!("benches/{name}"),
            _ if message["profile"]["test"] == true => format!("tests/unit-{name}"),
            _ if package == "benches" => format!("benches/{name}"),
            _ if is_example(root, &message) => format!("examples/{name}"),
            _ => name.to_owned(),
        });
        let stripped = Command::new("strip").arg("-o").args([copy.as_os_str(), program.as_ref()]).status();
        ensure!(stripped.context("cannot run `strip`")?.success(), "cannot strip {program}");
    }
    fs::write(bundle.join("test.sh"), TEST_SCRIPT)?;
    println!("wrote {}; copy it over and run `sh test.sh`", bundle.display());
    Ok(())
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from).with_context(|| format!("cannot list {}", from.display()))? {
        let entry = entry?;
        fs::copy(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}

/// The names of the packages in examples/.
fn example_packages(root: &Path) -> Result<Vec<String>> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["metadata", "--no-deps", "--format-version=1"]);
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "cargo cannot list the packages");
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let examples = packages.filter(|package| is_example(root, package));
    Ok(examples.filter_map(|package| package["name"].as_str().map(str::to_owned)).collect())
}

fn is_example(root: &Path, package: &Value) -> bool {
    manifest(package).starts_with(root.join("examples"))
}

/// The manifest that cargo names in its description of a package or of something built.
fn manifest(description: &Value) -> &Path {
    Path::new(description["manifest_path"].as_str().unwrap_or_default())
}
