//! The CPU back end.

use std::ops::Range;

use rayon::prelude::*;
use warpsmith_kernels_field::rules::{self, Fault};
use warpsmith_modular::HostModulus;

use crate::error::{Located, refuse};
use crate::{Batch, Element, Gates, Result};

/// Enough to repay a hand-over between threads, and one real inversion.
const CHUNK: usize = 1024;

pub(crate) fn run(m: &HostModulus, batch: Batch<&[Element]>, output: &mut [Element]) -> Result<()> {
    in_chunks(output, |range, output| match batch.map(|operands| &operands[range.clone()]) {
        Batch::Add(a, b) => fill(output, |i| rules::add(m, a[i], b[i])),
        Batch::Subtract(a, b) => fill(output, |i| rules::subtract(m, a[i], b[i])),
        Batch::Negate(a) => fill(output, |i| rules::negate(m, a[i])),
        Batch::Multiply(a, b) => fill(output, |i| rules::multiply(m, a[i], b[i])),
        Batch::Square(a) => fill(output, |i| rules::square(m, a[i])),
        Batch::Power(a, exponent) => fill(output, |i| rules::power(m, a[i], exponent)),
        Batch::Invert(a) if invert_together(m, a, output) => None,
        Batch::Invert(a) => fill(output, |i| rules::invert(m, a[i])),
        Batch::ToMontgomery(a) => fill(output, |i| rules::to_montgomery(m, a[i])),
        Batch::FromMontgomery(a) => fill(output, |i| rules::from_montgomery(m, a[i])),
        Batch::MontgomeryMultiply(a, b) => fill(output, |i| rules::montgomery_multiply(m, a[i], b[i])),
    })
}

pub(crate) fn check_gates(m: &HostModulus, gates: Gates<&[Element], &[u8]>, verdicts: &mut [u8]) -> Result<()> {
    let gate = |i: usize| rules::gate(m, gates.a[i], gates.b[i], gates.c[i], gates.operations[i]);
    in_chunks(verdicts, |range, verdicts| fill(verdicts, |i| gate(range.start + i)))
}

fn in_chunks<T: Send>(output: &mut [T], work: impl Fn(Range<usize>, &mut [T]) -> Option<Located> + Sync) -> Result<()> {
    refuse(output.par_chunks_mut(CHUNK).enumerate().find_map_first(|(chunk, output)| {
        let start = chunk * CHUNK;
        work(start..start + output.len(), output).map(|(fault, index)| (fault, start + index))
    }))
}

fn fill<T>(output: &mut [T], result_at: impl Fn(usize) -> Result<T, Fault>) -> Option<Located> {
    for (index, place) in output.iter_mut().enumerate() {
        match result_at(index) {
            Ok(result) => *place = result,
            Err(fault) => return Some((fault, index)),
        }
    }
    None
}

/// Inverts the product of all, and peels each inverse off that. The factors 2²⁵⁶ of the products cancel.
///
/// False if some element has no result.
fn invert_together(m: &HostModulus, elements: &[Element], output: &mut [Element]) -> bool {
    if !elements.iter().all(|&element| m.contains(element)) {
        return false;
    }
    let mut product = Element::ONE;
    for (product_before, &element) in output.iter_mut().zip(elements) {
        (*product_before, product) = (product, m.multiply(product, element));
    }
    let Some(mut inverse) = m.invert(product) else { return false };
    for (place, &element) in output.iter_mut().zip(elements).rev() {
        (*place, inverse) = (m.multiply(inverse, *place), m.multiply(inverse, element));
    }
    true
}
