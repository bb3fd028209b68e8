//! `warpsmith._native`: the engines and the primitives as plain calls, which `python/warpsmith` dresses for its users.
//!
//! Results cross as the JSON that the command prints, with their payloads beside it.

mod arrays;
mod ceremony;
mod element;
mod equihash;
mod error;
mod extract;
mod generator;
mod groth16;
mod paths;
mod place;
mod primitives;
mod r1cs;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrays::{Arrays, release_scratch};
    #[pymodule_export]
    use crate::ceremony::{
        call_data, contribute, export_key, new_powers, prepare_powers, setup_key, verify_key, verify_powers,
    };
    #[pymodule_export]
    use crate::equihash::{solve_equihash, verify_equihash, verify_header};
    #[pymodule_export]
    use crate::extract::{Extractor, page_frame, read_layout, replay};
    #[pymodule_export]
    use crate::groth16::{full_prove_groth16, prove_groth16, verify_groth16};
    #[pymodule_export]
    use crate::paths::search_paths;
    #[pymodule_export]
    use crate::r1cs::{check_witness, compute_witness};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MAX_FILE_BYTES: u64 = warpsmith_extract::MAX_FILE_BYTES;

    /// Runs the command, and gives its exit status.
    #[pyfunction]
    fn run_command(py: Python, words: Vec<OsString>, launcher: Vec<OsString>) -> u8 {
        py.detach(|| warpsmith::run(words, Some(launcher)))
    }
}
