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
        let folder = match message["target"]["kind"][0].as_str() {
            Some("test") => "tests",
            Some("bench") => "benches",
            _ => "",
        };
        let name = message["target"]["name"].as_str().context("cargo reported a program with no name")?;
        fs::copy(program, bundle.join(folder).join(name))?;
    }
    fs::write(bundle.join("test.sh"), TEST_SCRIPT)?;
    println!("wrote {}; copy it over and run `sh test.sh`", bundle.display());
    Ok(())
}
