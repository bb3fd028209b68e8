//! `warpsmith groth16`, and the commands `zkey` and `powersoftau` that make its keys.

mod audit;
mod ceremony;
pub mod powers;
mod prove;
pub mod zkey;

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use warpsmith_groth16::{Error, Proof, PublicValues, TestKeys, Verdict, VerifyingKey};

pub use self::audit::audit_json;
pub use self::ceremony::Work;
pub use self::prove::is_proving_worth_a_gpu;
use crate::{Status, files, terminal};

/// Make and check Groth16 proofs on snarkjs's files; not audited, and not constant-time
#[derive(clap::Subcommand)]
pub enum Command {
    Setup(zkey::Setup),
    Prove(prove::Prove),
    Fullprove(prove::FullProve),
    Batch(prove::Batch),
    Verify(Verify),
}

/// Check a proof
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if the proof is valid, 1 if it is not, 2 if it cannot be checked.")]
pub struct Verify {
    /// The JSON file that `zkey export verificationkey` writes
    key: PathBuf,

    /// The public values as JSON
    public: PathBuf,

    /// The proof as JSON
    proof: PathBuf,

    /// Print JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    trust: Trust,
}

#[derive(clap::Args)]
struct Trust {
    /// Take a key with which anyone can forge proofs, such as one that has had no contribution
    #[arg(long)]
    allow_test_key: bool,
}

impl Trust {
    fn test_keys(&self) -> TestKeys {
        if self.allow_test_key { TestKeys::Allow } else { TestKeys::Refuse }
    }
}

fn of_file(path: &Path, error: Error) -> anyhow::Error {
    let advice = if matches!(error, Error::TestKey(_)) { "; for a test, give --allow-test-key" } else { "" };
    anyhow!("{}: {error}{advice}", path.display())
}

fn read<T>(path: &Path, parse: impl FnOnce(Box<dyn Read + Send>) -> warpsmith_groth16::Result<T>) -> Result<T> {
    files::open(path).map_err(Error::Io).and_then(parse).map_err(|error| of_file(path, error))
}

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Setup(arguments) => zkey::setup(arguments),
        Command::Prove(arguments) => prove::prove(arguments),
        Command::Fullprove(arguments) => prove::full_prove(arguments),
        Command::Batch(arguments) => prove::batch(arguments),
        Command::Verify(arguments) => verify(arguments),
    }
}

fn verify(Verify { key, public, proof, json, trust }: &Verify) -> Result<Status> {
    let piped = [key, public, proof].into_iter().filter(|path| files::is_standard_stream(path));
    ensure!(piped.count() <= 1, "only one file can come from standard input");
    let key = read(key, |file| VerifyingKey::read_with(file, trust.test_keys()))?;
    let verdict = key.verify(&read(public, PublicValues::read)?, &read(proof, Proof::read)?)?;
    let name = terminal::inert(&proof.to_string_lossy());
    let line = match (&verdict, json) {
        (Verdict::Valid, false) => format!("{name}: valid\n"),
        (Verdict::Invalid(reason), false) => format!("{name}: invalid: {reason}\n"),
        (Verdict::Valid, true) => terminal::json_line(&json!({"valid": true, "reason": null}))?,
        (Verdict::Invalid(reason), true) => terminal::json_line(&json!({"valid": false, "reason": reason}))?,
    };
    terminal::Output::default().write_all(line.as_bytes())?;
    Ok(if verdict.is_valid() { Status::Success } else { Status::Negative })
}

/// Runs two jobs at once. Either may wait for a pipe or a driver, so neither takes a thread of rayon's.
fn both<A: Send, B>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B) -> (A, B) {
    std::thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        (first.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), second)
    })
}
