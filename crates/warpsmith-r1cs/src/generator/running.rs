//! A compiled module, and one run of it.

use std::fmt;
use std::panic::resume_unwind;
use std::sync::mpsc::sync_channel;
use std::thread;
use std::time::Duration;

use warpsmith_modular::HostModulus;
use wasmtime::error::Context;
use wasmtime::{
    Cache, CacheConfig, Config, Engine, Global, Instance, InstancePre, Linker, Module, Store, Trap, TypedFunc,
    WasmFeatures, WasmParams, WasmResults,
};

use super::host::{self, Exports, Host, PRINT_ERROR};
use super::{Assertion, Compiled, arithmetic, meter, patch};
use crate::error::invalid;
use crate::read::element;
use crate::{Element, Result};

/// circom's functions may call themselves. Pages that are not touched cost nothing.
const MODULE_STACK_BYTES: usize = 1 << 26;
const HOST_STACK_BYTES: usize = 1 << 21;

/// Why a module did not finish a call.
pub struct Stop(pub String);

pub struct Program(InstancePre<Host>);

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").finish_non_exhaustive()
    }
}

impl Program {
    pub fn compile(wasm: &[u8], compiled: Compiled) -> Result<Self> {
        let damaged = |error: &dyn fmt::Display| invalid!("the WebAssembly module is cut off or damaged: {error:#}");
        let wasm = patch::patched(wasm).map_err(|error| damaged(&error))?;
        let engine = engine(compiled).map_err(|error| invalid!("WebAssembly cannot be run here: {error:#}"))?;
        let module = Module::new(&engine, wasm).map_err(|error| damaged(&error))?;
        if module.get_export("getFrLen").is_some() {
            return Err(invalid!("this module is from circom 1, and only those from circom 2 can be run"));
        }
        let mut linker = Linker::new(&engine);
        let linked = host::link(&mut linker).and_then(|()| arithmetic::link(&mut linker));
        linked.and_then(|()| linker.instantiate_pre(&module)).map(Self).map_err(not_a_generator)
    }

    /// Gives a fresh instance to `work`, on a thread whose stack is large enough. `log` is called on this thread.
    pub fn run<T: Send>(
        &self,
        modulus: Option<HostModulus>,
        time_limit: Duration,
        mut log: impl FnMut(&str),
        work: impl FnOnce(Running) -> Result<T> + Send,
    ) -> Result<T> {
        let (lines, logged) = sync_channel(64);
        let is_before_2_0_7 = self.0.module().imports().all(|import| import.name() != PRINT_ERROR);
        let units = (time_limit.as_secs_f64() * meter::UNITS_A_SECOND) as i64;
        let start = move || -> wasmtime::Result<_> {
            let host = Host::new(modulus, units as u64, is_before_2_0_7, lines);
            let mut store = Store::new(self.0.module().engine(), host);
            store.limiter(|host| &mut host.limits);
            let instance = self.0.instantiate(&mut store)?;
            let counter = instance.get_global(&mut store, meter::COUNTER_NAME).context("it exports nothing")?;
            counter.set(&mut store, units.into())?;
            store.data_mut().exports = Some(Exports::find(instance, &mut store)?);
            Ok(Running { store, instance, counter, time_limit })
        };
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(MODULE_STACK_BYTES + HOST_STACK_BYTES);
            let thread = thread.spawn_scoped(scope, move || work(start().map_err(not_a_generator)?))?;
            logged.into_iter().for_each(|line| log(&line));
            thread.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    }
}

fn engine(compiled: Compiled) -> wasmtime::Result<Engine> {
    let mut config = Config::new();
    config.max_wasm_stack(MODULE_STACK_BYTES).async_stack_size(MODULE_STACK_BYTES);
    config.wasm_backtrace_max_frames(None).generate_address_map(false);
    // The meter knows nothing of such calls, and a memory is to stay within 4 GiB.
    config.wasm_features(WasmFeatures::TAIL_CALL | WasmFeatures::FUNCTION_REFERENCES | WasmFeatures::MEMORY64, false);
    if compiled == Compiled::Keep {
        // Without a folder that can be written, each run compiles for itself.
        config.cache(Cache::new(CacheConfig::new()).ok());
    }
    Engine::new(&config)
}

fn not_a_generator(error: wasmtime::Error) -> crate::Error {
    invalid!("this WebAssembly module is not a witness generator of circom 2: {error:#}")
}

pub struct Running {
    store: Store<Host>,
    instance: Instance,
    counter: Global,
    time_limit: Duration,
}

impl Running {
    pub fn has(&mut self, function: &str) -> bool {
        self.instance.get_func(&mut self.store, function).is_some()
    }

    pub fn memory_bytes(&self) -> usize {
        self.store.data().memory().map_or(0, |memory| memory.data_size(&self.store))
    }

    pub fn function<P: WasmParams, R: WasmResults>(&mut self, name: &str) -> Result<TypedFunc<P, R>, Stop> {
        self.instance.get_typed_func(&mut self.store, name).map_err(|error| self.stop(&error))
    }

    pub fn call<P: WasmParams, R: WasmResults>(&mut self, name: &str, parameters: P) -> Result<R, Stop> {
        let function = self.function(name)?;
        self.call_found(&function, parameters)
    }

    /// For a function that is called too often to be looked up each time.
    pub fn call_found<P: WasmParams, R: WasmResults>(
        &mut self,
        function: &TypedFunc<P, R>,
        parameters: P,
    ) -> Result<R, Stop> {
        function.call(&mut self.store, parameters).map_err(|error| self.stop(&error))
    }

    fn stop(&mut self, error: &wasmtime::Error) -> Stop {
        let is_spent = self.counter.get(&mut self.store).i64().is_some_and(i64::is_negative);
        if is_spent || error.downcast_ref() == Some(&Trap::OutOfFuel) {
            let seconds = self.time_limit.as_secs_f64();
            return Stop(format!("the witness generator did not finish within its time limit of {seconds:.0} s"));
        }
        Stop(format!("the witness generator stopped: {error:#}"))
    }

    fn buffer(&mut self) -> Result<&mut [u8], Stop> {
        let Exports { memory, buffer, .. } = self.store.data().exports().map_err(|error| Stop(error.to_string()))?;
        let (memory, buffer) = (*memory, buffer.clone());
        Ok(&mut memory.data_mut(&mut self.store)[buffer])
    }

    /// The number in the module's buffer.
    pub fn read_number(&mut self) -> Result<Element, Stop> {
        Ok(element(self.buffer()?))
    }

    pub fn write_number(&mut self, number: Element) -> Result<(), Stop> {
        self.buffer().map(|buffer| buffer.copy_from_slice(&bytemuck::bytes_of(&number)[..buffer.len()]))
    }

    pub fn into_failed(self) -> Vec<Assertion> {
        self.store.into_data().failed
    }
}
