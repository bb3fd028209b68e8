//! Makes a witness from an input, with the WebAssembly module that `circom --wasm` writes.

mod arithmetic;
mod host;
mod inputs;
mod meter;
mod number;
mod patch;
mod running;

use std::fmt;
use std::time::Duration;

use warpsmith_modular::Modulus;

pub use self::inputs::Inputs;
use self::running::{Program, Running, Stop};
use crate::error::invalid;
use crate::{Error, Prime, Result, Witness};

const LEAST_TIME_LIMIT: Duration = Duration::from_secs(60);

/// A circuit's witness generator. It is compiled to machine code that can reach nothing but its own memory, and any
/// number of threads may use it at once.
#[derive(Debug)]
pub struct Generator {
    program: Program,
    prime: Prime,
    wires: u32,
    time_limit: Duration,
}

/// What becomes of a generator's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiled {
    /// It is kept in the user's cache folder, and taken from there the next time.
    Keep,
    /// It goes with the generator, and no file is read or written.
    Discard,
}

/// An `assert` or a `===` that did not hold. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Assertion {
    /// The template or function that it stands in, if the module says.
    pub template: Option<String>,
    /// Its line in the source file.
    pub line: Option<u32>,
    /// How often it failed.
    pub count: usize,
}

/// What came of an input.
#[derive(Debug)]
#[non_exhaustive]
pub struct Generated {
    /// The witness, or why the module could not go on after a failed assertion.
    pub witness: Result<Witness, String>,
    /// The assertions that failed, in the order in which each first did.
    pub failed: Vec<Assertion>,
}

impl Generator {
    /// Takes the bytes of a `.wasm` file.
    ///
    /// # Errors
    /// If they are not a module of circom 2.
    pub fn new(wasm: &[u8]) -> Result<Self> {
        Self::new_with(wasm, Compiled::Discard)
    }

    /// As [`new`](Self::new), with the choice to compile each module only once.
    ///
    /// # Errors
    /// As there.
    pub fn new_with(wasm: &[u8], compiled: Compiled) -> Result<Self> {
        if !wasm.starts_with(b"\0asm") {
            return Err(invalid!("this is not a WebAssembly module, as `circom --wasm` writes in the folder NAME_js"));
        }
        let program = Program::compile(wasm, compiled)?;
        let describe = |mut running: Running| {
            running.call::<(), ()>("getRawPrime", ())?;
            let modulus =
                Modulus::new(running.read_number()?).ok_or_else(|| invalid!("the module's prime is even, or 1"))?;
            let wires = running.call::<(), u32>("getWitnessSize", ())?;
            if wires as usize > running.memory_bytes() / size_of::<u32>() {
                return Err(invalid!("the module counts {wires} wires, more than its memory can list"));
            }
            Ok((modulus, wires))
        };
        let (modulus, wires) = program.run(None, Duration::from_secs(1), |_| (), describe)?;
        let time_limit = LEAST_TIME_LIMIT + Duration::from_millis(wires.into());
        Ok(Self { program, prime: Prime(modulus), wires, time_limit })
    }

    /// The modulus of its arithmetic.
    pub fn prime(&self) -> Prime {
        self.prime
    }

    /// The number of values in its witnesses.
    pub fn wires(&self) -> u32 {
        self.wires
    }

    /// Limits each run. The default is a minute, and a millisecond for each wire.
    ///
    /// It is the module's work that is counted, at a fixed rate to the second, so a busy machine changes nothing.
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
    }

    /// Runs the module, past any assertion that fails. `log` gets each line that the circuit's `log` prints.
    ///
    /// # Errors
    /// If the inputs are not those of the circuit, or if the module stops although no assertion has failed.
    pub fn generate(&self, inputs: &Inputs, log: impl FnMut(&str)) -> Result<Generated> {
        self.program.run(Some(self.prime.for_host()), self.time_limit, log, |mut running| {
            running.call::<u32, ()>("init", 0)?;
            inputs.check(&mut running)?;
            match (self.compute(inputs, &mut running), running.into_failed()) {
                (Err(stop), failed) if failed.is_empty() => Err(stop.into()),
                (witness, failed) => Ok(Generated { witness: witness.map_err(|Stop(reason)| reason), failed }),
            }
        })
    }

    /// Those of the signals' `names` from a `.sym` file that are inputs of the circuit and are not among `inputs`, each
    /// once and as an input file would name it.
    ///
    /// # Errors
    /// If the module stops.
    pub fn missing<'a>(&self, inputs: &Inputs, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        let names = Vec::from_iter(names);
        self.program.run(None, self.time_limit, |_| (), |mut running| inputs.missing(&mut running, names))
    }

    fn compute(&self, inputs: &Inputs, running: &mut Running) -> Result<Witness, Stop> {
        // The last value sets the circuit going.
        inputs.set(running, self.prime)?;
        let get = running.function::<u32, ()>("getWitness")?;
        let value = |wire| running.call_found(&get, wire).and_then(|()| running.read_number());
        Ok(Witness { prime: Some(self.prime), values: (0..self.wires).map(value).collect::<Result<_, _>>()? })
    }
}

impl From<Stop> for Error {
    fn from(Stop(reason): Stop) -> Self {
        Self::Invalid(reason)
    }
}

impl fmt::Display for Assertion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an assertion failed")?;
        if self.count > 1 {
            write!(f, " {} times", self.count)?;
        }
        match (&self.template, self.line) {
            (Some(template), Some(line)) => write!(f, " in {template}, line {line}"),
            _ => Ok(()),
        }
    }
}
