//! Moves stretches of items between main and shared memory, by the copy engine where there is one.

use core::ops::Range;

use bytemuck::Pod;
use warpsmith_simt::{
    Barrier, Barriers, Caller, Chip, InShared, Shared, SharedMemory, Slice, SliceMut, finish_stores, thread, unrolled,
};

/// What the copy engine moves at a time.
const UNIT_BYTES: u32 = 16;
const UNIT_WORDS: u32 = 4;

/// Copies items of whole words, of any number and at any place. Every thread of the block must make each call.
///
/// From Hopper on, the copy engine moves all but the ends of a stretch, if both its places lie equally far past a multiple of 16
/// bytes. [`skew`](Self::skew) helps with that. The threads move the rest.
#[derive(Debug)]
pub struct Conveyor {
    arrived: Barrier,
    loads: u32,
}

impl InShared for Conveyor {
    type Handle = Self;
    const BYTES: u32 = Self::BYTES;

    #[inline(always)]
    fn take(memory: &mut SharedMemory) -> Self {
        Self::new(memory)
    }
}

#[inline(always)]
fn has_engine() -> bool {
    Chip::current() >= Chip::Hopper
}

/// The words of a stretch that the copy engine moves.
#[inline(always)]
fn middle(shared: Shared<u32>, words: Slice<u32>) -> Range<usize> {
    let (address, len) = (words.address() as u32, words.len() as u32);
    if !has_engine() || shared.start() % UNIT_BYTES != address % UNIT_BYTES {
        return 0..0;
    }
    let start = len.min(address.wrapping_neg() % UNIT_BYTES / 4);
    start as usize..(start + (len - start) / UNIT_WORDS * UNIT_WORDS) as usize
}

/// Shares the other words out among the threads.
#[inline(always)]
fn for_each_other(shared: Shared<u32>, words: Slice<u32>, mut visit: impl FnMut(usize)) {
    let (middle, mut other) = (middle(shared, words), thread::index_in_block());
    let (start, skipped) = (middle.start as u32, (middle.end - middle.start) as u32);
    while other < words.len() as u32 - skipped {
        visit((if other < start { other } else { other + skipped }) as usize);
        other += thread::block_threads();
    }
}

impl Conveyor {
    /// The shared memory that it takes.
    pub const BYTES: u32 = <Barriers<1> as InShared>::BYTES;

    /// Takes its room from `memory`. It is a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn new(memory: &mut SharedMemory) -> Self {
        let (_caller, barriers) = (Caller::cite(), Barriers::<1>::take(memory));
        barriers.init(1);
        Self { arrived: barriers.get(0), loads: 0 }
    }

    /// Whether it can move such items.
    pub const fn takes<T>() -> bool {
        align_of::<T>() >= 4
    }

    /// How many items past a multiple of four a copy of `items` should start in its array. It is below four.
    #[inline(always)]
    pub fn skew<T: Pod>(items: Slice<T>) -> u32 {
        let words = items.address() as u32 / 4;
        match size_of::<T>() as u32 / 4 % UNIT_WORDS {
            0 => 0,
            2 => words / 2 % 2,
            // An odd number is its own inverse here.
            odd => words.wrapping_mul(odd) % UNIT_WORDS,
        }
    }

    /// Copies each stretch to the start of its array. All are in flight at once, and a barrier ends it.
    #[inline(always)]
    #[track_caller]
    pub fn load<T: Pod, const N: usize>(&mut self, parts: [(Shared<T>, Slice<T>); N]) {
        assert!(Self::takes::<T>(), "a conveyor moves whole words");
        let (_caller, is_leader) = (Caller::cite(), has_engine() && thread::index_in_block() == 0);
        let words =
            |part: usize| (parts[part].0.range(0..parts[part].1.len()).cast::<u32>(), parts[part].1.cast::<u32>());
        if is_leader {
            let mut bytes = 0;
            unrolled::<N>(|part| {
                let (to, from) = words(part);
                let middle = middle(to, from);
                bytes += 4 * middle.len() as u32;
                to.range(middle.clone()).start_load(from.range(middle), self.arrived);
            });
            self.arrived.arrive_expecting(bytes);
        }
        unrolled::<N>(|part| {
            let (to, from) = words(part);
            // SAFETY: each index is below the length.
            for_each_other(to, from, |word| unsafe { to.start_copy(word, from, word) });
        });
        Shared::<u32>::finish_copies();
        if is_leader {
            self.arrived.wait(self.loads);
        }
        self.loads += 1;
        thread::sync_threads();
    }

    /// Fills `to` from the start of an array. A barrier comes between that and any write to the array, before or after.
    #[inline(always)]
    #[track_caller]
    pub fn store<T: Pod>(from: Shared<T>, to: SliceMut<T>) {
        assert!(Self::takes::<T>(), "a conveyor moves whole words");
        let (_caller, from, to) = (Caller::cite(), from.range(0..to.len()).cast::<u32>(), to.cast::<u32>());
        // SAFETY: each index is below the length.
        for_each_other(from, to.read_only(), |word| unsafe { to.store_unchecked(word, from.load(word)) });
        if has_engine() && thread::index_in_block() == 0 {
            let middle = middle(from, to.read_only());
            from.range(middle.clone()).start_store(to.range(middle));
            finish_stores();
        }
    }
}
