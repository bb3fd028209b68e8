//! The checks of arguments that the algorithms and containers share.

use bytemuck::Pod;
use warpsmith_simt::{Argument, Slice, SliceMut, Span};

use crate::{Error, Result};

pub(crate) fn same_length(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { what, expected, found }) }
}

/// An output must have room for every input, since the host does not learn how many are written.
pub(crate) fn room(needed: usize, capacity: usize) -> Result<()> {
    let error = Error::TooLittleCapacity { what: "items", needed: needed as u64, capacity: capacity as u64 };
    if needed <= capacity { Ok(()) } else { Err(error) }
}

/// Refuses views that share a byte which one of them may write.
pub(crate) fn apart(views: &[&dyn Argument]) -> Result<()> {
    let clash = |a: Span, b: Span| {
        let shared = a.address.max(b.address) < (a.address + a.bytes as u64).min(b.address + b.bytes as u64);
        shared && (a.written || b.written)
    };
    let mut found = false;
    for (index, view) in views.iter().enumerate() {
        for earlier in &views[..index] {
            view.spans(&mut |a| earlier.spans(&mut |b| found |= clash(a, b)));
        }
    }
    if found { Err(Error::Overlap) } else { Ok(()) }
}

/// An output has a place for each input, and is either apart from it or the very same memory.
pub(crate) fn beside_or_in_place<T: Pod, U: Pod>(input: Slice<T>, output: SliceMut<U>) -> Result<()> {
    same_length("places in the output", input.len(), output.len())?;
    let is_in_place = input.address() == output.address() && size_of::<T>() == size_of::<U>();
    if is_in_place { Ok(()) } else { apart(&[&input, &output]) }
}
