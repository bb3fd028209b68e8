//! Equihash.

use pyo3::prelude::*;
use warpsmith_equihash::{Error, Header, Params, Solution, Solver};

use crate::error::{Failure, Result};
use crate::place::{Place, Warned};

/// The nonce, the indices, and their minimal encoding.
type Solved = (Vec<u8>, Vec<u32>, Vec<u8>);

#[pyfunction]
pub fn solve_equihash(
    py: Python,
    input: &[u8],
    first_nonce: &[u8],
    count: usize,
    params: (u32, u32),
    place: Place,
) -> Result<Warned<Vec<Solved>>> {
    let params = Params::new(params.0, params.1)?;
    let wraps =
        |_| Failure::option(format!("a count of {count} would wrap the nonce around; give a longer or lower one"));
    py.detach(|| {
        place.run(warpsmith::is_solving_worth_a_gpu(params, count), |device| {
            let nonces = warpsmith::counting_from(first_nonce, count).map_err(wraps)?;
            let mut solver =
                device.map_or_else(|| Solver::on_cpu(params), |device| Solver::on_device(params, device))?;
            let mut solved = Vec::new();
            for result in solver.solve_each(input, nonces) {
                let (nonce, outcome) = result?;
                for solution in outcome.solutions {
                    let encoded = solution.encode(params).map_err(Failure::defect)?;
                    solved.push((nonce.clone(), solution.indices().to_vec(), encoded));
                }
            }
            Ok(solved)
        })
    })
}

/// Gives the first rule that is broken.
#[pyfunction]
pub fn verify_equihash(
    py: Python,
    input: &[u8],
    nonce: &[u8],
    encoded: &[u8],
    params: (u32, u32),
) -> Result<Option<String>> {
    let params = Params::new(params.0, params.1)?;
    let solution = match Solution::decode(params, encoded) {
        Err(Error::SizePrefix { bytes }) => Solution::decode(params, &encoded[bytes..]),
        solution => solution,
    }?;
    Ok(py.detach(|| solution.verify(params, input, nonce)).err().map(|rule| rule.to_string()))
}

/// The same for a block's header.
#[pyfunction]
pub fn verify_header(py: Python, header: &[u8]) -> Result<Option<String>> {
    py.detach(|| Ok(Header::parse(header)?.verify().err().map(|rule| rule.to_string())))
}
