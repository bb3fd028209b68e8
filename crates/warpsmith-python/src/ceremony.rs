//! The steps of a ceremony. Each writes into a file that the caller has made, and that the caller names or removes.

use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use warpsmith::{Work, audit_json};
use warpsmith_groth16::{Audit, Beacon, Ceremony, Contributor, Error, KeyFile, Powers, Proof, PublicValues};
use warpsmith_r1cs::Circuit;

use crate::error::{Failure, Result};
use crate::extract::Content;
use crate::groth16::{test_keys, with_advice};
use crate::place::{Place, Warned};

/// It starts empty, also when the CPU takes over.
fn output(path: &Path) -> warpsmith_groth16::Result<BufWriter<File>> {
    Ok(BufWriter::new(File::options().write(true).truncate(true).open(path)?))
}

fn open_powers(path: &Path) -> Result<Powers> {
    Powers::open(path).map_err(|error| Failure::of_input(error, path))
}

fn open_key(path: &Path) -> Result<KeyFile> {
    KeyFile::open(path).map_err(|error| Failure::of_input(error, path))
}

fn open_circuit(circuit: &Content) -> Result<(Circuit, Work)> {
    /// What a term takes in an `.r1cs` file.
    const TERM_BYTES: u64 = 36;
    let circuit = circuit.load("the circuit", |path| Circuit::open(path), |bytes| Circuit::read(bytes))?;
    let work = Work::Setup(circuit.term_count() as u64 * TERM_BYTES);
    Ok((circuit, work))
}

fn failure(error: Error) -> Failure {
    if let Error::Io(error) = error { PyErr::from(error).into() } else { error.into() }
}

fn run<T>(place: &Place, work: Work, step: impl Fn(Ceremony) -> warpsmith_groth16::Result<T>) -> Result<Warned<T>> {
    place.run(work.is_worth_a_gpu(), |device| {
        step(device.map_or_else(Ceremony::on_cpu, Ceremony::on_device)).map_err(failure)
    })
}

fn as_json(audit: Audit) -> String {
    audit_json(&audit, "allow_test_key=True").to_string()
}

#[pyfunction]
pub fn new_powers(py: Python, curve: &str, power: u32, out: PathBuf) -> Result<String> {
    let curve = curve.parse().map_err(Failure::option)?;
    py.detach(|| output(&out).and_then(|mut out| Ceremony::on_cpu().new_powers(curve, power, &mut out)))
        .map(|hash| hash.to_string())
        .map_err(failure)
}

/// A name, entropy, and a beacon's value and exponent.
#[derive(FromPyObject)]
pub struct Maker(String, Vec<u8>, Option<(String, u8)>);

#[pyfunction]
pub fn contribute(
    py: Python,
    is_key: bool,
    old: PathBuf,
    out: PathBuf,
    maker: Maker,
    place: Place,
) -> Result<Warned<String>> {
    let contributor = match maker {
        Maker(name, entropy, None) => Contributor::secret(&name, &entropy),
        Maker(name, _, Some((value, exponent))) => {
            Beacon::new(&value, exponent).and_then(|own| Contributor::beacon(&name, own))
        }
    };
    let contributor = contributor.map_err(Failure::option)?;
    let (hash, warning) = py.detach(|| {
        if is_key {
            let key = open_key(&old)?;
            return run(&place, Work::KeyContribution(key.wires()), |own| {
                own.contribute_to_key(&key, &contributor, &mut output(&out)?)
            });
        }
        let powers = open_powers(&old)?;
        run(&place, Work::PowersContribution(powers.power()), |own| {
            own.contribute_to_powers(&powers, &contributor, &mut output(&out)?)
        })
    })?;
    Ok((hash.to_string(), warning))
}

#[pyfunction]
pub fn prepare_powers(py: Python, old: PathBuf, out: PathBuf, place: Place) -> Result<Option<String>> {
    py.detach(|| {
        let powers = open_powers(&old)?;
        Ok(run(&place, Work::Preparation(powers.power()), |own| own.prepare_powers(&powers, &mut output(&out)?))?.1)
    })
}

#[pyfunction]
pub fn verify_powers(py: Python, powers: PathBuf, place: Place, allow_test_key: bool) -> Result<Warned<String>> {
    py.detach(|| {
        let powers = open_powers(&powers)?;
        run(&place, Work::PowersCheck(powers.power()), |own| {
            own.verify_powers(&powers, test_keys(allow_test_key)).map(as_json)
        })
    })
}

#[pyfunction]
pub fn setup_key(py: Python, circuit: Content, powers: PathBuf, out: PathBuf, place: Place) -> Result<Warned<String>> {
    py.detach(|| {
        let (powers, (circuit, work)) = (open_powers(&powers)?, open_circuit(&circuit)?);
        run(&place, work, |own| Ok(own.setup(&circuit, &powers, &mut output(&out)?)?.to_string()))
    })
}

#[pyfunction]
pub fn verify_key(
    py: Python,
    circuit: Content,
    powers: PathBuf,
    key: PathBuf,
    place: Place,
    allow_test_key: bool,
) -> Result<Warned<String>> {
    py.detach(|| {
        let (powers, key, (circuit, work)) = (open_powers(&powers)?, open_key(&key)?, open_circuit(&circuit)?);
        run(&place, work, |own| own.verify_key(&circuit, &powers, &key, test_keys(allow_test_key)).map(as_json))
    })
}

/// Gives the verification key as JSON, or as a contract.
#[pyfunction]
pub fn export_key(py: Python, key: PathBuf, as_contract: bool, allow_test_key: bool) -> Result<String> {
    py.detach(|| {
        let verifying = open_key(&key)?.verifying_key(test_keys(allow_test_key));
        let verifying = verifying.map_err(|error| Failure::of_input(with_advice(error), &key))?;
        Ok(if as_contract { verifying.to_solidity() } else { verifying.to_json() })
    })
}

#[pyfunction]
pub fn call_data(public: Content, proof: Content) -> Result<String> {
    let public = public.load(
        "the public values",
        |path| PublicValues::read(File::open(path)?),
        |bytes| PublicValues::read(bytes),
    )?;
    Ok(proof
        .load("the proof", |path| Proof::read(File::open(path)?), |bytes| Proof::read(bytes))?
        .to_call_data(&public)?)
}
