//! Gather and scatter.

use bytemuck::Pod;
use warpsmith_kernels_containers::moves::{BLOCK_PIECES, Moves, THREADS, Wide, move_pieces};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::{Slice, SliceMut};

use super::complaint::{Inbox, IndexCheck};
use crate::key::with_word;
use crate::{Items, Offset, Result, checks};

/// Writes `input[indices[i]]` to `output[i]`. There is a place in `output` for each index of the view.
///
/// ```
/// # let stream = warpsmith_runtime::Device::emulated(1).stream();
/// let (letters, indices) = (stream.upload(b"abc")?, stream.upload(&[2u32, 0, 1, 1])?);
/// let mut word = stream.alloc(4)?;
/// warpsmith_primitives::gather(&stream, letters.view(), &indices, word.view_mut())?.wait()?;
/// assert_eq!(word.to_vec()?, b"cabb");
/// # Ok::<(), warpsmith_primitives::Error>(())
/// ```
pub fn gather<'a, T: Pod, I: Offset>(
    stream: &Stream,
    input: Slice<T>,
    indices: impl Into<Items<'a, I>>,
    output: SliceMut<T>,
) -> Result<IndexCheck> {
    let indices = indices.into();
    checks::same_length("places in the output", indices.view.len(), output.len())?;
    move_items(stream, input, indices, false, output)
}

/// Writes `input[i]` to `output[indices[i]]`. There is an item for each index of the view.
///
/// Different items with the same index race for that place, which the emulator reports.
pub fn scatter<'a, T: Pod, I: Offset>(
    stream: &Stream,
    input: Slice<T>,
    indices: impl Into<Items<'a, I>>,
    output: SliceMut<T>,
) -> Result<IndexCheck> {
    let indices = indices.into();
    checks::same_length("items", indices.view.len(), input.len())?;
    move_items(stream, input, indices, true, output)
}

fn move_items<T: Pod, I: Offset>(
    stream: &Stream,
    from: Slice<T>,
    indices: Items<I>,
    scatters: bool,
    to: SliceMut<T>,
) -> Result<IndexCheck> {
    checks::apart(&[&from, &indices.view, &to])?;
    let bound = if scatters { to.len() } else { from.len() };
    let mut inbox = Inbox::new(stream, bound)?;
    macro_rules! in_pieces_of {
        ($piece:ty) => {
            with_word!(I, W => {
                let (pieces, complaint) = (size_of::<T>() / size_of::<$piece>(), inbox.complaint());
                let (Items { view: indices, limit }, bound, scatters) = (indices.cast::<W>(), bound as u64, scatters.into());
                let moves = Moves::<$piece, W> { from: from.cast(), to: to.cast(), pieces, indices, limit, scatters, bound, complaint };
                stream.launch(Launch::exact((indices.len() * pieces).div_ceil(BLOCK_PIECES), THREADS), move_pieces(moves))
            })
        };
    }
    match (from.address() | to.address() | size_of::<T>() as u64).trailing_zeros() {
        0 | 1 => in_pieces_of!(u8),
        2 => in_pieces_of!(u32),
        3 => in_pieces_of!(u64),
        _ => in_pieces_of!(Wide),
    }?;
    Ok(IndexCheck(inbox))
}
