//! An input file, as snarkjs reads it.

use std::collections::{BTreeMap, HashSet};
use std::io::Read;

use num_bigint::BigInt;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::number;
use super::running::{Running, Stop};
use crate::error::invalid;
use crate::{Error, Prime, Result, read};

/// Of arrays and objects within each other.
const MAX_DEPTH: usize = 127;

/// Values stay as they are written, since a parser would round a number to a float.
type Fields<'a> = BTreeMap<String, &'a RawValue>;

/// The values of a circuit's input signals, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs(BTreeMap<String, Vec<BigInt>>);

impl Inputs {
    /// Reads a JSON object that has a number or nested arrays of them for each signal, and an object for a bus.
    ///
    /// A number may be negative or above the prime. A string has the digits that JavaScript's `BigInt` takes.
    ///
    /// # Errors
    /// If it cannot be read, or has another form.
    pub fn read(reader: impl Read) -> Result<Self> {
        let json: Box<RawValue> = serde_json::from_reader(read::text(reader)).map_err(not_json)?;
        if !json.get().starts_with('{') {
            return Err(invalid!("an input file is a JSON object of signals and their values; is this a witness?"));
        }
        let mut inputs = Self::default();
        parse::<Fields>(&json)?.iter().try_for_each(|(name, value)| inputs.add(name, name, value, 1))?;
        Ok(inputs)
    }

    /// `place` is the signal's name with the indices that lead to `value`.
    fn add(&mut self, signal: &str, place: &str, value: &RawValue, depth: usize) -> Result<()> {
        match value.get().as_bytes()[0] {
            b'{' | b'[' if depth == MAX_DEPTH => Err(invalid!("the input is nested more than {MAX_DEPTH} deep")),
            b'{' => parse::<Fields>(value)?.iter().try_for_each(|(field, value)| {
                let signal = format!("{place}.{field}");
                self.add(&signal, &signal, value, depth + 1)
            }),
            b'[' => parse::<Vec<&RawValue>>(value)?
                .iter()
                .enumerate()
                .try_for_each(|(index, item)| self.add(signal, &format!("{place}[{index}]"), item, depth + 1)),
            _ => {
                let number = number::read(value).map_err(|fault| invalid!("the value of `{place}` {fault}"))?;
                self.0.entry(signal.to_owned()).or_default().push(number);
                Ok(())
            }
        }
    }

    /// Checks that each signal is the circuit's and has the right size, and that none is left out.
    pub(super) fn check(&self, running: &mut Running) -> Result<()> {
        for (name, values) in &self.0 {
            match (size(running, name)?, values.len()) {
                (Some(0), _) => return Err(invalid!("the circuit has no input signal named `{name}`")),
                (Some(size), given) if size != given => {
                    let values = if size == 1 { "value" } else { "values" };
                    return Err(invalid!("the signal `{name}` takes {size} {values}, and the input gives it {given}"));
                }
                _ => {}
            }
        }
        let given = self.0.values().map(Vec::len).sum();
        match running.has("getInputSize").then(|| running.call::<(), u32>("getInputSize", ())).transpose()? {
            Some(needed) if given < needed as usize => Err(Error::MissingInputs { given, needed: needed as usize }),
            _ => Ok(()),
        }
    }

    pub(super) fn missing<'a>(
        &self,
        running: &mut Running,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Result<Vec<&'a str>> {
        let (mut missing, mut seen) = (Vec::new(), HashSet::new());
        for mut name in names.into_iter().filter_map(|name| name.strip_prefix("main.")) {
            while let Some((array, _)) = name.strip_suffix(']').and_then(|name| name.rsplit_once('[')) {
                name = array;
            }
            // A bus may be given whole, as one list.
            let mut wholes = name.match_indices(['.', '[']).map(|(end, _)| &name[..end]).chain([name]);
            let is_given = wholes.any(|whole| self.0.contains_key(whole));
            if !is_given && size(running, name)?.is_some_and(|size| size > 0) && seen.insert(name) {
                missing.push(name);
            }
        }
        Ok(missing)
    }

    pub(super) fn set(&self, running: &mut Running, prime: Prime) -> Result<(), Stop> {
        let prime = BigInt::from(crate::prime::big(prime.value()));
        let set = running.function::<_, ()>("setInputSignal")?;
        for (name, values) in &self.0 {
            let (high, low) = hash(name);
            for (value, index) in values.iter().zip(0u32..) {
                running.write_number(read::element(&((value % &prime + &prime) % &prime).to_bytes_le().1))?;
                running.call_found(&set, (high, low, index))?;
            }
        }
        Ok(())
    }
}

fn parse<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Result<T> {
    serde_json::from_str(value.get()).map_err(not_json)
}

fn not_json(error: serde_json::Error) -> Error {
    if error.is_io() { Error::Io(error.into()) } else { invalid!("an input file is JSON, and this is not: {error}") }
}

/// How many values a signal takes, which is 0 if it is no input. The oldest modules do not say.
fn size(running: &mut Running, name: &str) -> Result<Option<usize>, Stop> {
    let size = running.has("getInputSignalSize").then(|| running.call::<_, i32>("getInputSignalSize", hash(name)));
    Ok(size.transpose()?.map(|size| size.max(0) as usize))
}

/// A module knows a signal by the 64-bit FNV-1a hash of its name.
fn hash(name: &str) -> (u32, u32) {
    let step = |hash: u64, unit: u16| (hash ^ u64::from(unit)).wrapping_mul(0x100_0000_01b3);
    let hash = name.encode_utf16().fold(0xcbf2_9ce4_8422_2325, step);
    ((hash >> u32::BITS) as u32, hash as u32)
}
