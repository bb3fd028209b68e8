//! What a Groth16 prover does before and after its transforms.

use bytemuck::{Pod, Zeroable};
use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{Slice, SliceMut, argument, kernel, thread, warp};

pub const THREADS: u32 = 128;

/// The most terms that one thread adds up. Its whole warp takes a longer row.
const SHORT_ROW: u32 = 32;

/// An entry of the matrix A or B, as a `.zkey` file has it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Coefficient {
    /// 0 for A, and 1 for B.
    pub matrix: u32,
    pub constraint: u32,
    pub wire: u32,
    /// In Montgomery form twice over, so that its product with a plain value is in Montgomery form.
    pub value: [u32; 8],
}

argument! {
    /// The rows of A, and then those of B.
    pub struct Rows<'a> {
        pub coefficients: Slice<'a, Coefficient>,
        /// The coefficients' indices, row by row.
        pub order: Slice<'a, u32>,
        /// Where each row starts in that order, and where the last ends.
        pub bounds: Slice<'a, u32>,
    }
}

impl Rows<'_> {
    /// The sum of every `step`th term from `place` up to `end`.
    #[inline(always)]
    fn sum(self, modulus: &Modulus, witness: Slice<Element>, mut place: u32, end: u32, step: u32) -> Element {
        let mut sum = Element::ZERO;
        while place < end {
            let Coefficient { wire, value, .. } = self.coefficients.load(self.order.load(place as usize) as usize);
            sum = modulus.add(sum, modulus.multiply(bytemuck::cast(value), Element::load(witness, wire as usize)));
            place += step;
        }
        sum
    }
}

kernel! {
    /// Gives each row's value for a plain witness, with a thread for each.
    pub fn evaluate_rows(modulus: Modulus, rows: Rows, witness: Slice<Element>, values: SliceMut<Element>)
        [max_threads = THREADS]
    {
        let row = thread::index_1d();
        let bound = |row: usize| rows.bounds.load(row.min(values.len()));
        let (start, end) = (bound(row), bound(row + 1));
        let is_long = end - start > SHORT_ROW;
        let mut value = rows.sum(&modulus, witness, start, if is_long { start } else { end }, 1);
        let mut long_rows = warp::ballot(is_long);
        while long_rows != 0 {
            let owner = long_rows.trailing_zeros();
            let [start, end] = warp::shuffle_idx([start, end], owner);
            let mut sum = rows.sum(&modulus, witness, start + warp::lane_id(), end, warp::SIZE);
            for step in 0..warp::SIZE.ilog2() {
                sum = modulus.add(sum, warp::shuffle_xor(sum, 1 << step));
            }
            if owner == warp::lane_id() {
                value = sum;
            }
            long_rows &= long_rows - 1;
        }
        if row < values.len() {
            value.store(values, row);
        }
    }

    /// Replaces each c by a · b − c.
    pub fn product_less(modulus: Modulus, a: Slice<Element>, b: Slice<Element>, c: SliceMut<Element>)
        [max_threads = THREADS]
    {
        thread::for_each_index(c.len(), |index| {
            let product = modulus.multiply(Element::load(a, index), Element::load(b, index));
            modulus.subtract(product, Element::load(c.read_only(), index)).store(c, index);
        });
    }
}
