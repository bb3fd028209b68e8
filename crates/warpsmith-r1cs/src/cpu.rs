//! The check on the CPU's threads.

use rayon::prelude::*;
use warpsmith_kernels_r1cs::holds;

use crate::{Circuit, Element, Error, Result, Verdict};

const WORD_BITS: usize = u32::BITS as usize;

/// Values that one task compares with the prime.
const VALUES_PER_TASK: usize = 1 << 14;

/// `witness` has a value for each wire.
pub(crate) fn check(circuit: &Circuit, witness: &[Element]) -> Result<Verdict> {
    let modulus = circuit.header.prime.for_host();
    if witness[0] != Element::ONE {
        return Err(Error::WireZeroNotOne);
    }
    let too_large = witness.par_chunks(VALUES_PER_TASK).enumerate().find_map_first(|(task, values)| {
        values.iter().position(|&value| !modulus.contains(value)).map(|index| task * VALUES_PER_TASK + index)
    });
    if let Some(wire) = too_large {
        return Err(Error::NotBelowPrime { wire });
    }

    let is_violated = |index| {
        let [a, b, c] = circuit.constraint(index);
        !holds(&modulus, a.sum(&modulus, witness), b.sum(&modulus, witness), c.sum(&modulus, witness))
    };
    let constraints = circuit.header.constraints as usize;
    let words = (0..constraints).into_par_iter().step_by(WORD_BITS).map(|first| {
        let indices = first..constraints.min(first + WORD_BITS);
        indices.fold(0, |word, index| word | u32::from(is_violated(index)) << (index - first))
    });
    Ok(Verdict::from_bits(words.collect()))
}
