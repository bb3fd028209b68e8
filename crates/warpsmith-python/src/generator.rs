//! Witnesses from inputs.

use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use warpsmith_r1cs::{Compiled, Generated, Generator, Inputs, Witness};

use crate::error::{Failure, Result};
use crate::extract::Content;

/// A `.wasm` file, and its time limit in seconds.
#[derive(FromPyObject)]
pub struct Module(Content, Option<u64>);

/// A module's bytes and limit, and what was compiled of them.
type Known = ((Vec<u8>, Option<u64>), Arc<Generator>);

/// The last module stays loaded.
static LAST: Mutex<Option<Known>> = Mutex::new(None);

/// A circuit's log is kept up to this many lines, and the rest are counted.
const MAX_LOG_LINES: usize = 10_000;

impl Module {
    fn generator(&self) -> Result<Arc<Generator>> {
        let compile = |file: &mut dyn Read| -> warpsmith_r1cs::Result<_> {
            let mut origin = (Vec::new(), self.1);
            file.read_to_end(&mut origin.0)?;
            let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
            if let Some((_, generator)) = last.as_ref().filter(|(known, _)| *known == origin) {
                return Ok(generator.clone());
            }
            let mut generator = Generator::new_with(&origin.0, Compiled::Keep)?;
            self.1.into_iter().for_each(|seconds| generator.set_time_limit(Duration::from_secs(seconds)));
            Ok(last.insert((origin, generator.into())).1.clone())
        };
        self.0.load("the module", |path| compile(&mut std::fs::File::open(path)?), compile)
    }

    /// With the lines that the circuit logs.
    pub fn generate(&self, input: &Content) -> Result<(Generated, Vec<String>)> {
        let (generator, mut log, mut count) = (self.generator()?, Vec::new(), 0);
        let inputs =
            input.load("the input", |path| Inputs::read(std::fs::File::open(path)?), |bytes| Inputs::read(bytes))?;
        let generated = generator.generate(&inputs, |line| {
            count += 1;
            log.extend((count <= MAX_LOG_LINES).then(|| line.to_owned()));
        })?;
        log.extend((count > MAX_LOG_LINES).then(|| format!("[{} more lines]", count - MAX_LOG_LINES)));
        Ok((generated, log))
    }

    /// The same where a failed assertion is an error.
    pub fn witness(&self, input: &Content) -> Result<(Witness, Vec<String>)> {
        match self.generate(input)? {
            (Generated { witness: Ok(witness), failed, .. }, log) if failed.is_empty() => Ok((witness, log)),
            (Generated { failed, .. }, _) => {
                Err(Failure::input(Vec::from_iter(failed.iter().map(ToString::to_string)).join("; ")))
            }
        }
    }
}
