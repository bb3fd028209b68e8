//! `warpsmith groth16`.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;
use warpsmith_groth16::{Error, Proof, Prover, ProvingKey, PublicValues, TestKeys, Verdict, VerifyingKey};

use crate::output::{Kind, Output};
use crate::{Status, files, gpu, r1cs, terminal};

/// Make and check Groth16 proofs on snarkjs's files; not audited, and not constant-time
#[derive(clap::Subcommand)]
pub enum Command {
    Prove(Prove),
    Verify(Verify),
}

/// Prove that a witness satisfies a circuit
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if a proof was made, verified and written, 2 if not.")]
pub struct Prove {
    /// The circuit's proving key, a .zkey file
    key: PathBuf,

    /// A .wtns file or a JSON array of decimal strings, or - for standard input
    witness: PathBuf,

    /// The JSON file to write the proof to, or - for standard output
    proof: PathBuf,

    /// The JSON file to write the public values to, or - for standard output
    public: PathBuf,

    #[command(flatten)]
    trust: Trust,

    #[command(flatten)]
    gpu: gpu::Choice,
}

/// Check a proof
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if the proof is valid, 1 if it is not, 2 if it cannot be checked.")]
pub struct Verify {
    /// The JSON file that `snarkjs zkey export verificationkey` writes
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

pub fn run(command: &Command) -> Result<Status> {
    match command {
        Command::Prove(arguments) => prove(arguments),
        Command::Verify(arguments) => verify(arguments),
    }
}

/// Whether a GPU would win back the time that it takes to start, for a key of this size.
pub fn is_proving_worth_a_gpu(key_bytes: u64) -> bool {
    // In nanoseconds, roughly.
    const START: f64 = 5e8;
    const BYTE_ON_ONE_CORE: f64 = 60.0;
    key_bytes as f64 * BYTE_ON_ONE_CORE / rayon::current_num_threads() as f64 > START
}

const PROOF: Kind = Kind { name: "a proof", recognises: |file| Proof::read(file).is_ok(), is_secret: false };
const PUBLIC_VALUES: Kind =
    Kind { name: "a list of public values", recognises: |file| PublicValues::read(file).is_ok(), is_secret: false };

/// A witness in JSON is a list of numbers too. It starts with 1, and is longer than the circuit's `public` values.
fn may_be_witness(path: &Path, public: &PublicValues) -> bool {
    let numbers = |values: &PublicValues| serde_json::from_str::<Vec<String>>(&values.to_json()).unwrap_or_default();
    let is_there = !files::is_standard_stream(path) && path.is_file();
    let old = is_there.then(|| PublicValues::read(files::open(path).ok()?).ok()).flatten();
    old.as_ref().map(numbers).is_some_and(|old| old.len() > numbers(public).len() && old[0] == "1")
}

fn prove(
    Prove { key: key_path, witness: witness_path, proof, public: public_path, trust, gpu }: &Prove,
) -> Result<Status> {
    let mut outputs = [
        Output::new(proof, PROOF, [&**key_path, witness_path])?,
        Output::new(public_path, PUBLIC_VALUES, [&**key_path, witness_path, proof])?,
    ];
    let key_bytes = key_path.metadata().with_context(|| key_path.display().to_string())?.len();
    // The driver starts while the files are read.
    let (place, (key, witness)) = std::thread::scope(|scope| {
        let files = scope.spawn(|| {
            rayon::join(|| ProvingKey::open_with(key_path, trust.test_keys()), || r1cs::open_witness(witness_path))
        });
        (gpu.place(is_proving_worth_a_gpu(key_bytes)), files.join().expect("reading does not panic"))
    });
    let key = key.map_err(|error| of_file(key_path, error))?;
    let (witness, mut place) = (witness.with_context(|| witness_path.display().to_string())?, place?);

    let on_gpu = place.device.as_ref().map(|device| Prover::on_device(&key, device)?.prove(&witness));
    let proved = match on_gpu {
        Some(Err(Error::Device(error))) => place.leave_gpu(error).map(|()| None)?,
        proved => proved,
    };
    let (proof, public) =
        proved.unwrap_or_else(|| Prover::on_cpu(&key).prove(&witness)).map_err(|error| match error {
            Error::Unsatisfied => anyhow!("{}: {error}; `warpsmith r1cs check` tells which", witness_path.display()),
            error => of_file(witness_path, error),
        })?;
    ensure!(
        !may_be_witness(public_path, &public),
        "cannot write {}: a file of that name exists and looks like a witness; it is kept",
        public_path.display()
    );
    for (output, text) in outputs.iter_mut().zip([proof.to_json(), public.to_json()]) {
        output.write_all(text.as_bytes())?;
        output.flush()?;
    }
    outputs.into_iter().try_for_each(Output::commit).map(|()| Status::Success)
}

fn verify(Verify { key, public, proof, json, trust }: &Verify) -> Result<Status> {
    fn read<T>(path: &Path, parse: impl FnOnce(Box<dyn Read + Send>) -> warpsmith_groth16::Result<T>) -> Result<T> {
        files::open(path).map_err(Error::Io).and_then(parse).map_err(|error| of_file(path, error))
    }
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
