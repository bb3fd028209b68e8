//! Setting every item to one value.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use warpsmith_kernels_containers::{THREADS, fill_32, fill_64};
use warpsmith_runtime::{Launch, Stream};
use warpsmith_simt::SliceMut;

use crate::Result;

/// Sets every item to `value`. The items may be of any container: a range of a vector, a scratch array, a table's row.
///
/// # Errors
/// If the items are another device's.
pub fn fill<T: Pod>(stream: &Stream, items: SliceMut<T>, value: T) -> Result<()> {
    let (bytes, launch) = (bytes_of(&value), Launch::resident(items.len(), THREADS));
    let aligned = items.address().is_multiple_of(bytes.len() as u64);
    Ok(match bytes.len() {
        _ if items.is_empty() => Ok(()),
        _ if bytes.iter().all(|&byte| byte == 0) => stream.zero(items),
        4 if aligned => stream.launch(launch, fill_32(items.cast(), pod_read_unaligned(bytes))),
        8 if aligned => stream.launch(launch, fill_64(items.cast(), pod_read_unaligned(bytes))),
        _ => fill_by_doubling(stream, items, value),
    }?)
}

/// Needs no kernel for the type: it writes one item, and then copies all that is filled until none is left.
fn fill_by_doubling<T: Pod>(stream: &Stream, items: SliceMut<T>, value: T) -> warpsmith_runtime::Result<()> {
    stream.write(&[value], items.range(0..1))?;
    let mut filled = 1;
    while filled < items.len() {
        let more = filled.min(items.len() - filled);
        stream.copy(items.range(0..more).read_only(), items.range(filled..filled + more))?;
        filled += more;
    }
    Ok(())
}
