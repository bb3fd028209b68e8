//! The number-theoretic transform, by Cooley and Tukey's butterflies.
//!
//! There is one stage for each bit of an index, from the highest down, and a pass takes a tile through up to
//! [`TILE_BITS`] stages in shared memory. A butterfly's twiddle depends only on the bits above its stage's, so all
//! stages read the start of one table. The results come out in bit-reversed order, which the last pass undoes as it
//! stores them.

use warpsmith_modular::{Element, Modulus};
use warpsmith_simt::{Shared, SharedMemory, Slice, SliceMut, argument, kernel, thread};

pub const THREADS: u32 = 256;
pub const TILE_BITS: u32 = 10;
pub const SHARED_BYTES: u32 = 2 * SharedMemory::bytes::<Half>(1 << TILE_BITS) as u32;

type Half = [u64; 2];

argument! {
    pub struct Pass<'a> {
        /// The powers of the root of unity in bit-reversed order, half as many as there are items.
        pub twiddles: Slice<'a, Element>,
        /// What the last pass multiplies the results by: nothing, one factor for all, or one for each.
        pub factors: Slice<'a, Element>,
        pub index_bits: u32,
        /// The pass has the stages from this bit on. It is 0 in the last.
        pub low_bit: u32,
        pub stages: u32,
        /// 1 for the inverse transform, which has result −i in place i, or else 0.
        pub is_inverse: u32,
    }
}

/// Neighbouring threads meet in no bank of shared memory if the halves of the items lie apart.
#[derive(Clone, Copy)]
struct Tile([Shared<Half>; 2]);

impl Tile {
    #[inline(always)]
    fn load(self, place: u32) -> Element {
        let ([a, b], [c, d]) = (self.0[0].load(place as usize), self.0[1].load(place as usize));
        Element([a, b, c, d])
    }

    #[inline(always)]
    fn store(self, place: u32, Element([a, b, c, d]): Element) {
        self.0[0].store(place as usize, [a, b]);
        self.0[1].store(place as usize, [c, d]);
    }
}

/// The lowest `bits` bits of `index`, in reverse.
#[inline(always)]
fn reversed(index: u32, bits: u32) -> u32 {
    index.reverse_bits().unbounded_shr(u32::BITS - bits)
}

#[inline(always)]
fn low_bits(index: u32, bits: u32) -> u32 {
    index & ((1 << bits) - 1)
}

#[inline(always)]
fn for_each_place(len: u32, mut visit: impl FnMut(u32)) {
    let mut place = thread::thread_idx_x();
    while place < len {
        visit(place);
        place += thread::block_dim_x();
    }
}

kernel! {
    /// One pass, with a block for each tile. `input` may be `output`, unless this is the last of several passes.
    pub fn transform(modulus: Modulus, pass: Pass, input: Slice<Element>, output: SliceMut<Element>)
        [max_threads = 2 * THREADS, min_blocks = 2]
    {
        let Pass { index_bits, low_bit, stages, .. } = pass;
        let mut shared = SharedMemory::start();
        let tile = Tile([shared.take(1 << TILE_BITS).wide(), shared.take(1 << TILE_BITS).wide()]);

        // A tile's rows differ in the bits from `low_bit` up, and its columns are neighbours in memory.
        let tile_bits = TILE_BITS.min(index_bits);
        let column_bits = low_bit.min(tile_bits - stages);
        let (block, between) = (thread::block_idx_x(), low_bit - column_bits);
        // In this order, blocks that run together store next to each other.
        let block = if low_bit == 0 { reversed(block, index_bits - tile_bits) } else { block };
        let corner = (block >> between) << (between + tile_bits) | low_bits(block, between) << column_bits;
        let index = |place: u32| corner | (place >> column_bits) << low_bit | low_bits(place, column_bits);

        for_each_place(1 << tile_bits, |place| tile.store(place, Element::load(input, index(place) as usize)));
        for stage in (0..stages).rev() {
            thread::sync_threads();
            let bit = column_bits + stage;
            for_each_place(1 << tile_bits >> 1, |butterfly| {
                let first = 2 * butterfly - low_bits(butterfly, bit);
                let (second, group) = (first + (1 << bit), index(first) >> (low_bit + stage + 1));
                let mut b = tile.load(second);
                if group != 0 {
                    b = modulus.multiply(b, Element::load(pass.twiddles, group as usize));
                }
                let a = tile.load(first);
                tile.store(first, modulus.add(a, b));
                tile.store(second, modulus.subtract(a, b));
            });
        }
        thread::sync_threads();
        for_each_place(1 << tile_bits, |place| {
            let (mut index, mut item) = (index(place), tile.load(place));
            if low_bit == 0 {
                index = reversed(index, index_bits);
                if pass.is_inverse == 1 {
                    index = low_bits(index.wrapping_neg(), index_bits);
                }
                if !pass.factors.is_empty() {
                    let factor = Element::load(pass.factors, index as usize & (pass.factors.len() - 1));
                    item = modulus.multiply(item, factor);
                }
            }
            item.store(output, index as usize);
        });
    }

    /// Gives item i the value first · baseⁱ, all in Montgomery form. Unless `reversed_bits` is 0, that many bits of i
    /// are reversed first.
    pub fn powers(modulus: Modulus, first: Element, base: Element, reversed_bits: u32, output: SliceMut<Element>)
        [max_threads = THREADS]
    {
        thread::for_each_index(output.len(), |index| {
            let exponent = if reversed_bits == 0 { index as u32 } else { reversed(index as u32, reversed_bits) };
            modulus.multiply(first, modulus.power(base, u64::from(exponent).into())).store(output, index);
        });
    }
}
