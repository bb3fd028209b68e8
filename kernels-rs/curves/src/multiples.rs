//! Multiplies many points, each by a scalar of its own, and adds up the results in pairs or in ranges.
//!
//! A point is *affine*, as files hold it, or *wide*, with the four coordinates that need no division. Each worker takes
//! one item. Those past the end repeat the last one and store nothing, since a warp must stay together.

use bytemuck::{Pod, Zeroable};
use warpsmith_simt::{Slice, SliceMut, kernel, warp};

use crate::buckets::{THREADS, sum, worker};
use crate::coordinate::{Chunk, Coordinate};
use crate::point::Point;

/// How many points share an inversion.
pub const SHARING: u32 = 16;

/// The scalar ±ωᵗ · (a + b · ω), where ω is the cube root of 1 that takes (x, y) to (β · x, y).
///
/// Since 1 + ω = −ω², any two bits of a and b together add a point that costs no arithmetic, and half as many doublings
/// are needed as for the scalar itself.
#[repr(C, align(16))]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Factor {
    /// a and b, each moved up by as many bits as `len` is short of 128.
    halves: [[u64; 2]; 2],
    len: u32,
    turns: u32,
    is_negative: u32,
    unused: u32,
}

impl Factor {
    /// The scalar a + b · ω.
    pub fn new([a, b]: [i128; 2]) -> Self {
        let (turns, is_negative, halves) = match (a < 0) == (b < 0) || a == 0 || b == 0 {
            true => (0, a < 0 || b < 0, [a.unsigned_abs(), b.unsigned_abs()]),
            // a + b · ω = ω² · (−b + (a − b) · ω)
            false => (2, a < 0, [b.unsigned_abs(), a.abs_diff(b)]),
        };
        let unused_bits = (halves[0] | halves[1]).leading_zeros();
        let halves = halves.map(|half| half.unbounded_shl(unused_bits)).map(|half| [half as u64, (half >> 64) as u64]);
        Self { halves, len: u128::BITS - unused_bits, turns, is_negative: is_negative.into(), unused: 0 }
    }

    /// The top bits of a and b.
    #[inline(always)]
    fn take(&mut self) -> (bool, bool) {
        let [a, b] = self.halves;
        let up = |[low, high]: [u64; 2]| [low << 1, high << 1 | low >> 63];
        self.halves = [up(a), up(b)];
        (a[1] >> 63 == 1, b[1] >> 63 == 1)
    }
}

/// This worker's item, and whether it is its own.
#[inline(always)]
fn item<const LANES: usize>(count: u32) -> (usize, bool) {
    (worker::<LANES>().min(count - 1) as usize, worker::<LANES>() < count)
}

#[inline(always)]
fn negated_if<const N: usize, const LANES: usize>(negates: bool, y: Coordinate<N, LANES>) -> Coordinate<N, LANES> {
    Coordinate::choose(negates, Coordinate::ZERO - y, y)
}

kernel! {
    /// Multiplies affine point i by the factor at `i & mask`. `cube_root` is β.
    pub fn multiply_each<const N: usize, const LANES: usize>(
        count: u32,
        points: Slice<Chunk>,
        factors: Slice<Factor>,
        mask: u32,
        cube_root: Slice<Chunk>,
        wide: SliceMut<Chunk>,
    ) [max_threads = THREADS, instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]] {
        let (index, is_own) = item::<LANES>(count);
        let mut factor = factors.load(index & mask as usize);
        let (x, y) = (Coordinate::<N, LANES>::load(points, 2 * index), Coordinate::load(points, 2 * index + 1));
        let (turned, is_infinity) = (x * Coordinate::load(cube_root, 0), y.is_zero());
        // The warp starts at the top bit of its longest factor.
        let (mut product, mut bit) = (Point::INFINITY, u128::BITS);
        while bit > 0 && warp::all(bit > factor.len) {
            bit -= 1;
        }
        while bit > 0 {
            let (a, b) = if bit <= factor.len { factor.take() } else { (false, false) };
            bit -= 1;
            product = product.double();
            let skip = is_infinity | !(a | b);
            if !warp::all(skip) {
                let turns = (factor.turns + u32::from(b) + u32::from(a & b)) % 3;
                let x = Coordinate::choose(turns == 0, x, Coordinate::choose(turns == 1, turned, Coordinate::ZERO - x - turned));
                product = product.add_affine(x, negated_if((factor.is_negative == 1) != (a & b), y), skip);
            }
        }
        if is_own {
            product.store(wide, index);
        }
    }

    /// Takes a list of affine points whose even items lie in the first half of `points`, and the odd ones in the second.
    /// Gives the sums of that list's two halves, and then their differences.
    pub fn add_halves<const N: usize, const LANES: usize>(count: u32, points: Slice<Chunk>, wide: SliceMut<Chunk>)
        [max_threads = THREADS, instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]]
    {
        let ((index, is_own), half) = (item::<LANES>(count), count as usize / 2);
        let load = |item: usize| {
            let place = item % 2 * half + item / 2;
            (Coordinate::<N, LANES>::load(points, 2 * place), Coordinate::load(points, 2 * place + 1))
        };
        let pair = index & (half - 1);
        let ((x, y), (other_x, other_y)) = (load(pair), load(pair + half));
        let z = Coordinate::choose(y.is_zero(), Coordinate::ZERO, Coordinate::one());
        let first = Point { x, y, zz: z, zzz: z };
        let sum = first.add_affine(other_x, negated_if(index >= half, other_y), other_y.is_zero());
        if is_own {
            sum.store(wide, index);
        }
    }

    /// Adds up the wide points from each bound to the next.
    pub fn add_ranges<const N: usize, const LANES: usize>(points: Slice<Chunk>, bounds: Slice<u32>, sums: SliceMut<Chunk>)
        [max_threads = THREADS, instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]]
    {
        let (index, is_own) = item::<LANES>(bounds.len() as u32 - 1);
        let (start, end) = (bounds.load(index), bounds.load(index + 1));
        let sum = sum::<N, LANES>(points, 1, end - start, |item| Some(start + item));
        if is_own {
            sum.store(sums, index);
        }
    }

    /// Makes wide points affine. Each worker takes `SHARING` of them, as many apart as there are workers.
    pub fn make_affine<const N: usize, const LANES: usize>(count: u32, wide: Slice<Chunk>, points: SliceMut<Chunk>)
        [max_threads = THREADS, instances = [<8, 1>, <8, 2>, <12, 1>, <12, 2>]]
    {
        let (workers, own) = (count.div_ceil(SHARING), worker::<LANES>());
        let place = |turn: u32| Some((own + turn * workers) as usize).filter(|&index| own < workers && index < count as usize);
        let load = |place: Option<usize>| {
            let point = Point::<N, LANES>::load(wide, place.unwrap_or(0));
            let is_infinity = point.zz.is_zero();
            (Point { zzz: Coordinate::choose(is_infinity | place.is_none(), Coordinate::one(), point.zzz), ..point }, is_infinity)
        };
        // Each x's place first holds the product of the zzz before it.
        let mut product = Coordinate::one();
        for turn in 0..SHARING {
            if let Some(index) = place(turn) {
                product.store(points, 2 * index);
            }
            product = product * load(place(turn)).0.zzz;
        }
        let mut inverse = product.inverse();
        for turn in (0..SHARING).rev() {
            let (point, is_infinity) = load(place(turn));
            let before = place(turn).map_or(Coordinate::ZERO, |index| Coordinate::load(points.read_only(), 2 * index));
            let over_zzz = Coordinate::choose(is_infinity, Coordinate::ZERO, inverse * before);
            inverse = inverse * point.zzz;
            let (x, y) = (point.x * (point.zz * over_zzz).square(), point.y * over_zzz);
            if let Some(index) = place(turn) {
                x.store(points, 2 * index);
                y.store(points, 2 * index + 1);
            }
        }
    }
}
