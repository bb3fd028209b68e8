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
export WARPSMITH_REQUIRE_GPU=1 WARPSMITH_BINARY="$PWD/warpsmith"
for test in tests/*; do "$test" "$@"; done
"#;

pub fn gather(root: &Path) -> Result<()> {
    let bundle = root.join("bundle");
    for folder in ["tests", "benches"].map(|name| bundle.join(name)) {
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(folder)?;
    }

    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root).args(["build", "--release", "--message-format=json-render-diagnostics"]);
    cargo.args(["--package=warpsmith", "--package=warpsmith-tests", "--package=warpsmith-benches"]);
    let output = cargo.args(["--bins", "--test=*", "--bench=*"]).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");

    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = message?;
        let Some(program) = message["executable"].as_str() else { continue };
        let name = message["target"]["name"].as_str().context("cargo reported a program with no name")?;
        // Two packages may each have a test of the same name.
        let package = message["manifest_path"]
            .as_str()
            .and_then(|path| Path::new(path).parent()?.file_name())
            .unwrap_or_default();
        let copy = bundle.join(match message["target"]["kind"][0].as_str() {
            Some("test") if package == "tests" => format!("tests/{name}"),
            Some("test") => format!("tests/{}-{name}", package.display()),
            Some("bench") => format!("benches/{name}"),
            _ => name.to_owned(),
        });
        let stripped = Command::new("strip").arg("-o").args([copy.as_os_str(), program.as_ref()]).status();
        ensure!(stripped.context("cannot run `strip`")?.success(), "cannot strip {program}");
    }
    fs::write(bundle.join("test.sh"), TEST_SCRIPT)?;
    println!("wrote {}; copy it over and run `sh test.sh`", bundle.display());
    Ok(())
}
