//! Computing a witness, and checking one.

use std::fs::File;
use std::io::Read;

use pyo3::prelude::*;
use serde_json::json;
use warpsmith::{Explainer, outputs};
use warpsmith_r1cs::{Checker, Circuit, Names, Witness};

use crate::error::{Failure, Result};
use crate::extract::Content;
use crate::generator::Module;
use crate::place::Place;

/// Gives a `.wtns` file, and what the circuit logged.
#[pyfunction]
pub fn compute_witness(py: Python, module: Module, input: Content) -> Result<(Vec<u8>, Vec<String>)> {
    py.detach(|| {
        let ((witness, log), mut bytes) = (module.witness(&input)?, Vec::new());
        witness.write(&mut bytes)?;
        Ok((bytes, log))
    })
}

/// With a module, the witness is computed from an input.
#[derive(FromPyObject)]
pub struct Subject(Content, Option<Module>);

/// Gives the verdict as JSON, and why the signals have no names if `sym` could not be read.
#[pyfunction]
pub fn check_witness(
    py: Python,
    circuit: Content,
    subject: Subject,
    sym: Option<Content>,
    limit: Option<usize>,
    max_terms: Option<usize>,
    place: Place,
) -> Result<(String, Option<PyErr>)> {
    py.detach(|| {
        let circuit = circuit.load("the circuit", |path| Circuit::open(path), |bytes| Circuit::read(bytes))?;
        let (witness, failed, log) = match subject {
            Subject(input, Some(module)) => {
                let (generated, log) = module.generate(&input)?;
                let stopped = |reason| Failure::input(format!("{}, and then {reason}", generated.failed[0]));
                (generated.witness.map_err(stopped)?, generated.failed, log)
            }
            Subject(file, None) => (
                file.load("the witness", |path| Witness::open(path), |bytes| Witness::read(bytes))?,
                Vec::new(),
                Vec::new(),
            ),
        };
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
            "outputs": outputs(&circuit, &witness),
            "failed_assertions": failed,
            "log": log,
        });
        Ok((line.to_string(), problem))
    })
}
