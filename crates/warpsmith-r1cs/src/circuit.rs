//! A circuit in memory.

use std::io::Read;
use std::path::Path;

use warpsmith_kernels_r1cs::{Sum, Term};
use warpsmith_modular::{Element, HostModulus};

use crate::read::{self, Input};
use crate::{Prime, Result};

/// What a circuit's file says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The modulus of all its arithmetic.
    pub prime: Prime,
    /// The values in a witness: the constant 1, then the outputs, the public inputs, and the rest.
    pub wires: u32,
    /// The outputs of the main component.
    pub public_outputs: u32,
    /// Its public inputs.
    pub public_inputs: u32,
    /// Its private inputs, with those that were optimised away and so have no wire.
    pub private_inputs: u32,
    /// The signals before optimisation.
    pub labels: u64,
    /// How many constraints there are.
    pub constraints: u32,
    /// Whether it has custom gates besides, in which case no witness can be checked.
    pub custom_gates: bool,
}

/// Constraints A · B = C, where each of the three is a linear combination of wires.
#[derive(Debug)]
pub struct Circuit {
    pub(crate) header: Header,
    /// Combination i has the terms from `bounds[i]` up to `bounds[i + 1]`, and each constraint has three.
    pub(crate) bounds: Vec<u32>,
    pub(crate) terms: Vec<Term>,
    pub(crate) coefficients: Vec<Element>,
}

impl Circuit {
    /// Reads an `.r1cs` file, in pieces unless it is a pipe.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        read::circuit(Input::open(path.as_ref())?)
    }

    /// Reads an `.r1cs` file from a stream. The header may come last, so all its bytes are held for a while.
    ///
    /// # Errors
    /// If it cannot be read, or breaks the format.
    pub fn read(reader: impl Read) -> Result<Self> {
        read::circuit(Input::stream(reader)?)
    }

    /// Its prime and its sizes.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The number of terms in all constraints.
    pub fn term_count(&self) -> usize {
        self.terms.len()
    }

    /// A, B and C of a constraint.
    ///
    /// # Panics
    /// If there is no such constraint.
    #[inline]
    pub fn constraint(&self, index: usize) -> [Combination<'_>; 3] {
        let bounds = &self.bounds[3 * index..][..4];
        let side = |side: usize| Combination {
            circuit: self,
            terms: &self.terms[bounds[side] as usize..bounds[side + 1] as usize],
        };
        [side(0), side(1), side(2)]
    }

    /// The coefficients that [`Combination::entries`] point to. The first is 1.
    #[doc(hidden)]
    pub fn dictionary(&self) -> &[Element] {
        &self.coefficients
    }

    /// The wires, in rising order, that have a coefficient other than 0 in no constraint, so that a prover may give
    /// them any value. Wire 0 is never among them, and custom gates are not looked at.
    pub fn unconstrained_wires(&self) -> impl Iterator<Item = u32> + Clone + use<> {
        let mut mentioned = vec![false; self.header.wires as usize];
        for term in &self.terms {
            mentioned[term.wire as usize] |= self.coefficients[term.coefficient as usize] != Element::ZERO;
        }
        (1..self.header.wires).filter(move |&wire| !mentioned[wire as usize])
    }
}

/// A sum of wires, each times a coefficient.
#[derive(Clone, Copy, Debug)]
pub struct Combination<'a> {
    circuit: &'a Circuit,
    terms: &'a [Term],
}

impl<'a> Combination<'a> {
    /// Each wire with its coefficient, in the file's order. A wire may come more than once.
    pub fn terms(self) -> impl ExactSizeIterator<Item = (u32, Element)> + 'a {
        self.terms.iter().map(|term| (term.wire, self.circuit.coefficients[term.coefficient as usize]))
    }

    /// Each wire with its coefficient's place in [`Circuit::dictionary`].
    #[doc(hidden)]
    pub fn entries(self) -> impl ExactSizeIterator<Item = (u32, u32)> + 'a {
        self.terms.iter().map(|term| (term.wire, term.coefficient))
    }

    /// Its value, given those of all wires, which must be below the prime.
    ///
    /// # Panics
    /// If one of its wires has no value.
    pub fn value(self, witness: &[Element]) -> Element {
        self.sum(&self.circuit.header.prime.for_host(), witness)
    }

    #[inline(always)]
    pub(crate) fn sum(self, modulus: &HostModulus, witness: &[Element]) -> Element {
        let mut sum = Sum::default();
        for &term in self.terms {
            sum.add(modulus, term, witness[term.wire as usize], |entry| self.circuit.coefficients[entry]);
        }
        sum.total(modulus)
    }
}
