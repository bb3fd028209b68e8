//! The kernels of `warpsmith-field`. This crate is a part of that one. Each thread takes one element or gate.

#![no_std]
#![doc(hidden)]

pub mod rules;

use bytemuck::{Pod, Zeroable};
use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, module, thread, warp};

use crate::rules::Fault;

module!(include_str!("../kernels.ptx"));

pub const THREADS: u32 = 256;

argument! {
    pub struct Job<'a> {
        pub modulus: Modulus,
        pub a: Slice<'a, Element>,
        /// Empty if the operation has one operand.
        pub b: Slice<'a, Element>,
        /// Zero at first; then the [`Fault::code`] with the lowest index.
        pub fault: SliceMut<'a, u64>,
    }
}

impl Job<'_> {
    #[inline(always)]
    fn settle<T: Zeroable>(self, index: usize, outcome: Result<T, Fault>) -> T {
        outcome.unwrap_or_else(|fault| {
            self.fault.atomic_max(0, fault.code(index));
            T::zeroed()
        })
    }

    #[inline(always)]
    fn map(self, output: SliceMut<Element>, result_at: impl FnOnce(usize) -> Result<Element, Fault>) {
        let index = thread::index_1d();
        store_in_pairs(output, if index < output.len() { self.settle(index, result_at(index)) } else { Element::ZERO });
    }
}

#[repr(C, align(16))]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Half([u64; 2]);

/// Two lanes write one's element and then the other's, so that each store fills whole 32-byte sectors.
#[inline(always)]
fn store_in_pairs(output: SliceMut<Element>, Element([l0, l1, h0, h1]): Element) {
    let (index, halves) = (thread::index_1d(), output.cast::<Half>());
    let (pair, odd) = (index & !1, index & 1 == 1);
    let pick = |if_odd, if_even| core::hint::select_unpredictable(odd, if_odd, if_even);
    let [o0, o1] = warp::shuffle_xor([pick(l0, h0), pick(l1, h1)], 1);
    // In place, a lane overwrites what its neighbour has read.
    warp::sync_warp();
    if pair < output.len() {
        halves.store(2 * pair + usize::from(odd), Half([pick(o0, l0), pick(o1, l1)]));
    }
    if pair + 1 < output.len() {
        halves.store(2 * pair + 2 + usize::from(odd), Half([pick(h0, o0), pick(h1, o1)]));
    }
}

macro_rules! operations {
    ($($name:ident($($operand:ident),+ $(; $extra:ident)?),)+) => {$(
        kernel! {
            pub fn $name(job: Job, $($extra: Element,)? output: SliceMut<Element>) [max_threads = THREADS] {
                job.map(
                    output,
                    |index| rules::$name(&job.modulus, $(Element::load(job.$operand, index)),+ $(, $extra)?),
                )
            }
        }
    )+};
}

operations! {
    add(a, b),
    subtract(a, b),
    multiply(a, b),
    montgomery_multiply(a, b),
    negate(a),
    square(a),
    power(a; exponent),
    invert(a),
    to_montgomery(a),
    from_montgomery(a),
}

kernel! {
    pub fn check_gates(job: Job, c: Slice<Element>, operations: Slice<u8>, verdicts: SliceMut<u8>) [max_threads = THREADS] {
        let index = thread::index_1d();
        if index < verdicts.len() {
            let (a, b, c) = (Element::load(job.a, index), Element::load(job.b, index), Element::load(c, index));
            verdicts.store(index, job.settle(index, rules::gate(&job.modulus, a, b, c, operations.load(index))));
        }
    }
}
