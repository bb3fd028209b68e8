//! What comes before a block's tile, found within the same launch: decoupled look-back.

use bytemuck::Pod;
use warpsmith_simt::warp::{SIZE, ballot, lane_id, shuffle_idx, warp_id};
use warpsmith_simt::{Caller, SharedMemory, Signal, Signals, thread, unrolled};

use crate::{Operator, block, warp};

/// A tile has posted nothing, then its own total, then the total of everything up to its end.
const NOTHING: u32 = 0;
const OWN_TOTAL: u32 = 1;
const RUNNING_TOTAL: u32 = 2;

/// The earlier tiles that each lane reads at once. Running totals advance by one such window for each trip to memory.
const ROWS: usize = 2;

/// Polls slow down the very posts that they wait for, so the first is put off until those have likely landed.
const FIRST_WAIT_NS: u32 = 600;
const LATER_WAIT_NS: u32 = 200;

/// A value that fits the payloads of a few [`Signal`]s.
pub trait Postable: Pod {
    /// How many slots it takes.
    const SLOTS: usize;

    /// The payload for one of its slots.
    fn payload(self, slot: usize) -> u64;

    /// The value whose payloads `payload` gives. It is asked once for each slot.
    fn from_payloads(payload: impl FnMut(usize) -> u64) -> Self;

    /// Writes the value to the `index`th group of slots.
    #[inline(always)]
    fn post(self, signals: Signals, index: usize, stage: u32) {
        signals.with_slots(index * Self::SLOTS, Self::SLOTS, |slots| {
            let post = |slot| slots.post(slot, Signal { stage, payload: self.payload(slot) });
            unrolled::<32>(|slot| {
                if slot < Self::SLOTS {
                    post(slot)
                }
            });
            (32..Self::SLOTS).for_each(post);
        });
    }

    /// The stage and value of the `index`th group of slots. A value that is only partly written has stage 0.
    #[inline(always)]
    fn peek(signals: Signals, index: usize) -> (u32, Self) {
        let (mut lowest, mut highest) = (u32::MAX, NOTHING);
        let value = signals.with_slots(index * Self::SLOTS, Self::SLOTS, |slots| {
            Self::from_payloads(|slot| {
                let Signal { stage, payload } = slots.peek(slot);
                (lowest, highest) = (lowest.min(stage), highest.max(stage));
                payload
            })
        });
        (if lowest == highest { lowest } else { NOTHING }, value)
    }
}

macro_rules! postable {
    ($words:literal: $($type:ty),+) => {$(
        impl Postable for $type {
            const SLOTS: usize = $words;

            #[inline(always)]
            fn payload(self, slot: usize) -> u64 {
                bytemuck::cast::<_, [u32; $words]>(self)[slot].into()
            }

            #[inline(always)]
            fn from_payloads(mut payload: impl FnMut(usize) -> u64) -> Self {
                bytemuck::cast::<[u32; $words], _>(core::array::from_fn(|slot| payload(slot) as u32))
            }
        }
    )+};
}

postable!(1: u32, i32, f32);
postable!(2: u64, i64, f64);

/// A block's place in the order of tiles. The launch has `T::SLOTS` slots for each block, and whole warps.
///
/// Tiles go to blocks in the order that they start, so no block waits for one that has not.
#[derive(Clone, Copy, Debug)]
pub struct LookBack<'a> {
    signals: Signals<'a>,
    tile: u32,
}

impl<'a> LookBack<'a> {
    /// The shared memory that it takes.
    pub const BYTES: u32 = SharedMemory::bytes::<u32>(1) as u32;

    /// Takes the next tile. Every thread must call this; it is a barrier.
    #[inline(always)]
    #[track_caller]
    pub fn claim(signals: Signals<'a>, memory: &mut SharedMemory) -> Self {
        let _caller = Caller::cite();
        let ticket = memory.take::<u32>(1);
        if thread::index_in_block() == 0 {
            ticket.store(0, signals.ticket());
        }
        thread::sync_threads();
        Self { signals, tile: ticket.load(0) }
    }

    /// The tile's number.
    #[inline(always)]
    pub fn tile(self) -> usize {
        self.tile as usize
    }

    /// The index of this warp's first item, when each warp takes `warp_items` of `len`. `None`, for the whole block, if
    /// the tile lies past the end; the first tile never does.
    #[inline(always)]
    pub fn warp_start(self, warp_items: usize, len: usize) -> Option<usize> {
        let start = self.tile() * block::warps() as usize * warp_items;
        (start < len.max(1)).then_some(start + warp_id() as usize * warp_items)
    }

    /// Posts this tile's total, and returns the totals of all earlier tiles, combined. One whole warp must call this.
    ///
    /// Rounding totals are combined strictly from the left, so the bits do not depend on which tiles had finished.
    #[inline(always)]
    #[track_caller]
    pub fn prefix<T: Postable, O: Operator<T>>(self, operator: O, total: T) -> T {
        let _caller = Caller::cite();
        self.post_total(total);
        self.prefix_after(FIRST_WAIT_NS, operator, total)
    }

    /// The first half of [`prefix`](Self::prefix), for a warp that has work to do before the second.
    #[doc(hidden)]
    #[inline(always)]
    pub fn post_total<T: Postable>(self, total: T) {
        if lane_id() == 0 {
            total.post(self.signals, self.tile(), OWN_TOTAL);
        }
    }

    /// The second half, which first looks after so many nanoseconds.
    #[doc(hidden)]
    #[inline(always)]
    pub fn prefix_after<T: Postable, O: Operator<T>>(self, mut wait: u32, operator: O, total: T) -> T {
        let mut before = (self.tile == 0).then_some(O::IDENTITY);
        let before = loop {
            if let Some(before) = before {
                break before;
            }
            thread::sleep(wait);
            (before, wait) = (self.try_prefix(operator), LATER_WAIT_NS);
        };
        if lane_id() == 0 {
            operator.combine(before, total).post(self.signals, self.tile(), RUNNING_TOTAL);
        }
        before
    }

    /// Reads a window of earlier tiles. It serves if it holds a running total with no gap after it.
    #[inline(always)]
    fn try_prefix<T: Postable, O: Operator<T>>(self, operator: O) -> Option<T> {
        let mut window = [(RUNNING_TOTAL, O::IDENTITY); ROWS];
        unrolled::<ROWS>(|row| {
            if let Some(tile) = (self.tile + lane_id()).checked_sub((ROWS - row) as u32 * SIZE) {
                window[row] = T::peek(self.signals, tile as usize);
            }
        });

        let (mut first, mut whole) = (0, false);
        unrolled::<ROWS>(|row| {
            let (running, missing) = (ballot(window[row].0 == RUNNING_TOTAL), ballot(window[row].0 == NOTHING));
            whole &= missing == 0;
            if let Some(lane) = running.checked_ilog2() {
                (first, whole) = (row as u32 * SIZE + lane, missing >> lane == 0);
            }
        });
        if !whole {
            return None;
        }

        let mut before = O::IDENTITY;
        unrolled::<ROWS>(|row| {
            let start = row as u32 * SIZE;
            if first < start + SIZE {
                let value = if start + lane_id() >= first { window[row].1 } else { O::IDENTITY };
                before = match O::ROUNDS {
                    true => (0..SIZE).fold(before, |sum, lane| operator.combine(sum, shuffle_idx(value, lane))),
                    false => operator.combine(before, warp::reduce(operator, value)),
                };
            }
        });
        Some(before)
    }
}
