//! Checking witnesses, on either back end.

use std::iter;

use warpsmith_runtime::Stream;
use warpsmith_simt::Slice;

use crate::gpu::DeviceCircuit;
use crate::{Circuit, Element, Error, Result, Witness, cpu};

/// Checks any number of witnesses against one circuit.
#[derive(Debug)]
pub struct Checker<'a> {
    circuit: &'a Circuit,
    device: Option<DeviceCircuit>,
}

impl<'a> Checker<'a> {
    /// A checker that works on the threads of rayon's current pool.
    ///
    /// # Errors
    /// If the circuit has custom gates.
    pub fn on_cpu(circuit: &'a Circuit) -> Result<Self> {
        if circuit.header.custom_gates { Err(Error::CustomGates) } else { Ok(Self { circuit, device: None }) }
    }

    /// Uploads the circuit, for a checker that works on `stream`.
    ///
    /// # Errors
    /// If the circuit has custom gates, or does not fit on the device.
    pub fn on_device(circuit: &'a Circuit, stream: &Stream) -> Result<Self> {
        let checker = Self::on_cpu(circuit)?;
        Ok(Self { device: Some(DeviceCircuit::upload(circuit, stream)?), ..checker })
    }

    /// Finds every constraint that the witness violates.
    ///
    /// # Errors
    /// If the witness has another prime or another number of values, if wire 0 is not 1, if a value is not below the
    /// prime, or if the device fails.
    pub fn check(&self, witness: &Witness) -> Result<Verdict> {
        let ours = self.circuit.header.prime;
        if let Some(theirs) = witness.prime.filter(|theirs| *theirs != ours) {
            return Err(Error::OtherPrime { witness: theirs.into(), circuit: ours.into() });
        }
        self.check_count(witness.values.len())?;
        match &self.device {
            Some(device) => device.check(device.stream().upload(&witness.values)?.view()),
            None => cpu::check(self.circuit, &witness.values),
        }
    }

    /// The same for values that are on the checker's device already. It waits for the result.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and if the view is another device's or not at a multiple of
    /// [`Element::ALIGNMENT`].
    pub fn check_buffer(&self, witness: Slice<Element>) -> Result<Verdict> {
        let device = self.device.as_ref().ok_or(Error::NotOnDevice)?;
        self.check_count(witness.len())?;
        if witness.address().is_multiple_of(Element::ALIGNMENT) {
            device.check(witness)
        } else {
            Err(Error::Misaligned)
        }
    }

    fn check_count(&self, values: usize) -> Result<()> {
        let wires = self.circuit.header.wires as usize;
        if values == wires { Ok(()) } else { Err(Error::ValueCount { values, wires }) }
    }
}

/// Which constraints a witness violates.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// One bit for each constraint, or nothing if none is set.
    bits: Vec<u32>,
    count: usize,
}

impl Verdict {
    pub(crate) fn from_bits(bits: Vec<u32>) -> Self {
        match bits.iter().map(|word| word.count_ones() as usize).sum() {
            0 => Self::default(),
            count => Self { bits, count },
        }
    }

    /// Whether all constraints hold.
    pub fn is_satisfied(&self) -> bool {
        self.count == 0
    }

    /// How many do not.
    pub fn violated_count(&self) -> usize {
        self.count
    }

    /// Their indices, from 0 and rising.
    pub fn violated(&self) -> impl Iterator<Item = usize> + '_ {
        self.bits.iter().enumerate().flat_map(|(index, &word)| {
            let without_lowest = |rest: &u32| Some(rest & rest.wrapping_sub(1));
            let rests = iter::successors(Some(word), without_lowest).take_while(|&rest| rest != 0);
            rests.map(move |rest| index * u32::BITS as usize + rest.trailing_zeros() as usize)
        })
    }
}
