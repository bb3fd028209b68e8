//! `warpsmith extract`, run as a user runs it, on files that the tests make.

mod bad_input;
mod batch;
mod casework;
mod containers;
mod early;
mod films;
mod gaps;
mod media;
mod outputs;
mod passwords;
mod payloads;
mod report;
mod tools;
mod unpacking;

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use sha2::{Digest, Sha256};
use warpsmith_tests::carriers::{self, Look, Picture};

/// An empty folder to run in.
struct Desk(tempfile::TempDir);

struct Outcome {
    code: i32,
    stdout: Vec<u8>,
    stderr: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: &[u8]) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
        self
    }

    fn command(&self) -> Command {
        let binary = std::env::var_os("WARPSMITH_BINARY").unwrap_or_else(|| env!("CARGO_BIN_EXE_warpsmith").into());
        let mut command = Command::new(binary);
        command.current_dir(self.0.path()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn extract<S: AsRef<OsStr>>(&self, arguments: impl IntoIterator<Item = S>) -> Outcome {
        Outcome::of(self.command().arg("extract").args(arguments), b"")
    }
}

impl Outcome {
    fn of(command: &mut Command, input: &[u8]) -> Self {
        let mut child = command.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: output.stdout,
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    fn text(&self) -> &str {
        str::from_utf8(&self.stdout).unwrap()
    }

    fn json(&self) -> Vec<Value> {
        self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn assert_refused(&self, cause: &str) {
        assert!(
            self.code == 2 && self.stderr.lines().count() == 1 && self.stderr.contains(cause),
            "{}: {}",
            self.code,
            self.stderr
        );
    }
}

/// What a search of one file gives: its JSON, and each finding with the bytes that `--out` wrote for it.
struct Search {
    code: i32,
    report: Value,
    findings: Vec<(Value, Vec<u8>)>,
}

/// Searches `file`, and checks what holds for every search: the exit code, the hashes, that `--steps` reads each finding
/// back, and that `--layout` does so for each that is a stretch of the file.
fn search_with(file: &[u8], flags: &[&str]) -> Search {
    let desk = Desk::new();
    let outcome = desk.put("carrier", file).extract([&["carrier", "--json", "--out", "found"], flags].concat());
    let [report] = &outcome.json()[..] else { panic!("one line for one file: {}", outcome.stderr) };
    let mut findings = Vec::new();
    for (index, finding) in report["findings"].as_array().unwrap().iter().enumerate() {
        let bytes = std::fs::read(desk.path(report["saved"][index].as_str().unwrap())).unwrap();
        assert_eq!(finding["sha256"], data_encoding::HEXLOWER.encode(&Sha256::digest(&bytes)));
        let steps: Vec<_> = finding["steps"].as_array().unwrap().iter().map(|step| step.as_str().unwrap()).collect();
        assert!(desk.extract(["carrier", "--steps", &steps.join(" | ")]).stdout == bytes, "{finding}");
        let is_stretch =
            steps.iter().all(|step| ["part:", "bytes:", "layout:"].iter().any(|name| step.starts_with(name)));
        if finding["parent"].is_null() && is_stretch {
            let (offset, length) = (finding["bit_offset"].to_string(), finding["length"].to_string());
            let again = desk.extract([
                "carrier",
                "--layout",
                finding["layout"].as_str().unwrap(),
                "--offset",
                &offset,
                "--length",
                &length,
            ]);
            assert!(again.stdout == bytes, "{finding} {}", again.stderr);
        }
        findings.push((finding.clone(), bytes));
    }
    assert_eq!(outcome.code == 0, !findings.is_empty());
    Search { code: outcome.code, report: report.clone(), findings }
}

fn search(file: &[u8]) -> Search {
    search_with(file, &[])
}

impl Search {
    #[track_caller]
    fn only(&self) -> (&Value, &[u8]) {
        let [(finding, bytes)] = &self.findings[..] else { panic!("not one finding: {:#}", self.report) };
        (finding, bytes)
    }

    #[track_caller]
    fn assert_warns(&self, words: &str) {
        assert!(self.report["warnings"].to_string().contains(words), "{:#}", self.report);
    }
}

fn photo(seed: u64) -> Picture {
    carriers::picture(Look::Photo, 83, 61, 3, seed)
}

/// A PNG photo with `payload` in it.
fn hiding(layout: &str, offset: usize, payload: &[u8]) -> Vec<u8> {
    let mut picture = photo(payload.len() as u64);
    picture.hide(layout, offset, payload);
    carriers::png(&picture)
}

/// Unframed text may come with a few of its neighbours.
#[track_caller]
fn assert_holds(found: &[u8], text: &[u8]) {
    let holds = found.windows(text.len()).any(|window| window == text) && found.len() <= text.len() + 16;
    assert!(holds, "{} is not {}", found.escape_ascii(), text.escape_ascii());
}
