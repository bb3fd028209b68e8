//! The kernels of `warpsmith-primitives`' histograms. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

mod bins;

pub use bins::{FloatBins, IntegerBins};
use bytemuck::Pod;
use warpsmith_collectives::block::Histogram;
use warpsmith_collectives::tile::{for_each_shared_out, take};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The bins that the kernel for bytes keeps in shared memory.
pub const BYTE_VALUES: u32 = 256;

/// Adds each sample to `counts`, through `copies` copies in shared memory, or directly if that is 0.
///
/// A block's counts stay below 2³², since no device has that many bytes for each of its multiprocessors.
#[inline(always)]
fn count<T: Pod>(samples: Slice<T>, bin_of: impl Fn(T) -> Option<u32>, copies: u32, counts: SliceMut<u64>) {
    let (own, threads) = (thread::index_1d(), thread::num_threads_1d());
    if copies == 0 {
        return for_each_shared_out(samples, own, threads, |sample| {
            if let Some(bin) = bin_of(sample) {
                counts.atomic_add(bin as usize, 1);
            }
        });
    }
    let histogram = Histogram::new(&mut SharedMemory::start(), counts.len() as u32, copies);
    for_each_shared_out(samples, own, threads, |sample| {
        if let Some(bin) = bin_of(sample) {
            histogram.count(bin);
        }
    });
    histogram.finish(|bin, count| _ = counts.atomic_add(bin as usize, count.into()));
}

kernel! {
    /// Counts each value of a byte, and only then looks up its bin.
    pub fn bytes(samples: Slice<u8>, limit: Slice<u64>, bins: IntegerBins, counts: SliceMut<u64>)
    [max_threads = 1024, min_blocks = 1] {
        let histogram = Histogram::new(&mut SharedMemory::start(), BYTE_VALUES, warpsmith_simt::warp::SIZE);
        let (own, threads) = (thread::index_1d(), thread::num_threads_1d());
        for_each_shared_out(take(samples, limit), own, threads, |byte| histogram.count(byte.into()));
        histogram.finish(|byte, count| {
            if let Some(bin) = bins.of_u32(byte) {
                counts.atomic_add(bin as usize, count.into());
            }
        });
    }
}

macro_rules! histograms {
    ($($name:ident: $type:ty, $bins:ty, $bin_of:ident;)+) => {$(
        kernel! {
            pub fn $name(samples: Slice<$type>, limit: Slice<u64>, bins: $bins, copies: u32, counts: SliceMut<u64>)
            [max_threads = 1024, min_blocks = 1] {
                count(take(samples, limit), |sample| bins.$bin_of(sample), copies, counts)
            }
        }
    )+};
}

histograms! {
    integers_32: u32, IntegerBins, of_u32;
    integers_64: u64, IntegerBins, of_u64;
    floats_32: f32, FloatBins, of;
    floats_64: f64, FloatBins, of;
}
