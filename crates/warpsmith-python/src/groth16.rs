//! Groth16 proofs.

use std::fs::File;
use std::io::Read;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use pyo3::prelude::*;
use warpsmith_groth16::{Error, Proof, Prover, ProvingKey, PublicValues, TestKeys, Verdict, VerifyingKey};
use warpsmith_r1cs::Witness;

use crate::error::{Failure, Result};
use crate::extract::Content;
use crate::generator::Module;
use crate::place::{Place, Warned};

/// What tells whether a prover can be used again.
#[derive(PartialEq)]
struct Origin {
    key: PathBuf,
    bytes: u64,
    modified: Option<SystemTime>,
    place: Place,
    test_keys: TestKeys,
}

pub fn test_keys(allow_test_key: bool) -> TestKeys {
    if allow_test_key { TestKeys::Allow } else { TestKeys::Refuse }
}

pub fn with_advice(error: Error) -> Error {
    match error {
        Error::TestKey(_) => Error::Invalid(format!("{error}; for a test, give allow_test_key=True")),
        error => error,
    }
}

/// The last key stays loaded, since loading takes longer than proving.
static LAST: Mutex<Option<(Origin, Prover)>> = Mutex::new(None);

/// The proof and the public values as JSON.
type Proved = Warned<(String, String)>;

#[pyfunction]
pub fn prove_groth16(py: Python, key: PathBuf, witness: Content, place: Place, allow_test_key: bool) -> Result<Proved> {
    py.detach(|| {
        let witness = witness.load("the witness", |path| Witness::open(path), |bytes| Witness::read(bytes))?;
        prove(key, &witness, place, allow_test_key)
    })
}

/// The same from an input, with what the circuit logged. Several calls compute their witnesses at once.
#[pyfunction]
pub fn full_prove_groth16(
    py: Python,
    input: Content,
    module: Module,
    key: PathBuf,
    place: Place,
    allow_test_key: bool,
) -> Result<(Proved, Vec<String>)> {
    py.detach(|| {
        let (witness, log) = module.witness(&input)?;
        Ok((prove(key, &witness, place, allow_test_key)?, log))
    })
}

fn prove(key: PathBuf, witness: &Witness, place: Place, allow_test_key: bool) -> Result<Proved> {
    let prove = |prover: &Prover| prover.prove(witness).map(|(proof, public)| (proof.to_json(), public.to_json()));
    let metadata = key.metadata().map_err(|error| Failure::of_file(&error, &key))?;
    let origin = Origin {
        key,
        bytes: metadata.len(),
        modified: metadata.modified().ok(),
        place,
        test_keys: test_keys(allow_test_key),
    };
    let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
    match last.as_ref().filter(|(known, _)| *known == origin).map(|(_, prover)| prove(prover)) {
        None | Some(Err(Error::Device(_))) => *last = None,
        Some(proved) => return Ok((proved?, None)),
    }

    let key = ProvingKey::open_with(&origin.key, origin.test_keys);
    let key = key.map_err(|error| Failure::of_input(with_advice(error), &origin.key))?;
    let ((prover, proved), warning) = origin.place.run(warpsmith::is_proving_worth_a_gpu(origin.bytes), |device| {
        let prover = device.map_or_else(|| Ok(Prover::on_cpu(&key)), |device| Prover::on_device(&key, device))?;
        match prove(&prover) {
            Err(error @ Error::Device(_)) => Err(error.into()),
            proved => Ok((prover, proved)),
        }
    })?;
    *last = Some((origin, prover));
    Ok((proved?, warning))
}

/// Gives the reason why the proof is invalid, if it is.
#[pyfunction]
pub fn verify_groth16(
    py: Python,
    key: Content,
    public: Content,
    proof: Content,
    allow_test_key: bool,
) -> Result<Option<String>> {
    fn load<T>(
        what: &str,
        content: &Content,
        read: impl Fn(&mut dyn Read) -> warpsmith_groth16::Result<T>,
    ) -> Result<T> {
        content.load(what, |path| read(&mut File::open(path)?), &read)
    }
    py.detach(|| {
        let key = load("the key", &key, |file| {
            VerifyingKey::read_with(file, test_keys(allow_test_key)).map_err(with_advice)
        })?;
        let public = load("the public values", &public, |file| PublicValues::read(file))?;
        Ok(match key.verify(&public, &load("the proof", &proof, |file| Proof::read(file))?)? {
            Verdict::Valid => None,
            Verdict::Invalid(reason) => Some(reason),
        })
    })
}
