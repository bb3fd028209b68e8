//! Finds the first `k` items of an order with no sort, by narrowing down the key of the last of them a digit at a time.
//!
//! A launch reads the counts of the one before, to see which value of that digit holds the last item. It writes out the
//! items with lower values, and counts the next digit of those with that value. Once they are few it lists them, and
//! the next launch reads only the list.

use bytemuck::{Pod, Zeroable};
use warpsmith_collectives::Sum;
use warpsmith_collectives::block::{Histogram, Scan};
use warpsmith_collectives::tile::{enumerate_shared_out, take};
use warpsmith_collectives::word::{Ordering, Word};
use warpsmith_simt::{Generic, SharedMemory, Slice, SliceMut, argument, thread, warp};

use super::{WordOf, shared_memory, word_of};
use crate::{Function, SortKey};

pub const THREADS: u32 = 256;
pub const BITS: u32 = 11;
pub const BINS: usize = 1 << BITS;
const BINS_PER_THREAD: usize = BINS / THREADS as usize;

/// A block holds back so many of its candidates, and lists them with one atomic on main memory.
const HELD: usize = 1024;

/// What is known once some digits are chosen.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Choice {
    /// Those digits of the last item's key.
    prefix: u64,
    /// How many items have them, and how many of those are wanted.
    candidates: u64,
    wanted: u64,
}

argument! {
    pub struct Narrow<'a, T> {
        pub input: Slice<'a, T>,
        pub limit: Slice<'a, u64>,
        pub ordering: Ordering<u64>,
        /// The bits of the key that count.
        pub bits: [u32; 2],
        /// How many launches came before. After one for each digit, a last one only writes.
        pub step: u32,
        /// [`BINS`] zeros for each digit.
        pub counts: SliceMut<'a, u64>,
        /// One for each launch.
        pub choices: SliceMut<'a, Choice>,
        /// Zeros: the items written, and then for each launch the candidates that it has listed or written.
        pub tallies: SliceMut<'a, u64>,
        pub listed: Slice<'a, u64>,
        pub list: SliceMut<'a, u64>,
        pub output: SliceMut<'a, T>,
        /// Empty if they are not wanted.
        pub indices: SliceMut<'a, u64>,
    }
}

impl<T: Pod, F: Function<T, Output: SortKey>> Generic<F> for Narrow<'_, T> {
    const MAX_THREADS: u32 = THREADS;
    const MIN_BLOCKS: u32 = super::fewer_if_large::<T>(if size_of::<WordOf<F, T>>() > 4 { 2 } else { 3 });

    fn shared_bytes(_: u32) -> u32 {
        Scan::<u64>::BYTES
            + SharedMemory::bytes::<Choice>(1) as u32
            + Histogram::bytes(BINS as u32, 1)
            + SharedMemory::bytes::<u64>(HELD + 2) as u32
    }

    #[inline(always)]
    fn run(self, key: F) {
        let (input, step, mut memory) = (take(self.input, self.limit), self.step as usize, shared_memory());
        let (own, threads) = (thread::index_1d(), thread::num_threads_1d());
        let [start, end] = self.bits;
        let narrow = <WordOf<F, T> as Word>::truncated;
        let word = |item| word_of(key, self.ordering, item) & narrow(below(end) & !below(start));
        let (chosen_from, shift) = (self.lowest_bit(self.step), self.lowest_bit(self.step + 1));
        let next_digit =
            |word: WordOf<F, T>| word.bits_from(shift) & below(chosen_from - shift) as u32 & (BINS as u32 - 1);
        let is_last = chosen_from == start;

        let everything =
            Choice { prefix: 0, candidates: input.len() as u64, wanted: input.len().min(self.output.len()) as u64 };
        let earlier = if step > 1 { self.choices.load(step - 1) } else { everything };
        let choice = if step > 0 { self.choose(earlier, &mut memory) } else { everything };
        if own == 0 {
            self.choices.store(step, choice);
        }
        let (held_count, held) = (memory.take::<u32>(1), memory.take::<u64>(HELD));
        if thread::thread_idx_x() == 0 {
            held_count.store(0, 0);
        }
        let histogram = Histogram::new(&mut memory, BINS as u32, 1);
        if step == 0 {
            enumerate_shared_out(input, own, threads, |_, item| histogram.count(next_digit(word(item))));
        } else if earlier.wanted > 0 {
            let are_listed = |choice: Choice| choice.candidates <= self.list.len() as u64;
            let write = |index: usize, item| {
                let place = self.tallies.atomic_add(0, 1) as usize;
                self.output.store(place, item);
                if !self.indices.is_empty() {
                    self.indices.store(place, index as u64);
                }
            };
            let (lowest, span) =
                (narrow(earlier.prefix), narrow((choice.prefix | below(chosen_from)) - earlier.prefix));
            let visit = |index: usize, item: T| match word(item) {
                word if word.above(lowest) > span => {}
                word if word < narrow(choice.prefix) => write(index, item),
                _ if is_last => {
                    let is_wanted = |tally| tally < choice.wanted;
                    if is_wanted(self.tallies.load_relaxed(step)) && is_wanted(self.tallies.atomic_add(step, 1)) {
                        write(index, item);
                    }
                }
                word => {
                    histogram.count(next_digit(word));
                    if are_listed(choice) {
                        match held_count.atomic_add(0, 1) as usize {
                            place @ ..HELD => held.store(place, index as u64),
                            _ => self.list.store(self.tallies.atomic_add(step, 1) as usize, index as u64),
                        }
                    }
                }
            };
            if step > 1 && are_listed(earlier) {
                thread::for_each_index(earlier.candidates as usize, |place| {
                    let index = self.listed.load(place) as usize;
                    visit(index, input.load(index));
                });
            } else {
                enumerate_shared_out(input, own, threads, visit);
            }
        }
        histogram.finish(|bin, count| _ = self.counts.atomic_add(step * BINS + bin as usize, count.into()));
        if warp::warp_id() == 0 && held_count.load(0) > 0 {
            let len = (held_count.load(0) as usize).min(HELD);
            let first =
                warp::shuffle_idx(if warp::lane_id() == 0 { self.tallies.atomic_add(step, len as u64) } else { 0 }, 0);
            for place in (warp::lane_id() as usize..len).step_by(warp::SIZE as usize) {
                self.list.store(first as usize + place, held.load(place));
            }
        }
    }
}

/// The bits below this one.
#[inline(always)]
fn below(bit: u32) -> u64 {
    !u64::MAX.unbounded_shl(bit)
}

impl<T: Pod> Narrow<'_, T> {
    /// Where so many digits end, counting from the top. The last digit may be short.
    #[inline(always)]
    fn lowest_bit(self, digits: u32) -> u32 {
        self.bits[1].saturating_sub(digits * BITS).max(self.bits[0])
    }

    /// Adds the digit that the launch before has counted. Every block works this out for itself.
    #[inline(always)]
    fn choose(self, earlier: Choice, memory: &mut SharedMemory) -> Choice {
        let (scan, chosen) = (Scan::<u64>::new(memory), memory.take::<Choice>(1));
        let first = thread::thread_idx_x() as usize * BINS_PER_THREAD;
        let counts: [_; BINS_PER_THREAD] =
            core::array::from_fn(|bin| self.counts.load((self.step as usize - 1) * BINS + first + bin));
        if first == 0 {
            chosen.store(0, Choice::zeroed());
        }
        let mut before = scan.exclusive(Sum, counts.iter().sum()).before;
        warpsmith_simt::unrolled::<BINS_PER_THREAD>(|bin| {
            if before < earlier.wanted && earlier.wanted <= before + counts[bin] {
                let digit = ((first + bin) as u64) << self.lowest_bit(self.step);
                chosen.store(
                    0,
                    Choice { prefix: earlier.prefix | digit, candidates: counts[bin], wanted: earlier.wanted - before },
                );
            }
            before += counts[bin];
        });
        thread::sync_threads();
        chosen.load(0)
    }
}
