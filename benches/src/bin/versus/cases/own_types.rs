//! A user's structs of 8 and 12 bytes, with an operator that does not commute.

use anyhow::Result;
use bytemuck::Pod;
use warpsmith_algorithms as algorithms;
use warpsmith_kernels_harness::make_odd;
use warpsmith_kernels_own_types::{Below, Compose, KeyOf, Odd, Rearrange, Small};
use warpsmith_primitives::{self as primitives, Order};
use warpsmith_runtime::Buffer;
use warpsmith_simt::{Slice, SliceMut};

use super::Case;
use crate::bench::{Bench, Outcome};
use crate::peer::Peer;

pub fn cases() -> Vec<Case> {
    macro_rules! each_size {
        ($name:literal, |$bench:ident, $len:ident| $run:expr) => {
            [each_size!(@ Small, $name, "8", $bench, $len, $run), each_size!(@ Odd, $name, "12", $bench, $len, $run)]
        };
        (@ $type:ty, $name:literal, $bytes:literal, $bench:ident, $len:ident, $run:expr) => {
            Case::large(concat!($name, ", struct of ", $bytes), |$bench, size| {
                type T = $type;
                let $len = size.items;
                $run
            })
        };
    }
    let cases = [
        each_size!("reduce", |bench, len| reduce::<T>(bench, len)),
        each_size!("transform-reduce", |bench, len| sum_keys::<T>(bench, len)),
        each_size!("scan", |bench, len| map::<T>(bench, len, "scan", |input, output| {
            primitives::inclusive_scan_with(&bench.stream, input, Compose, output)
        })),
        each_size!("transform", |bench, len| map::<T>(bench, len, "rearrange", |input, output| {
            primitives::transform(&bench.stream, input, Rearrange, output)
        })),
        each_size!("select half", |bench, len| select::<T>(bench, len)),
        each_size!("sort by key", |bench, len| sort::<T>(bench, len, "radix_sort", |items| {
            primitives::sort_by_key(&bench.stream, items, KeyOf, Order::ASCENDING)
        })),
        each_size!("sort by comparison", |bench, len| sort::<T>(bench, len, "merge_sort", |items| {
            primitives::sort_by(&bench.stream, items, Below(0))
        })),
    ];
    cases.into_iter().flatten().collect()
}

/// With odd factors, a composition forgets no item.
fn items<T: Pod>(bench: &Bench, len: usize) -> Result<Buffer<T>> {
    let mut items = bench.random::<T>(len)?;
    bench.launch(len, make_odd(items.view_mut().cast(), size_of::<T>() / 4))?;
    Ok(items)
}

/// # Safety
/// As [`Bench::peer`].
unsafe fn peer<'a, T>(bench: &Bench<'a>, name: &str, arguments: &[u64]) -> Result<Peer<'a>> {
    // SAFETY: the caller's duty is the same.
    unsafe { bench.peer(&format!("{name}_{}", size_of::<T>()), arguments) }
}

/// CUB's reduction does not keep the order, so ours is compared with the end of CUB's scan.
fn reduce<T: Pod>(bench: &Bench, len: usize) -> Result<Outcome>
where
    Compose: algorithms::Reduce<T>,
{
    let (input, mut output) = (items::<T>(bench, len)?, bench.stream.alloc::<T>(len)?);
    let arguments = [input.view().address(), output.view_mut().address(), len as u64];
    // SAFETY: both have that length.
    let (reduction, scan) = unsafe { (peer::<T>(bench, "reduce", &arguments)?, peer::<T>(bench, "scan", &arguments)?) };
    let ours = || primitives::reduce_with(&bench.stream, &input, Compose);
    let outcome = bench.race(ours, &reduction)?;
    scan.run()?;
    bench.compare("totals", ours()?.view(), output.view().skip(len - 1))?;
    Ok(outcome.moving(len * size_of::<T>()))
}

fn sum_keys<T: Pod>(bench: &Bench, len: usize) -> Result<Outcome>
where
    KeyOf: algorithms::TransformReduce<T, u32>,
{
    let (input, mut expected) = (items::<T>(bench, len)?, bench.stream.alloc(1)?);
    // SAFETY: the peer writes one word.
    let peer =
        unsafe { peer::<T>(bench, "sum_keys", &[input.view().address(), expected.view_mut().address(), len as u64])? };
    let ours = || primitives::transform_reduce(&bench.stream, &input, KeyOf);
    let outcome = bench.race(ours, &peer)?;
    bench.compare("sums", ours()?.view(), expected.view())?;
    Ok(outcome.moving(len * size_of::<T>()))
}

fn map<T: Pod>(
    bench: &Bench,
    len: usize,
    name: &str,
    ours: impl Fn(Slice<T>, SliceMut<T>) -> primitives::Result<()>,
) -> Result<Outcome> {
    let (input, mut output) = (items::<T>(bench, len)?, bench.stream.alloc(len)?);
    let (input, output) = (input.view(), output.view_mut());
    // SAFETY: both have that length.
    let peer = unsafe { peer::<T>(bench, name, &[input.address(), output.address(), len as u64])? };
    Ok(bench.race_and_compare(|| ours(input, output), &peer, &[output.cast()])?.moving(2 * len * size_of::<T>()))
}

fn select<T: Pod>(bench: &Bench, len: usize) -> Result<Outcome>
where
    Below: algorithms::Select<T>,
{
    let (input, mut kept, mut count) =
        (items::<T>(bench, len)?, bench.stream.alloc(len)?, bench.stream.alloc::<u32>(1)?);
    let (input, kept, limit) = (input.view(), kept.view_mut(), 1 << 31);
    // SAFETY: the output has room for the whole input.
    let peer = unsafe {
        peer::<T>(
            bench,
            "select",
            &[input.address(), kept.address(), count.view_mut().address(), len as u64, u64::from(limit)],
        )?
    };
    let ours = || primitives::select_if(&bench.stream, input, Below(limit), kept);
    Ok(bench.race_and_compare(ours, &peer, &[kept.cast()])?.moving(3 * len * size_of::<T>() / 2))
}

fn sort<T: Pod>(
    bench: &Bench,
    len: usize,
    name: &str,
    ours: impl Fn(SliceMut<T>) -> primitives::Result<()>,
) -> Result<Outcome> {
    let (unsorted, mut keys, mut spare) =
        (items::<T>(bench, len)?, bench.stream.alloc(len)?, bench.stream.alloc::<T>(len)?);
    let keys = keys.view_mut();
    // SAFETY: both have that length.
    let peer = unsafe { peer::<T>(bench, name, &[keys.address(), spare.view_mut().address(), len as u64])? };
    let mut outcome = bench.race_sorts(unsorted.view(), keys, || ours(keys), &peer, keys)?;
    // The merge sort has its spare array in its scratch.
    outcome.peer.scratch_bytes += if name == "radix_sort" { len * size_of::<T>() } else { 0 };
    Ok(outcome)
}
