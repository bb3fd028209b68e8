//! A module that runs, and the four functions that it may call.
//!
//! Each of those only suspends it. So the answer is given here with no module on the stack, as is the look at the
//! clock.

use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use wasmi::errors::HostError;
use wasmi::{
    Instance, Linker, Module, Store, StoreLimits, StoreLimitsBuilder, TypedFunc, TypedResumableCall, WasmParams,
    WasmResults,
};

use super::Assertion;
use crate::error::invalid;
use crate::{Decimal, Element, Result};

pub const PRINT_ERROR: &str = "printErrorMessage";

/// One of the codes that a module hands to `exceptionHandler`.
pub const ASSERTION_FAILED: i32 = 4;

/// About how many instructions run between looks at the clock.
const FUEL: u64 = 1 << 24;

/// circom's own buffer is shorter.
const MAX_MESSAGE_BYTES: usize = 1 << 12;
const MAX_TABLE_ENTRIES: usize = 1 << 24;

/// Why a module did not finish a call.
pub struct Stop(pub String);

impl From<wasmi::Error> for Stop {
    fn from(error: wasmi::Error) -> Self {
        Self(format!("the witness generator stopped: {error}"))
    }
}

#[derive(Clone, Copy, Debug)]
enum Request {
    Exception(i32),
    PrintError,
    LogText,
    LogNumber,
}

impl HostError for Request {}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it called the host where circom's modules do not")
    }
}

pub struct Running<'a> {
    store: Store<StoreLimits>,
    instance: Instance,
    read_word: TypedFunc<u32, u32>,
    number_words: u32,
    /// Such a module goes on by itself after a failed assertion, and logs one number at a time.
    is_before_2_0_7: bool,
    started: Instant,
    time_limit: Duration,
    log: &'a mut dyn FnMut(&str),
    line: Vec<String>,
    pub failed: Vec<Assertion>,
    /// Where each message's assertion stands in `failed`.
    places: HashMap<String, usize>,
}

impl<'a> Running<'a> {
    pub fn start(module: &Module, time_limit: Duration, log: &'a mut dyn FnMut(&str)) -> Result<Self> {
        if module.get_export("getFrLen").is_some() {
            return Err(invalid!("this module is from circom 1, and only those from circom 2 can be run"));
        }
        let limits = StoreLimitsBuilder::new().memories(1).tables(1).table_elements(MAX_TABLE_ENTRIES).build();
        let mut store = Store::new(module.engine(), limits);
        store.limiter(|limits| limits);
        let mut link = || -> Result<_, wasmi::Error> {
            let mut linker = Linker::new(module.engine());
            let suspend = |request| Err::<(), _>(wasmi::Error::host(request));
            linker.func_wrap("runtime", "exceptionHandler", move |code: i32| suspend(Request::Exception(code)))?;
            for (name, request) in [
                (PRINT_ERROR, Request::PrintError),
                ("writeBufferMessage", Request::LogText),
                ("showSharedRWMemory", Request::LogNumber),
            ] {
                linker.func_wrap("runtime", name, move || suspend(request))?;
            }
            store.set_fuel(FUEL)?;
            let instance = linker.instantiate_and_start(&mut store, module)?;
            let number_words = instance.get_typed_func(&store, "getFieldNumLen32")?.call(&mut store, ())?;
            Ok((instance, instance.get_typed_func(&store, "readSharedRWMemory")?, number_words))
        };
        let (instance, read_word, number_words) = link()
            .map_err(|error| invalid!("this WebAssembly module is not a witness generator of circom 2: {error}"))?;
        if number_words as usize > size_of::<Element>() / size_of::<u32>() {
            return Err(invalid!("the module's numbers have {number_words} words, and the limit is 8"));
        }
        let is_before_2_0_7 = module.imports().all(|import| import.name() != PRINT_ERROR);
        let (started, line, failed, places) = (Instant::now(), Vec::new(), Vec::new(), HashMap::new());
        Ok(Self {
            store,
            instance,
            read_word,
            number_words,
            is_before_2_0_7,
            started,
            time_limit,
            log,
            line,
            failed,
            places,
        })
    }

    pub fn has(&self, function: &str) -> bool {
        self.instance.get_func(&self.store, function).is_some()
    }

    pub fn memory_bytes(&self) -> usize {
        self.instance.get_memory(&self.store, "memory").map_or(0, |memory| memory.data_size(&self.store))
    }

    pub fn call<P: WasmParams, R: WasmResults>(&mut self, function: &str, parameters: P) -> Result<R, Stop> {
        self.refuel(0)?;
        let function = self.instance.get_typed_func::<P, R>(&self.store, function)?;
        let mut call = function.call_resumable(&mut self.store, parameters)?;
        loop {
            call = match call {
                TypedResumableCall::Finished(results) => return Ok(results),
                TypedResumableCall::OutOfFuel(call) => {
                    self.refuel(call.required_fuel())?;
                    call.resume(&mut self.store)?
                }
                TypedResumableCall::HostTrap(call) => {
                    self.refuel(0)?;
                    self.answer(*call.host_error().downcast_ref().expect("only requests suspend it"))?;
                    call.resume(&mut self.store, &[])?
                }
            };
        }
    }

    fn refuel(&mut self, required: u64) -> Result<(), Stop> {
        if self.started.elapsed() > self.time_limit {
            let seconds = self.time_limit.as_secs_f64();
            return Err(Stop(format!("the witness generator did not finish within its time limit of {seconds:.0} s")));
        }
        Ok(self.store.set_fuel(required.saturating_add(FUEL))?)
    }

    fn answer(&mut self, request: Request) -> Result<(), Stop> {
        match request {
            Request::PrintError => self.note_failure()?,
            Request::Exception(ASSERTION_FAILED) if self.is_before_2_0_7 => self.note_failure()?,
            Request::Exception(code) => return Err(Stop(exception(code))),
            Request::LogText => match self.read_message()? {
                end if end == "\n" => (self.log)(&std::mem::take(&mut self.line).join(" ")),
                text => self.line.push(text),
            },
            Request::LogNumber => {
                let number = Decimal::from(self.read_number()?).to_string();
                if self.is_before_2_0_7 { (self.log)(&number) } else { self.line.push(number) }
            }
        }
        Ok(())
    }

    /// A message reads `Error in template Num2Bits_0 line: 38`, where 0 tells apart the template's instances.
    fn note_failure(&mut self) -> Result<(), Stop> {
        let message = self.read_message()?;
        let place = ["Error in template ", "Error in function "].iter().find_map(|start| message.strip_prefix(start));
        let (template, line) = place.and_then(|place| place.split_once(" line: ")).unzip();
        let template = template.map(|name| name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
        let template = template.map(|name| name.strip_suffix('_').unwrap_or(name).to_owned());
        let line = line.and_then(|line| line.trim().parse().ok());
        let place = *self.places.entry(format!("{template:?} {line:?}")).or_insert_with(|| {
            self.failed.push(Assertion { template, line, count: 0 });
            self.failed.len() - 1
        });
        self.failed[place].count += 1;
        Ok(())
    }

    fn read_message(&mut self) -> Result<String, Stop> {
        let (next, mut bytes) = (self.instance.get_typed_func::<(), u32>(&self.store, "getMessageChar")?, Vec::new());
        while bytes.len() < MAX_MESSAGE_BYTES {
            match next.call(&mut self.store, ())? as u8 {
                0 => break,
                byte => bytes.push(byte),
            }
        }
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    /// The number in the module's buffer.
    pub fn read_number(&mut self) -> Result<Element, Stop> {
        let mut words = [0u32; 8];
        for word in 0..self.number_words {
            words[word as usize] = self.read_word.call(&mut self.store, word)?;
        }
        Ok(bytemuck::cast(words))
    }

    pub fn write_number(&mut self, number: Element) -> Result<(), Stop> {
        let words = (0..self.number_words).zip(bytemuck::cast::<_, [u32; 8]>(number));
        words.into_iter().try_for_each(|word| self.call("writeSharedRWMemory", word))
    }
}

fn exception(code: i32) -> String {
    let cause = match code {
        1 => "the input has a signal that the circuit does not",
        2 => "the input has more values than the circuit takes",
        3 => "the input gives a signal twice",
        ASSERTION_FAILED => "it cannot go on past a failed assertion",
        5 => "it ran out of memory",
        6 => "the input has too many values for a signal",
        _ => &format!("it gave the error {code}"),
    };
    format!("the witness generator stopped: {cause}")
}
