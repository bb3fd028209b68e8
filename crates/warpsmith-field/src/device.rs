//! Batches that are on a device already.

use warpsmith_kernels_field::rules::Fault;
use warpsmith_kernels_field::{self as kernels, Job, THREADS};
use warpsmith_runtime::{Buffer, Launch, Stream};
use warpsmith_simt::{Pod, Slice, SliceMut};

use crate::error::{Located, refuse, same_length};
use crate::{Batch, Element, Error, Field, Gates, Result};

/// Whether every element of a queued batch had a result, which only the device can see.
#[derive(Debug)]
#[must_use = "an element that has no result is written as 0, and only this tells"]
pub struct Check {
    fault: Buffer<u64>,
}

impl Check {
    /// Waits for the batch.
    ///
    /// # Errors
    /// The first element that had no result. Each such result was written as 0, and the others are right.
    pub fn wait(&self) -> Result<()> {
        refuse(self.fault()?)
    }

    pub(crate) fn fault(&self) -> Result<Option<Located>> {
        Ok(Fault::from_code(self.fault.to_vec()?[0]))
    }
}

impl Field {
    /// Queues a batch whose operands are on the stream's device. `output` may be the very same view as one of them.
    ///
    /// # Errors
    /// If lengths differ, or a view is misaligned, overlaps the output in part, or is another device's.
    pub fn queue(&self, stream: &Stream, batch: Batch<Slice<Element>>, output: SliceMut<Element>) -> Result<Check> {
        fits(output.read_only(), output.len())?;
        batch.try_map(|operands| {
            fits(*operands, output.len())?;
            if operands.address() == output.address() { Ok(()) } else { apart(*operands, output) }
        })?;
        let (mut check, launch, none) = (Check { fault: stream.zeros(1)? }, launch(output.len()), Slice::default());
        let fault = check.fault.view_mut();
        let job = |a, b| Job { modulus: self.modulus, a, b, fault };
        match batch {
            Batch::Add(a, b) => stream.launch(launch, kernels::add(job(a, b), output)),
            Batch::Subtract(a, b) => stream.launch(launch, kernels::subtract(job(a, b), output)),
            Batch::Negate(a) => stream.launch(launch, kernels::negate(job(a, none), output)),
            Batch::Multiply(a, b) => stream.launch(launch, kernels::multiply(job(a, b), output)),
            Batch::Square(a) => stream.launch(launch, kernels::square(job(a, none), output)),
            Batch::Power(a, exponent) => stream.launch(launch, kernels::power(job(a, none), exponent, output)),
            Batch::Invert(a) => stream.launch(launch, kernels::invert(job(a, none), output)),
            Batch::ToMontgomery(a) => stream.launch(launch, kernels::to_montgomery(job(a, none), output)),
            Batch::FromMontgomery(a) => stream.launch(launch, kernels::from_montgomery(job(a, none), output)),
            Batch::MontgomeryMultiply(a, b) => stream.launch(launch, kernels::montgomery_multiply(job(a, b), output)),
        }?;
        Ok(check)
    }

    /// Queues [`check_gates`](Self::check_gates) for gates that are on the stream's device.
    ///
    /// # Errors
    /// If lengths differ, or a view is misaligned, overlaps the verdicts, or is another device's. Only the
    /// operations may be the very same view as the verdicts.
    pub fn queue_gates(
        &self,
        stream: &Stream,
        gates: Gates<Slice<Element>, Slice<u8>>,
        verdicts: SliceMut<u8>,
    ) -> Result<Check> {
        let Gates { a, b, c, operations } = gates;
        [a, b, c].into_iter().try_for_each(|elements| fits(elements, verdicts.len()))?;
        same_length(verdicts.len(), operations.len())?;
        [a, b, c].into_iter().try_for_each(|elements| apart(elements, verdicts))?;
        if operations.address() != verdicts.address() {
            apart(operations, verdicts)?;
        }
        let mut check = Check { fault: stream.zeros(1)? };
        let job = Job { modulus: self.modulus, a, b, fault: check.fault.view_mut() };
        stream.launch(launch(verdicts.len()), kernels::check_gates(job, c, operations, verdicts))?;
        Ok(check)
    }
}

fn launch(len: usize) -> Launch {
    Launch::exact(len.div_ceil(THREADS as usize), THREADS)
}

fn fits(elements: Slice<Element>, len: usize) -> Result<()> {
    same_length(len, elements.len())?;
    if len == 0 || elements.address().is_multiple_of(Element::ALIGNMENT) { Ok(()) } else { Err(Error::Misaligned) }
}

fn apart<I: Pod, O: Pod>(input: Slice<I>, output: SliceMut<O>) -> Result<()> {
    let input_end = input.address() + (input.len() * size_of::<I>()) as u64;
    let output_end = output.address() + (output.len() * size_of::<O>()) as u64;
    if input.address().max(output.address()) < input_end.min(output_end) { Err(Error::Overlap) } else { Ok(()) }
}
