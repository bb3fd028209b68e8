//! The commands that prove: from a witness, from an input, and from many inputs.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use warpsmith_groth16::{Error, Proof, Prover, ProvingKey, PublicValues};
use warpsmith_r1cs::{Generated, Witness};

use super::{Trust, both, of_file};
use crate::output::{self, Kind, Output};
use crate::r1cs::witness::{TimeLimit, complain_of_assertions, for_each_input, open_generator, witness_of};
use crate::{Status, files, gpu, r1cs, terminal};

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

/// Compute the witness for an input and prove it, without writing the witness
#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 if a proof was made, verified and written, 1 if an assertion failed, 2 on an error."
)]
pub struct FullProve {
    /// The input signals' values as JSON, or - for standard input
    input: PathBuf,

    #[command(flatten)]
    circuit: Circuit,

    /// The JSON file to write the proof to, or - for standard output
    proof: PathBuf,

    /// The JSON file to write the public values to, or - for standard output
    public: PathBuf,
}

/// Prove many inputs with one key, and compute the next witnesses meanwhile
#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 if every input was proved, 1 if an assertion failed for one, 2 on an error. \
                        The other inputs are still proved.")]
pub struct Batch {
    #[command(flatten)]
    circuit: Circuit,

    /// The input files
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,

    /// The folder that gets NAME.proof.json and NAME.public.json for each NAME.json
    #[arg(long, value_name = "FOLDER")]
    out: PathBuf,
}

#[derive(clap::Args)]
struct Circuit {
    /// The .wasm file that `circom --wasm` writes
    wasm: PathBuf,

    /// The circuit's proving key, a .zkey file
    key: PathBuf,

    #[command(flatten)]
    limit: TimeLimit,

    #[command(flatten)]
    trust: Trust,

    #[command(flatten)]
    gpu: gpu::Choice,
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

/// The two files of a proof.
struct Outputs<'a>([Output; 2], &'a Path);

impl<'a> Outputs<'a> {
    fn new(proof: &Path, public: &'a Path, inputs: &[&Path]) -> Result<Self> {
        let inputs = || inputs.iter().copied();
        Ok(Self(
            [Output::new(proof, PROOF, inputs())?, Output::new(public, PUBLIC_VALUES, inputs().chain([proof]))?],
            public,
        ))
    }

    fn write(self, (proof, public): &(Proof, PublicValues)) -> Result<Status> {
        let Self(mut outputs, public_path) = self;
        ensure!(
            !may_be_witness(public_path, public),
            "cannot write {}: a file of that name exists and looks like a witness; it is kept",
            public_path.display()
        );
        for (output, text) in outputs.iter_mut().zip([proof.to_json(), public.to_json()]) {
            output.write_all(text.as_bytes())?;
            output.flush()?;
        }
        outputs.into_iter().try_for_each(Output::commit).map(|()| Status::Success)
    }
}

/// A key that is ready to prove, and moves to the CPU if a GPU that nobody asked for fails.
struct Loaded {
    key: ProvingKey,
    place: gpu::Place,
    prover: Prover,
}

impl Loaded {
    fn open(path: &Path, trust: &Trust, gpu: &gpu::Choice, proofs: usize) -> Result<Self> {
        let bytes = path.metadata().with_context(|| path.display().to_string())?.len();
        // The driver starts while the file is read.
        let place = || gpu.place(is_proving_worth_a_gpu(bytes.saturating_mul(proofs as u64)));
        let (key, place) = both(|| ProvingKey::open_with(path, trust.test_keys()), place);
        let (key, mut place) = (key.map_err(|error| of_file(path, error))?, place?);
        let on_gpu = place.device.as_ref().map(|device| Prover::on_device(&key, device)).transpose();
        let on_gpu = on_gpu.or_else(|error| place.leave_gpu(error).map(|()| None))?;
        Ok(Self { prover: on_gpu.unwrap_or_else(|| Prover::on_cpu(&key)), key, place })
    }

    /// The outer error is a GPU's, after which nothing more can be proved.
    fn prove(&mut self, witness: &Witness, source: &Path) -> Result<Result<(Proof, PublicValues)>> {
        let mut proved = self.prover.prove(witness);
        if let Err(Error::Device(error)) = proved {
            self.place.leave_gpu(error)?;
            self.prover = Prover::on_cpu(&self.key);
            proved = self.prover.prove(witness);
        }
        Ok(proved.map_err(|error| match error {
            Error::Unsatisfied => anyhow!("{}: {error}; `warpsmith r1cs check` tells which", source.display()),
            error => of_file(source, error),
        }))
    }
}

pub fn prove(Prove { key, witness: source, proof, public, trust, gpu }: &Prove) -> Result<Status> {
    let outputs = Outputs::new(proof, public, &[key, source])?;
    let (witness, loaded) = both(|| r1cs::open_witness(source), || Loaded::open(key, trust, gpu, 1));
    outputs.write(&loaded?.prove(&witness.with_context(|| source.display().to_string())?, source)??)
}

/// The witness, unless an assertion failed.
fn accepted(generated: Generated, input: &Path) -> Option<Witness> {
    let witness = generated.witness.ok().filter(|_| generated.failed.is_empty());
    if witness.is_none() {
        complain_of_assertions(&generated.failed, input, "no proof was made");
    }
    witness
}

pub fn full_prove(FullProve { input, circuit, proof, public }: &FullProve) -> Result<Status> {
    let Circuit { wasm, key, limit, trust, gpu } = circuit;
    let outputs = Outputs::new(proof, public, &[input, wasm, key])?;
    let generate = || witness_of(&open_generator(wasm, limit)?, input);
    let (generated, loaded) = both(generate, || Loaded::open(key, trust, gpu, 1));
    let (generated, mut loaded) = (generated?, loaded?);
    let Some(witness) = accepted(generated, input) else { return Ok(Status::Negative) };
    outputs.write(&loaded.prove(&witness, input)??)
}

pub fn batch(Batch { circuit: Circuit { wasm, key, limit, trust, gpu }, inputs, out }: &Batch) -> Result<Status> {
    let output = |input: &Path, ending: &str| {
        let mut name = input.file_stem().unwrap_or_default().to_owned();
        name.push(ending);
        out.join(name)
    };
    // Some file systems do not tell the letter cases apart.
    let mut takers = HashMap::new();
    for input in inputs {
        ensure!(!files::is_standard_stream(input), "each input needs a name, so none can come from standard input");
        if let Some(earlier) = takers.insert(output(input, "").to_string_lossy().to_lowercase(), input) {
            bail!("{} and {} have one name, so their proofs would too", earlier.display(), input.display());
        }
    }
    output::prepare_folder(out)?;
    let (generator, loaded) = both(|| open_generator(wasm, limit), || Loaded::open(key, trust, gpu, inputs.len()));
    let (generator, mut loaded, mut status) = (generator?, loaded?, Status::Success);
    for_each_input(&generator, inputs, |input, generated| {
        let [proof, public] = [".proof.json", ".public.json"].map(|ending| output(input, ending));
        let outcome = match generated.map(|generated| accepted(generated, input)) {
            Ok(Some(witness)) => loaded
                .prove(&witness, input)?
                .and_then(|proved| Outputs::new(&proof, &public, &[input, wasm, key])?.write(&proved)),
            Ok(None) => Ok(Status::Negative),
            Err(refusal) => Err(anyhow!("{}: {}", input.display(), refusal.error)),
        };
        let own = outcome.inspect_err(|error| terminal::complain(&format!("{error:#}"))).unwrap_or(Status::Failure);
        if own == Status::Success {
            writeln!(
                terminal::Output::default(),
                "{}",
                terminal::inert(&format!("{}: {}", input.display(), proof.display()))
            )?;
        }
        status = status.max(own);
        Ok(())
    })?;
    Ok(status)
}
