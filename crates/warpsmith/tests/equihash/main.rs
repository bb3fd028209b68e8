//! `warpsmith equihash` as a user runs it.

mod solve;
mod verify;

use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, Output};

/// Runs the command in a folder where `file` is both `header.txt` and standard input. Gives the status and both outputs.
fn run_with(file: &[u8], arguments: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("header.txt");
    std::fs::write(&path, file).unwrap();
    let mut command = Command::new(binary());
    command.current_dir(&folder).arg("equihash").args(arguments).stdin(File::open(path).unwrap());
    outcome(command.output().unwrap())
}

fn binary() -> OsString {
    std::env::var_os("WARPSMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_warpsmith").into())
}

fn outcome(output: Output) -> (i32, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn run(arguments: &str) -> (i32, String, String) {
    run_with(b"", &arguments.split(' ').collect::<Vec<_>>())
}

/// A verdict goes to standard output, a refusal to standard error, and nothing to the other.
#[track_caller]
fn assert_says((status, out, complaints): (i32, String, String), expected: i32, words: &str) {
    let (said, other) = if expected == 2 { (complaints, out) } else { (out, complaints) };
    assert_eq!((status, &other[..]), (expected, ""), "for `{words}`: {said}");
    assert!(said.contains(words), "`{words}` is not in: {said}");
}

fn oracle(input: &[u8], nonce: &[u8]) -> Vec<Vec<u32>> {
    warpsmith_reference::equihash::solve(48, 5, &[input, nonce].concat())
}
