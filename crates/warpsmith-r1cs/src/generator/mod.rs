//! Makes a witness from an input, with the WebAssembly module that `circom --wasm` writes.

mod inputs;
mod number;
mod patch;
mod running;

use std::fmt;
use std::time::Duration;

use warpsmith_modular::Modulus;
use wasmi::{CompilationMode, Config, Engine, Module};

pub use self::inputs::Inputs;
use self::running::{Running, Stop};
use crate::error::invalid;
use crate::{Error, Prime, Result, Witness};

const LEAST_TIME_LIMIT: Duration = Duration::from_secs(60);

/// circom's functions may call themselves.
const MAX_CALL_DEPTH: usize = 100_000;
const MAX_STACK_BYTES: usize = 1 << 28;

/// A circuit's witness generator. It runs in an interpreter, and can reach nothing but its own memory.
#[derive(Debug)]
pub struct Generator {
    module: Module,
    prime: Prime,
    wires: u32,
    time_limit: Duration,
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
        if !wasm.starts_with(b"\0asm") {
            return Err(invalid!("this is not a WebAssembly module, as `circom --wasm` writes in the folder NAME_js"));
        }
        let damaged = |error: &dyn fmt::Display| invalid!("the WebAssembly module is cut off or damaged: {error}");
        let mut config = Config::default();
        config.consume_fuel(true).compilation_mode(CompilationMode::Eager).allow_start_fn(false);
        config.set_max_recursion_depth(MAX_CALL_DEPTH).set_max_stack_height(MAX_STACK_BYTES);
        let wasm = patch::go_past_assertions(wasm).map_err(|error| damaged(&error))?;
        let module = Module::new(&Engine::new(&config), wasm).map_err(|error| damaged(&error))?;

        let mut no_log = |_: &str| ();
        let mut running = Running::start(&module, LEAST_TIME_LIMIT, &mut no_log)?;
        running.call::<(), ()>("getRawPrime", ())?;
        let modulus =
            Modulus::new(running.read_number()?).ok_or_else(|| invalid!("the module's prime is even, or 1"))?;
        let wires = running.call::<(), u32>("getWitnessSize", ())?;
        if wires as usize > running.memory_bytes() / size_of::<u32>() {
            return Err(invalid!("the module counts {wires} wires, more than its memory can list"));
        }
        let time_limit = LEAST_TIME_LIMIT + Duration::from_millis(wires.into());
        Ok(Self { module, prime: Prime(modulus), wires, time_limit })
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
    pub fn set_time_limit(&mut self, limit: Duration) {
        self.time_limit = limit;
    }

    /// Runs the module, past any assertion that fails. `log` gets each line that the circuit's `log` prints.
    ///
    /// # Errors
    /// If the inputs are not those of the circuit, or if the module stops although no assertion has failed.
    pub fn generate(&self, inputs: &Inputs, mut log: impl FnMut(&str)) -> Result<Generated> {
        let mut running = Running::start(&self.module, self.time_limit, &mut log)?;
        running.call::<u32, ()>("init", 0)?;
        inputs.check(&mut running)?;
        let witness = match self.compute(inputs, &mut running) {
            Err(stop) if running.failed.is_empty() => return Err(stop.into()),
            witness => witness.map_err(|Stop(reason)| reason),
        };
        Ok(Generated { witness, failed: running.failed })
    }

    /// Those of the signals' `names` from a `.sym` file that are inputs of the circuit and are not among `inputs`, each
    /// once and as an input file would name it.
    ///
    /// # Errors
    /// If the module stops.
    pub fn missing<'a>(&self, inputs: &Inputs, names: impl IntoIterator<Item = &'a str>) -> Result<Vec<&'a str>> {
        let mut no_log = |_: &str| ();
        inputs.missing(&mut Running::start(&self.module, self.time_limit, &mut no_log)?, names)
    }

    fn compute(&self, inputs: &Inputs, running: &mut Running) -> Result<Witness, Stop> {
        // The last value sets the circuit going.
        inputs.set(running, self.prime)?;
        let value = |wire| running.call::<u32, ()>("getWitness", wire).and_then(|()| running.read_number());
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
