//! The algorithms that work out each item of their output alone.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::block::Conveyor;
use warpsmith_collectives::tile::{Pack, take};
use warpsmith_simt::{Chip, Generic, SharedMemory, Slice, SliceMut, argument, thread};

use super::unrolled_to;
use crate::Function;

pub const THREADS: u32 = 256;

/// The items that a thread takes, whose loads are all in flight at once. Main memory is quickest if a block moves about 4 KiB.
const fn per_thread<T>() -> usize {
    match size_of::<T>() {
        ..=3 => 8,
        4 => 4,
        5..=8 => 2,
        9..=15 => 4,
        _ => 1,
    }
}

/// The items of the output that a block takes.
pub const fn block_items<T>() -> usize {
    THREADS as usize * per_thread::<T>()
}

/// A thread that loads nothing is over so soon that blocks would not start quickly enough.
const fn generated_per_thread<T>() -> usize {
    if size_of::<T>() < 4 { per_thread::<T>() } else { 2 * per_thread::<T>() }
}

/// The items that a block of [`Generate`] takes.
pub const fn generated_items<T>() -> usize {
    THREADS as usize * generated_per_thread::<T>()
}

/// Writes this block's part of `output`. `item` is asked only for indices below its length.
#[inline(always)]
pub fn fill<T: Pod>(output: SliceMut<T>, item: impl Fn(usize) -> T) {
    fill_with(per_thread::<T>(), output, item);
}

#[inline(always)]
fn fill_with<T: Pod>(per_thread: usize, output: SliceMut<T>, item: impl Fn(usize) -> T) {
    let first = thread::block_idx_x() as usize * THREADS as usize * per_thread + thread::thread_idx_x() as usize;
    let index = |turn: usize| first + turn * THREADS as usize;
    if index(per_thread - 1) < output.len() {
        let mut items = [T::zeroed(); 8];
        unrolled_to(per_thread, |turn| items[turn] = item(index(turn)));
        // SAFETY: the last of these indices is below the length.
        unrolled_to(per_thread, |turn| unsafe { output.store_unchecked(index(turn), items[turn]) });
    } else {
        (first..output.len()).step_by(THREADS as usize).for_each(|index| output.store(index, item(index)));
    }
}

/// Whether a view's items can move in 128-bit packs along with those of `T`.
#[inline(always)]
fn packs_like<T: Pod, U: Pod>(items: Slice<U>) -> bool {
    size_of::<T>() == size_of::<U>() && matches!(size_of::<T>(), 4 | 8 | 16) && items.address().is_multiple_of(16)
}

/// As [`fill`], with `pack` for all whole packs of an aligned output.
#[inline(always)]
fn fill_packs<T: Pod>(
    per_thread: usize,
    output: SliceMut<T>,
    pack: impl Fn(usize) -> Pack<T>,
    item: impl Fn(usize) -> T,
) {
    let packs = output.cast();
    fill_with(per_thread.div_ceil(Pack::<T>::ITEMS), packs, pack);
    let left_over = packs.len() * Pack::<T>::ITEMS + thread::index_1d();
    if left_over < output.len() {
        output.store(left_over, item(left_over));
    }
}

#[inline(always)]
fn pack_of<T: Pod>(item: impl Fn(usize) -> T) -> Pack<T> {
    let mut pack = Pack::zeroed();
    Pack::<T>::for_each_place(|place| pack.items_mut()[place] = item(place));
    pack
}

/// # Safety
/// The items are aligned to 16 bytes, and `index` is that of a whole pack of them.
#[inline(always)]
unsafe fn load_pack<T: Pod>(items: Slice<T>, index: usize) -> Pack<T> {
    // SAFETY: the caller's duty is the same.
    unsafe { items.cast().load_unchecked(index) }
}

argument! {
    pub struct Transform<'a, T, U> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub output: SliceMut<'a, U>,
    }
}

impl<T: Pod, U: Pod> Transform<'_, T, U> {
    const TILE_BYTES: usize = block_items::<U>() * (size_of::<T>() + size_of::<U>());

    /// A thread moves an item of 12 bytes in three pieces, and the copy engine moves whole lines.
    const IS_CONVEYED: bool = Conveyor::takes::<T>()
        && Conveyor::takes::<U>()
        && !(size_of::<T>().is_power_of_two() && size_of::<U>().is_power_of_two())
        && Self::TILE_BYTES <= 32 << 10;

    #[inline(always)]
    fn convey(input: Slice<T>, function: impl Function<T, Output = U>, output: SliceMut<U>) {
        let (start, mut memory) = (thread::block_idx_x() as usize * block_items::<U>(), SharedMemory::start());
        let len = input.skip(start).len().min(block_items::<U>());
        let (inputs, outputs) = (memory.take(block_items::<U>()), memory.take(block_items::<U>()));
        Conveyor::new(&mut memory).load([(inputs, input.skip(start).range(0..len))]);
        thread::for_each_in_block::<THREADS>(len, |index| outputs.store(index, function.call(inputs.load(index))));
        thread::sync_threads();
        Conveyor::store(outputs, output.skip(start).range(0..len));
    }
}

impl<T: Pod, U: Pod, F: Function<T, Output = U>> Generic<F> for Transform<'_, T, U> {
    const MAX_THREADS: u32 = THREADS;

    fn shared_bytes(_: u32) -> u32 {
        if Self::IS_CONVEYED { Self::TILE_BYTES as u32 + Conveyor::BYTES } else { 0 }
    }

    #[inline(always)]
    fn run(self, function: F) {
        let input = take(self.input, self.limit);
        let output = self.output.range(0..input.len());
        if Self::IS_CONVEYED && Chip::current() >= Chip::Hopper {
            return Self::convey(input, function, output);
        }
        // SAFETY: the input is as long as the output, in items and in packs.
        unsafe {
            let item = |index| function.call(input.load_unchecked(index));
            if !(packs_like::<U, T>(input) && packs_like::<U, U>(output.read_only())) {
                return fill(output, item);
            }
            let pack = |index| {
                let pack = load_pack(input, index);
                pack_of(|place| function.call(pack.items()[place]))
            };
            fill_packs(per_thread::<U>(), output, pack, item);
        }
    }
}

argument! {
    pub struct Zip<'a, T, U, V> {
        pub first: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub second: Slice<'a, U>,
        pub output: SliceMut<'a, V>,
    }
}

impl<T: Pod, U: Pod, V: Pod, F: Function<(T, U), Output = V>> Generic<F> for Zip<'_, T, U, V> {
    const MAX_THREADS: u32 = THREADS;

    #[inline(always)]
    fn run(self, function: F) {
        let first = take(self.first, self.limit);
        let (second, output) = (self.second.range(0..first.len()), self.output.range(0..first.len()));
        // SAFETY: both inputs are as long as the output, in items and in packs.
        unsafe {
            let item = |index| function.call((first.load_unchecked(index), second.load_unchecked(index)));
            if !(packs_like::<V, T>(first) && packs_like::<V, U>(second) && packs_like::<V, V>(output.read_only())) {
                return fill(output, item);
            }
            let pack = |index| {
                let (first, second) = (load_pack(first, index), load_pack(second, index));
                pack_of(|place| function.call((first.items()[place], second.items()[place])))
            };
            fill_packs(per_thread::<V>(), output, pack, item);
        }
    }
}

argument! {
    pub struct Generate<'a, T> {
        pub output: SliceMut<'a, T>,
    }
}

impl<T: Pod, F: Function<u64, Output = T>> Generic<F> for Generate<'_, T> {
    const MAX_THREADS: u32 = THREADS;

    #[inline(always)]
    fn run(self, function: F) {
        let item = |index| function.call(index as u64);
        match packs_like::<T, T>(self.output.read_only()) {
            true => fill_packs(
                generated_per_thread::<T>(),
                self.output,
                |index| pack_of(|place| item(index * Pack::<T>::ITEMS + place)),
                item,
            ),
            false => fill_with(generated_per_thread::<T>(), self.output, item),
        }
    }
}

argument! {
    pub struct Adjacent<'a, T> {
        pub map: Transform<'a, T, T>,
    }
}

impl<T: Pod, F: Function<(T, T), Output = T>> Generic<F> for Adjacent<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = super::fewer_if_large::<T>(4);

    #[inline(always)]
    fn run(self, difference: F) {
        let input = take(self.map.input, self.map.limit);
        let output = self.map.output.range(0..input.len());
        // SAFETY: the input is as long as the output, in items and in packs.
        unsafe {
            let after = |index: usize, own: T| {
                let before = input.load_unchecked(index.saturating_sub(1));
                if index == 0 { own } else { difference.call((own, before)) }
            };
            let item = |index| after(index, input.load_unchecked(index));
            if !(packs_like::<T, T>(input) && packs_like::<T, T>(output.read_only())) {
                return fill(output, item);
            }
            let pack = |index| {
                let pack = load_pack(input, index);
                pack_of(|place| match pack.items() {
                    items if place == 0 => after(index * Pack::<T>::ITEMS, items[0]),
                    items => difference.call((items[place], items[place - 1])),
                })
            };
            fill_packs(per_thread::<T>(), output, pack, item);
        }
    }
}

argument! {
    /// The launch has a thread for each needle.
    pub struct Search<'a, T> {
        pub sorted: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub needles: Slice<'a, T>,
        pub after_equals: u32,
        pub output: SliceMut<'a, u64>,
    }
}

impl<T: Pod, F: Function<(T, T), Output = bool>> Generic<F> for Search<'_, T> {
    const MAX_THREADS: u32 = THREADS;

    #[inline(always)]
    fn run(self, less: F) {
        let (sorted, own) = (take(self.sorted, self.limit), thread::index_1d());
        if own < self.needles.len() {
            let needle = self.needles.load(own);
            let place = match self.after_equals {
                0 => partition_point(sorted.len(), |index| less.call((sorted.load(index), needle))),
                _ => partition_point(sorted.len(), |index| !less.call((needle, sorted.load(index)))),
            };
            self.output.store(own, place as u64);
        }
    }
}

/// The first index below `len` that is not `before`, or `len`. It asks only for indices below `len`.
#[inline(always)]
pub fn partition_point(len: usize, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = (low + high) / 2;
        (low, high) = if before(middle) { (middle + 1, high) } else { (low, middle) };
    }
    low
}
