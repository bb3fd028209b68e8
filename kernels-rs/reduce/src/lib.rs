//! The kernels of `warpsmith-primitives`' reduce. This crate is a part of that one.

#![no_std]
#![doc(hidden)]

use warpsmith_collectives::{Operator, Postable, block, tile};
use warpsmith_simt::{SharedMemory, Signals, Slice, SliceMut, kernel, module, thread};

module!(include_str!("../kernels.ptx"));

/// The shared memory that any of these kernels needs.
pub const SHARED_BYTES: u32 = block::Scan::<u64>::BYTES + SharedMemory::bytes::<u32>(1) as u32;

const POSTED: u32 = 1;

/// The launch has `T::SLOTS` slots for each block. Items and totals are grouped the same way in every run.
#[inline(always)]
fn reduce<T: Postable, O: Operator<T>>(operator: O, input: Slice<T>, result: SliceMut<T>, signals: Signals) {
    let mut memory = SharedMemory::start();
    let (scan, ticket) = (block::Scan::new(&mut memory), memory.take::<u32>(1));
    let first_thread = thread::thread_idx_x() == 0;

    // Each block posts the total of its share.
    let mut own = O::IDENTITY;
    tile::for_each_shared_out(input, thread::index_1d(), thread::num_threads_1d(), |item| {
        own = operator.combine(own, item);
    });
    let total = scan.reduce(operator, own);
    if first_thread {
        total.post(signals, thread::block_idx_x() as usize, POSTED);
        ticket.store(0, signals.ticket());
    }
    thread::sync_threads();
    if ticket.load(0) + 1 < thread::grid_dim_x() {
        return;
    }

    // The last to finish adds them up.
    let (mut own, mut block) = (O::IDENTITY, thread::thread_idx_x());
    while block < thread::grid_dim_x() {
        if let (POSTED, total) = T::peek(signals, block as usize) {
            own = operator.combine(own, total);
            block += thread::block_dim_x();
        }
    }
    let total = scan.reduce(operator, own);
    if first_thread {
        result.store(0, total);
    }
}

macro_rules! declare {
    ($name:ident, $operator:expr, $type:ty) => {
        kernel! {
            /// Reduces `input` to `result[0]`.
            pub fn $name(input: Slice<$type>, limit: Slice<u64>, result: SliceMut<$type>, signals: Signals)
            [max_threads = 512, min_blocks = 3] {
                reduce($operator, tile::take(input, limit), result, signals)
            }
        }
    };
}

warpsmith_collectives::for_each_operator_and_key!(declare);
