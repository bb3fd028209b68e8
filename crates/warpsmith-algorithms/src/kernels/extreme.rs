//! Finds the first of the least items.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::{Operator, tile};
use warpsmith_simt::{Generic, Signals, Slice, SliceMut, argument, thread};

use super::reduce::{grid_bytes, reduce_grid};
use super::{fewer_if_large, shared_memory};
use crate::Function;

/// The index where there are no items.
pub const NOWHERE: u64 = u64::MAX;

#[repr(C, packed)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Candidate<T> {
    pub index: u64,
    pub item: T,
}

#[derive(Clone, Copy)]
struct Lesser<F>(F);

impl<T: Pod, F: Function<(T, T), Output = bool>> Operator<Candidate<T>> for Lesser<F> {
    // SAFETY: zeros are a valid `Pod`.
    const IDENTITY: Candidate<T> = Candidate { index: NOWHERE, item: unsafe { core::mem::zeroed() } };

    #[inline(always)]
    fn combine(self, a: Candidate<T>, b: Candidate<T>) -> Candidate<T> {
        let (first, second) = if a.index <= b.index { (a, b) } else { (b, a) };
        if second.index != NOWHERE && self.0.call((second.item, first.item)) { second } else { first }
    }
}

argument! {
    /// The launch has the slots of a [`Candidate`] for each block.
    pub struct Least<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub index: SliceMut<'a, u64>,
        pub item: SliceMut<'a, T>,
        pub signals: Signals<'a>,
    }
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for Least<'_, T> {
    const MAX_THREADS: u32 = 512;
    const MIN_BLOCKS: u32 = fewer_if_large::<T>(2);

    fn shared_bytes(_: u32) -> u32 {
        grid_bytes::<Candidate<T>>()
    }

    #[inline(always)]
    fn run(self, less: F) {
        // Every thread starts from the first item, which no equal one displaces.
        let input = tile::take(self.input, self.limit);
        let (mut index, mut item) = if input.is_empty() { (NOWHERE, T::zeroed()) } else { (0, input.load(0)) };
        tile::enumerate_shared_out(input, thread::index_1d(), thread::num_threads_1d(), |place, other| {
            if less.call((other, item)) {
                (index, item) = (place as u64, other);
            }
        });
        reduce_grid(&mut shared_memory(), self.signals, Lesser(less), Candidate { index, item }, |least| {
            self.index.store(0, least.index);
            self.item.store(0, least.item);
        });
    }
}
