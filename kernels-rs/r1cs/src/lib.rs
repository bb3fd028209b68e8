//! The kernels that check a witness against rank-1 constraints.
//!
//! A short constraint gets one thread. A long one would hold that thread's warp up, so its combinations are cut into
//! pieces that each get a warp, and another warp then adds up the pieces. A verdict is a bit at the constraint's index,
//! so the order in which threads run changes nothing.

#![no_std]
#![doc(hidden)]
#![allow(missing_docs, reason = "it serves one crate, and what is not plain from a name is said")]

mod sum;

use bytemuck::{Pod, Zeroable};
pub use sum::{Sum, Term, holds};
use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, module, thread, warp};

module!(include_str!("../kernels.ptx"));

/// The block size of all these kernels.
pub const THREADS: u32 = 128;

/// The most terms, in A, B and C together, that one thread takes.
pub const SHORT_TERMS: u32 = 48;

/// The most terms in a piece.
pub const PIECE_TERMS: u32 = 512;

const WARP: usize = warp::SIZE as usize;

/// Indices into the counters, which start at zero.
pub mod counter {
    pub const VIOLATED: usize = 0;
    /// How far from the witness's end its first value lies that is not allowed; 0 if all are.
    pub const BAD_VALUE_FROM_END: usize = 1;
    pub const COUNT: usize = 2;
}

/// A stretch of the terms of one combination.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Piece {
    pub start: u32,
    pub end: u32,
}

/// A constraint with more than [`SHORT_TERMS`] terms.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct LongRow {
    pub constraint: u32,
    /// Where the pieces of A, B and C start, and where those of C end.
    pub bounds: [u32; 4],
}

argument! {
    /// A circuit's terms, and the values that they refer to.
    pub struct Terms<'a> {
        pub terms: Slice<'a, Term>,
        pub coefficients: Slice<'a, Element>,
        pub witness: Slice<'a, Element>,
    }
}

argument! {
    pub struct Verdicts<'a> {
        /// One bit for each constraint, set if it is violated.
        pub violated: SliceMut<'a, u32>,
        pub counters: SliceMut<'a, u32>,
    }
}

impl Terms<'_> {
    /// The sum of every `step`th term from `index` up to `end`.
    #[inline(always)]
    fn sum(self, modulus: &Modulus, mut index: usize, end: usize, step: usize) -> Element {
        let mut sum = Sum::default();
        while index < end {
            let term = self.terms.load(index);
            let value = Element::load(self.witness, term.wire as usize);
            sum.add(modulus, term, value, |entry| Element::load(self.coefficients, entry));
            index += step;
        }
        sum.total(modulus)
    }
}

/// The sum of all lanes' values, in every lane.
#[inline(always)]
fn warp_sum(modulus: &Modulus, mut value: Element) -> Element {
    for step in 0..warp::SIZE.ilog2() {
        value = modulus.add(value, warp::shuffle_xor(value, 1 << step));
    }
    value
}

/// Gives each index below `len` to one whole warp.
#[inline(always)]
fn for_each_warp(len: usize, mut visit: impl FnMut(usize, usize)) {
    thread::for_each_index(len * WARP, |index| visit(index / WARP, index % WARP));
}

kernel! {
    /// Finds the first value that is not allowed: wire 0 must be 1, and the others below the modulus.
    pub fn check_values(modulus: Modulus, witness: Slice<Element>, counters: SliceMut<u32>) [max_threads = THREADS] {
        thread::for_each_index(witness.len(), |wire| {
            let value = Element::load(witness, wire);
            if !(if wire == 0 { value.equals(Element::ONE) } else { modulus.contains(value) }) {
                counters.atomic_max(counter::BAD_VALUE_FROM_END, (witness.len() - wire) as u32);
            }
        });
    }
}

kernel! {
    /// Writes every word of the verdicts, with long constraints as satisfied. Combination i has the terms from
    /// `bounds[i]` up to `bounds[i + 1]`, and each constraint has three.
    pub fn check_short(modulus: Modulus, terms: Terms, bounds: Slice<u32>, verdicts: Verdicts) [max_threads = THREADS] {
        for_each_warp(verdicts.violated.len(), |word, lane| {
            let first = 3 * (word * WARP + lane);
            let mut violated = false;
            if first + 3 < bounds.len() && bounds.load(first + 3) - bounds.load(first) <= SHORT_TERMS {
                let bound = |side| bounds.load(first + side) as usize;
                let a = terms.sum(&modulus, bound(0), bound(1), 1);
                let b = terms.sum(&modulus, bound(1), bound(2), 1);
                let c = terms.sum(&modulus, bound(2), bound(3), 1);
                violated = !holds(&modulus, a, b, c);
            }
            let bits = warp::ballot(violated);
            if lane == 0 {
                verdicts.violated.store(word, bits);
                if bits != 0 {
                    verdicts.counters.atomic_add(counter::VIOLATED, bits.count_ones());
                }
            }
        });
    }
}

kernel! {
    /// Sums the terms of each piece.
    pub fn sum_pieces(modulus: Modulus, terms: Terms, pieces: Slice<Piece>, sums: SliceMut<Element>)
    [max_threads = THREADS] {
        for_each_warp(pieces.len(), |index, lane| {
            let Piece { start, end } = pieces.load(index);
            let sum = warp_sum(&modulus, terms.sum(&modulus, start as usize + lane, end as usize, WARP));
            if lane == 0 {
                sum.store(sums, index);
            }
        });
    }
}

/// The sum of the pieces from `start` up to `end`, in every lane.
#[inline(always)]
fn join_pieces(modulus: &Modulus, sums: Slice<Element>, start: u32, end: u32) -> Element {
    match end - start {
        0 => Element::ZERO,
        1 => Element::load(sums, start as usize),
        _ => {
            let (mut index, mut total) = (start + warp::lane_id(), Element::ZERO);
            while index < end {
                total = modulus.add(total, Element::load(sums, index as usize));
                index += warp::SIZE;
            }
            warp_sum(modulus, total)
        }
    }
}

kernel! {
    /// Adds the verdicts of the long constraints, from the sums of their pieces.
    pub fn check_long(modulus: Modulus, rows: Slice<LongRow>, sums: Slice<Element>, verdicts: Verdicts)
    [max_threads = THREADS] {
        for_each_warp(rows.len(), |index, lane| {
            let LongRow { constraint, bounds } = rows.load(index);
            let a = join_pieces(&modulus, sums, bounds[0], bounds[1]);
            let b = join_pieces(&modulus, sums, bounds[1], bounds[2]);
            let c = join_pieces(&modulus, sums, bounds[2], bounds[3]);
            if lane == 0 && !holds(&modulus, a, b, c) {
                verdicts.violated.atomic_or((constraint / u32::BITS) as usize, 1 << (constraint % u32::BITS));
                verdicts.counters.atomic_add(counter::VIOLATED, 1);
            }
        });
    }
}
