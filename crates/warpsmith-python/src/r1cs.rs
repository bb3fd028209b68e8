//! The check of a witness.

use std::fs::File;
use std::io::Read;

use pyo3::prelude::*;
use serde_json::json;
use warpsmith::Explainer;
use warpsmith_r1cs::{Checker, Circuit, Names, Witness};

use crate::error::Result;
use crate::extract::Content;
use crate::place::Place;

/// Gives the verdict as JSON, and why the signals have no names if `sym` could not be read.
#[pyfunction]
pub fn check_witness(
    py: Python,
    circuit: Content,
    witness: Content,
    sym: Option<Content>,
    limit: Option<usize>,
    max_terms: Option<usize>,
    place: Place,
) -> Result<(String, Option<PyErr>)> {
    py.detach(|| {
        let circuit = circuit.load("the circuit", |path| Circuit::open(path), |bytes| Circuit::read(bytes))?;
        let witness = witness.load("the witness", |path| Witness::open(path), |bytes| Witness::read(bytes))?;
        // One witness is checked before a GPU has started.
        let (verdict, _) = place.run(false, |device| {
            let on_gpu = device.map(|device| Checker::on_device(&circuit, &device.stream()));
            Ok(on_gpu.unwrap_or_else(|| Checker::on_cpu(&circuit))?.check(&witness)?)
        })?;
        let shown = || verdict.violated().take(limit.unwrap_or(usize::MAX));
        let read = |file: &mut dyn Read| Names::read(file, &circuit);
        let names = sym.filter(|_| shown().next().is_some());
        let (names, problem) = match names.map(|sym| sym.load("sym", |path| read(&mut File::open(path)?), read)) {
            Some(Err(failure)) => (Names::default(), Some(failure.into())),
            names => (names.transpose()?.unwrap_or_default(), None),
        };
        let max_terms = max_terms.unwrap_or(usize::MAX);
        let explainer = Explainer { circuit: &circuit, witness: witness.values(), names: &names, max_terms };
        let line = json!({
            "constraints": circuit.header().constraints,
            "violated_count": verdict.violated_count(),
            "violated": Vec::from_iter(shown().map(|index| explainer.explain(index))),
        });
        Ok((line.to_string(), problem))
    })
}
