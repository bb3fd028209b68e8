//! Batches that lie on the host and pass through a device.
//!
//! Each of the device's streams has a host thread that uploads, launches and downloads one chunk after another, so one
//! stream's copies run beside the others' kernels and copies.

use std::ops::Range;
use std::sync::Mutex;

use warpsmith_runtime::{Buffer, Device, Stream};

use crate::error::{Located, refuse};
use crate::{Batch, Element, Field, Gates, Result};

/// Two megabytes of each operand.
const CHUNK: usize = 1 << 16;

pub(crate) fn run(field: &Field, device: &Device, batch: Batch<&[Element]>, output: &mut [Element]) -> Result<()> {
    in_chunks(device, output, |stream, range, output| {
        let operands = batch.try_map(|operands| stream.upload(&operands[range.clone()]))?;
        let mut results = stream.alloc(output.len())?;
        let check = field.queue(stream, operands.map(Buffer::view), results.view_mut())?;
        stream.read(results.view(), output)?;
        check.fault()
    })
}

pub(crate) fn check_gates(
    field: &Field,
    device: &Device,
    gates: Gates<&[Element], &[u8]>,
    verdicts: &mut [u8],
) -> Result<()> {
    in_chunks(device, verdicts, |stream, range, verdicts| {
        let upload = |elements: &[Element]| stream.upload(&elements[range.clone()]);
        let (a, b, c) = (upload(gates.a)?, upload(gates.b)?, upload(gates.c)?);
        let (operations, mut results) = (stream.upload(&gates.operations[range])?, stream.alloc(verdicts.len())?);
        let gates = Gates { a: a.view(), b: b.view(), c: c.view(), operations: operations.view() };
        let check = field.queue_gates(stream, gates, results.view_mut())?;
        stream.read(results.view(), verdicts)?;
        check.fault()
    })
}

fn in_chunks<T: Send>(
    device: &Device,
    output: &mut [T],
    work: impl Fn(&Stream, Range<usize>, &mut [T]) -> Result<Option<Located>> + Sync,
) -> Result<()> {
    let streams = device.streams().take(output.len().div_ceil(CHUNK));
    let chunks = Mutex::new(output.chunks_mut(CHUNK).zip((0..).step_by(CHUNK)));
    let next_chunk = || chunks.lock().ok()?.next();
    // Chunks are taken in order, so the lowest fault is among those at which the threads stop.
    let until_fault = |stream: Stream| -> Result<Option<Located>> {
        while let Some((output, start)) = next_chunk() {
            if let Some((fault, index)) = work(&stream, start..start + output.len(), output)? {
                return Ok(Some((fault, start + index)));
            }
        }
        Ok(None)
    };
    let faults = std::thread::scope(|scope| {
        let mut streams = streams;
        let own = streams.next();
        let others: Vec<_> = streams.map(|stream| scope.spawn(|| until_fault(stream))).collect();
        let joined =
            others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.map(until_fault).into_iter().chain(joined).collect::<Result<Vec<_>>>()
    })?;
    refuse(faults.into_iter().flatten().min_by_key(|&(_, index)| index))
}
