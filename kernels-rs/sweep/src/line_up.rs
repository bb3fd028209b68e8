//! From a carrier to slots of samples, and from a slot to a stream's bytes.

use warpsmith_simt::{Slice, SliceMut, kernel, thread};
use warpsmith_types::sweep::{CutSequence, Packing, Sequence};

use crate::last_at_most;

kernel! {
    /// Fills `slots` with the samples of each sequence in turn. A block takes `slots_per_thread` slots for each thread.
    pub fn line_up(
        carrier: Slice<u8>,
        primes: Slice<u32>,
        sequences: Slice<CutSequence>,
        slots_per_thread: u32,
        slots: SliceMut<u64>,
    ) [max_threads = 512] {
        let threads = thread::block_dim_x();
        let first = thread::block_idx_x() * threads * slots_per_thread + thread::thread_idx_x();
        let mut owner = last_at_most(sequences.len(), first, |index| sequences.load(index).sequence.first_slot);
        for step in 0..slots_per_thread {
            let slot = first + step * threads;
            if slot as usize >= slots.len() {
                break;
            }
            while owner + 1 < sequences.len() && sequences.load(owner + 1).sequence.first_slot <= slot {
                owner += 1;
            }
            let own = sequences.load(owner);
            slots.store(slot as usize, gather(carrier, primes, &own, slot - own.sequence.first_slot));
        }
    }
}

/// One slot of a sequence. Samples past the end are zero.
#[inline(always)]
pub(crate) fn gather(carrier: Slice<u8>, primes: Slice<u32>, own: &CutSequence, slot: u32) -> u64 {
    let Sequence { walk, lanes, lane_count, slot_samples, prime, .. } = own.sequence;
    let (mut cell, mut lane) = (slot * slot_samples / lane_count, slot * slot_samples % lane_count);
    // Cells that can be stepped to before the address must be worked out afresh, which takes a division.
    let (mut address, mut run) = (0, 0);
    let mut samples = 0;
    for index in 0..8 {
        if index < slot_samples && cell < walk.cells {
            if run == 0 {
                (address, run) = own.run_at(if prime == 0 { cell } else { primes.load(cell as usize) });
                run = if prime == 0 { run } else { 1 };
            }
            let sample = carrier.load((address + i64::from((lanes >> (16 * lane)) as u16)) as usize);
            samples |= u64::from(sample) << (56 - 8 * index);
            lane += 1;
            if lane == lane_count {
                (lane, cell, run, address) = (0, cell + 1, run - 1, address + walk.cell_step);
            }
        }
    }
    samples.reverse_bits()
}

/// The bytes that one slot adds to a stream.
#[inline(always)]
pub fn pack(packing: &Packing, slot: u64) -> u64 {
    let half = |samples: u32, first: usize| {
        let field = |index: usize| (samples >> (packing.shifts[first + index] % 32)) & packing.masks[first + index];
        u64::from(field(0) | field(1) | field(2) | field(3))
    };
    half(slot as u32, 0) | half((slot >> 32) as u32, 4) << (packing.low_bits % 64)
}
