//! Reads the vectors out of the `equihash` crate's source, since it does not export them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use data_encoding::HEXLOWER;
use serde_json::Value;
use warpsmith_equihash::{Params, Solution};

static FOLDER: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("WARPSMITH_EQUIHASH_VECTORS").map_or_else(ask_cargo, PathBuf::from));

fn ask_cargo() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "metadata",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ]);
    let output = cargo.output().expect("cargo runs, or WARPSMITH_EQUIHASH_VECTORS names the crate's src/test_vectors");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "equihash");
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src/test_vectors")
}

fn read(name: &str) -> String {
    let path = FOLDER.join(name);
    std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub struct Vector {
    pub params: Params,
    pub input: Vec<u8>,
    pub nonce: Vec<u8>,
    pub solutions: Vec<Solution>,
    /// The crate's name for the rule that is broken.
    pub error: Option<String>,
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

fn numbers(text: &str) -> Vec<u32> {
    let number = |word: &str| word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u32::from_str_radix(hex, 16));
    text.split(|character: char| !character.is_ascii_alphanumeric()).filter_map(|word| number(word).ok()).collect()
}

fn hex(text: &str) -> Vec<u8> {
    HEXLOWER.decode(text.as_bytes()).unwrap()
}

fn vector(literal: &str) -> Option<Vector> {
    let [n, k] = numbers(between(literal, "Params {", "}")?)[..] else { return None };
    let params = Params::new(n, k).ok()?;
    let nonce = match between(literal, "nonce: [", "]")? {
        "0; 32" => vec![0; 32],
        bytes => numbers(bytes).into_iter().map(|byte| byte as u8).collect(),
    };
    let indices = numbers(between(literal, " solution", "}")?);
    Some(Vector {
        params,
        input: between(literal, "b\"", "\"")?.into(),
        nonce,
        solutions: indices.chunks(params.solution_indices()).map(|indices| Solution::new(indices.into())).collect(),
        error: between(literal, "Kind::", ",").map(str::to_owned),
    })
}

fn literals(name: &str, count: usize) -> Vec<Vector> {
    let vectors: Vec<_> =
        read(name).split("    TestVector {").skip(1).map(|literal| vector(literal).expect(literal)).collect();
    assert_eq!(vectors.len(), count);
    vectors
}

/// Each lists all the solutions of its nonce.
pub fn valid() -> Vec<Vector> {
    literals("valid.rs", 21)
}

pub fn invalid() -> Vec<Vector> {
    literals("invalid.rs", 9)
}

/// Each has one encoded solution, which is valid or fails only the last rule.
pub fn random() -> Vec<Vector> {
    let vector = |line: &str| {
        let [n, k, verdict, input, nonce, solution] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let params = format!("{n},{k}").parse().unwrap();
        let solutions = vec![Solution::decode(params, &hex(solution)).unwrap()];
        let error = (verdict == "nonzero-root").then(|| "NonZeroRootHash".into());
        Vector { params, input: hex(input), nonce: hex(nonce), solutions, error }
    };
    let vectors: Vec<_> = read("random.txt").lines().filter(|line| !line.starts_with('#')).map(vector).collect();
    assert_eq!(vectors.len(), 72);
    vectors
}

/// A real block's serialised header.
pub fn header(block: &str, compact_size: &[u8]) -> Vec<u8> {
    let source = read("zcash.rs");
    let [input, nonce, solution] = ["HEADER", "NONCE", "SOLUTION"].map(|part| {
        let value = between(&source, &format!("const {block}_{part}"), ";").unwrap();
        hex(&value.split('"').skip(1).step_by(2).collect::<String>())
    });
    [&input, &nonce, compact_size, &solution].concat()
}
