//! The kernels of `warpsmith-primitives`' histograms. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

mod bins;

pub use bins::{FloatBins, IntegerBins};
use bytemuck::Pod;
use warpsmith_algorithms::{Function, instances};
use warpsmith_collectives::block::Histogram;
use warpsmith_collectives::tile::{for_each_shared_out, take};
use warpsmith_simt::{SharedMemory, Slice, SliceMut, argument, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The bins that the kernel for bytes keeps in shared memory.
pub const BYTE_VALUES: u32 = 256;

kernel! {
    /// Counts each value of a byte, and only then looks up its bin.
    pub fn bytes(samples: Slice<u8>, limit: Slice<u64>, bins: IntegerBins, counts: SliceMut<u64>)
    [max_threads = 1024, min_blocks = 1] {
        // SAFETY: a byte is below the number of bins, and every access to main memory that follows is checked.
        let histogram = Histogram::new(&mut unsafe { SharedMemory::start_unchecked() }, BYTE_VALUES, warpsmith_simt::warp::SIZE);
        let (own, threads) = (thread::index_1d(), thread::num_threads_1d());
        for_each_shared_out(take(samples, limit), own, threads, |byte| histogram.count(byte.into()));
        histogram.finish(|byte, count| {
            if let Some(bin) = bins.of_u32(byte) {
                counts.atomic_add(bin as usize, count.into());
            }
        });
    }
}

argument! {
    /// Bin `i` is from edge `i` up to, but without, the next.
    pub struct Edges<'a, T> {
        pub edges: Slice<'a, T>,
    }
}

impl<T: Pod + PartialOrd> Function<T> for Edges<'_, T> {
    type Output = Option<u32>;

    /// The steps do not depend on the sample, so the searches for several samples overlap.
    #[inline(always)]
    fn call(self, sample: T) -> Option<u32> {
        let (mut first, mut len) = (0, core::num::NonZero::new(self.edges.len() as u32)?.get());
        // SAFETY: `first + len` never passes the length, and `len` stays above 0.
        let is_reached = |edge: u32| unsafe { self.edges.load_unchecked(edge as usize) } <= sample;
        while len > 1 {
            first += if is_reached(first + len / 2) { len / 2 } else { 0 };
            len -= len / 2;
        }
        is_reached(first).then_some(first)
    }
}

macro_rules! histograms {
    ($($bins:ident::$bin_of:ident($type:ty)),+) => {$(
        impl Function<$type> for $bins {
            type Output = Option<u32>;

            #[inline(always)]
            fn call(self, sample: $type) -> Option<u32> {
                self.$bin_of(sample)
            }
        }

        instances!($bins: Histogram<$type>);
    )+};
}

histograms!(IntegerBins::of_u32(u32), IntegerBins::of_u64(u64), FloatBins::of(f32), FloatBins::of(f64));

macro_rules! edges {
    ($($type:ty),+) => {$(
        instances!(Edges<'_, $type>: Histogram<$type>);
    )+};
}

edges!(u32, i32, f32, u64, i64, f64);
