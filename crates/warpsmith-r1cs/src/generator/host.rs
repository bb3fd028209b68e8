//! The four functions through which a module reports, and what they keep.

use std::collections::HashMap;
use std::sync::mpsc::SyncSender;

use warpsmith_modular::HostModulus;
use wasmtime::{
    AsContextMut, Caller, Instance, Linker, Memory, Result, StoreLimits, StoreLimitsBuilder, Trap, TypedFunc, bail,
    format_err,
};

use super::Assertion;
use crate::read::element;
use crate::{Decimal, Element};

pub const PRINT_ERROR: &str = "printErrorMessage";

/// One of the codes that a module hands to `exceptionHandler`.
pub const ASSERTION_FAILED: i32 = 4;

/// circom's own buffer is shorter.
const MAX_MESSAGE_BYTES: usize = 1 << 12;
const MAX_TABLE_ENTRIES: usize = 1 << 24;

/// What a report takes, in the [units](super::meter) of a module's work.
const REPORT_WORK: u64 = 4000;

pub struct Host {
    pub limits: StoreLimits,
    pub modulus: Option<HostModulus>,
    /// `None` until the module has started.
    pub exports: Option<Exports>,
    /// What the host may still do for the module.
    work_left: u64,
    pub failed: Vec<Assertion>,
    /// Such a module goes on by itself after a failed assertion, and logs one number at a time.
    is_before_2_0_7: bool,
    log: SyncSender<String>,
    line: Vec<String>,
    /// Where each message's assertion stands in `failed`.
    places: HashMap<String, usize>,
}

/// What the host needs of a module.
pub struct Exports {
    pub memory: Memory,
    /// Where the module keeps the one number that it shares with the host.
    pub buffer: std::ops::Range<usize>,
    next_letter: Option<TypedFunc<(), u32>>,
}

impl Exports {
    pub fn find(instance: Instance, mut store: impl AsContextMut) -> Result<Self> {
        let mut constant = |name| instance.get_typed_func::<(), u32>(&mut store, name)?.call(&mut store, ());
        let (words, start) = (constant("getFieldNumLen32")? as usize, constant("getSharedRWMemoryStart")? as usize);
        if !(1..=size_of::<Element>() / size_of::<u32>()).contains(&words) {
            bail!("its numbers have {words} words, and the limit is 8");
        }
        let memory = instance.get_memory(&mut store, "memory").ok_or_else(|| format_err!("it exports no memory"))?;
        let buffer = start..start + words * size_of::<u32>();
        if buffer.end > memory.data_size(&store) {
            bail!("its buffer lies outside its memory");
        }
        Ok(Self { memory, buffer, next_letter: instance.get_typed_func(store, "getMessageChar").ok() })
    }
}

impl Host {
    pub fn new(modulus: Option<HostModulus>, work_left: u64, is_before_2_0_7: bool, log: SyncSender<String>) -> Self {
        let limits = StoreLimitsBuilder::new().memories(1).tables(1).table_elements(MAX_TABLE_ENTRIES).build();
        let (failed, line, places) = Default::default();
        Self { limits, modulus, exports: None, work_left, failed, is_before_2_0_7, log, line, places }
    }

    #[inline]
    pub fn exports(&self) -> Result<&Exports> {
        self.exports.as_ref().ok_or_else(out_of_turn)
    }

    #[inline]
    pub fn memory(&self) -> Result<Memory> {
        Ok(self.exports()?.memory)
    }

    #[inline]
    pub fn spend(&mut self, work: u64) -> Result<()> {
        self.work_left = self.work_left.checked_sub(work).ok_or(Trap::OutOfFuel)?;
        Ok(())
    }

    /// The reader leaves only if the caller's function has panicked.
    fn log(&self, line: String) -> Result<()> {
        Ok(self.log.send(line)?)
    }
}

fn out_of_turn() -> wasmtime::Error {
    format_err!("it called the host where circom's modules do not")
}

pub fn link(linker: &mut Linker<Host>) -> Result<()> {
    const MODULE: &str = "runtime";
    linker.func_wrap(MODULE, "exceptionHandler", |caller: Caller<Host>, code: i32| match code {
        ASSERTION_FAILED if caller.data().is_before_2_0_7 => note_failure(caller),
        code => Err(exception(code)),
    })?;
    linker.func_wrap(MODULE, PRINT_ERROR, note_failure)?;
    linker.func_wrap(MODULE, "writeBufferMessage", |mut caller: Caller<Host>| {
        let (text, host) = (read_message(&mut caller)?, caller.data_mut());
        if text != "\n" {
            host.line.push(text);
            return Ok(());
        }
        let line = std::mem::take(&mut host.line).join(" ");
        host.log(line)
    })?;
    linker.func_wrap(MODULE, "showSharedRWMemory", |mut caller: Caller<Host>| {
        caller.data_mut().spend(REPORT_WORK)?;
        let Exports { memory, buffer, .. } = caller.data().exports()?;
        let (number, host) = (Decimal::from(element(&memory.data(&caller)[buffer.clone()])), caller.data_mut());
        if host.is_before_2_0_7 {
            return host.log(number.to_string());
        }
        host.line.push(number.to_string());
        Ok(())
    })?;
    Ok(())
}

/// A message reads `Error in template Num2Bits_0 line: 38`, where 0 tells apart the template's instances.
fn note_failure(mut caller: Caller<Host>) -> Result<()> {
    let message = read_message(&mut caller)?;
    let place = ["Error in template ", "Error in function "].iter().find_map(|start| message.strip_prefix(start));
    let (template, line) = place.and_then(|place| place.split_once(" line: ")).unzip();
    let template = template.map(|name| name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    let template = template.map(|name| name.strip_suffix('_').unwrap_or(name).to_owned());
    let line = line.and_then(|line| line.trim().parse().ok());
    let Host { places, failed, .. } = caller.data_mut();
    let place = *places.entry(format!("{template:?} {line:?}")).or_insert_with(|| {
        failed.push(Assertion { template, line, count: 0 });
        failed.len() - 1
    });
    failed[place].count += 1;
    Ok(())
}

fn read_message(caller: &mut Caller<Host>) -> Result<String> {
    caller.data_mut().spend(REPORT_WORK)?;
    // While the exports are away, the module cannot call the host again.
    let exports = caller.data_mut().exports.take().ok_or_else(out_of_turn)?;
    let (next, mut bytes) = (exports.next_letter.as_ref().ok_or_else(out_of_turn)?, Vec::new());
    while bytes.len() < MAX_MESSAGE_BYTES {
        match next.call(&mut *caller, ())? as u8 {
            0 => break,
            byte => bytes.push(byte),
        }
    }
    caller.data_mut().exports = Some(exports);
    caller.data_mut().spend(20 * bytes.len() as u64)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn exception(code: i32) -> wasmtime::Error {
    wasmtime::Error::msg(match code {
        1 => "the input has a signal that the circuit does not",
        2 => "the input has more values than the circuit takes",
        3 => "the input gives a signal twice",
        ASSERTION_FAILED => "it cannot go on past a failed assertion",
        5 => "it ran out of memory",
        6 => "the input has too many values for a signal",
        _ => return format_err!("it gave the error {code}"),
    })
}
